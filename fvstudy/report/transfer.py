"""Chooses the classifiers that stand for the second paper's, and gives its verdicts by them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fvstudy.data.records import SOURCES
from fvstudy.distill.settings import ClassifierSettings
from fvstudy.report.comparisons import (
    FROM_OTHER_SOURCE,
    MAJORITY,
    OVER_LEX,
    STUDENT,
    TRANSFER_CLAIMS,
    Comparison,
    PaperClaim,
    at_budget,
)
from fvstudy.report.findings import CONTRADICTED, NOT_REPRODUCED, ClaimVerdict, judge, lacking
from fvstudy.report.names import direction
from fvstudy.report.results import Results
from fvstudy.runs import TARGET_CHOSEN, Run, budget_name, budgets_among, without_budget

ACROSS = list(zip(SOURCES, reversed(SOURCES), strict=True))  # (source, target) domains
AUTHORS_WEIGHT = ClassifierSettings.model_fields["supervised_weight"].default
AUTHORS_ENCODER = "google-bert/bert-base-cased"
# Two classifiers are compared only if they share these settings, and their number of examples.
ALIKE = "model", "max_tokens", "batch_size", "learning_rate", "warmup", "weight_decay", "dropout"


class Variant(NamedTuple):
    """The classifiers of one entry of `variants`, and the baselines that trained as they did."""

    name: str
    settings: Mapping[str, Any]
    systems: Mapping[str, str]  # by the paper's name for each, such as lex

    @property
    def own(self) -> list[str]:
        """The systems that were trained with these settings, without the other baselines."""
        return [system for system in self.systems.values() if system.endswith(f"/{self.name}")]

    @property
    def has_authors_weight(self) -> bool:
        """Whether its student's loss is the authors'."""
        return self.settings["supervised_weight"] == AUTHORS_WEIGHT

    def of(self, comparison: Comparison, target_chosen: bool = False) -> Comparison:
        """Return a comparison of the paper's systems as one of this variant's, run or not."""

        def renamed(name: str) -> str:
            system, suffix, _ = name.partition(FROM_OTHER_SOURCE)
            ours = self.systems.get(system, f"{system}/{self.name}")
            return name if name == MAJORITY else ours + TARGET_CHOSEN * target_chosen + suffix

        system, baseline, metric = comparison
        return Comparison(renamed(system), renamed(baseline), metric)


class StillLearning(NamedTuple):
    """A student whose dev score was still rising in the last quarter of its training."""

    system: str
    source: str
    gain: int  # that rise, in points
    gain_of_lex: int  # the same for the plain classifier that it is compared with


def training_settings(run: Run) -> Mapping[str, Any]:
    """Return the settings that a classifier trained with, or nothing if its run recorded none."""
    read = run.provenance.get("training", {}).get("settings", {})
    return read.get("variants", {}) | read.get("classifier", {})


def variants_of(runs: Mapping[str, Run]) -> list[Variant]:
    """Return the variants that were run, those with the authors' encoder first."""

    def training(run: Run) -> tuple[Any, ...]:
        used = training_settings(run)
        return *map(used.get, ALIKE), used.get("balanced", True), run.curve()["examples"].max()

    trained = [(next(iter(run.systems)), run) for run in runs.values() if training_settings(run)]
    usual = [(system, training(run)) for system, run in trained if "target" not in run.details]
    variants: dict[str, Variant] = {}
    for system, run in trained:
        if "target" in run.details:
            parent, _, name = system.partition("/")
            ours = training(run)
            alike = {without_budget(other): other for other, how in usual if how == ours}
            variant = variants.get(name, Variant(name, training_settings(run), alike))
            variants[name] = variant._replace(systems={**variant.systems, parent: system})
    return sorted(variants.values(), key=lambda one: one.settings["model"] != AUTHORS_ENCODER)


def from_source(results: Results, source: str, target: str) -> Results:
    """Return the scores on `target` of the classifiers trained on `source`.

    Those trained on the other source domain are included, with the suffix FROM_OTHER_SOURCE.
    """
    rows = results.where(study="transfer", eval=target).rows
    rows = rows[rows["train"].isin(SOURCES)]
    suffix = pd.Series(FROM_OTHER_SOURCE, rows.index).where(rows["train"] != source, "")
    return Results(rows.assign(system=rows["system"] + suffix, train=source))


def main_budget(results: Results) -> int | None:
    """Return the number of examples that the second paper's table and verdicts are of.

    It is the largest with which lex and the student both have several seeds, since the interval of
    one seed leaves out the variance of training. None stands for the profile's usual number.
    """
    transfer = results.where(study="transfer", origin="study")
    repeated = [
        budget
        for budget in budgets_among(transfer.distinct("system")).values()
        if all(transfer.has_several_seeds(budget_name(s, budget)) for s in OVER_LEX[:2])
    ]
    return max(repeated, default=None)


def loss_weight(run: Run) -> float | None:
    """Return the weight of the cross-entropies in a student's loss, if its run recorded it."""
    return training_settings(run).get("supervised_weight")


