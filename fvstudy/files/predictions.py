"""Reads an outside system's predictions for a set that `fvstudy export` wrote."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fvstudy.data.claim_sets import SCIFACT_LABELS, WICE_LABELS
from fvstudy.data.fever import list_in, sentence_id
from fvstudy.data.records import (
    FEVER_LABEL,
    LABELS,
    NOT_SUPPORTED,
    REFUSED,
    STANCE_OF,
    STANCES,
    ByLabel,
    Label,
    PairPrediction,
    Prediction,
    SentenceId,
    Stance,
    by_label,
    nfc,
)
from fvstudy.data.rows import Row, plain
from fvstudy.distill.labels import in_domain
from fvstudy.errors import StudyError
from fvstudy.extensions.drawn import DrawnClaims, DrawnPairs
from fvstudy.files.columns import Columns
from fvstudy.files.labelled import label_text, spelling
from fvstudy.files.tables import read_rows
from fvstudy.scoring.claims import in_gold_order
from fvstudy.search.sentences import parse_json

ANSWER = ("predicted_label", "prediction", "label", "Stance")  # in order of preference
# An exported file has the gold in `label`, so the last two count only beside these columns.
IN_A_SUBMISSION = ("id", "Headline", "Body ID", "predicted_evidence", "probabilities")
# The names of FEVER, FNC-1, SciFact, WiCE and the NLI data sets.
USUAL_LABELS: dict[str, str] = {
    **{label: label for label in (*LABELS, *STANCES, NOT_SUPPORTED)},
    **{name: label for label, name in SCIFACT_LABELS.items()},
    **{"supported": Label.SUPPORTS, "refuted": Label.REFUTES, "NEI": Label.NEI},
    **{"entailment": Label.SUPPORTS, "contradiction": Label.REFUTES, "neutral": Label.NEI},
    **{"not_entailment": NOT_SUPPORTED, "partially_supported": NOT_SUPPORTED, REFUSED: Label.NEI},
}


class PredictionFile:
    """One file of an outside system, with the settings that say how to read it.

    `labels` maps the file's label names to FEVER's labels, FNC-1's stances or NOT SUPPORTED.
    """

    def __init__(
        self,
        path: Path,
        labels: Mapping[str, str],
        columns: Columns,
        by_position: bool = False,
    ) -> None:
        self.path, self.by_position = path, by_position
        self._given = {spelling(name): _usual(meaning) for name, meaning in labels.items()}
        self.rows = list(read_rows(path, ["|".join(ANSWER)], columns))
        if not self.rows:
            raise StudyError(f"{path}: the file holds no rows")
        self.column = _answer_column(self.rows[0])

    def of_pairs(self, drawn: DrawnPairs) -> list[PairPrediction]:
        """Return a prediction for each pair of a set, in the set's order and its labels."""
        rows = self._in_order([(pair.id, pair.claim) for pair in drawn.pairs])
        return [
            PairPrediction(pair.id, *self._answer(row, drawn.labels, self._given))
            for pair, row in zip(drawn.pairs, rows, strict=True)
        ]

    def of_claims(self, drawn: DrawnClaims, is_wice: bool = False) -> list[Prediction]:
        """Return a prediction for each claim of a set, in the set's order."""
        rows = self._in_order([(case.claim.id, case.claim.text) for case in drawn.cases])
        # WiCE's scorer asks only whether a claim is fully supported.
        names = {spelling(n): str(to) for n, to in WICE_LABELS.items() if is_wice} | self._given
        names = {n: Label.NEI if is_wice and to == NOT_SUPPORTED else to for n, to in names.items()}
        needs_evidence, predictions = any(gold.groups for gold in drawn.gold), []
        for gold, row in zip(drawn.gold, rows, strict=True):
            label, probabilities = self._answer(row, LABELS, names)
            evidence = dict.fromkeys(map(drawn.address, _evidence(row) if needs_evidence else ()))
            predictions.append(Prediction(gold.id, Label(label), tuple(evidence), probabilities))
        named = {sentence.page for one in predictions for sentence in one.predicted_evidence}
        pages = {drawn.address(s.id).page for case in drawn.cases for s in case.candidates}
        pages |= {sentence.page for gold in drawn.gold for sentence in gold.claim.gold}
        if named and named.isdisjoint(pages):
            raise StudyError(
                f'{self.path}: the set has none of the predicted pages, such as "{min(named)}". '
                f'Name a page as the exported candidates do, such as "{min(pages)}"'
            )
        return predictions

    def _in_order(self, asked: Sequence[tuple[str, str]]) -> Sequence[Row]:
        """Return the row that answers each (id, claim)."""
        if self.by_position:
            return self._by_position([claim for _, claim in asked])
        if "id" not in self.rows[0]:
            raise self.rows[0].error(
                'there is no column "id". Name yours with `columns: {id: COLUMN}`, or if the rows '
                "are in the order of `fvstudy export`, set `by_position: true`"
            )
        keyed = [(f"id {row.identifier('id')}", row) for row in self.rows]
        try:
            return in_gold_order([f"id {name}" for name, _ in asked], keyed)
        except StudyError as error:
            raise StudyError(
                f"{self.path}: {error}. `fvstudy export` writes the set as this profile draws it"
            ) from None

    def _by_position(self, claims: Sequence[str]) -> Sequence[Row]:
        if len(claims) != len(self.rows):
            raise StudyError(
                f"{self.path} has {len(self.rows):,} rows, and the set has {len(claims):,}. "
                "`fvstudy export` writes the set as this profile draws it"
            )
        for claim, row in zip(claims, self.rows, strict=True):
            for name in ("claim", "Headline"):
                if row.has(name) and nfc(row.text(name)).split() != claim.split():
                    raise row.error(
                        f'the set has another claim in this position, "{claim[:60]}". Put the rows '
                        "in the order of `fvstudy export`, or join them by id"
                    )
        return self.rows

    def _answer(
        self, row: Row, labels: Sequence[str], names: Mapping[str, str]
    ) -> tuple[str, ByLabel | None]:
        """Return a row's label and its probabilities, if it has any, in a set's labels."""

        def in_set(name: str) -> str | None:
            meaning = names.get(spelling(name)) or _usual(name)
            if meaning is None:
                raise row.error(
                    f'label "{name}" is not one of {", ".join([*LABELS, *STANCES])}; say what it '
                    "means under this system's `labels` in params.yaml"
                )
            return _in_labels(meaning, labels)

        given = _probabilities(row)
        meanings = {name: in_set(name) for name in given}
        sums = [sum(p for name, p in given.items() if meanings[name] == y) for y in labels]
        written = label_text(row, self.column, names)
        label = in_set(written)
        can_choose = written == REFUSED or (any(sums) and _usual(written) != NOT_SUPPORTED)
        if label is None and not can_choose:
            raise row.error(
                f'this set is scored on {", ".join(labels)}, and "{written}" is none of them. '
                'Answer with those, or give their "probabilities", of which the highest then counts'
            )
        # As for the study's own systems, a tie goes to the last label, which claims the least.
        label = label or labels[::-1][sums[::-1].index(max(sums))]
        return str(label), by_label(labels, (p / sum(sums) for p in sums)) if any(sums) else None


