"""Computes the differences that `fvstudy compare` shows, from runs, results or predictions."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import hypot, nan
from typing import NamedTuple, TypeVar

from fvstudy.data.records import FEVER_LABEL, STANCES
from fvstudy.errors import StudyError
from fvstudy.report.comparisons import MEAN, OTHER_PEOPLES
from fvstudy.report.evaluation import CUTS, Scored, gold_run, mean_over_sets, score_system
from fvstudy.report.intervals import estimate, mean_of
from fvstudy.report.names import METRIC_NAMES
from fvstudy.report.results import Results
from fvstudy.runs import GOLD, Run
from fvstudy.scoring.intervals import interval
from fvstudy.storage import MANIFEST, files_in
from fvstudy.tools.score import Tallied

METRICS = (
    "label_accuracy", "fever", "exact", "f1", "accuracy", "balanced_accuracy", "macro_f1",
    "fnc_score", "abstract_rationalized_f1", "sentence_label_f1",
)  # fmt: skip
# The sets that have no predictions of their own, each with the sets that it is scored from.
PARTS: dict[str, Sequence[str]] = {MEAN: OTHER_PEOPLES, **dict.fromkeys(CUTS, ("test",))}
Key = tuple[str, str, str]  # system, train, eval
Value = TypeVar("Value")


class Difference(NamedTuple):
    """One row of the output: B's score minus A's, with its 95% interval.

    Where only one side has the system, the other's score and the difference are NaN.
    """

    system: str
    train: str
    eval: str
    metric: str
    n: int
    a: float
    b: float
    difference: float
    low: float
    high: float


class Seeds(NamedTuple):
    """A system's scores on one set, for each seed, and the gold answers that they are of."""

    scored: list[Scored]
    gold: list[list[dict]]
    role: str
    digests: set[bytes]  # of the runs

    @property
    def sizes(self) -> dict[str, int]:
        """The number of items behind each metric that has an interval."""
        first = self.scored[0]
        return {row.metric: row.n for row in first.rows if row.metric in first.resamples}


class Answers(NamedTuple):
    """A run's answers to the sets that a score is computed from."""

    run: Run
    golds: dict[str, Run]  # by set
    digest: bytes  # of the run and of its gold answers


class Choice(NamedTuple):
    """The systems, the evaluation set and the metrics that the user asked to compare."""

    systems: Sequence[str]  # none for all; for two sides, one, or A's and B's
    evaluation: str | None  # None for every dev set
    metrics: Sequence[str] = ()  # none for the usual ones

    def takes(self, system: str, evaluation: str) -> bool:
        """Return whether a system is compared on a set."""
        on = evaluation == self.evaluation if self.evaluation else evaluation.endswith("dev")
        return on and (not self.systems or system in self.systems)

    def for_each_side(self) -> "list[Choice]":
        """Return A's choice and B's, each with its own system."""
        return [self._replace(systems=self.systems[:1]), self._replace(systems=self.systems[-1:])]

    def lacking(self, systems: Sequence[str], who: str = "A and B do not both have") -> StudyError:
        """Return the error for systems that have no scores on the chosen set."""
        return StudyError(
            f"{who} scores of {' and '.join(systems) or 'a system'} on "
            f"{self.evaluation or 'dev'}; --system and --eval take the names in results.csv"
        )

    def check_metrics(self, known: Collection[str]) -> None:
        """Raise an error if a metric was asked for that is not among those `known`."""
        if unknown := [metric for metric in self.metrics if metric not in known]:
            raise StudyError(f'--metric: "{unknown[0]}" is not one of {", ".join(sorted(known))}')

    def match(
        self, a: Mapping[Key, Value], b: Mapping[Key, Value]
    ) -> list[tuple[Key, Value | None, Value | None]]:
        """Pair A's entries with B's. An entry that the other side lacks is paired with None.

        Two named systems are paired by source, or across sources if they share none.
        """
        if len(set(self.systems)) < 2:
            found = [(key, a.get(key), b.get(key)) for key in {**a, **b}]
        else:
            on_one_set = [(old, new) for old in a for new in b if old[2] == new[2]]
            keys = [(old, new) for old, new in on_one_set if old[1] == new[1]] or on_one_set
            found = [
                ((_from_to(old[0], new[0]), _from_to(old[1], new[1]), old[2]), a[old], b[new])
                for old, new in keys
            ]
        if not found:
            raise self.lacking(self.systems)
        return found


def _from_to(old: str, new: str) -> str:
    return old if old == new else f"{old} to {new}"


