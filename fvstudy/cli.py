"""The command line. Each command imports what it needs, so that none waits for torch in vain."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fvstudy.errors import StudyError
from fvstudy.pipeline.forkserver import SOCKET_VARIABLE, call_in_fork

CORPUS_KINDS = "documents (text, Markdown, HTML, PDF, Word), rows with text, or FEVER's dump"
SIDES = "an experiment, a git revision, workspace, a results.csv, a run, or a file of predictions"
TASKS = ("fever", "fnc", "pairs", "scifact")


def _add_user_commands(commands: Any) -> None:
    score = commands.add_parser("score", help="score predictions against a gold file")
    score.add_argument("task", choices=TASKS)
    score.add_argument("gold", type=Path, metavar="GOLD")
    score.add_argument("predictions", type=Path, metavar="PREDICTIONS")
    score.add_argument("--system", help="for a run's predictions: the system to score")
    score.add_argument("--eval", help="for a run: the evaluation set (default: test, or fnc)")

    compare = commands.add_parser(
        "compare", help="B's scores minus A's; with more, a table and a plot of a sweep"
    )
    compare.add_argument("a", metavar="A", help=SIDES)
    compare.add_argument("b", metavar="B", nargs="+", help="one or more to compare with A")
    compare.add_argument("--profile", default="sample", help="the profile whose runs to read")
    compare.add_argument(
        "--system",
        action="append",
        default=[],
        help="a system to compare; give it twice for A's and B's, or for several in a sweep",
    )
    compare.add_argument(
        "--metric", action="append", default=[], help="a metric to show; it may be given again"
    )
    compare.add_argument("--setting", help="the setting to plot against, if several differ")
    compare.add_argument(
        "-o", "--output", type=Path, metavar="NAME",
        help="write a sweep as NAME.tex, NAME.pdf and NAME.svg (default: dvc_plots/sweep)",
    )  # fmt: skip
    compare.add_argument("--eval", help="the set (default: dev, or test for predictions)")
    compare.add_argument("--gold", type=Path, help="gold file for predictions (default: the run's)")
    compare.add_argument("--task", choices=TASKS, help="as for score (default: the run's)")

    index = commands.add_parser("index", help="index a corpus, so that verify starts quickly")
    index.add_argument("corpus", type=Path, metavar="PAGES", help=CORPUS_KINDS)

    verify = commands.add_parser("verify", help="give each claim a label and precise evidence")
    verify.add_argument(
        "claims", type=Path, metavar="CLAIMS", help="rows with a claim, and optionally an id"
    )
    verify.add_argument(
        "--corpus", type=Path, required=True, metavar="PAGES", help=f"an index, {CORPUS_KINDS}"
    )
    verify.add_argument(
        "--page", type=Path, metavar="HTML", help="also write the answers as a web page"
    )
    verify.add_argument("--format", choices=["fever", "scifact"], default="fever")

    classify = commands.add_parser("classify", help="give each claim-evidence pair a label")
    classify.add_argument(
        "--labels", choices=["fnc", "fever"], default="fnc", help="four stances, or three labels"
    )
    classify.add_argument(
        "--in-domain", action="store_true", help="the pairs are like the model's training data"
    )

    adapt = commands.add_parser(
        "adapt", help="fine-tune and calibrate a classifier on labelled pairs"
    )
    adapt.add_argument("pairs", type=Path, metavar="PAIRS", help="rows with claim, evidence, label")
    adapt.add_argument(
        "--examples", type=_at_least(1), metavar="N", help="the number of training examples"
    )
    adapt.add_argument("--seed", type=_at_least(0), default=0)

    delex = commands.add_parser("delex", help="delexicalize claim-evidence pairs: mask names")
    delex.add_argument("--scheme", choices=["oa-ner", "oa-ner+ss", "figer"], default="oa-ner")
    delex.add_argument(
        "--model",
        type=Path,
        metavar="DIR",
        help="models/PROFILE/taggers (default: none for oa-ner, else the best profile's)",
    )

    for command in (score, compare, index, verify, classify, adapt, delex):
        command.set_defaults(module="fvstudy.tools.commands")
        command.add_argument(
            "--columns", metavar="OURS=THEIRS,...", help="column names, such as text=abstract"
        )
    score.set_defaults(module="fvstudy.tools.score")
    compare.set_defaults(module="fvstudy.tools.compare")
    for command in (score, compare):
        command.add_argument("--json", action="store_true", help="print JSON")
        command.add_argument(
            "--by-position", action="store_true", help="match rows by position, not by key"
        )
    for command in (score, compare, adapt):
        command.add_argument(
            "--labels", metavar="THEIRS=OURS,...", help="label names, such as true=SUPPORTS"
        )
    for command in (verify, classify, adapt):
        command.add_argument(
            "--model", type=Path, metavar="DIR", help="models/PROFILE (default: pretrained models)"
        )
    for command in (verify, classify):
        command.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
        command.add_argument(
            "--reader", metavar="NAME", help="another NLI model, if there is no --model"
        )
        command.add_argument(
            "--multilingual",
            action="store_true",
            help="the reader is multilingual: accept any language",
        )
    for command in (classify, delex):
        command.add_argument("pairs", type=Path, metavar="PAIRS", help="rows with claim, evidence")
    for command in (index, adapt):
        command.add_argument(
            "-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder"
        )
    for command in (verify, classify, delex):
        command.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT",
            help="a JSONL, JSON, CSV, TSV or Parquet file",
        )  # fmt: skip


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"it must be {least} or more")
        return int(text)

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fvstudy", description="A study of fact verification.")
    parser.add_argument("--version", action="version", version=f"fvstudy {version('fvstudy')}")
    parser.set_defaults(module="fvstudy.pipeline.commands")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="create a study: notebooks, pipeline and profiles")
    init.add_argument("folder", type=Path, metavar="DIR", help="nothing in it is overwritten")

    run = commands.add_parser("run", help="run the stale stages of a profile's pipeline")
    run.add_argument("stages", nargs="*", metavar="STAGE", help="only these, and what they need")
    run.add_argument(
        "-j", "--jobs", type=_at_least(1), metavar="N",
        help="stages to run at once (default: as many as the cores and the memory allow)",
    )  # fmt: skip
    run.add_argument("--slurm", action="store_true", help="run each stage as a Slurm job")
    rescore = commands.add_parser("rescore", help="score the stored runs, and make the report")
    export = commands.add_parser("export", help="write a test set, for an outside system to answer")
    export.add_argument(
        "--eval", required=True, metavar="SET", help="such as fnc, or test for FEVER's claims"
    )
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT",
        help="a JSONL, JSON, CSV, TSV or Parquet file",
    )  # fmt: skip
    export.set_defaults(module="fvstudy.tools.export")
    for command in (run, rescore, export):
        command.add_argument(
            "--profile", default="sample", help="sample (default), quick, cpu, night or paper"
        )
        command.add_argument(
            "--data", type=Path, metavar="DIR", help="the data folder; it is remembered"
        )

    _add_user_commands(commands)

    # For dvc.yaml. With no help text they stay out of the list of commands.
    commands.add_parser("link")
    commands.add_parser("check")
    commands.add_parser("fetch")
    copy = commands.add_parser("copy")
    copy.add_argument("sources", type=Path, nargs="+")
    copy.add_argument("target", type=Path)
    stage = commands.add_parser("stage")
    stage.add_argument("notebook", type=Path)
    stage.add_argument("executed", type=Path)
    stage.add_argument("names", nargs="*", metavar="NAME=VALUE")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A stage runs in the fork server, if any."""
    argv = sys.argv[1:] if argv is None else argv
    if "stage" in argv[:1] and SOCKET_VARIABLE in os.environ:
        return call_in_fork(f"{__name__}:dispatch", argv)
    return dispatch(argv)


def dispatch(argv: Sequence[str]) -> int:
    """Parse the arguments and run the command in this process, printing user errors briefly."""
    arguments = _parser().parse_args(argv)
    if arguments.module.startswith("fvstudy.tools"):
        # Importing torch makes a million lasting objects. Searching them for garbage, on the way in
        # and again on the way out, would take a quarter of a small job's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    # Schedulers stop a job with SIGTERM. As an exception, it ends children and removes drafts.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return getattr(import_module(arguments.module), arguments.name)(arguments)
    except (StudyError, OSError) as error:
        print(f"fvstudy: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("fvstudy: out of memory; split the input, or close other programs", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
