"""Scores an FNC-1 submission."""

from collections import Counter
from collections.abc import Sequence

from fvstudy.data.fnc import StanceRow
from fvstudy.data.records import STANCES
from fvstudy.scoring.join import in_gold_order
from fvstudy.scoring.labels import FNC_POINTS, confusion, score_labels


def score_fnc(gold: Sequence[StanceRow], predictions: Sequence[StanceRow]) -> dict[str, float]:
    """Rows are joined by headline and Body ID; copies of a row, in their order."""
    keyed = list(zip(_keys(predictions), (row.stance for row in predictions), strict=True))
    predicted, truth = in_gold_order(_keys(gold), keyed), [row.stance for row in gold]
    counts = confusion(truth, predicted, STANCES)
    return {
        **score_labels(truth, predicted, STANCES),
        "fnc_points": float((counts * FNC_POINTS).sum()),
        "fnc_max_points": float(counts.sum(1) @ FNC_POINTS.diagonal()),
    }


def _keys(rows: Sequence[StanceRow]) -> list[str]:
    copies: Counter[str] = Counter()
    keys = []
    for row in rows:
        key = f'"{row.headline}" with Body ID {row.body_id}'
        copies[key] += 1
        keys.append(key if copies[key] == 1 else f"copy {copies[key]} of {key}")
    return keys
