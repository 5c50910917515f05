"""Matches predictions to gold records by key, so that neither order nor a gap can shift them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from fvstudy.errors import StudyError

Value = TypeVar("Value")
NAMED_AT_MOST = 5


def in_gold_order(gold_keys: Sequence[str], predicted: Sequence[tuple[str, Value]]) -> list[Value]:
    """The predicted values for `gold_keys`. Refuses missing, duplicate and unknown keys."""
    if not gold_keys:
        raise StudyError("there is nothing to score: the gold data is empty")
    counts, known = Counter(key for key, _ in predicted), set(gold_keys)
    faults = {
        "missing": [key for key in gold_keys if key not in counts],
        "duplicate": [key for key, count in counts.items() if count > 1],
        "unknown": [key for key in counts if key not in known],
    }
    if any(faults.values()):
        found = "; ".join(_name(fault, keys) for fault, keys in faults.items() if keys)
        raise StudyError(f"each gold record needs exactly one prediction: {found}")
    by_key = dict(predicted)
    return [by_key[key] for key in gold_keys]


def _name(fault: str, keys: Sequence[str]) -> str:
    more = f" and {len(keys) - NAMED_AT_MOST} more" if len(keys) > NAMED_AT_MOST else ""
    return f"{len(keys)} {fault} ({', '.join(keys[:NAMED_AT_MOST])}{more})"


def numbered(keys: Iterable[str]) -> list[str]:
    """Copies of a row each count, and are matched in their order."""
    copies, named = Counter[str](), []
    for key in keys:
        copies[key] += 1
        named.append(key if copies[key] == 1 else f"copy {copies[key]} of {key}")
    return named
