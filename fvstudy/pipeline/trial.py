"""Trials of a profile: the same models and networks, with little data and a few training steps.

`python -m fvstudy.pipeline.trial paper` makes the profile paper-trial, on the bundled sample.
`make same` runs a trial on small draws of the real data.
"""

import os
import sys
from itertools import cycle, islice, permutations
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fvstudy.data.records import SOURCES
from fvstudy.data.sources import OFFICIAL
from fvstudy.distill.settings import system_name
from fvstudy.errors import StudyError
from fvstudy.settings import Settings
from fvstudy.storage import replacing
from fvstudy.study import find_settings

_BRIEF = {"examples": 16, "evaluations": 1}
_BRIEF_SET = {"encoder_examples": 16, "sentences": 3, "agent_epochs": 1}
_BRIEF_PRECISE = {"selector_examples": 16, "reader_examples": 16, "max_evidence": 2}
BUDGETS: dict[str, dict[str, Any]] = {
    "runtime": {"device": "auto"},
    "retrieve": {"sentences": 3, "agent_claims": 12, "policy_claims": 9, "dev_claims": 12},
    "finetune": _BRIEF | {"examples": 8, "dev_pairs": 8},
    "agent": {"epochs": 1},
    "beam": {"epochs": 1},
    "selector": _BRIEF | {"dev_lists": 4},
    "reader": _BRIEF | {"nei_candidates": 3, "dev_examples": 12},
    "policy": {"seeds": [0]},
    "authors": {"claims": 12, "epochs": 1},
    "compound": _BRIEF_SET | {f"{to}_claims": 16 for to in ("encoder", "agent", "dev", "test")},
    **dict.fromkeys(("scifact", "wice"), _BRIEF_SET | _BRIEF_PRECISE),
    "pairs": {"train": 32, "dev": 16, "test": 16},
    "supersenses": _BRIEF,
    "probe": {"pairs": 4},
    "classifier": _BRIEF,
    "sweep": {"examples": 16},
    "selected": _BRIEF | {"dev_pairs": 8},
    "mix": _BRIEF | {"dev_pairs": 3},
}

# Real data needs more limits. Two steps and two epochs show the order of batches and the schedules.
_TWO_STEPS = {"examples": 16, "batch_size": 8}
ON_REAL_DATA: dict[str, dict[str, Any]] = {
    "retrieve": {"sentences": 6, "encoder_claims": 60, "test_claims": 12},
    "agent": {"epochs": 3, "budgets": {"fever": [1], "wice": [1]}},
    "beam": {"epochs": 2},
    **dict.fromkeys(
        ("finetune", "selector", "reader", "classifier", "selected", "mix"), _TWO_STEPS
    ),
    "supersenses": {"examples": 960, "batch_size": 16},  # enough for it to tag some words
    "typer": {"titles": 200},
    "more_pairs": {"train": 48},
    "relatedness": {"pairs": 40},
    "public": {"test": 3},
}
# The lines to keep of each file that a stage would otherwise read whole.
FIRST_LINES = {
    "fever-subset": {"train.jsonl": 1200, "dev.jsonl": 200, "test.jsonl": 200},
    "fnc-1": {"train_stances.csv": 3000, "competition_test_stances.csv": 40},
    "scifact": {"claims_train.jsonl": 40, "claims_dev.jsonl": 8},
    "wice": {"dev.jsonl": 25, "test.jsonl": 4},
    "covidfact": {"dev.tsv": 12},
    "dimsum": {"dimsum16.test": 400},
    "figer": {"fner_dev.json": 60, "exp.label": 600},
    "oa-ner-reference": {"original.jsonl": 20, "masked.jsonl": 20},
}
# Only files in a folder named as a sample are not checked against the official ones.
_SAMPLE_NAMES = {"fever-subset": "fever-sample", "fnc-1": "fnc-sample"}


