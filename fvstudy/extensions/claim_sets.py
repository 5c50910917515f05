"""FEVER, SciFact or WiCE as the study stores it, for the notebooks that train and answer on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from fvstudy.data.records import Case, GoldClaim, Prediction, SentenceId
from fvstudy.runs import GOLD, Tables
from fvstudy.scoring.claims import SCORERS, score_fever
from fvstudy.search.index import PageIndex
from fvstudy.storage import load_json, load_records

SPLITS = ("train", "policy", "dev", "test")


class StoredFever:
    """FEVER's claims with their candidates, by split, as 03_retrieve.ipynb stores them."""

    def __init__(self, folder: Path, splits: Sequence[str]) -> None:
        self.cases = {split: load_records(Case, folder / f"{split}.parquet") for split in splits}

    def score(self, predictions: Sequence[Prediction], *metrics: str) -> float:
        """Return the FEVER score, or the mean of `metrics`, of predictions for some dev claims."""
        dev = {case.claim.id: case.claim for case in self.cases["dev"]}
        scores = score_fever([dev[one.id] for one in predictions], predictions)
        return fmean(scores[metric] for metric in metrics or ["fever"])


class StoredClaims:
    """The claims of SciFact or WiCE, by split, as 41_scifact_wice_data.ipynb stores them."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.cases = {split: load_records(Case, folder / f"{split}.parquet") for split in SPLITS}
        about = load_json(folder / "about.json")
        self.data, self._ids, self._topics = about["data"], about["page_ids"], about["topics"]
        self._claims = {c.claim.id: c.claim for cases in self.cases.values() for c in cases}

    def score(self, predictions: Sequence[Prediction], *metrics: str) -> float:
        """Return the mean of the set's main metrics, or of `metrics`, over the predictions."""
        scorer, claims = SCORERS[self.name], [self._claims[one.id] for one in predictions]
        scores = scorer.of_totals(scorer.tallies(claims, predictions).sum(0))
        return fmean(scores[metric] for metric in metrics or scorer.main)

    def tables(self, answers: Mapping[tuple[str, str], Sequence[Prediction]]) -> Tables:
        """Return a run's prediction and gold tables, given predictions by (system, split).

        Pages are named by their ids, since a title is text from the data set.
        """
        tables: dict[tuple[str, ...], Sequence[Any]] = {}
        for (system, split), predictions in answers.items():
            evaluation = self.name if split == "test" else f"{self.name}-{split}"
            tables[system, evaluation] = [
                replace(one, predicted_evidence=self._by_id(one.predicted_evidence))
                for one in predictions
            ]
            claims = (case.claim for case in self.cases[split])
            tables["", evaluation, GOLD] = [
                GoldClaim.of(
                    replace(claim, groups=tuple(map(self._by_id, claim.groups))),
                    self._topics[claim.id],
                )
                for claim in claims
            ]
        return tables

    def _by_id(self, sentences: Sequence[SentenceId]) -> tuple[SentenceId, ...]:
        return tuple(SentenceId(self._ids[found.page], found.line) for found in sentences)


class StoredClaimSet(StoredClaims):
    """The claims of SciFact or WiCE, with the index of their pages.

    It is a class apart so that an edit of the search code does not make the DQN's training stale.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.index = PageIndex(folder / "index")
