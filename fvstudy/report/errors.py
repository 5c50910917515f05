"""Error analysis of the stored runs. It quotes the data, so nothing that it makes goes in git."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fvstudy.data.records import (
    Case,
    Cause,
    ClaimError,
    GoldClaim,
    GoldPair,
    Pair,
    PairPrediction,
    Prediction,
    SentenceId,
)
from fvstudy.errors import StudyError
from fvstudy.pipeline.stages import stored_runs
from fvstudy.report.page import render
from fvstudy.runs import ERRORS, GOLD, PREDICTIONS, Run
from fvstudy.scoring.claims import Tally, tally_claims
from fvstudy.search.index import PageIndex
from fvstudy.storage import load_records
from fvstudy.study import Study


def side_by_side(
    study: Study, *systems: str, evaluation: str = "dev", train: str = "fever", seed: int = 0
) -> pd.DataFrame:
    """List the claims or pairs that any of `systems` gets wrong, with the gold and each answer.

    `evaluation` and `train` are as in results.csv. A claim is right only if its label is right and
    its evidence is exactly a gold group. The text is shown where this profile's pipeline has run.
    """
    runs = stored_runs(study, complete=False)
    answering = {}
    for system in systems:
        found = [run for run in runs.values() if (system, evaluation, PREDICTIONS) in run.keys]
        if not (found := [run for run in found if (run.train, run.seed) == (train, seed)]):
            raise StudyError(
                f'no run has answers of "{system}" on {evaluation}, from {train} with seed {seed}; '
                f"{study.report / 'results.csv'} lists those that there are"
            )
        answering[system] = found[0]
    first = answering[systems[0]]
    if first.study == "transfer":
        table = _pair_table(runs["gold/pairs"], answering, evaluation)
        name = evaluation if evaluation.endswith("-dev") else f"{evaluation}-test"
        texts = study.work / f"pairs/whole/{name}.parquet"
        known = load_records(Pair, texts) if texts.exists() else []
        quoted = {pair.id: {"claim": pair.claim, "evidence": pair.evidence} for pair in known}
    else:
        gold = first if first.study == "own" else runs["gold/claims"]
        table = _claim_table(gold, answering, evaluation)
        quoted = {key: {"claim": text} for key, text in claim_texts(study, evaluation).items()}
    right = table[[f"{system} is right" for system in systems]]
    table = table[~right.all(axis=1)]
    return pd.DataFrame.from_dict(quoted, orient="index").join(table, how="right").rename_axis("id")


def claim_texts(study: Study, evaluation: str) -> dict[str, str]:
    """Return the text of a set's claims by id, or nothing where the pipeline has not run."""
    path = study.work / f"cases/{evaluation}.parquet"
    cases = load_records(Case, path) if path.exists() else []
    return {case.claim.id: case.claim.text for case in cases}


def _cited(sentences: Iterable[SentenceId]) -> str:
    return ", ".join(f"{sentence.page}:{sentence.line}" for sentence in sentences)


def _claim_table(gold: Run, answering: Mapping[str, Run], evaluation: str) -> pd.DataFrame:
    claims = {one.id: one.claim for one in gold.table(GoldClaim, "", evaluation, GOLD)}
    rows: dict[str, dict[str, Any]] = {
        key: {"gold": str(claim.label), "gold evidence": " | ".join(map(_cited, claim.groups))}
        for key, claim in claims.items()
    }
    for system, run in answering.items():
        answers = run.table(Prediction, system, evaluation)
        exact = tally_claims([claims[one.id] for one in answers], answers)
        for answer, tally in zip(answers, exact, strict=True):
            rows[answer.id] |= {
                system: str(answer.predicted_label),
                f"{system} evidence": _cited(answer.predicted_evidence),
                f"{system} is right": bool(Tally(*tally).right_and_exact),
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def _pair_table(gold: Run, answering: Mapping[str, Run], evaluation: str) -> pd.DataFrame:
    labels = {pair.id: pair.label for pair in gold.table(GoldPair, "", evaluation, GOLD)}
    table = pd.DataFrame({"gold": labels})
    for system, run in answering.items():
        answers = run.table(PairPrediction, system, evaluation)
        table[system] = pd.Series({answer.id: answer.predicted_label for answer in answers})
        table[f"{system} is right"] = table[system] == table["gold"]
    return table


def _cause(case: Case, answer: Prediction) -> Cause | None:
    """Return where a system that selects among the candidates lost a claim, if it did."""
    given, groups = set(answer.predicted_evidence), [set(group) for group in case.claim.groups]
    if not groups or given in groups:
        return None if answer.predicted_label == case.claim.label else Cause.LABEL
    if not case.reachable_groups():
        return Cause.RETRIEVAL
    is_near = given and any(given < group or given > group for group in groups)
    return Cause.STOPPING if is_near else Cause.SELECTION


def write_browser(
    path: Path, cases: Iterable[Case], index: PageIndex, runs: Iterable[Run], profile: str
) -> None:
    """Write the error browser: a page with each system's answer to each test claim.

    It shows each system's first seed, and no ablation.
    """
    case_of, numbers = {case.claim.id: case for case in cases}, dict[SentenceId, int]()

    def cited(sentences: Iterable[SentenceId]) -> list[int]:
        return [numbers.setdefault(sentence, len(numbers)) for sentence in sentences]

    def answers(run: Run, system: str) -> list[tuple[str, list[int], Cause | None]]:
        given = {one.id: one for one in run.table(Prediction, system, "test")}
        causes: Mapping[str, Cause | None]
        if "test" in run.evaluations(system, ERRORS):  # it knows how far its second hop reaches
            causes = {one.id: one.stage for one in run.table(ClaimError, system, "test", ERRORS)}
        else:
            causes = {key: _cause(case, given[key]) for key, case in case_of.items()}
        return [
            (given[key].predicted_label, cited(given[key].predicted_evidence), causes[key])
            for key in case_of
        ]

    systems = {}
    for run in sorted(runs, key=lambda run: run.seed):
        for name, system in run.systems.items():
            if (
                name not in systems
                and system.role != "ablation"
                and "test" in run.evaluations(name)
            ):
                systems[name] = answers(run, name)
    claims = [
        (key, case.claim.text, case.claim.label, list(map(cited, case.claim.groups)))
        for key, case in case_of.items()
    ]
    texts = {s.id: s.text for page in {one.page for one in numbers} for s in index.sentences(page)}
    sentences = [(one.page, one.line, texts.get(one, "")) for one in numbers]
    data = {"claims": claims, "sentences": sentences, "systems": list(systems.items())}
    render("errors.html", path, data=data, causes=list(Cause), profile=profile)
