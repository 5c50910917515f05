"""`python -m fvstudy.pipeline.trial paper` makes the profile paper-trial.

It has the same models and networks, but the sample's data, a few steps and one run of each kind.
"""

import os
import sys
from typing import Any

from ruamel.yaml import YAML

from fvstudy.errors import StudyError
from fvstudy.pipeline.profiles import find_settings
from fvstudy.settings import CLAIM_SETS, Settings
from fvstudy.storage import replacing

_BRIEF = {"examples": 16, "evaluations": 1}
_BRIEF_SET = {f"{model}_examples": 16 for model in ("encoder", "selector", "reader")}
_BRIEF_SET |= {"sentences": 3, "agent_epochs": 1, "max_evidence": 2}
BUDGETS: dict[str, dict[str, Any]] = {
    "runtime": {"device": "auto"},
    "retrieve": {"sentences": 3, "agent_claims": 12, "policy_claims": 9, "dev_claims": 12},
    "finetune": _BRIEF | {"examples": 8, "dev_pairs": 8},
    "agent": {"epochs": 1},
    "beam": {"epochs": 1},
    "selector": _BRIEF | {"dev_lists": 4},
    "reader": _BRIEF | {"nei_candidates": 3, "dev_examples": 12},
    "policy": {"seeds": [0]},
    **dict.fromkeys(CLAIM_SETS, _BRIEF_SET),
    "pairs": {"train": 32, "dev": 16, "test": 16},
    "supersenses": _BRIEF,
    "probe": {"pairs": 4},
    "classifier": _BRIEF,
    "sweep": {"examples": 16},
    "selected": _BRIEF | {"dev_pairs": 8},
    "mix": _BRIEF | {"dev_pairs": 3},
}


def make_trial(profile: str) -> str:
    """Gives the new profile's name."""
    sample, name = find_settings("sample"), f"{profile}-trial"
    values = Settings.read(find_settings(profile)).model_dump(mode="json")
    folder, grid = sample.parent / "profiles" / name, values["grid"]
    data = os.path.relpath(sample.parent / Settings.read(sample).data.folder, folder)
    values |= {"profile": name, "root": "../.."}
    for section, changes in (BUDGETS | {"data": {"folder": data}}).items():
        values[section] |= changes
    for key in ("agents", "agent_seeds", "sweep_sources", "sweep_weights"):
        grid[key] = grid[key][:1]
    for key in ("claim_sets", "agent_sets", "verifier_sets"):
        grid[key] = grid[key][-1:]
    grid["selected"] = sorted(grid["selected"], key=lambda run: run not in grid["kept"])[:1]
    grid["students"] = [run for run in grid["students"] if run in grid["selected"]]
    last_of_method = {run["method"]: (key, run) for key, run in grid["classifiers"].items()}
    grid |= {"classifiers": dict(last_of_method.values()), "budgets": {}, "budget_sources": []}
    with replacing(folder / "params.yaml") as draft:
        YAML().dump(values, draft)
    return name


if __name__ == "__main__":
    try:
        print(f"To run it: fvstudy run --profile {make_trial(''.join(sys.argv[1:]) or 'paper')}")
    except StudyError as error:
        sys.exit(f"fvstudy: {error}")
