"""A set of claims as the study stores it, for the notebooks that train and answer on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from fvstudy.data.records import LABELS, Case, GoldClaim, Label, Prediction, SentenceId
from fvstudy.dqn.postprocessing import (
    MarginRule,
    Rollouts,
    Thresholds,
    by_algorithm_4,
    fit_thresholds_to,
    margins,
)
from fvstudy.runs import GOLD, Tables
from fvstudy.scoring.claims import SCORERS, score_fever
from fvstudy.search.index import PageIndex
from fvstudy.storage import load_json, load_records

SPLITS = ("train", "policy", "dev", "test")


class StoredFever:
    """FEVER's claims with their candidates, by split, as 03_retrieve.ipynb stores them."""

    fit_thresholds = staticmethod(by_algorithm_4)

    def __init__(self, folder: Path, splits: Sequence[str]) -> None:
        self.cases = {split: load_records(Case, folder / f"{split}.parquet") for split in splits}

    def score(self, predictions: Sequence[Prediction], *metrics: str) -> float:
        """Return the FEVER score, or the mean of `metrics`, of predictions for some dev claims."""
        dev = {case.claim.id: case.claim for case in self.cases["dev"]}
        scores = score_fever([dev[one.id] for one in predictions], predictions)
        return fmean(scores[metric] for metric in metrics or ["fever"])


class StoredClaims:
    """The claims of `compound`, SciFact or WiCE, by split, as notebooks 40 and 41 store them."""

    def __init__(self, folder: Path) -> None:
        self.name, self.scorer = folder.name, SCORERS[folder.name]
        self.cases = {split: load_records(Case, folder / f"{split}.parquet") for split in SPLITS}
        about = load_json(folder / "about.json")
        self.data, self._topics = about["data"], about["topics"]
        self._ids = about.get("page_ids")  # FEVER's pages have none but their titles
        self._claims = {c.claim.id: c.claim for cases in self.cases.values() for c in cases}

    def score(self, predictions: Sequence[Prediction], *metrics: str) -> float:
        """Return the set's own score, of both evidence and label, or the mean of `metrics`."""
        return self.scorer.overall(self._tallies(predictions).sum(0), metrics)

    def fit_thresholds(
        self, cases: Sequence[Case], rollouts: Rollouts, sizes: Sequence[int], rule: MarginRule
    ) -> Thresholds:
        """Return the DQN's thresholds with the best `score`, given its numbers of sentences."""
        found = margins(rollouts.q, rule)
        as_side, as_nei = (
            self._tallies(rollouts.predictions(cases, labels, sizes))
            for labels in ([LABELS[side] for side in found.side], [Label.NEI] * len(cases))
        )
        least, gains = as_nei.sum(0), as_side - as_nei
        return fit_thresholds_to(
            found, lambda kept: self.scorer.overall(least + gains[kept].sum(0))
        )

    def _tallies(self, predictions: Sequence[Prediction]) -> np.ndarray:
        return self.scorer.tallies([self._claims[one.id] for one in predictions], predictions)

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
        if self._ids is None:
            return tuple(sentences)
        return tuple(SentenceId(self._ids[found.page], found.line) for found in sentences)


class StoredClaimSet(StoredClaims):
    """The claims of SciFact or WiCE, with the index of their pages.

    It is a class apart so that an edit of the search code does not make the DQN's training stale.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.index = PageIndex(folder / "index")