def draw_data(data: Path, folder: Path) -> None:
    """Fill `folder` with the first lines of the large files of `data`, and links to the others."""
    with replacing(folder) as draft:
        for source in (path for path in data.glob("*/*") if path.parent.name != OFFICIAL):
            name = source.parent.name
            target = draft / _SAMPLE_NAMES.get(name, f"{name}-sample") / source.name
            target.parent.mkdir(parents=True, exist_ok=True)
            if count := FIRST_LINES.get(name, {}).get(source.name):
                with source.open("rb") as lines:
                    target.write_bytes(b"".join(islice(lines, count)))
            else:
                target.symlink_to(source)


def trial_of_every_kind(values: dict[str, Any], name: str) -> dict[str, Any]:
    """Shrink a profile's settings to one run of each system, with both sources among them."""
    for section, changes in (*BUDGETS.items(), *ON_REAL_DATA.items()):
        if section in values:  # the commit that was last checked may lack a section
            values[section] = values[section] | changes
    grid, classifiers = values["grid"], {}
    for key in {"agent_seeds", "authors_seeds", "sweep_sources", "sweep_weights"} & set(grid):
        grid[key] = grid[key][:1]
    systems = dict.fromkeys((run["method"], run["text"]) for run in grid["classifiers"].values())
    for (method, text), source in zip(systems, cycle(SOURCES)):
        run = {"method": method, "text": text, "source": source, "seed": 0}
        classifiers[f"{system_name(method, text)}-{source}-0"] = run
    scheme = values["more_pairs"]["scheme"]
    student = {"method": "ts", "text": scheme, "seed": 0}
    grid["budgets"] = {
        f"ts-{scheme}-{source}-0-24": student | {"source": source, "examples": 24}
        for source in SOURCES
    }
    # Both commits must make the same runs, whichever of a variant's seeds their grids list.
    grid.pop("variants", None)
    for key, (source, target) in zip(values.get("variants", {}), cycle(permutations(SOURCES))):
        values["variants"][key] = values["variants"][key] | _TWO_STEPS | {"evaluations": 2}
        run = student | {"source": source, "variant": key, "target": target}
        grid.setdefault("variants", {})[f"ts-{scheme}-{source}-0-{key}"] = run
    grid |= {"classifiers": classifiers, "budget_sources": list(SOURCES)}
    grid |= {"selected": ["lex-fnc-0", "ts-fever-0"], "students": ["ts-fever-0"]}
    return values | {"profile": name}


def make_trial(profile: str) -> str:
    """Write the settings of a trial on the bundled sample, and return its profile's name."""
    sample, name = find_settings("sample"), f"{profile}-trial"
    values = Settings.read(find_settings(profile)).model_dump(mode="json")
    folder, grid = sample.parent / "profiles" / name, values["grid"]
    data = os.path.relpath(sample.parent / Settings.read(sample).data.folder, folder)
    values |= {"profile": name, "root": "../.."}
    for section, changes in (BUDGETS | {"data": {"folder": data}}).items():
        values[section] |= changes
    for key in ("agents", "agent_seeds", "authors_seeds", "sweep_sources", "sweep_weights"):
        grid[key] = grid[key][:1]
    grid["claim_sets"] = grid["claim_sets"][-1:]
    grid["selected"] = sorted(grid["selected"], key=lambda run: run not in grid["kept"])[:1]
    last_of_method = {run["method"]: (key, run) for key, run in grid["classifiers"].items()}
    grid |= {"classifiers": dict(last_of_method.values()), "budgets": {}, "variants": {}}
    grid |= Settings.model_validate(values).implied_grid
    with replacing(folder / "params.yaml") as draft:
        YAML().dump(values, draft)
    return name


if __name__ == "__main__":
    try:
        print(f"To run it: fvstudy run --profile {make_trial(''.join(sys.argv[1:]) or 'paper')}")
    except StudyError as error:
        sys.exit(f"fvstudy: {error}")
