"""Scores the stored runs of the transfer half."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from fvstudy.data.records import Pair, PairPrediction
from fvstudy.report.evaluation import Scored, blank_row, confusion_rows
from fvstudy.report.results import Row
from fvstudy.runs import Run
from fvstudy.scoring.join import in_gold_order
from fvstudy.scoring.labels import score_confusion, tally_labels
from fvstudy.scoring.significance import bootstrap
from fvstudy.transfer.labels import gold_labels, labels_of
from fvstudy.transfer.measures import LOOKS, MEASURES, Look, Measure


def evaluations(run: Run, system: str) -> list[str]:
    """Those that the run has a table for: an ablation has few, and so has an older run."""
    return sorted(path.stem for path in (run.folder / system).glob("*.parquet"))


def _score(
    blank: Row, pairs: Sequence[Pair], answers: Sequence[PairPrediction], labels: Sequence[str]
) -> Scored:
    keyed = [(answer.id, answer.predicted_label) for answer in answers]
    predicted = in_gold_order([pair.id for pair in pairs], keyed)
    tallies = tally_labels(gold_labels(pairs, labels), predicted, labels)
    tallies *= np.array([pair.weight for pair in pairs])[:, None, None]
    blank, confusion = blank._replace(n=len(pairs)), tallies.sum(0)
    rows = [blank._replace(metric=name, value=v) for name, v in score_confusion(confusion).items()]
    if not blank.eval.endswith("-dev"):
        rows += confusion_rows(blank, confusion, labels)
    return Scored(rows, bootstrap(tallies, [pair.group for pair in pairs], score_confusion))


def _means(blank: Row, by_pair: pd.DataFrame, pairs: Sequence[Pair]) -> Scored:
    """The mean of each column, whose rows are by the pairs' ids."""
    group = {pair.id: pair.group for pair in pairs}
    resamples = bootstrap(
        by_pair.assign(count=1).to_numpy(float),
        [group[own] for own in by_pair.index],
        lambda sums: dict(zip(by_pair, sums[:-1] / sums[-1], strict=True)),
    )
    blank = blank._replace(n=len(by_pair))
    return Scored([blank._replace(metric=m, value=v) for m, v in by_pair.mean().items()], resamples)


def _probes(run: Run, blank: Row, answers: Sequence[PairPrediction]) -> pd.DataFrame:
    """By pair: its shares of attention, and whether other names changed its label."""
    before = {answer.id: answer.predicted_label for answer in answers}
    after = run.table(PairPrediction, blank.system, f"{blank.eval}-renamed")
    changed = pd.Series({one.id: one.predicted_label != before[one.id] for one in after})
    looks = pd.DataFrame(map(asdict, run.table(Look, f"{blank.system}/{LOOKS}", blank.eval)))
    return looks.set_index("id").assign(changed=changed)


def score_transfer(
    run: Run,
    system: str,
    evaluation: str,
    pairs: Sequence[Pair],
    data: str,
    whole: Sequence[Pair] = (),
    labels: Sequence[str] = (),
) -> Scored:
    """`pairs` are those that every system answers, and may be a draw from `whole`.

    Only a user's domain needs its `labels` given.
    """
    labels = labels or labels_of(evaluation.removesuffix("-dev"))
    blank = blank_row(run, system, evaluation, 0, data)
    answers = run.table(PairPrediction, system, evaluation)
    if len(answers) == len(whole) > len(pairs):
        ids = {pair.id for pair in pairs}
        shared = _score(blank, pairs, [answer for answer in answers if answer.id in ids], labels)
        return replace(_score(blank, whole, answers, labels), shared=shared)
    scored = _score(blank, pairs, answers, labels)
    if evaluation not in evaluations(run, f"{system}/{LOOKS}"):
        return scored
    probed = _means(blank, _probes(run, blank, answers), pairs)
    return Scored(scored.rows + probed.rows, scored.resamples.join(probed.resamples))


def on_shared_pairs(scored: Sequence[Scored]) -> Iterator[Scored]:
    """For a system that answers more pairs than the others, a row to stand beside theirs."""
    for one in (one.shared for one in scored if one.shared):
        rows = [row._replace(system=f"{row.system}/same-pairs") for row in one.rows]
        yield replace(one, rows=rows)


def dev_row(run: Run, pairs: int, data: str) -> Row:
    """The macro-F1 over the four stances that chose the run's checkpoint."""
    (system,) = run.selected_on
    best = run.curve()["dev_score"].max()
    return blank_row(run, system, "dev", pairs, data)._replace(metric="macro_f1", value=best)


def measure_rows(run: Run) -> Iterator[Row]:
    for system in run.selected_on:
        for evaluation in evaluations(run, table := f"{system}/{MEASURES}"):
            for one in run.table(Measure, table, evaluation):
                blank = blank_row(run, system, evaluation, one.n, one.data)
                # In results.csv, plain `f1` is that of evidence.
                metric = "tag_f1" if one.metric == "f1" else one.metric
                yield blank._replace(metric=metric, value=one.value)
