"""Opens a study's results, and marks the scores of runs that are behind the code."""

from collections import defaultdict
from collections.abc import Mapping

from fvstudy.pipeline.checked import folders_behind
from fvstudy.report.comparisons import MEAN, OTHER_PEOPLES
from fvstudy.report.evaluation import CUTS
from fvstudy.report.results import SAME_PAIRS, Results
from fvstudy.runs import Run
from fvstudy.study import Study

COMMIT_DIGITS = 40


def study_with_results(settings_path: str | None) -> Study:
    """Open a study as `Study` does; in a clone whose sample has not run, open the cpu profile."""
    study = Study(settings_path)
    if settings_path is None and not (study.runs / "gold").exists():
        cpu = study.root / "profiles/cpu"
        return Study(cpu / "params.yaml") if (cpu / "runs").exists() else study
    return study


def short_commit(commit: str | None) -> str:
    """Return a commit's first seven digits, with the +edits that may follow it."""
    return commit[:7] + commit[COMMIT_DIGITS:] if commit else "(not recorded)"


def runs_behind(study: Study, runs: Mapping[str, Run]) -> dict[str, Run]:
    """Return the runs that `make same` found today's code no longer gives."""
    folders = folders_behind(study)
    return {name: run for name, run in runs.items() if any(map(run.folder.is_relative_to, folders))}


def _scored_sets(run: Run, system: str) -> set[str]:
    """Return the sets on which results.csv has this run's scores of a system."""
    sets = {evaluation for name, evaluation, _ in run.keys if name == system}
    if "test" in sets:
        sets.update(CUTS)
    if sets.intersection(OTHER_PEOPLES):
        sets.add(MEAN)
    if run.systems[system].dev_score is not None:
        sets.add("dev")
    return sets


def read_results(study: Study, runs: Mapping[str, Run]) -> Results:
    """Read a study's results.csv, and give each score of a run that is behind its commit."""
    commits = defaultdict(set)
    for run in runs_behind(study, runs).values():
        commit = short_commit(run.provenance.get("commit"))
        for system in run.systems:
            for evaluation in _scored_sets(run, system):
                for name in (system, system + SAME_PAIRS):
                    commits[run.study, name, run.train, evaluation].add(commit)
    behind = {key: " and ".join(sorted(found)) for key, found in commits.items()}
    return Results.read(study.report, behind)