def _usual(name: str) -> Any:
    """Return the meaning of one of the usual label names, or None for any other name."""
    return next((to for known, to in USUAL_LABELS.items() if plain(known) == plain(name)), None)


def _in_labels(meaning: str, labels: Sequence[str]) -> str | None:
    """Return a label or stance in a set's labels, or None if the set has nothing that fits.

    Among stances NOT ENOUGH INFO is `unrelated`, as it is for the study's zero-shot baseline.
    """
    if meaning == NOT_SUPPORTED:
        others = [label for label in labels if label not in (Label.SUPPORTS, Stance.AGREE)]
        return others[0] if len(others) == 1 else None
    if meaning in FEVER_LABEL:
        stance = Stance(meaning)
    else:
        stance = Stance.UNRELATED if meaning == Label.NEI else STANCE_OF[Label(meaning)]
    return label if (label := in_domain(stance, labels)) in labels else None


def _answer_column(row: Row) -> str:
    """Return the column with the predicted labels, which is never one that may hold the gold."""
    column = next((name for name in ANSWER if name in row), None)
    is_submission = set(row.names) <= set(map(plain, (*IN_A_SUBMISSION, column or "")))
    if column is None or not (column in ANSWER[:2] or is_submission):
        raise row.error(
            f'there is no column "predicted_label" among {", ".join(map(str, row.written))}. '
            "Name the one with the system's answers, with `columns: {predicted_label: COLUMN}`"
        )
    return column


def _probabilities(row: Row) -> dict[str, float]:
    """Return a row's probabilities by label name. It need not have any."""
    given = row.get("probabilities") if row.has("probabilities") else {}
    with suppress(ValueError, StudyError):  # what is left as text is refused below
        given = parse_json(given.replace("'", '"')) if isinstance(given, str) else given
    if isinstance(given, dict):
        given = {name: p for name, p in given.items() if p is not None}  # as Parquet pads them
        is_share = all(isinstance(p, int | float) and 0 <= p <= 1 for p in given.values())
        if not given or (is_share and math.isclose(sum(given.values()), 1, abs_tol=0.02)):
            return given
    raise row.error(
        '"probabilities" must sum to 1 and be by label, as in {"SUPPORTS": 0.9, "REFUTES": 0.1}; '
        "correct the column, or leave it out"
    )


def _evidence(row: Row) -> list[SentenceId]:
    """Return a row's predicted sentences. A page's id may be a number, as SciFact's are."""
    if "predicted_evidence" not in row:
        raise row.error(
            'this set scores evidence too. Add "predicted_evidence", a list of [page, line], or '
            "answer a set of pairs, which scores only labels"
        )
    sentences = []
    for entry in list_in(row, "predicted_evidence") if row.has("predicted_evidence") else ():
        match entry:
            case [int(page), line] | {"page": int(page), "line": line}:
                sentences.append(sentence_id(row, [str(page), line]))
            case _:
                sentences.append(sentence_id(row, entry))
    return sentences
