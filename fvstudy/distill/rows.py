"""Reads and checks a caller's rows: a `datasets.Dataset`, or a list of mappings."""

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from numbers import Real
from typing import Any

from fvstudy.data.records import Pair, Texts
from fvstudy.errors import StudyError

COLUMNS = ("claim", "evidence", "label", "weight")
Columns = Mapping[str, str]  # from our name for a column to the caller's
Label = str | int


class Rows:
    """A caller's rows, whose columns are read under our names. `name` names them in an error."""

    def __init__(self, rows: Any, columns: Columns | None, name: str = "rows") -> None:
        self._name, self.columns = name, dict(columns or {})
        if unknown := [ours for ours in self.columns if ours not in COLUMNS]:
            raise StudyError(
                f'columns: "{unknown[0]}" is not one of {", ".join(COLUMNS)}; our name comes '
                'first, as in columns={"claim": "hypothesis"}'
            )
        if isinstance(rows, Mapping | str) or not isinstance(rows, Iterable):
            raise StudyError(
                f"{name} is a {type(rows).__name__}; give a list of mappings, or a Dataset such as "
                "one split of a DatasetDict"
            )
        self._is_dataset = isinstance(rows, Sized) and hasattr(rows, "with_format")
        self._rows: Any = rows if self._is_dataset else list(rows)
        for at, row in enumerate(() if self._is_dataset else self._rows):
            if not isinstance(row, Mapping):
                raise StudyError(
                    f"{name}[{at}] is a {type(row).__name__}; give a mapping with a claim and its "
                    'evidence, as each of a DataFrame\'s to_dict("records") is'
                )

    def theirs(self, ours: str) -> str:
        """Return the caller's name for one of our columns."""
        return self.columns.get(ours, ours)

    def _column(self, ours: str) -> list[Any]:
        theirs = self.theirs(ours)
        for at, found in enumerate([self._rows.column_names] if self._is_dataset else self._rows):
            if theirs not in found:
                raise StudyError(
                    f'{self._name}[{at}] has no "{theirs}", only {", ".join(map(str, found))}; '
                    f'name yours with columns={{"{ours}": ...}}'
                )
        if self._is_dataset:
            return self._rows.with_format(None)[theirs][:]
        values = (row[theirs] for row in self._rows)
        return [value.tolist() if hasattr(value, "tolist") else value for value in values]

    def _fault(self, ours: str, at: int, value: Any, fix: str) -> StudyError:
        return StudyError(f"{self._name}[{at}]: {self.theirs(ours)} is {value!r:.60}; {fix}")

    def texts(self) -> list[Texts]:
        """Return each row's claim and evidence."""
        sides = {ours: self._column(ours) for ours in ("claim", "evidence")}
        for ours, texts in sides.items():
            for at, text in enumerate(texts):
                if not isinstance(text, str):
                    raise self._fault(ours, at, text, "it must be one string")
        return list(zip(sides["claim"], sides["evidence"], strict=True))

    def _labels(self) -> list[Label]:
        labels = self._column("label")
        for at, label in enumerate(labels):
            if not isinstance(label, Label):
                raise self._fault("label", at, label, "it must be a string or a whole number")
        return labels

    def _class_names(self) -> dict[Label, str]:
        """Return the names of a `ClassLabel` column by number, which other columns lack."""
        feature = self._rows.features.get(self.theirs("label")) if self._is_dataset else None
        return dict(enumerate(getattr(feature, "names", ())))

    def label_names(self, labels: Sequence[Label] | None = None) -> dict[Label, str]:
        """Return the name of each of `labels`: by default a `ClassLabel`'s, or those that occur."""
        named = self._class_names()
        found = sorted(set(self._labels()), key=lambda label: (isinstance(label, str), label))
        if len(found) < 2:
            raise StudyError(f"{self._name} has the labels {found}; training needs two or more")
        chosen = list(named or found) if labels is None else list(labels)
        names = {label: named.get(label, str(label)) for label in chosen}
        if len(set(names.values())) < len(chosen):
            raise StudyError(f"{self._name}: two of the labels {chosen} read alike; keep one")
        return names

    def pairs(self, names: Mapping[Label, str], weighted: bool = False) -> list[Pair]:
        """Return the rows as pairs, each labelled with the name that `names` gives its label."""
        texts, labels, own = self.texts(), self._labels(), self._class_names()
        if not texts:
            raise StudyError(f"{self._name} has no rows; give some labelled pairs")
        has_weights = weighted and "weight" in self.columns
        weights = self._column("weight") if has_weights else [1.0] * len(texts)
        pairs = []
        for at, (pair, label, weight) in enumerate(zip(texts, labels, weights, strict=True)):
            if label not in names:
                known = ", ".join(map(repr, names))
                raise self._fault("label", at, label, f"it must be one of {known}, or drop the row")
            name: Any = names[label]  # in the place of a stance
            if own.get(label, name) != name != str(label):
                fix = f'it means "{own[label]}" here but "{name}" in train, so number both alike'
                raise self._fault("label", at, label, fix)
            if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
                raise self._fault("weight", at, weight, "it must be a number, 0 or more")
            pairs.append(Pair(str(at), *pair, name, weight=float(weight)))
        return pairs

    def with_columns(self, columns: Mapping[str, Sequence[Any]]) -> Any:
        """Return a copy of the rows, of their own kind, with some columns replaced or added."""
        if self._is_dataset:
            return self._rows.map(
                lambda _: columns, batched=True, batch_size=None, keep_in_memory=True
            )
        return [
            {**row, **{name: values[at] for name, values in columns.items()}}
            for at, row in enumerate(self._rows)
        ]
