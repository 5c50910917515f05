"""Scores an FNC-1 submission."""

from collections import Counter
from collections.abc import Sequence

from fvstudy.data.fnc import StanceRow
from fvstudy.data.records import STANCES
from fvstudy.scoring.join import in_gold_order
from fvstudy.scoring.labels import fnc_points, score_confusion, tally_labels


def score_fnc(gold: Sequence[StanceRow], predictions: Sequence[StanceRow]) -> dict[str, float]:
    """Rows are joined by headline and Body ID; copies of a row, in their order."""
    keyed = list(zip(_keys(predictions), (row.stance for row in predictions), strict=True))
    predicted, truth = in_gold_order(_keys(gold), keyed), [row.stance for row in gold]
    confusion = tally_labels(truth, predicted, STANCES).sum(0)
    won, most = fnc_points(confusion)
    return {**score_confusion(confusion), "fnc_points": won, "fnc_max_points": most}


def _keys(rows: Sequence[StanceRow]) -> list[str]:
    copies: Counter[str] = Counter()
    keys = []
    for row in rows:
        key = f'"{row.headline}" with Body ID {row.body_id}'
        copies[key] += 1
        keys.append(key if copies[key] == 1 else f"copy {copies[key]} of {key}")
    return keys
