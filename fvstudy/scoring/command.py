"""`fvstudy score`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from fvstudy.data.columns import Columns, parse_map
from fvstudy.errors import StudyError
from fvstudy.scoring import files

COLUMNS = {
    "fever": ("id", "claim", "label", "evidence", "predicted_label", "predicted_evidence"),
    "fnc": ("Headline", "Body ID", "Stance", "predicted_label"),
    "pairs": ("label", "predicted_label", "id", "topic", "claim", "evidence"),
    "scifact": ("id", "evidence"),
}


def score(arguments: Namespace) -> int:
    scores = tally(arguments, arguments.predictions).with_intervals()
    print(json.dumps(scores) if arguments.json else _as_table(scores))
    return 0


def tally(arguments: Namespace, predictions: Path) -> files.Tallied:
    """`arguments` are those of `fvstudy score`."""
    if arguments.labels and arguments.task != "pairs":
        raise StudyError("--labels is for `score pairs`; the other tasks have their own labels")
    if arguments.by_position and arguments.task not in ("fnc", "pairs"):
        raise StudyError(f"`score {arguments.task}` joins by id, and takes no --by-position")
    given = files.Files(
        arguments.gold,
        predictions,
        Columns(parse_map(arguments.columns, "--columns"), COLUMNS[arguments.task]),
        arguments.system,
        arguments.eval,
        arguments.by_position,
        parse_map(arguments.labels, "--labels"),
    )
    return getattr(files, arguments.task)(given)


def _as_table(scores: dict[str, Any]) -> str:
    names = [name for name in scores if not name.endswith(("_low", "_high", "confusion"))]
    width, lines = max(16, *(len(name) + 2 for name in names)), []
    for name in names:
        lines.append(f"{name:<{width}}{scores[name]:.6f}")
        if f"{name}_low" in scores:
            lines[-1] += f"  (95%: {scores[f'{name}_low']:.3f} to {scores[f'{name}_high']:.3f})"
    if "confusion" in scores:
        table = pd.DataFrame(scores["confusion"]).T.rename_axis(index="gold", columns="predicted")
        lines += ["", table.to_string()]
    return "\n".join(lines)