def _alone(key: Key, metric: str, n: int, score: float, in_b: bool) -> Difference:
    """Return the row for a score that only one side has."""
    a, b = (nan, score) if in_b else (score, nan)
    return Difference(*key, metric, n, a, b, nan, nan, nan)


def _digest(run: Run) -> bytes:
    """Return a hash of a run's files. Of gold answers, the manifest does not count."""
    files = (file for file in files_in(run.folder) if run.systems or file.name != MANIFEST)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _answers(runs: Mapping[str, Run], choice: Choice) -> dict[Key, list[Answers]]:
    """Find each seed's answers for the chosen systems and sets, without scoring them."""
    digests = {run.folder: _digest(run) for run in runs.values()}
    found, wanted = defaultdict(list), choice.evaluation or ""
    for run in runs.values():
        for system in run.systems:
            golds = defaultdict[str, dict[str, Run]](dict)
            for test in run.evaluations(system):
                shown = wanted if test in PARTS.get(wanted, ()) else test
                if choice.takes(system, shown):
                    # A study that has run only one paper's stages lacks the other's gold.
                    claims, pairs = (runs.get(f"gold/{kind}", run) for kind in ("claims", "pairs"))
                    golds[shown][test] = gold_run(run, test, claims, pairs)
            for shown, by_set in golds.items():
                digest = b"".join(digests[one.folder] for one in (run, *by_set.values()))
                found[system, run.train, shown].append(Answers(run, by_set, digest))
    return dict(found)


def _seeds_not_rerun(key: Key, sides: Sequence[Sequence[Answers]]) -> set[int]:
    """Return the seeds that a side still has from the first, though it has run others again.

    A mean with those would hide a part of the change.
    """
    first, *others = ({one.run.seed: one.digest for one in side} for side in sides)
    kept = set[int]()
    for other in others:
        if any(first.get(seed, digest) != digest for seed, digest in other.items()):
            kept |= {seed for seed, digest in other.items() if first.get(seed) == digest}
    if kept:
        listed = f"seed{'s' * (len(kept) > 1)} {', '.join(map(str, sorted(kept)))} of {key[0]}"
        if kept >= first.keys():
            raise StudyError(f"none of the {listed} was run again in every experiment")
        print(f"Left out on {key[2]}, as not run again: {listed}.", file=sys.stderr)
    return kept


def _score(key: Key, seeds: Sequence[Answers]) -> Seeds | None:
    """Score each seed's answers. It is None where a mean or a subset of test does not exist."""
    system, scored = key[0], list[Scored]()
    for run, golds, _ in seeds:
        by_set = [
            one for test, gold in golds.items() for one in score_system(run, system, test, gold)
        ]
        scored += [one for one in (*by_set, *mean_over_sets(by_set)) if one.rows[0].eval == key[2]]
    if not scored:
        return None
    answers = [gold.table(dict, "", test, GOLD) for test, gold in sorted(seeds[0].golds.items())]
    return Seeds(scored, answers, run.systems[system].role, {one.digest for one in seeds})


def score_sides(
    sides: Sequence[Mapping[str, Run]], choices: Sequence[Choice]
) -> list[dict[Key, Seeds]]:
    """Score the chosen systems of each side, given as its runs.

    Unless systems are named, those that have the very same runs on all sides are not scored.
    """
    answers, choice = list(map(_answers, sides, choices)), choices[0]
    if not any(answers) and not choice.systems:
        raise choice.lacking([], "no side has")
    found: list[dict[Key, Seeds]] = [{} for _ in sides]
    for key in dict.fromkeys(key for side in answers for key in side):
        digests = {frozenset(one.digest for one in side.get(key, ())) for side in answers}
        if choice.systems or len(digests) > 1:
            left_out = _seeds_not_rerun(key, [side[key] for side in answers if key in side])
            for side, scores in zip(answers, found, strict=True):
                used = [one for one in side.get(key, ()) if one.run.seed not in left_out]
                if seeds := _score(key, used):
                    scores[key] = seeds
    if known := {metric for side in found for seeds in side.values() for metric in seeds.sizes}:
        choice.check_metrics(known)
    return found


def paired(a: Seeds, b: Seeds, evaluation: str, names: str = "A and B") -> tuple[Seeds, Seeds]:
    """Return two sides' scores on the rows that both answer, or fail if they drew other rows."""
    if a.gold != b.gold:
        raise StudyError(
            f"{names} drew different rows for {evaluation}, so their answers cannot be paired"
        )
    if a.scored[0].rows[0].n != b.scored[0].rows[0].n:
        a, b = (side._replace(scored=[one.shared or one for one in side.scored]) for side in (a, b))
    return a, b


