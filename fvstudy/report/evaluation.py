"""Scores stored predictions. Every system of a study goes through the same functions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache, partial
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fvstudy.data.records import (
    LABELS,
    Attention,
    Cause,
    Claim,
    ClaimError,
    GoldClaim,
    GoldPair,
    PairPrediction,
    Prediction,
)
from fvstudy.report.comparisons import MEAN, OTHER_PEOPLES
from fvstudy.report.published import FEVER_LABEL_COUNTS
from fvstudy.report.results import SAME_PAIRS, ResultRow, confusion_metric
from fvstudy.runs import (
    ATTENTION,
    ERRORS,
    FIVE,
    GOLD,
    MEASURES,
    PREDICTIONS,
    RENAMED,
    Measure,
    Role,
    Run,
)
from fvstudy.scoring.claims import (
    SCORERS,
    VERIFIABLE_ONLY,
    in_gold_order,
    score_fever,
    score_tallies,
    tally_claims,
)
from fvstudy.scoring.intervals import bootstrap
from fvstudy.scoring.labels import (
    FNC_METRICS,
    accuracy_in_mix,
    calibration_error,
    labels_in_gold,
    score_confusion,
    tally_labels,
)

Record = TypeVar("Record", Prediction, ClaimError, PairPrediction)
# Subsets of test, which have no predictions of their own.
CUTS: dict[str, Callable[[Claim], bool]] = {
    "test-multi": lambda claim: claim.needs_several,
    "test-not-inferred": lambda claim: not claim.inferred,
}


@dataclass(frozen=True)
class Scored:
    """The scores of one system and seed on one evaluation set, with their bootstrap samples."""

    rows: list[ResultRow]
    resamples: pd.DataFrame  # [samples, metrics]
    shared: "Scored | None" = None  # on the pairs that all systems answer, if it answers more
    role: Role = "baseline"  # of the system


def blank_row(run: Run, system: str, evaluation: str, n: int, data: str) -> ResultRow:
    """Return a row of results.csv that lacks only its metric and value."""
    return ResultRow(
        run.study, system, run.train, evaluation, str(run.seed), "", 0.0, n, data,
        run.systems[system].selected_on,
    )  # fmt: skip


def _rows(blank: ResultRow, values: Mapping[str, float]) -> list[ResultRow]:
    return [blank._replace(metric=metric, value=value) for metric, value in values.items()]


def confusion_rows(
    blank: ResultRow, confusion: np.ndarray, labels: Sequence[str]
) -> list[ResultRow]:
    """Return a confusion matrix as rows of results.csv, in shares of each gold label."""
    return [
        blank._replace(metric=confusion_metric(gold, guess), value=count / total, n=int(total))
        for gold, counts, total in zip(labels, confusion, confusion.sum(1), strict=True)
        for guess, count in zip(labels, counts, strict=True)
        if total
    ]


def _in_order(records: Sequence[Record], gold: Sequence[GoldClaim | GoldPair]) -> list[Record]:
    return in_gold_order([one.id for one in gold], [(record.id, record) for record in records])


def score_claims(
    run: Run, system: str, evaluation: str, gold: Sequence[GoldClaim], data: str
) -> Iterator[Scored]:
    """Score a system's answers to a set of claims, and for test also on its subsets (CUTS).

    A subset is skipped if it has all of the claims or none.
    """
    read = cache(lambda kind, table: _in_order(run.table(kind, system, evaluation, table), gold))
    for cut in ("", *(CUTS if evaluation == "test" else ())):
        if scored := _score_cut(run, system, evaluation, gold, data, cut, read):
            yield scored


def _score_cut(
    run: Run,
    system: str,
    evaluation: str,
    gold: Sequence[GoldClaim],
    data: str,
    cut: str,
    read: Callable[[type, str], list[Any]],
) -> Scored | None:
    kept = [row for row, one in enumerate(gold) if not cut or CUTS[cut](one.claim)]
    if cut and len(kept) in (0, len(gold)):
        return None

    def stored(kind: type[Record], table: str) -> list[Record]:
        records = read(kind, table)
        return [records[row] for row in kept]

    claims, predictions = [gold[row].claim for row in kept], stored(Prediction, PREDICTIONS)
    blank = blank_row(run, system, cut or evaluation, len(claims), data)
    pages = [gold[row].page or gold[row].id for row in kept]
    labels = tally_labels(
        [str(claim.label) for claim in claims], [p.predicted_label for p in predictions], LABELS
    )
    if not any(one.groups for one in gold):  # a user's claims that came without evidence
        score = partial(
            score_confusion, metrics=("label_accuracy", "macro_f1"), in_gold=labels_in_gold(labels)
        )
        return Scored(_rows(blank, score(labels.sum(0))), bootstrap(labels, pages, score))

    tallies = tally_claims(claims, predictions)
    values = score_tallies(tallies.sum(0))
    if evaluation in run.evaluations(system, FIVE):
        values["fever_at_5"] = score_fever(claims, stored(Prediction, FIVE))["fever"]
    if evaluation in run.evaluations(system, ERRORS):
        causes = [error.stage for error in stored(ClaimError, ERRORS)]
        values |= {f"lost/{cause}": causes.count(cause) / len(claims) for cause in Cause}
    if blank.eval == "dev":
        values |= run.systems[system].tuned
    sizes = dict.fromkeys(VERIFIABLE_ONLY, sum(bool(claim.groups) for claim in claims))
    rows = [row._replace(n=sizes.get(row.metric, row.n)) for row in _rows(blank, values)]
    if blank.eval == "test":
        rows += confusion_rows(blank, labels.sum(0), LABELS)
    return Scored(rows, bootstrap(tallies, pages, score_tallies))


def score_claim_set(run: Run, system: str, evaluation: str) -> Scored:
    """Score a system on `compound`, SciFact or WiCE, whose runs hold their own gold answers."""
    scorer = SCORERS[evaluation.removesuffix("-dev")]
    gold = run.table(GoldClaim, "", evaluation, GOLD)
    tallies = scorer.tallies([one.claim for one in gold], run.table(Prediction, system, evaluation))
    blank = blank_row(run, system, evaluation, len(gold), run.details["data"])
    rows = _rows(blank, scorer.of_totals(tallies.sum(0)))
    with_gold = sum(bool(one.groups) for one in gold)
    rows = [row._replace(n=with_gold) if row.metric in VERIFIABLE_ONLY else row for row in rows]
    return Scored(rows, bootstrap(tallies, [one.page for one in gold], scorer.of_totals))


@lru_cache(maxsize=2**15)
def _scores_of_counts(counts: bytes, in_gold: tuple[bool, ...]) -> dict[str, float]:
    confusion = np.frombuffer(counts).reshape(len(in_gold), -1)
    return score_confusion(confusion, (*FNC_METRICS, "balanced_accuracy"), in_gold)


def _pair_scores(
    confusion: np.ndarray, in_gold: tuple[bool, ...], evaluation: str
) -> dict[str, float]:
    """Score a confusion matrix, through a cache: the resamples of a small set often repeat."""
    scores = _scores_of_counts(confusion.tobytes(), in_gold)
    if evaluation == "fever":
        return scores | {"accuracy_paper_mix": accuracy_in_mix(confusion, FEVER_LABEL_COUNTS)}
    return scores


def _score_answers(
    blank: ResultRow,
    gold: Sequence[GoldPair],
    answers: Sequence[PairPrediction],
    labels: Sequence[str],
) -> Scored:
    answers, truths = _in_order(answers, gold), [pair.label for pair in gold]
    predicted = [answer.predicted_label for answer in answers]
    tallies = tally_labels(truths, predicted, labels)
    tallies *= np.array([pair.weight for pair in gold])[:, None, None]
    blank, confusion = blank._replace(n=len(gold)), tallies.sum(0)
    score = partial(_pair_scores, in_gold=labels_in_gold(tallies), evaluation=blank.eval)
    rows = _rows(blank, score(confusion))
    if not blank.eval.endswith("-dev"):
        rows += confusion_rows(blank, confusion, labels)
        sure = np.array([(a.probabilities or {}).get(a.predicted_label) for a in answers], float)
        if not np.isnan(sure).any():
            error = calibration_error(sure, np.equal(truths, predicted))
            rows += _rows(blank, {"calibration_error": error})
    return Scored(rows, bootstrap(tallies, [pair.group for pair in gold], score))


def mean_over_sets(scored: Sequence[Scored]) -> Iterator[Scored]:
    """Yield the mean balanced accuracy of each system that answers all six public sets."""
    metric, by_run = "balanced_accuracy", defaultdict(list)
    for one in scored:
        for row in one.rows:
            if row.metric == metric and row.eval in OTHER_PEOPLES:
                by_run[row.system, row.train, row.seed].append((row, one))
    for rows, parts in (zip(*found, strict=True) for found in by_run.values()):
        if len(rows) == len(OTHER_PEOPLES):
            row = rows[0]._replace(
                eval=MEAN, value=fmean(r.value for r in rows), n=sum(r.n for r in rows),
                data=" + ".join(r.data for r in rows),
            )  # fmt: skip
            # Every set draws with one seed, so their resamples are moved out of step.
            apart = [np.roll(one.resamples[metric], at) for at, one in enumerate(parts)]
            yield Scored([row], pd.DataFrame({metric: np.mean(apart, 0)}), role=parts[0].role)


def _score_probes(
    run: Run, blank: ResultRow, gold: Sequence[GoldPair], answers: Sequence[PairPrediction]
) -> Scored:
    """Score the renamed pairs: their mean shares of attention, and how many labels changed."""
    before = {answer.id: answer.predicted_label for answer in answers}
    after = run.table(PairPrediction, blank.system, blank.eval, RENAMED)
    changed = pd.Series({one.id: one.predicted_label != before[one.id] for one in after})
    shares = pd.DataFrame(map(asdict, run.table(Attention, blank.system, blank.eval, ATTENTION)))
    by_pair, group = shares.set_index("id").assign(changed=changed), {p.id: p.group for p in gold}
    resamples = bootstrap(
        by_pair.assign(count=1).to_numpy(float),
        [group[pair_id] for pair_id in by_pair.index],
        lambda sums: dict(zip(by_pair, sums[:-1] / sums[-1], strict=True)),
    )
    return Scored(_rows(blank._replace(n=len(by_pair)), by_pair.mean().to_dict()), resamples)


def score_pairs(run: Run, system: str, evaluation: str, gold: Run) -> Scored:
    """Score a classifier's answers to a set of pairs, with its probes if the run has them."""
    pairs = gold.table(GoldPair, "", evaluation, GOLD)
    labels, data = (gold.details[key][evaluation] for key in ("labels", "data"))
    blank = blank_row(run, system, evaluation, 0, data)
    answers = run.table(PairPrediction, system, evaluation)
    larger = run.systems[system].test_sets.get(evaluation)
    if larger and (whole := gold.table(GoldPair, "", larger, GOLD)) != pairs:
        ids = {pair.id for pair in pairs}
        shared = _score_answers(blank, pairs, [one for one in answers if one.id in ids], labels)
        return replace(_score_answers(blank, whole, answers, labels), shared=shared)
    scored = _score_answers(blank, pairs, answers, labels)
    if evaluation not in run.evaluations(system, ATTENTION):
        return scored
    probed = _score_probes(run, blank, pairs, answers)
    return Scored(scored.rows + probed.rows, scored.resamples.join(probed.resamples))


