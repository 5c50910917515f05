"""The table and the figure that show why the DQN returns one sentence, and test our repair."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from fvstudy.dqn.stopping import own_rewards
from fvstudy.report.comparisons import OWN_REWARD, STOP_RULE
from fvstudy.report.figures import NARROW, PALETTE
from fvstudy.report.findings import best_rule
from fvstudy.report.results import Results, difference_metric
from fvstudy.report.tables import ScoreTable, behind_note, format_score

# By column: the data that the systems were last trained on, their test, and its metric.
COLUMNS = {
    "compound, F1": ("compound", "compound", "f1"),
    "compound, exact": ("compound", "compound", "exact"),
    "FEVER, F1": ("fever", "test", "f1"),
    "WiCE, F1": ("wice", "wice", "f1"),
    "SciFact, F1": ("scifact", "scifact", "abstract_rationalized_f1"),
}
SYSTEMS = ("T-A", OWN_REWARD, STOP_RULE)


def stopping_table(evidence: Results) -> ScoreTable | None:
    """Tabulate the DQN under each stopping rule, and the fixed rule that is best on each test."""
    cells, sizes, shown = {}, {}, []
    for title, (train, evaluation, metric) in COLUMNS.items():
        scores = evidence.where(train=train, eval=evaluation, origin="study")
        if not set(SYSTEMS) <= set(scores.distinct("system")):
            continue
        rule, repaired = best_rule(scores, STOP_RULE, metric), scores.where(system=STOP_RULE)
        column = {s: format_score(scores.where(system=s), metric) for s in (*SYSTEMS, rule)}
        column = {system: cell.partition("\n")[0] for system, cell in column.items()}
        column["best fixed rule"] = f"{column.pop(rule)}\n{rule}"
        column["repair minus rule"] = format_score(repaired, difference_metric(metric, rule), "+")
        cells[title] = column
        sizes[title.partition(",")[0]] = repaired.size("exact" if train != "scifact" else metric)
        shown.append(scores.among([*SYSTEMS, rule]))
    if not cells:
        return None
    data = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
    note = (
        f"Test claims: {data}. Seeds: {', '.join(repaired.seeds())}. The rule is each test's best."
    )
    table = pd.DataFrame(cells).rename_axis("system")
    return ScoreTable("The DQN under each stopping rule", table, note, behind_note(*shown))


def by_step(q: np.ndarray, needs_several: np.ndarray, discount: float) -> Figure:
    """Plot traces [traces, steps] as Q-values and as own rewards, by what their claims need."""
    figure = Figure(figsize=(NARROW, 2.5), layout="constrained")
    names, steps = np.array(["needs one sentence", "needs several"]), range(1, q.shape[1] + 1)
    panels = {"Q-value": q, "The step's own reward": own_rewards(q, discount)}
    for axes, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        table = pd.DataFrame(values, columns=steps).assign(claim=names[needs_several.astype(int)])
        sns.lineplot(
            table.melt("claim", var_name="step"), x="step", y="value", hue="claim", style="claim",
            markers=dict(zip(names, "oX", strict=True)), dashes=False, errorbar=("pi", 80), ax=axes,
            palette=dict(zip(names, PALETTE, strict=False)),
        )  # fmt: skip
        axes.set(xticks=steps, ylabel="")
        axes.set_title(title, fontsize=9, fontweight="bold")
        axes.tick_params(labelsize=9)
        entries = axes.get_legend_handles_labels()
        axes.legend().remove()
    figure.legend(*entries, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    sns.despine(figure)
    return figure
