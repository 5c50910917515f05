"""The command line. Each command imports what it needs, so that none waits for torch."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from fvstudy.errors import StudyError

PROFILE_SETTINGS = Path("params.yaml")  # DVC runs a stage in its profile's folder


def _run(arguments: argparse.Namespace) -> int:
    from fvstudy.pipeline.profiles import DATA_LINK, find_settings, prepare, reproduce

    study = prepare(find_settings(arguments.profile), arguments.data)
    if (study.folder / DATA_LINK).exists():
        print(f"Data: {(study.folder / DATA_LINK).resolve()}", flush=True)
    status = reproduce(study, arguments.stages)
    if status == 0 and (not arguments.stages or "report" in arguments.stages):
        print(f"The report is {(study.report / 'index.html').resolve()}")
    return status


def _score(arguments: argparse.Namespace) -> int:
    from fvstudy.data.fever import read_claims, read_predictions
    from fvstudy.data.fnc import read_stances
    from fvstudy.scoring.fever import score_fever
    from fvstudy.scoring.fnc import score_fnc

    if arguments.task == "fever":
        scores = score_fever(read_claims(arguments.gold), read_predictions(arguments.predictions))
    else:
        scores = score_fnc(read_stances(arguments.gold), read_stances(arguments.predictions))
    lines = (f"{name:<16}{value:.6f}" for name, value in scores.items())
    print(json.dumps(scores) if arguments.json else "\n".join(lines))
    return 0


def _check(arguments: argparse.Namespace) -> int:
    from fvstudy.pipeline.profiles import mark_checked, prepare

    mark_checked(prepare(PROFILE_SETTINGS))
    return 0


def _stage(arguments: argparse.Namespace) -> int:
    from fvstudy.config import Settings
    from fvstudy.pipeline.stage import run_notebook

    Settings.read(PROFILE_SETTINGS)  # `dvc repro -s` skips the check stage
    run_notebook(arguments.notebook, arguments.executed, PROFILE_SETTINGS, arguments.names)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fvstudy", description="A study of fact verification.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="run a profile's pipeline, as far as it is out of date")
    run.add_argument("--profile", default="sample", help="sample (the default), cpu or paper")
    run.add_argument("--data", type=Path, metavar="DIR", help="the data folder; it is remembered")
    run.add_argument("stages", nargs="*", metavar="STAGE", help="only these, and what they need")
    run.set_defaults(command=_run)

    score = commands.add_parser("score", help="score predictions against a gold file")
    score.add_argument("task", choices=["fever", "fnc"])
    score.add_argument("gold", type=Path, metavar="GOLD")
    score.add_argument("predictions", type=Path, metavar="PREDICTIONS")
    score.add_argument("--json", action="store_true", help="print one JSON object")
    score.set_defaults(command=_score)

    # For dvc.yaml. With no help text they stay out of the list of commands.
    commands.add_parser("check").set_defaults(command=_check)
    stage = commands.add_parser("stage")
    stage.add_argument("notebook", type=Path)
    stage.add_argument("executed", type=Path)
    stage.add_argument("names", nargs="*", metavar="NAME=VALUE")
    stage.set_defaults(command=_stage)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return arguments.command(arguments)
    except StudyError as error:
        print(f"fvstudy: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