def teacher_obstacle(runs: Mapping[str, Run]) -> str:
    """Return why the usual student's runs do not test the paper's teacher, or "" if they do."""
    students = [run for run in runs.values() if STUDENT in map(without_budget, run.systems)]
    weights = [loss_weight(run) for run in students if run.train in SOURCES]
    if None in weights:
        return "The student's runs did not record the weight in its loss."
    if (weight := next((one for one in weights if one != AUTHORS_WEIGHT), None)) is None:
        return ""
    effect = "more" if weight < AUTHORS_WEIGHT else "less"
    return (
        f"Our teacher counts for {effect} (loss weight {weight:g}; the authors' {AUTHORS_WEIGHT})."
    )


def closest_variant(
    cell: Results, comparisons: Sequence[Comparison], variants: Sequence[Variant]
) -> Variant | None:
    """Return the first variant that has the authors' weight, and several seeds of each system."""
    for variant in variants:
        systems = {system for one in comparisons for system in variant.of(one)[:2]} - {MAJORITY}
        if variant.has_authors_weight and all(map(cell.has_several_seeds, systems)):
            return variant
    return None


def has_authors_student(results: Results, variants: Sequence[Variant]) -> bool:
    """Return whether some variant tests the paper's student against lex, in another domain."""
    return any(closest_variant(from_source(results, *way), [OVER_LEX], variants) for way in ACROSS)


def closest(
    cell: Results, comparison: Comparison, budget: int | None, variants: Sequence[Variant]
) -> Comparison:
    """Return a comparison as one of `closest_variant`, or else after `budget` examples."""
    variant = closest_variant(cell, [comparison], variants)
    return variant.of(comparison) if variant else at_budget(comparison, budget)


def late_gain(runs: Mapping[str, Run], system: str, source: str) -> float:
    """Return the mean rise of a system's dev score in the last quarter of its training."""

    def gain(curve: pd.DataFrame) -> float:
        seen, scores = curve["examples"], curve["dev_score"]
        return scores.iloc[-1] - np.interp(0.75 * seen.max(), seen, scores)

    own = [run for run in runs.values() if run.train == source and system in run.systems]
    return float(np.mean([gain(run.curve()) for run in own]))


def still_learning(
    results: Results, runs: Mapping[str, Run], variants: Sequence[Variant] = ()
) -> list[StillLearning]:
    """Return the students in the verdicts whose dev score was still rising faster than lex's."""
    budget, found = main_budget(results), []
    for source, target in ACROSS:
        cell = from_source(results, source, target)
        over_lex = closest(cell, OVER_LEX, budget, variants)
        if not lacking(cell, [over_lex]):
            gain, of_lex = (round(100 * late_gain(runs, s, source)) for s in over_lex[:2])
            if gain > max(0, of_lex):
                found.append(StillLearning(over_lex.system, source, gain, of_lex))
    return found


def transfer_verdicts(
    results: Results,
    obstacle: str = "",
    variants: Sequence[Variant] = (),
    unfinished: Sequence[StillLearning] = (),
) -> dict[str, list[ClaimVerdict]]:
    """Give the verdict on each claim of the second paper, from each source domain.

    It is by the `closest_variant`. Without one it is after `main_budget` examples, if the claim's
    systems have such runs, and `obstacle`, which `teacher_obstacle` returns, stands in its way.
    The claims are about a fully trained student, so one in `unfinished` cannot contradict them.
    """
    budget = main_budget(results)

    def judged(cell: Results, claim: PaperClaim, source: str, obstacle: str = "") -> ClaimVerdict:
        found = judge(cell, claim, obstacle)
        compared = {(system, source) for one in claim.comparisons for system in one[:2]}
        if found.verdict != CONTRADICTED or compared.isdisjoint(one[:2] for one in unfinished):
            return found
        return found._replace(
            verdict=NOT_REPRODUCED,
            reason=f"{found.reason} But the student was still learning.",
            differences=(*found.differences, "other side, but still learning"),
        )

    def verdict_on(claim: PaperClaim, source: str, other: str) -> ClaimVerdict:
        target, usual = source if claim.in_domain else other, claim.comparisons
        # A comparison is stored under its first system's source, which there is the target.
        is_reversed = usual[0].baseline.endswith(FROM_OTHER_SOURCE)
        cell = from_source(results, target if is_reversed else source, target)
        claim = claim._replace(text=direction(source, target))
        if variant := closest_variant(cell, usual, variants):
            return judged(cell, claim._replace(comparisons=list(map(variant.of, usual))), source)
        in_the_way = obstacle if any(STUDENT in one for one in usual) else ""
        if not lacking(cell, longer := [at_budget(one, budget) for one in usual]):
            return judged(cell, claim._replace(comparisons=longer), source, in_the_way)
        verdict = judged(cell, claim, source, in_the_way)
        shorter = ("after the shorter training",) if budget and verdict.differences else ()
        return verdict._replace(differences=verdict.differences + shorter)

    return {claim.text: [verdict_on(claim, *pair) for pair in ACROSS] for claim in TRANSFER_CLAIMS}
