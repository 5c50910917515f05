"""Tabulates and plots several experiments' scores against the settings in which they differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from math import ceil, isnan
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.pipeline.stages import stored_runs
from fvstudy.report.figures import MARKERS, PALETTE, figure_files
from fvstudy.report.intervals import estimate
from fvstudy.report.names import METRIC_NAMES, NOT_SHARES, domain_name, number
from fvstudy.report.tables import ScoreTable, to_latex
from fvstudy.storage import replacing
from fvstudy.study import Study
from fvstudy.tools.differences import Choice, paired, score_sides

MAIN_METRICS = ("label_accuracy", "f1", "macro_f1", "abstract_rationalized_f1")
COLUMN = 3.0  # inches: one column of a two-column paper
MOST_TICKS, CHARACTERS_ACROSS = 7, 36
KEYS = ["system", "train", "eval"]
EXPERIMENT = "experiment"


class Sweep(NamedTuple):
    """The scores of several experiments, and the settings in which they differ."""

    # A row for each system, set, metric and experiment, with the columns that --json prints.
    scores: pd.DataFrame
    # By experiment, and then by name, with the one to plot against first. One may lack a setting.
    settings: Mapping[str, Mapping[str, Any]]
    names: Sequence[str]


def _leaves(values: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{above}{name}.")
        else:
            yield f"{above}{name}", value


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _differing(settings: Sequence[Mapping[str, Any]], chosen: str | None) -> list[str]:
    """Return the settings that differ: `chosen` first, and then those with the most values.

    The grid only lists the systems, and a setting that another release lacked is no change.
    """
    values = {
        name: {_spelt(side[name]) for side in settings if name in side}
        for name in dict.fromkeys(name for side in settings for name in side)
    }
    found = [
        name
        for name, spelt in values.items()
        if (len(spelt) > 1 and not name.startswith("grid."))
        or (name.startswith("custom.") and not all(name in side for side in settings))
    ]
    if chosen and len(values.get(chosen, ())) < 2 and chosen not in found:
        raise StudyError(
            f"--setting: the experiments do not differ in {chosen}, but in "
            f"{', '.join(found) or 'no setting'}"
        )
    found.sort(key=lambda name: -len(values[name]))
    return list(dict.fromkeys([chosen, *found] if chosen else found))


def sweep_of(studies: Mapping[str, Study], choice: Choice, setting: str | None = None) -> Sweep:
    """Score each experiment, and its paired difference from the first that has the same system.

    Unless systems are named, it takes those whose runs differ, without their ablations.
    """
    settings = {
        name: dict(_leaves(YAML(typ="safe").load(study.settings_path)))
        for name, study in studies.items()
    }
    names = _differing(list(settings.values()), setting)
    runs = [stored_runs(study, complete=False) for study in studies.values()]
    sides = dict(zip(studies, score_sides(runs, [choice] * len(runs)), strict=True))
    keys = {key: seeds.role for side in sides.values() for key, seeds in side.items()}
    if missing := set(choice.systems).difference(system for system, *_ in keys):
        raise choice.lacking(sorted(missing), "no experiment has")
    if not keys:
        raise StudyError(
            f"every system has the same runs on {choice.evaluation or 'dev'} in all of "
            f"{', '.join(studies)}; check --profile, or name a system with --system"
        )
    rows = []
    for key in [key for key in keys if choice.systems or keys[key] != "ablation"] or keys:
        having = {name: side[key] for name, side in sides.items() if key in side}
        base, first = next(iter(having.items()))
        for metric in (m for m in choice.metrics or MAIN_METRICS if m in first.sizes):
            for name, seeds in ((n, s) for n, s in having.items() if metric in s.sizes):
                score, low, high = estimate(seeds.scored, metric)
                before, after = paired(first, seeds, key[2], f"{base} and {name}")
                by = estimate(after.scored, metric, before.scored) if name != base else [np.nan] * 3
                rows.append(
                    dict(zip(KEYS, key, strict=True))
                    | {"metric": metric, "n": seeds.sizes[metric], "seeds": len(seeds.scored)}
                    | {EXPERIMENT: name, "score": score, "score_low": low, "score_high": high}
                    | dict(zip(("difference", "low", "high"), by, strict=True))
                    | {"same_run": name != base and seeds.digests == first.digests}
                )
    shown = {name: {n: side[n] for n in names if n in side} for name, side in settings.items()}
    return Sweep(pd.DataFrame(rows), shown, names)


def _cells(sweep: Sweep) -> pd.DataFrame:
    """Return the sweep's rows as text. A score and a difference have their interval on a line."""

    def written(metric: str, values: Sequence[float], sign: str) -> str:
        value, low, high = (number(metric, one, sign) for one in values)
        return "" if isnan(values[0]) else f"{value}\n{low} to {high}"

    rows = []
    for row in sweep.scores.itertuples():
        settings = sweep.settings[row.experiment]
        by = written(row.metric, (row.difference, row.low, row.high), "+")
        rows.append(
            {name: getattr(row, name) for name in (*KEYS, "metric", "n", "seeds", EXPERIMENT)}
            | {name: _spelt(settings[name]) if name in settings else "-" for name in sweep.names}
            | {"score": written(row.metric, (row.score, row.score_low, row.score_high), "-")}
            | {"difference": "same run" if row.same_run else by}
        )
    return pd.DataFrame(rows)