def gold_run(run: Run, evaluation: str, claims: Run, pairs: Run) -> Run:
    """Return the run that holds the gold answers of an evaluation set."""
    if run.study == "transfer":
        return pairs
    return run if run.study == "own" or evaluation.removesuffix("-dev") in SCORERS else claims


def score_system(run: Run, system: str, evaluation: str, gold: Run) -> Iterator[Scored]:
    """Score one system of a run on one evaluation set, with the scorer that the set needs."""
    scored = []
    if run.study == "transfer":
        scored.append(score_pairs(run, system, evaluation, gold))
    elif run.study == "evidence" and evaluation.removesuffix("-dev") in SCORERS:
        scored.append(score_claim_set(run, system, evaluation))
    elif claims := gold.table(GoldClaim, "", evaluation, GOLD):
        data = gold.details.get("data", evaluation)
        scored += score_claims(run, system, evaluation, claims, data)
    role = run.systems[system].role
    for one in scored:
        yield replace(one, role=role, shared=one.shared and replace(one.shared, role=role))


def score_run(run: Run, claims: Run, pairs: Run) -> Iterator[Scored]:
    """Score each system of a run on each set that it answered.

    `claims` and `pairs` are the runs that hold the gold answers.
    """
    for system in run.systems:
        for test in run.evaluations(system):
            yield from score_system(run, system, test, gold_run(run, test, claims, pairs))


def on_shared_pairs(scored: Sequence[Scored]) -> Iterator[Scored]:
    """Yield, for each system that answers more pairs than the others, its scores on theirs."""
    for one in (one.shared for one in scored if one.shared):
        rows = [row._replace(system=row.system + SAME_PAIRS) for row in one.rows]
        yield replace(one, rows=rows)


def measured_rows(run: Run, pairs: Run) -> Iterator[ResultRow]:
    """Yield the scores that a stage measured itself: a tagger's, and a classifier's on dev."""
    for name, system in run.systems.items():
        if system.dev_score is not None:
            dev = f"{run.train}-dev"
            size, data = len(pairs.table(GoldPair, "", dev, GOLD)), pairs.details["data"][dev]
            yield from _rows(
                blank_row(run, name, "dev", size, data), {"macro_f1": system.dev_score}
            )
        for evaluation in run.evaluations(name, MEASURES):
            for one in run.table(Measure, name, evaluation, MEASURES):
                # In results.csv, plain `f1` is that of evidence.
                metric = "tag_f1" if one.metric == "f1" else one.metric
                yield from _rows(
                    blank_row(run, name, evaluation, one.n, one.data), {metric: one.value}
                )
