"""Loads an evaluation set as the study drew it, with its text and its gold answers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fvstudy.data.evaluation_sets import EvaluationSet
from fvstudy.data.records import Case, GoldClaim, Pair, SentenceId
from fvstudy.errors import StudyError
from fvstudy.runs import GOLD, Run
from fvstudy.storage import load_json, load_records
from fvstudy.study import Study


class DrawnPairs(NamedTuple):
    """A set of pairs with their whole evidence, and the labels that a system may answer with."""

    pairs: list[Pair]
    labels: Sequence[str]

    @classmethod
    def load(cls, study: Study, stored: EvaluationSet) -> "DrawnPairs":
        """Load a set that `21_pairs` has stored."""
        labels = Run.open(study.runs / "gold/pairs").details["labels"]
        if stored.evaluation not in labels:
            raise StudyError(
                f"there is no set {stored.evaluation}: only a domain with training pairs has a dev "
                "set"
            )
        return cls(load_records(Pair, study.work / stored.path), labels[stored.evaluation])


class DrawnClaims(NamedTuple):
    """A set of claims with their candidates, and their gold answers as the runs store them."""

    cases: list[Case]
    gold: list[GoldClaim]
    data: str  # the name of the data, for results.csv
    page_ids: Mapping[str, str]  # by title, in a set whose runs name a page by its id

    @classmethod
    def load(cls, study: Study, stored: EvaluationSet) -> "DrawnClaims":
        """Load one of FEVER's sets, one of `grid.claim_sets`, or a user's claims."""
        path = study.work / stored.path
        cases = load_records(Case, path)
        if stored.study == "own":
            return cls(cases, [GoldClaim.of(case.claim) for case in cases], stored.evaluation, {})
        if stored.stage == "retrieve":
            run = Run.open(study.runs / "gold/claims")
            gold = run.table(GoldClaim, "", stored.evaluation, GOLD)
            return cls(cases, gold, run.details["data"], {})
        about = load_json(path.with_name("about.json"))
        drawn = cls(cases, [], about["data"], about.get("page_ids", {}))
        for claim in (case.claim for case in cases):
            groups = tuple(tuple(map(drawn.address, group)) for group in claim.groups)
            drawn.gold.append(
                GoldClaim.of(replace(claim, groups=groups), about["topics"][claim.id])
            )
        return drawn

    def address(self, sentence: SentenceId) -> SentenceId:
        """Return a sentence's address as the runs store it, with its page's id if it has one."""
        return SentenceId(self.page_ids.get(sentence.page, sentence.page), sentence.line)
