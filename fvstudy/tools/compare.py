"""`fvstudy compare`: prints the differences between experiments, results or predictions."""

import json
from argparse import Namespace
from collections.abc import Sequence
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fvstudy.errors import StudyError
from fvstudy.pipeline.stages import stored_runs
from fvstudy.report.names import METRIC_NAMES, number
from fvstudy.report.tables import escape
from fvstudy.runs import Run
from fvstudy.study import Study
from fvstudy.tools.differences import PARTS, Choice, Difference, of_predictions, of_results, of_runs
from fvstudy.tools.score import run_of, tally
from fvstudy.tools.sides import holds_predictions, open_side, results_of

SWEEP_FILES = Path("dvc_plots/sweep")  # a folder that git ignores in a study
PAIRED = "with paired 95% intervals"
UNPAIRED = (
    "with 95% intervals that are not paired, and so mostly too wide. "
    "For paired ones, name a commit, or a results.csv that stands in its study"
)


def compare(arguments: Namespace) -> int:
    """Run `fvstudy compare`, and return its exit status."""
    names = [arguments.a, *arguments.b]
    choice = Choice(arguments.system, arguments.eval, list(dict.fromkeys(arguments.metric)))
    if len(names) > 2 or arguments.output or arguments.setting:
        _compare_several(names, choice, arguments)
    else:
        _compare_two(names, choice, arguments)
    return 0


def _print_json(rows: pd.DataFrame) -> None:
    print(json.dumps(json.loads(rows.to_json(orient="records"))))  # NaN becomes null


def _compare_several(names: Sequence[str], choice: Choice, arguments: Namespace) -> None:
    from fvstudy.tools.sweep import as_text, save_sweep, sweep_of  # with matplotlib

    with TemporaryDirectory() as scratch:
        studies = {}
        for at, name in enumerate(dict.fromkeys(names)):
            is_study = not holds_predictions(Path(name))
            side = is_study and open_side(name, arguments.profile, Path(scratch, str(at)))
            if not isinstance(side, Study):
                raise StudyError(
                    f"{name} has no settings, which a sweep needs. Give experiments, git "
                    "revisions, workspace, or a results.csv that stands in its study; or compare "
                    "two at a time, without -o and --setting"
                )
            studies[name] = side
        sweep = sweep_of(studies, choice, arguments.setting)
    stem = arguments.output or SWEEP_FILES
    stem = stem.with_suffix("") if stem.suffix in (".tex", ".pdf", ".svg") else stem
    stem = stem / SWEEP_FILES.name if stem.is_dir() else stem
    paths = save_sweep(sweep, stem) if arguments.output or not arguments.json else []
    if arguments.json:
        _print_json(sweep.scores.assign(settings=sweep.scores["experiment"].map(sweep.settings)))
        return
    print("Shares in percent, with 95% intervals. A difference is paired, with the first row.\n")
    print(as_text(sweep))
    print(f"\nThe table and the plot are in {', '.join(map(str, paths))}")


def _compare_two(names: Sequence[str], choice: Choice, arguments: Namespace) -> None:
    if len(choice.systems) > 2:
        raise StudyError("give --system once, or twice: for A and for B")
    paired, are_predictions = True, [holds_predictions(Path(name)) for name in names]
    with TemporaryDirectory() as scratch:
        if all(are_predictions) and choice.evaluation in PARTS:
            found = _of_two_runs(names, choice)
        elif all(are_predictions):
            found = _predictions(list(map(Path, names)), choice, arguments)
        else:
            a, b = (
                open_side(name, arguments.profile, Path(scratch, side))
                for side, name in zip("ab", names, strict=True)
            )
            if isinstance(a, Study) and isinstance(b, Study):
                before, after = (stored_runs(side, complete=False) for side in (a, b))
                found = list(of_runs(before, after, choice))
            else:
                paired, found = False, list(of_results(results_of(a), results_of(b), choice))
    if arguments.json:
        _print_json(pd.DataFrame(found, columns=Difference._fields).assign(paired=paired))
        return
    if in_both := [one for one in found if not isnan(one.difference)]:
        print(
            f"B ({names[1]}) minus A ({names[0]}), in points, {PAIRED if paired else UNPAIRED}.\n"
        )
        print(_as_text(in_both))
    else:
        print(f"Every system that both have scores the same on {choice.evaluation or 'dev'}.")
    for side, name in zip("ab", names, strict=True):
        if alone := [
            one for one in found if isnan(one.difference) and not isnan(getattr(one, side))
        ]:
            print(f"\nOnly {side.upper()} ({name}) has these:")
            listed = [[*one[:5], number(one.metric, getattr(one, side))] for one in alone]
            print(_table(listed, [side.upper()]))