def of_runs(a: Mapping[str, Run], b: Mapping[str, Run], choice: Choice) -> Iterator[Difference]:
    """Yield the differences between two studies' runs, with paired intervals.

    Unless a system is named, those that score alike in every resample are left out.
    """
    sides, wanted = score_sides([a, b], choice.for_each_side()), choice.metrics or METRICS
    for key, before, after in choice.match(*sides) if choice.systems or any(sides) else ():
        if before is None or after is None:
            only = next(side for side in (before, after) if side is not None)
            for metric in (m for m in wanted if m in only.sizes):
                score = mean_of(only.scored, metric)
                yield _alone(key, metric, only.sizes[metric], score, before is None)
            continue
        before, after = paired(before, after, key[2])
        metrics = [m for m in wanted if m in before.sizes and m in after.sizes]
        changes = {m: estimate(after.scored, m, before.scored) for m in metrics}
        if choice.systems or any(map(any, changes.values())):
            for metric, change in changes.items():
                old, new = (mean_of(side.scored, metric) for side in (before, after))
                yield Difference(*key, metric, before.sizes[metric], old, new, *change)


def of_results(a: Results, b: Results, choice: Choice) -> Iterator[Difference]:
    """Yield the differences between two results files.

    With no answers to pair, the two scores are taken as independent.
    """

    def cells(results: Results, side: Choice) -> dict[Key, Results]:
        keys = results.rows[["system", "train", "eval"]].drop_duplicates().itertuples(index=False)
        return {
            (system, train, test): results.where(system=system, train=train, eval=test)
            for system, train, test in keys
            if side.takes(system, test)
        }

    choice.check_metrics({*a.distinct("metric")} & {*b.distinct("metric")} & {*METRIC_NAMES})
    wanted = choice.metrics or METRICS
    matched = [
        (key, sides, [m for m in wanted if all(len(side.values(m)) for side in present)])
        for key, *sides in choice.match(*map(cells, (a, b), choice.for_each_side()))
        for present in [[side for side in sides if side is not None]]
    ]
    if not any(metrics for *_, metrics in matched):
        raise StudyError(f"A and B share none of the metrics {', '.join(wanted)}")
    for key, (before, after), metrics in matched:
        if before is None or after is None:
            only = next(side for side in (before, after) if side is not None)
            yield from (_alone(key, m, only.size(m), only.mean(m), before is None) for m in metrics)
        elif choice.systems or any(before.mean(m) != after.mean(m) for m in metrics):
            for metric in metrics:
                old, new = before.mean(metric), after.mean(metric)
                bounds = (side.interval(metric) for side in (before, after))
                reach, by = hypot(*((high - low) / 2 for low, high in bounds)), new - old
                size = after.size(metric)
                yield Difference(*key, metric, size, old, new, by, by - reach, by + reach)


def of_predictions(a: Tallied, b: Tallied, key: Key, choice: Choice) -> Iterator[Difference]:
    """Yield the differences between two sets of predictions, on the rows that both answer."""
    in_stances = {not {*side.details.get("confusion", ())}.isdisjoint(STANCES) for side in (a, b)}
    if len(in_stances) > 1:
        as_labels = ",".join(f"{stance}={label}" for stance, label in FEVER_LABEL.items())
        raise StudyError(
            "one of A and B answers in stances, and the other in FEVER's labels. To score both on "
            f'FEVER\'s, add --labels "{as_labels}"'
        )
    fewer, more = sorted((a, b), key=lambda side: len(side.keys))
    known = set(more.keys)
    shared = {
        name: group for name, group in zip(fewer.keys, fewer.groups, strict=True) if name in known
    }
    if not shared:
        raise StudyError("A and B answer none of the same rows")
    scores, samples = [], []
    for side in (a, b):
        row_of = {name: row for row, name in enumerate(side.keys)}
        tallies = side.tallies[[row_of[name] for name in shared]]
        whole, resampled = side.scores_of(tallies, list(shared.values()))
        scores.append(whole)
        samples.append(resampled)
    choice.check_metrics(known := {*samples[0]} & {*samples[1]})
    for metric in (m for m in choice.metrics or METRICS if m in known):
        old, new = (side[metric] for side in scores)
        low, high = interval(samples[1][metric] - samples[0][metric])
        yield Difference(*key, metric, len(shared), old, new, new - old, low, high)
