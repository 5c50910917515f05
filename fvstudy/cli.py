"""The command line. Each command imports what it needs, so that none waits for torch."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from fvstudy.errors import StudyError

PROFILE_SETTINGS = Path("params.yaml")  # DVC runs a stage in its profile's folder


def _run(arguments: argparse.Namespace) -> int:
    from fvstudy.grid import GridSettings
    from fvstudy.pipeline.profiles import DATA_LINK, find_settings, prepare, reproduce

    study = prepare(find_settings(arguments.profile), arguments.data)
    if "verifier" in arguments.stages and not study.settings(GridSettings).verifiers:
        raise StudyError(
            f"{study.settings_path}: this profile builds no verifier; "
            "set grid.verifiers to [precise]"
        )
    if (study.folder / DATA_LINK).exists():
        print(f"Data: {(study.folder / DATA_LINK).resolve()}", flush=True)
    status = reproduce(study, arguments.stages)
    if status == 0 and (not arguments.stages or "report" in arguments.stages):
        print(f"The report is {(study.report / 'index.html').resolve()}")
    if status == 0 and "verifier" in arguments.stages:
        print(f"The verifier is {(study.models / 'verifier').resolve()}")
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


def _verify(arguments: argparse.Namespace) -> int:
    from fvstudy.data.fever import read_unlabelled
    from fvstudy.storage import replacing

    claims, out = read_unlabelled(arguments.claims), arguments.output
    if out.is_dir() or out.resolve() in (arguments.claims.resolve(), arguments.corpus.resolve()):
        raise StudyError(f"{out} is a folder or one of the inputs; give -o a file of its own")
    from fvstudy.precise.submission import write_submission
    from fvstudy.precise.verifier import Verifier

    with replacing(out) as draft:  # entered first, so that a bad path fails before the work
        answers = Verifier(arguments.model, arguments.precision).verify(claims, arguments.corpus)
        write_submission(claims, answers, draft)
    print(f"Wrote {len(answers):,} answers to {out}")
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

    verify = commands.add_parser("verify", help="give each claim a label and precise evidence")
    verify.add_argument("claims", type=Path, metavar="CLAIMS", help="rows with id and claim")
    verify.add_argument(
        "--corpus",
        type=Path,
        required=True,
        metavar="PAGES",
        help="a dump in FEVER's format, or a run's work/index",
    )
    verify.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help="models/PROFILE/verifier"
    )
    verify.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a JSONL file"
    )
    verify.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
    verify.set_defaults(command=_verify)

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
    except (StudyError, OSError) as error:
        print(f"fvstudy: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
