"""Progress as plain text: a widget would never leave the notebook for the terminal."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_QUIET = ContextVar("quiet", default=False)


def progress(
    items: Iterable[Item], name: str, done: int = 0, total: int | None = None
) -> Iterable[Item]:
    """Show the count and time left, unless the work is over at once. `done` items came before."""
    if _QUIET.get():
        return items
    total = done + len(items) if isinstance(items, Sized) else total
    return tqdm(items, desc=name, initial=done, total=total, delay=2, ncols=88, smoothing=0.02)


@contextmanager
def quietly() -> Iterator[None]:
    """For the steps of work that has a bar of its own."""
    token = _QUIET.set(True)
    try:
        yield
    finally:
        _QUIET.reset(token)
