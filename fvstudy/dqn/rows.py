"""The claims that the DQN takes: a study's cached vectors, or rows of a user's own, checked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from fvstudy.data.records import LABELS, Case, Claim, Label, Sentence, SentenceId
from fvstudy.dqn.encoder import Vectors
from fvstudy.errors import StudyError

_LABELS = {label.value: label for label in LABELS} | {"NEI": Label.NEI}


class Encoded(NamedTuple):
    """Claims with their candidates and their vectors, as a study has them.

    They may stand wherever rows may, and need not fit in memory.
    """

    cases: Sequence[Case]
    vectors: Vectors

    @property
    def labels(self) -> list[Label | None]:
        """The gold label of each claim."""
        return [case.claim.label for case in self.cases]

    def select(self, claims: Sequence[int]) -> "Encoded":
        """Return the claims at some positions."""
        return Encoded([self.cases[claim] for claim in claims], self.vectors.select(claims))


Rows = Iterable[Mapping[str, Any]] | Encoded


def as_label(value: Any, place: str) -> Label:
    """Return the label that a name stands for, in any case. `place` is for the error."""
    if isinstance(value, str) and (label := _LABELS.get(value.upper().replace("_", " "))):
        return label
    shown = f'"{value}"' if isinstance(value, str) else value
    raise StudyError(f"{place} is {shown}, but must be one of the names {', '.join(LABELS)}")


def _without_tensors(value: Any) -> Any:
    if isinstance(value, torch.Tensor):  # NumPy has no bf16
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    is_nested = isinstance(value, list | tuple) and value and not isinstance(value[0], float)
    return list(map(_without_tensors, value)) if is_nested else value


def as_array(value: Any, place: str, dtype: type) -> np.ndarray:
    """Return an array, a tensor or nested lists as an array. `place` is for the error."""
    try:
        return np.asarray(_without_tensors(value), dtype)
    except (TypeError, ValueError):
        raise StudyError(
            f"{place} must be numbers in rows of one length, as an array, a tensor or lists"
        ) from None


def _numbers(row: Mapping[str, Any], key: str, place: str, *shape: int | str) -> np.ndarray:
    """Return a row's finite array of a given shape, in which a string stands for any length."""
    array = as_array(row[key], f'{place}: "{key}"', np.float32)
    if array.shape == (0,) and len(shape) == 2:  # a claim with no candidates
        array = array.reshape(0, int(shape[1]))
    lengths = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(isinstance(n, int) and n != has for n, has in lengths):
        wanted = ", ".join(map(str, shape))
        raise StudyError(f'{place}: "{key}" has the shape {list(array.shape)}, not [{wanted}]')
    if not array.shape[-1] or not np.isfinite(array).all():
        raise StudyError(f'{place}: "{key}" is empty, or has a NaN or an infinite value')
    return array


def _groups(groups: Any, count: int, place: str) -> list[list[int]]:
    """Return a row's gold groups, after checking that they are positions among its sentences."""
    try:
        found = [np.asarray(group) for group in _without_tensors(groups)]
    except (TypeError, ValueError):
        found = [np.zeros(0)]
    if not all(g.ndim == 1 and g.size and g.dtype.kind in "iu" for g in found):
        raise StudyError(
            f'{place}: "groups" must be lists of positions in "sentences", such as [[0], [2, 3]], '
            "or [] if no gold sentence is among them"
        )
    if outside := [at for group in found for at in group.tolist() if not 0 <= at < count]:
        raise StudyError(
            f'{place}: "groups" has the position {outside[0]}, but there are {count} sentences, '
            "which are numbered from 0"
        )
    return [list(dict.fromkeys(group.tolist())) for group in found]


def as_encoded(rows: Any, name: str, width: int | None = None, has_gold: bool = True) -> Encoded:
    """Check rows, and return them as the records and arrays that the DQN works on.

    A sentence's `line` is its position in its row. `name` is for the errors, and `width` is the
    dimension that the vectors must have. Without `has_gold`, labels and groups are not read.
    """
    if isinstance(rows, Encoded):
        return rows
    if isinstance(rows, Mapping | str) or not isinstance(rows, Iterable):
        raise StudyError(f"{name} must be a list of rows or a Dataset, not {type(rows).__name__}")
    features = getattr(rows, "features", None) or {}  # those of a datasets.Dataset
    label_names = dict(enumerate(getattr(features.get("label"), "names", ())))
    cases, claims, sentences, probabilities = [], [], [], []
    for number, row in enumerate(rows):
        place = f"{name}, row {number}"
        if not isinstance(row, Mapping):
            raise StudyError(f"{place} is a {type(row).__name__}; give each row as a dict")
        for key in ("claim", "sentences", "label")[: 2 + has_gold]:
            if key not in row:
                raise StudyError(f'{place} lacks "{key}"; it has {", ".join(map(str, row))}')
        claims.append(_numbers(row, "claim", place, width or "width"))
        width = len(claims[-1])
        sentences.append(_numbers(row, "sentences", place, "sentences", width))
        count, label, groups = len(sentences[-1]), None, []
        if row.get("probabilities") is None:
            probabilities.append(np.full((count, len(LABELS)), np.nan, np.float32))
        else:
            probabilities.append(_numbers(row, "probabilities", place, count, len(LABELS)))
        if has_gold:
            given = label_names.get(int(row["label"]), -1) if label_names else row["label"]
            label = as_label(given, f'{place}: "label"')
            groups = [] if label == Label.NEI else _groups(row.get("groups"), count, place)
        ids = [SentenceId("", position) for position in range(count)]
        gold = tuple(tuple(ids[position] for position in group) for group in groups)
        cases.append(Case(Claim(str(number), "", label, gold), tuple(Sentence(i, "") for i in ids)))
    none = np.zeros((0, width or 0), np.float32)
    vectors = Vectors(
        np.vstack([none, *claims]),
        np.vstack([none, *sentences]),
        np.vstack([np.zeros((0, len(LABELS)), np.float32), *probabilities]),
        np.cumsum([0, *map(len, sentences)]),
    )
    return Encoded(cases, vectors)
