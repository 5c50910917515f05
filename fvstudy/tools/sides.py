"""Opens what `fvstudy compare` is given: experiments, revisions, results and predictions."""

import io
import os
import tarfile
from itertools import islice
from pathlib import Path

import pandas as pd

from fvstudy.errors import StudyError
from fvstudy.files.tables import read_rows
from fvstudy.git import git
from fvstudy.report.results import ResultRow, Results
from fvstudy.study import Study, find_settings
from fvstudy.tools.score import run_of


def holds_predictions(path: Path) -> bool:
    """Return whether a path is a run, or a file other than a table of results."""
    if run_of(path) or not path.is_file():
        return bool(run_of(path))
    try:
        return not any("metric" in row for row in islice(read_rows(path, ["metric"]), 1))
    except StudyError:  # it has no such column; any other fault is named when it is scored
        return True


def open_side(name: str, profile: str, scratch: Path) -> Study | Path:
    """Return the study that a name stands for, or a results.csv that lies outside any study.

    An experiment or a revision is unpacked into `scratch`.
    """
    path = Path(name).resolve()
    if holds_predictions(path):
        cause = (
            "is a run" if run_of(path) else 'is no table of results, with a "metric" in its rows'
        )
        raise StudyError(
            f"{name} {cause}. If it holds predictions, the other must too: a file, or a folder "
            "under runs/"
        )
    if not path.is_file():
        study = Study(find_settings(profile))
        return study if name == "workspace" else _at_revision(study, name, scratch)
    for root in path.parents[2:3]:
        for settings in (root / "profiles" / path.parent.name, root):
            if (settings / "params.yaml").is_file():
                study = Study(settings / "params.yaml")
                if (study.report / "results.csv").resolve() == path:
                    return study
    return path


def _at_revision(study: Study, name: str, scratch: Path) -> Study:
    root = study.root
    listed = git(root, "for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/exps")
    experiments = (ref for ref in listed.decode().split() if ref.rpartition("/")[2] == name)
    revision = next(experiments, name)
    try:
        commit = git(root, "rev-parse", "--verify", "--end-of-options", revision).decode().strip()
    except StudyError:
        raise StudyError(
            f'"{name}" is no file, run, experiment or git revision; `dvc exp list` names the '
            "experiments that have finished"
        ) from None
    paths = study.settings_path, study.runs, root / "dvc.yaml", study.report / "results.csv"
    wanted = [os.path.relpath(path, root) for path in paths]
    present = os.fsdecode(git(root, "ls-tree", "-z", "--name-only", commit, "--", *wanted))
    if names := present.split("\0")[:-1]:
        with tarfile.open(fileobj=io.BytesIO(git(root, "archive", commit, "--", *names))) as files:
            files.extractall(scratch, filter="data")
    if not (scratch / wanted[1] / "gold").is_dir():
        raise StudyError(
            f'"{name}" has no runs of the {study.profile} profile; give another --profile, or '
            "commit a run, as `make baseline` does"
        )
    return Study(scratch / wanted[0])


def results_of(side: Study | Path) -> Results:
    """Read a study's results.csv, or a copy of one that a spreadsheet may have saved."""
    path = side.report / "results.csv" if isinstance(side, Study) else side
    rows = []
    for row in read_rows(path, ResultRow._fields):
        try:
            numbers = {"value": float(row.text("value")), "n": int(row.identifier("n"))}
        except ValueError:
            raise row.error("value and n must be numbers, with a point for decimals") from None
        names = {name: row.text(name) for name in ("system", "metric")}
        rows.append(
            {name: str(row.get(name) or "") for name in ResultRow._fields} | names | numbers
        )
    return Results(pd.DataFrame(rows))
