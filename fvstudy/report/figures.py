"""The plots that the report draws more than once, and their export as SVG and PDF."""

from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from itertools import cycle
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fvstudy.data.records import Label
from fvstudy.report.results import Results, confusion_metric

FORMATS = {"svg": "Date", "pdf": "CreationDate"}  # and the metadata that would tell the time
# Okabe and Ito's colours for colour-blind readers, without the yellow that is lost on white.
PALETTE = ("#0072b2", "#d55e00", "#000000", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
SHADES = "Blues"  # told apart by lightness alone
MARKERS = "osD^vP<>X*d"
ROLE_COLOURS = {"baseline": "#545d66", "paper": PALETTE[1], "ours": PALETTE[0]}
ROLE_COLOURS |= {"ablation": PALETTE[1], "custom": PALETTE[3], "outside": PALETTE[3]}
NARROW = 4.1  # inches, for the main page: a phone shows them whole
matplotlib.rcParams["text.parse_math"] = False  # a user's name for a system may have dollar signs


class Point(NamedTuple):
    """A score with its 95% interval, to be plotted."""

    label: str
    value: float
    low: float
    high: float
    role: str
    published: float | None = None


class BudgetPanel(NamedTuple):
    """Curves of score against training, and a baseline to draw as a level line."""

    curves: Mapping[str, Mapping[int, Point]]  # by system, and then by length of training
    baseline: Point | None = None


def short_label(label: str) -> str:
    """Return a label as a figure writes it."""
    return "NEI" if label == Label.NEI else str(label)


def panel_grid(count: int, height: float = 2.9, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels, each `height` inches high, and those panels."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.3 * columns, height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    sns.despine(figure)
    return figure, panels


def figure_files(figure: Figure) -> dict[str, bytes]:
    """Return a figure as SVG and as PDF, by suffix. The same figure gives the same bytes."""
    files = {}
    # Publishers refuse matplotlib's usual Type 3 fonts; 42 is TrueType.
    with matplotlib.rc_context(
        {"svg.hashsalt": "fvstudy", "svg.fonttype": "none", "pdf.fonttype": 42}
    ):
        for suffix, clock in FORMATS.items():
            figure.savefig(file := BytesIO(), format=suffix, metadata={clock: None})
            files[suffix] = file.getvalue()
            figure.set_layout_engine("none")  # laying it out is half of the work, and is done
    return files


def points_of(results: Results, metric: str, systems: Iterable[str]) -> list[Point]:
    """Return a point for each of the systems that has the metric. A mapping gives their labels."""
    labels = systems if isinstance(systems, Mapping) else {system: system for system in systems}
    rows = {label: results.where(system=system) for system, label in labels.items()}
    return [
        Point(label, one.mean(metric), *one.interval(metric), one.distinct("role")[0])
        for label, one in rows.items()
        if len(one.values(metric))
    ]


def intervals(panels: Mapping[str, Sequence[Point]]) -> Figure:
    """Plot scores with their intervals, in a panel for each title.

    A title that ends in "points" is of differences, and its panel gets a line at zero.
    """
    heights = [len(points) + 0.4 for points in panels.values()]
    figure = Figure(
        figsize=(NARROW, 0.22 * sum(heights) + 0.55 * len(panels)), layout="constrained"
    )
    grid = figure.add_gridspec(len(panels), height_ratios=heights, hspace=0.08)
    all_axes = [figure.add_subplot(grid[at]) for at in range(len(panels))]
    for axes, (title, points) in zip(all_axes, panels.items(), strict=True):
        of_differences = title.endswith("points")
        for row, point in enumerate(points):
            colour, value = ROLE_COLOURS[point.role], 100 * point.value
            axes.hlines(row, 100 * point.low, 100 * point.high, colour, linewidth=2)
            axes.plot(value, row, "o", color=colour, markersize=5, clip_on=False)
            if point.published is not None:
                axes.plot(100 * point.published, row, "x", color="black", markersize=5)
            shown = f"{value:+.1f}" if of_differences else f"{value:.1f}"
            place = axes.get_yaxis_transform()
            axes.text(1.16, row, shown, transform=place, ha="right", va="center", size=9)
        if of_differences:
            axes.axvline(0, color="0.6", linewidth=0.8, zorder=0)
        else:
            axes.set_xlim(0, 100)
        axes.set_yticks(range(len(points)), [point.label for point in points])
        axes.set_ylim(len(points) - 0.4, -0.6)
        axes.set_title(title, fontsize=9, fontweight="bold", loc="right", x=1.16)
        axes.tick_params(labelsize=9, left=False)
    sns.despine(figure, left=True)
    return figure


def budget_curves(panels: Mapping[str, BudgetPanel], unit: str) -> Figure:
    """Plot score against the length of training, in `unit`, with a panel for each title."""
    figure = Figure(figsize=(NARROW, 0.3 + 1.6 * len(panels)), layout="constrained")
    systems = sorted({system for panel in panels.values() for system in panel.curves})[::-1]
    colours = dict(zip(systems, cycle((ROLE_COLOURS["paper"], *PALETTE[2:]))))
    markers = dict(zip(systems, cycle(MARKERS)))
    for at, (title, (curves, baseline)) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(len(panels), 1, at)
        for system, curve in curves.items():
            own, colour = sorted(curve), colours[system]
            value, low, high = 100 * np.array([curve[budget][1:4] for budget in own]).T
            axes.fill_between(own, low, high, color=colour, alpha=0.12, linewidth=0)
            axes.plot(own, value, marker=markers[system], color=colour, markersize=4, label=system)
        if baseline:
            grey = ROLE_COLOURS["baseline"]
            axes.axhline(100 * baseline.value, color=grey, ls="--", label=baseline.label)
        budgets = sorted({budget for curve in curves.values() for budget in curve})
        axes.set_xscale("log")
        axes.set_xticks(budgets, list(map(str, budgets)))
        axes.minorticks_off()
        axes.set_title(title, fontsize=9, fontweight="bold", loc="left")
        axes.tick_params(labelsize=9)
        axes.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    axes.set_xlabel(unit, fontsize=9)
    sns.despine(figure)
    return figure


def learning_curves(
    curves: Mapping[str, tuple[pd.DataFrame, str]],
    below: str = "loss",
    below_name: str = "training loss",
) -> Figure:
    """Plot dev score above the training loss or another column, in two panels for each title.

    Each title has curves whose rows name their `system`, and the name of their dev score.
    """
    figure, panels = panel_grid(2 * len(curves), 2.8, len(curves))
    for top, bottom, (title, (curve, score)) in zip(
        panels, panels[len(curves) :], curves.items(), strict=False
    ):
        colours = sns.color_palette(PALETTE, curve["system"].nunique())
        for axes, column in ((top, "dev_score"), (bottom, below)):
            sns.lineplot(
                curve, x=curve.columns[0], y=column, hue="system", style="system", markers=True,
                palette=colours, errorbar=("pi", 100), legend=axes is bottom, ax=axes,
            )  # fmt: skip
        top.set(title=title, ylabel=score)
        bottom.set(ylabel=below_name)
        bottom.legend(
            frameon=False, fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.3), ncols=2
        )
    return figure


def confusions(panels: Mapping[str, tuple[Results, Sequence[str]]]) -> Figure:
    """Plot a confusion matrix for each title, from one system's rows and its set's labels."""
    figure, all_axes = panel_grid(len(panels))
    for axes, (title, (rows, labels)) in zip(all_axes, panels.items(), strict=True):
        shares = [[100 * rows.mean(confusion_metric(g, p)) for p in labels] for g in labels]
        names = [short_label(label).lower() for label in labels]
        sns.heatmap(
            pd.DataFrame(shares, names, names), vmin=0, vmax=100, cmap=SHADES, cbar=False,
            annot=True, fmt=".0f", ax=axes,
        )  # fmt: skip
        axes.set(xlabel="predicted", ylabel="gold")
        axes.set_title(title, fontsize="medium")
        axes.tick_params(labelsize="small", rotation=0, length=0)
        axes.tick_params("x", rotation=20)
    return figure
