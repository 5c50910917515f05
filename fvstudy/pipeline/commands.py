"""The commands that work on a study, and those that its dvc.yaml calls.

Each returns the exit status, and imports what only it needs, as every stage starts here.
"""

import os
import shlex
import shutil
from argparse import Namespace
from pathlib import Path

from fvstudy.errors import StudyError
from fvstudy.pipeline.checks import check_notebooks, check_resources
from fvstudy.pipeline.lock import RUN_VARIABLE
from fvstudy.pipeline.project import (
    DATA_LINK,
    complete_settings,
    create_study,
    note_library,
    prepare,
    take_over,
)
from fvstudy.pipeline.stages import read_stages
from fvstudy.settings import DataSettings, GridSettings, PublicSettings, Settings
from fvstudy.storage import replacing
from fvstudy.study import Study, find_settings

PROFILE_SETTINGS = Path("params.yaml")  # DVC runs a stage in its profile's folder
MODELS = {"verifier": "verifier", "keep": "classifier"}  # by the stage that makes them


def init(arguments: Namespace) -> int:
    """Run `fvstudy init`: create a study in a folder."""
    create_study(arguments.folder)
    print(f"The study is in {arguments.folder}. For the sample's report:")
    print(f"  cd {shlex.quote(str(arguments.folder))} && fvstudy run")
    return 0


def run(arguments: Namespace) -> int:
    """Run `fvstudy run`: run a profile's stale stages, and print where the results are."""
    from fvstudy.pipeline.run import reproduce

    study = prepare(find_settings(arguments.profile), arguments.data)
    grid = study.settings(GridSettings)
    if "keep" in arguments.stages and not grid.kept:
        raise StudyError(
            f"{study.settings_path}: this profile builds no classifier; "
            "set grid.selected and grid.kept to [lex-fever-0]"
        )
    if "verifier" in arguments.stages and not grid.verifiers:
        raise StudyError(
            f"{study.settings_path}: this profile builds no verifier; "
            "set grid.verifiers to [precise]"
        )
    if (study.folder / DATA_LINK).exists():
        print(f"Data: {(study.folder / DATA_LINK).resolve()}", flush=True)
    if status := reproduce(study, arguments.stages, arguments.jobs, arguments.slurm):
        return status
    if not arguments.stages or "report" in arguments.stages:
        print(f"The report is {(study.report / 'index.html').resolve()}")
    for model in (MODELS[stage] for stage in arguments.stages if stage in MODELS):
        print(f"The {model} is {(study.models / model).resolve()}")
    return 0


def rescore(arguments: Namespace) -> int:
    """Run `fvstudy rescore`: score the stored runs and rebuild the report, without training."""
    from fvstudy.pipeline.run import score_again

    path = find_settings(arguments.profile)
    study = Study(path)
    check_notebooks(study.root)
    if arguments.data:
        prepare(path, arguments.data)
    take_over(study)
    complete_settings(path)
    if not (status := score_again(study)):
        print(f"The report is {(study.report / 'index.html').resolve()}")
    return status


def link(arguments: Namespace) -> int:
    """Run the `link` stage: link the library into the study, as the `check` stage depends on it."""
    note_library(Study(PROFILE_SETTINGS))
    return 0


def check(arguments: Namespace) -> int:
    """Run the `check` stage: validate the settings, and prepare the profile's folder."""
    study = prepare(PROFILE_SETTINGS)
    if RUN_VARIABLE not in os.environ:  # `fvstudy run` has checked the stale stages already
        check_resources(study, Settings.read(PROFILE_SETTINGS), read_stages(study).values())
    return 0


def fetch(arguments: Namespace) -> int:
    """Download any missing data, and write its checksums to work/sources for DVC."""
    from fvstudy.data.download import list_sources

    study = Study(PROFILE_SETTINGS)
    settings, public = study.settings(DataSettings), study.settings(PublicSettings)
    list_sources(
        study.folder / settings.folder, settings.fever, public.sets, study.work / "sources"
    )
    return 0


def copy(arguments: Namespace) -> int:
    """Copy one folder to `target`, or several folders into it, for a stage of dvc.yaml."""
    with replacing(arguments.target) as draft:
        for source in dict.fromkeys(arguments.sources):
            shutil.copytree(source, draft / source.name if arguments.sources[1:] else draft)
    return 0


def stage(arguments: Namespace) -> int:
    """Run one notebook as a stage of dvc.yaml."""
    from fvstudy.pipeline.stage import run_stage

    Settings.read(PROFILE_SETTINGS)  # `dvc repro -s` skips the check stage
    run_stage(arguments.notebook, arguments.executed, PROFILE_SETTINGS, arguments.names)
    return 0