def _varying(sweep: Sweep, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if sweep.scores[column].nunique() > 1]


def as_text(sweep: Sweep) -> str:
    """Return the sweep as a table for the terminal."""
    cells = _cells(sweep).replace(r"^([^\n]*)\n(.*)$", r"\1 (\2)", regex=True)
    return cells.to_string(index=False)


def as_latex(sweep: Sweep, label: str) -> str:
    """Return the sweep as a LaTeX float, with a score and a difference for each metric."""
    cells, scores = _cells(sweep), sweep.scores
    rows = ["system", *_varying(sweep, ["train", "eval"]), EXPERIMENT, *sweep.names]
    table = cells[rows].drop_duplicates().reset_index(drop=True)
    for at, (metric, part) in enumerate(cells.groupby("metric", sort=False)):
        # Spaces, which LaTeX ignores, keep the columns' names apart.
        titles = {"score": METRIC_NAMES.get(metric, metric), "difference": "change" + " " * at}
        table = table.merge(part[[*rows, *titles]].rename(columns=titles), "left", rows)
    if not table.duplicated([row for row in rows if row != EXPERIMENT]).any():
        table = table.drop(columns=EXPERIMENT)
    short = {name: name.rpartition(".")[2].replace("_", " ") for name in sweep.names}
    if len({*short.values(), *table}) == len(short) + len(table.columns):
        table = table.rename(columns=short)
    sizes = scores.groupby("eval", sort=False)["n"].max()
    sets = ", ".join(f"{domain_name(name)} (n = {size:,})" for name, size in sizes.items())
    seeds = " or ".join(map(str, sorted(set(scores["seeds"]))))
    title = f"Scores on {sets}, by {' and '.join(sweep.names) or EXPERIMENT}"
    note = f"Number of seeds: {seeds}. A change is from the system's first row, and is paired."
    return to_latex(ScoreTable(title, table.fillna("").set_index("system"), note), label)


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _place_ticks(axes: Axes, values: Sequence[Any]) -> dict[str, float]:
    """Set up the x axis for a setting's values, and return the place of each, as it is spelt.

    Numbers go on a linear or a logarithmic axis, whichever spreads them better. Other values, and
    a few numbers whose labels would collide on both, are spaced evenly.
    """
    values = list({_spelt(value): value for value in values}.values())
    places: Sequence[float] = range(len(values))
    if len(values) > 1 and _are_numbers(values):
        values.sort()
        scales = {"linear": np.array(values)} | ({"log": np.log(values)} if values[0] > 0 else {})
        gaps = {scale: np.diff(at).min() / np.ptp(at) for scale, at in scales.items()}
        scale = max(gaps, key=gaps.__getitem__)
        if gaps[scale] > 1 / (MOST_TICKS + 1) or len(values) > MOST_TICKS:
            places = values
            axes.set_xscale(scale)
    labels = list(map(_spelt, values))
    if len(values) <= MOST_TICKS or places is not values:
        room = max(4, CHARACTERS_ACROSS // len(labels))
        if not _are_numbers(values):
            wrapped = (fill(label.replace("/", "/ "), room + 1) for label in labels)
            axes.set_xticks(places, [label.replace("/ ", "/") for label in wrapped])
        else:
            axes.set_xticks(places, labels, rotation=90 * (max(map(len, labels)) > room))
        axes.minorticks_off()
    return dict(zip(labels, places, strict=True))


def _lines(sweep: Sweep, setting: str | None) -> pd.DataFrame:
    """Return the scores with their `x`, and their `line`: the system and any other settings.

    An experiment that lacks the setting has no `x`, and is a line of its own.
    """
    having = [side for side in sweep.settings.values() if setting in side]
    others = [name for name in _differing(having, None) if name != setting]
    sources, rows = _varying(sweep, ["train"]), []
    for row in sweep.scores.to_dict("records"):
        side = sweep.settings[row[EXPERIMENT]]
        words = [row["system"], *(f"from {domain_name(row[column])}" for column in sources)]
        if setting in side:
            words += [f"{n.rpartition('.')[2]} = {_spelt(side.get(n, 'unset'))}" for n in others]
        elif setting:
            words.append(row[EXPERIMENT])
        x = row[EXPERIMENT] if not setting else _spelt(side[setting]) if setting in side else None
        rows.append(row | {"x": x, "line": ", ".join(words)})
    return pd.DataFrame(rows).drop_duplicates(["eval", "metric", "line", "x", "score"])


def plot(sweep: Sweep) -> Figure:
    """Plot score against the first setting, with intervals, in a panel for each set and metric.

    Where the settings do not tell the experiments apart, as after an edit of the code, the x axis
    has the experiments' names.
    """
    setting = next(iter(sweep.names), None)
    points = _lines(sweep, setting)
    if points.duplicated(["eval", "metric", "line", "x"]).any() or points["x"].isna().all():
        points = _lines(sweep, setting := None)
    sides = sweep.settings.values()
    values = [s[setting] for s in sides if setting in s] if setting else list(sweep.settings)
    panels, lines = points.groupby(["eval", "metric"], sort=False), list(points["line"].unique())
    styles = dict(zip(lines, zip(cycle(PALETTE), cycle(MARKERS)), strict=False))
    columns = 2 if max(map(len, lines)) <= 18 else 1
    figure, handles = Figure(layout="constrained"), {}
    all_axes = figure.subplots(len(panels), squeeze=False, sharex=True)[:, 0]
    places = _place_ticks(all_axes[-1], values)
    wrapped = max(tick.get_text().count("\n") for tick in all_axes[-1].get_xticklabels())
    text_lines = wrapped + ceil(len(lines) / columns)
    figure.set_size_inches(COLUMN, 0.5 + 1.25 * len(panels) + 0.16 * text_lines)
    for axes, ((evaluation, metric), panel) in zip(all_axes, panels, strict=True):
        unit = 1 if metric in NOT_SHARES else 100
        curves = list(panel.dropna(subset="x")["line"].unique())
        for line, rows in panel.groupby("line", sort=False):
            rows = rows.assign(x=rows["x"].map(places)).sort_values("x")
            score, low, high = unit * rows[["score", "score_low", "score_high"]].to_numpy().T
            colour, marker = styles[line]
            if line not in curves:
                axes.axhspan(low[0], high[0], color=colour, alpha=0.1, linewidth=0)
                handles[line] = axes.axhline(score[0], color=colour, linestyle="--", linewidth=1)
                continue
            # The lines are moved a little apart, so that no interval hides another.
            shift = 3 * (curves.index(line) - (len(curves) - 1) / 2)
            moved = offset_copy(axes.transData, figure, shift, units="points")
            axes.update_datalim([(x, y) for x in rows["x"] for y in (low.min(), high.max())])
            axes.vlines(rows["x"], low, high, colour, linewidth=1, transform=moved)
            (handles[line],) = axes.plot(
                rows["x"], score, color=colour, marker=marker, markersize=3.5, transform=moved,
                linewidth=int(_are_numbers(values)),
            )  # fmt: skip
        axes.margins(x=0.08 if _are_numbers(values) else 0.5 / max(1, len(places) - 1))
        name = METRIC_NAMES.get(metric, metric) + (" (%)" if unit > 1 else "")
        axes.set_title(f"{name} on {domain_name(evaluation)}", loc="left", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    all_axes[-1].set_xlabel(setting or EXPERIMENT)
    figure.legend(handles.values(), handles, loc="outside upper left", ncols=columns, frameon=False)
    return figure


def save_sweep(sweep: Sweep, stem: Path) -> list[Path]:
    """Write the table as `stem`.tex, and the plot as .svg and .pdf, and return their paths."""
    with matplotlib.rc_context({"font.size": 8, "text.parse_math": False}):
        files = {"tex": as_latex(sweep, "sweep").encode(), **figure_files(plot(sweep))}
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in files]
    for path, content in zip(paths, files.values(), strict=True):
        with replacing(path) as draft:
            draft.write_bytes(content)
    return paths