def _gold_of(run: Path, kind: str) -> Path | None:
    """Return the folder of the gold `claims` or `pairs` of the study that a run lies in."""
    return next(filter(Path.is_dir, (up / "gold" / kind for up in run.resolve().parents)), None)


def _of_two_runs(names: Sequence[str], choice: Choice) -> list[Difference]:
    """Compare two runs on a set that is scored from others, as the study scores it."""
    sides = []
    for name in names:
        folder = run_of(Path(name))
        golds = {f"gold/{kind}": folder and _gold_of(folder, kind) for kind in ("claims", "pairs")}
        if folder is None or not all(golds.values()):
            raise StudyError(
                f"{name} is no run in a study, which {choice.evaluation} needs. Give --eval one of "
                f"{', '.join(PARTS[choice.evaluation or ''])}"
            )
        sides.append({key: Run.open(at) for key, at in {"run": folder, **golds}.items() if at})
    systems = [system for side in sides for system in side["run"].systems]
    if not choice.systems and len(systems) == 2:
        choice = choice._replace(systems=systems)
    return list(of_runs(sides[0], sides[1], choice))


def _predictions(paths: Sequence[Path], choice: Choice, arguments: Namespace) -> list[Difference]:
    """Compare two files or runs of predictions. A run supplies the task and the gold answers."""
    options = vars(arguments).copy()
    systems = (arguments.system * 2)[:2] or [None, None]
    if folder := next(filter(None, map(run_of, paths)), None):
        of_pairs = Run.open(folder).study == "transfer"
        options["eval"] = arguments.eval or ("fnc" if of_pairs else "test")
        task = "fever" if not of_pairs else "fnc" if options["eval"] == "fnc" else "pairs"
        kind = "pairs" if of_pairs else "claims"
        options["task"] = arguments.task or task
        options["gold"] = arguments.gold or _gold_of(folder, kind)
    if not (options["task"] and options["gold"]):
        raise StudyError("give --task and --gold, as for `fvstudy score`")
    a, b = tally(Namespace(**options), *zip(paths, systems, strict=True))
    named = (
        (system if run_of(path) else None) or path.stem
        for path, system in zip(paths, systems, strict=True)
    )
    return list(of_predictions(a, b, (" to ".join(named), "", options["eval"] or ""), choice))


def _as_text(found: Sequence[Difference]) -> str:
    rows, latex = [], []
    for one in found:
        scores = [number(one.metric, value) for value in (one.a, one.b)]
        by, low, high = (number(one.metric, value, "+") for value in one[-3:])
        rows.append([*one[:5], *scores, by, f"{low} to {high}"])
        words = [
            escape(text) for text in (*one[:3], METRIC_NAMES.get(one.metric, one.metric)) if text
        ]
        latex.append(" & ".join([*words, *scores, f"${by}$", f"$[{low}, {high}]$"]) + r" \\")
    table = _table(rows, ["A", "B", "B - A", "interval"])
    return "\n".join([table, "", "As rows of a LaTeX table:", *latex])


def _table(rows: Sequence[Sequence[object]], scores: Sequence[str]) -> str:
    table = pd.DataFrame(rows, columns=[*Difference._fields[:5], *scores])
    return table.replace("", None).dropna(axis=1, how="all").to_string(index=False)
