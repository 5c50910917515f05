"""The command line. Each command imports what it needs, so that none waits for torch."""

import argparse
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from fvstudy.errors import StudyError

CORPUS_KINDS = "FEVER's dump, JSONL with title and text, or a folder of .txt and .md files"
PROFILE_SETTINGS = Path("params.yaml")  # DVC runs a stage in its profile's folder


def _init(arguments: argparse.Namespace) -> int:
    from fvstudy.pipeline.scaffold import create_study

    create_study(arguments.folder)
    print(f"The study is in {arguments.folder}. For the sample's report:")
    print(f"  cd {shlex.quote(str(arguments.folder))} && fvstudy run")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from fvstudy.grid import GridSettings
    from fvstudy.pipeline.profiles import DATA_LINK, find_settings, prepare, reproduce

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
    status = reproduce(study, arguments.stages)
    if status == 0 and (not arguments.stages or "report" in arguments.stages):
        print(f"The report is {(study.report / 'index.html').resolve()}")
    for stage, model in {"verifier": "verifier", "keep": "classifier"}.items():
        if status == 0 and stage in arguments.stages:
            print(f"The {model} is {(study.models / model).resolve()}")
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


def _on_files(arguments: argparse.Namespace) -> int:
    from fvstudy import commands

    return getattr(commands, arguments.name)(arguments)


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
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="lay out a study: notebooks, pipeline and profiles")
    init.add_argument("folder", type=Path, metavar="DIR", help="nothing in it is overwritten")
    init.set_defaults(command=_init)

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

    index = commands.add_parser("index", help="index a corpus once, for verify to open at once")
    index.add_argument("corpus", type=Path, metavar="PAGES", help=CORPUS_KINDS)
    index.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder"
    )

    verify = commands.add_parser("verify", help="give each claim a label and precise evidence")
    verify.add_argument("claims", type=Path, metavar="CLAIMS", help="rows with claim, and id")
    verify.add_argument(
        "--corpus",
        type=Path,
        required=True,
        metavar="PAGES",
        help=f"an index, {CORPUS_KINDS}",
    )
    verify.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help="models/PROFILE/verifier"
    )
    verify.add_argument("--page", type=Path, metavar="HTML", help="also write a page to read")

    classify = commands.add_parser("classify", help="give each claim-evidence pair a label")
    classify.add_argument(
        "--model", type=Path, required=True, metavar="DIR", help="models/PROFILE/classifier"
    )
    classify.add_argument(
        "--labels", choices=["fnc", "fever"], default="fnc", help="four stances, or three labels"
    )
    classify.add_argument(
        "--in-domain", action="store_true", help="the pairs are like the model's training data"
    )

    delex = commands.add_parser("delex", help="mask the names in claim-evidence pairs")
    delex.add_argument("--scheme", choices=["oa-ner", "oa-ner+ss", "figer"], default="oa-ner")
    delex.add_argument(
        "--model", type=Path, metavar="DIR", help="models/PROFILE/taggers; else the best at hand"
    )

    for command in (index, verify, classify, delex):
        command.set_defaults(command=_on_files)
    for command in (verify, classify):
        command.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
    for command in (classify, delex):
        command.add_argument("pairs", type=Path, metavar="PAIRS", help="rows with claim, evidence")
    for command in (verify, classify, delex):
        command.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT",
            help="a JSONL, CSV, TSV or Parquet file",
        )  # fmt: skip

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
