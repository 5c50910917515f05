"""Progress as plain text: a widget would never leave the notebook for the terminal."""

from collections.abc import Iterable, Sized
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], name: str, done: int = 0, total: int | None = None
) -> Iterable[Item]:
    """Show the count and time left, unless the work is over at once. `done` items came before."""
    total = done + len(items) if isinstance(items, Sized) else total
    return tqdm(items, desc=name, initial=done, total=total, delay=2, ncols=88, smoothing=0.02)
