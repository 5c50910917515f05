"""The folders of pairs and mentions that pass between the transfer stages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fvstudy.data.records import Pair
from fvstudy.storage import existing, load_records, replacing, save_records
from fvstudy.transfer.tags import Mention, Mentions

Sets = dict[str, list[Pair]]  # by name, such as fever-train


def load_sets(folder: Path, training: bool = True) -> Sets:
    paths = sorted(existing(folder).glob("*.parquet"))
    wanted = (path for path in paths if training or not path.stem.endswith("-train"))
    return {path.stem: load_records(Pair, path) for path in wanted}


def save_sets(sets: Mapping[str, Sequence[Pair]], folder: Path) -> None:
    with replacing(folder) as draft:
        for name, pairs in sets.items():
            save_records(pairs, draft / f"{name}.parquet")


def texts_of(*sets: Iterable[Pair]) -> list[str]:
    """Each once."""
    return list(dict.fromkeys(t for pairs in sets for p in pairs for t in (p.claim, p.evidence)))


@dataclass(frozen=True)
class _Tagged:
    text: str
    spans: list[tuple[int, int]]
    types: list[str]


def save_mentions(mentions: Mentions, path: Path) -> None:
    rows = [_Tagged(t, [m[:2] for m in own], [m.type for m in own]) for t, own in mentions.items()]
    save_records(rows, path)


def load_mentions(path: Path) -> dict[str, list[Mention]]:
    return {
        row.text: [Mention(*span, kind) for span, kind in zip(row.spans, row.types, strict=True)]
        for row in load_records(_Tagged, path)
    }
