"""The report's tables, from results.csv alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fvstudy.report.results import Results
from fvstudy.report.wording import DOMAIN_NAMES, METRIC_NAMES, direction, number

EVIDENCE_METRICS = (
    "label_accuracy", "fever", "exact", "precision", "recall", "f1", "mean_size", "empty_share",
)  # fmt: skip


class Cell(NamedTuple):
    value: str  # the mean over seeds, and their standard deviation if there are several
    interval: str


class Table(NamedTuple):
    title: str
    note: str
    columns: list[str]
    rows: dict[str, list[Cell]]


def _cell(own: Results, metric: str) -> Cell:
    values, (low, high) = own.values(metric), own.interval(metric)
    spread = f" ± {number(metric, values.std())}" if len(values) > 1 else ""
    bounds = "" if math.isnan(low) else f"{number(metric, low)} to {number(metric, high)}"
    return Cell(number(metric, values.mean()) + spread, bounds)


def _table(results: Results, title: str, note: str, metrics: Sequence[str]) -> Table:
    """A row for each system that has the first metric, and a column for each metric present."""
    metrics = [metric for metric in metrics if metric in results.distinct("metric")]
    rows = {
        system: [_cell(results.where(system=system), metric) for metric in metrics]
        for system in results.where(metric=metrics[0]).distinct("system")
    }
    (data,) = results.distinct("data")
    source = f"Data: {data}, n = {results.size(metrics[0]):,}; seeds: {', '.join(results.seeds())}."
    if data == "fever-subset":
        source += " Scores on this subset are not comparable with published FEVER scores."
    return Table(title, f"{source} {note}".strip(), [METRIC_NAMES[m] for m in metrics], rows)


def evidence_table(results: Results, split: str) -> Table:
    own = results.where(study="evidence", eval=split)
    note = f"Precision and the columns after it are over the {own.size('f1'):,} verifiable claims."
    if split == "dev":
        note += " Checkpoints and thresholds were chosen on them, which flatters these scores."
    return _table(own, f"Evidence and labels on {split}", note, EVIDENCE_METRICS)


def threshold_table(results: Results) -> Table:
    dev = results.where(study="evidence", eval="dev")
    metrics = ("alpha_t", "alpha_f", "alpha_n")
    return _table(dev, "Thresholds from Algorithm 4", "Fitted on dev, in units of Q.", metrics)


def transfer_tables(results: Results) -> list[Table]:
    """Across domains first."""
    directions = [(source, target) for source in DOMAIN_NAMES for target in DOMAIN_NAMES]
    return [
        _table(
            results.where(study="transfer", train=source, eval=target),
            direction(source, target) + (", in domain" if source == target else ", across domains"),
            "",
            ("accuracy", "macro_f1", "fnc_score"),
        )
        for source, target in sorted(directions, key=lambda pair: pair[0] == pair[1])
    ]
