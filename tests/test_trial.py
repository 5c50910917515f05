import shutil

import pytest
from ruamel.yaml import YAML

from fvstudy.pipeline.project import prepare
from fvstudy.pipeline.stages import read_stages
from fvstudy.pipeline.trial import make_trial, trial_of_every_kind
from fvstudy.settings import Settings
from fvstudy.study import Study, find_settings
from tests.helpers import ROOT
from tests.installed import shell


def copy_study(folder, profile):
    (folder / "profiles" / profile).mkdir(parents=True)
    for name in ("params.yaml", "dvc.yaml", ".gitignore", f"profiles/{profile}/params.yaml"):
        shutil.copy(ROOT / name, folder / name)
    for name in ("fvstudy", "notebooks"):
        (folder / name).symlink_to(ROOT / name)


def test_night_differs_from_paper_only_in_its_lengths_of_training_and_its_grid():
    paper, night = (
        YAML(typ="safe").load(ROOT / f"profiles/{name}/params.yaml") for name in ("paper", "night")
    )
    runs = paper["grid"]["classifiers"]
    assert night["grid"]["classifiers"] == {k: run for k, run in runs.items() if run["seed"] == 0}
    assert (night["grid"]["agents"], night["grid"]["agent_seeds"]) == (paper["grid"]["agents"], [0])
    for values in (paper, night):
        del values["profile"], values["grid"]
        for section in (section for section in values.values() if isinstance(section, dict)):
            section |= dict.fromkeys({"examples", "epochs", "evaluations"} & section.keys())
    assert night == paper


def test_paper_starts_whatever_else_its_own_downloads_hold(tmp_path):
    copy_study(tmp_path, "paper")
    (tmp_path / "downloads/models").mkdir(parents=True)
    study = prepare(tmp_path / "profiles/paper/params.yaml")
    assert (study.folder / "input").resolve() == (tmp_path / "downloads").resolve()


@pytest.mark.parametrize("profile", ["paper", "night"])
def test_a_trial_keeps_the_models_and_has_the_samples_data_and_one_run_of_a_kind(
    tmp_path, monkeypatch, profile
):
    copy_study(tmp_path, profile)
    monkeypatch.chdir(tmp_path)
    trial_name = f"{profile}-trial"
    assert [make_trial(profile), make_trial(profile)] == [trial_name] * 2
    paper, trial = (Settings.read(find_settings(name)) for name in (profile, trial_name))
    for section in ("finetune", "reader", "classifier"):
        assert getattr(trial, section).model == getattr(paper, section).model
    assert (paper.runtime.device, trial.runtime.device) == ("cuda", "auto")
    assert trial.agent == paper.agent.model_copy(update={"epochs": 1})
    assert sorted(run.method for run in trial.grid.classifiers.values()) == ["delex", "lex", "ts"]
    folder = prepare(find_settings(trial_name)).folder
    assert (folder / trial.data.folder / "fever-sample").is_dir()
    assert (folder / "dvc.yaml").read_text().endswith((ROOT / "dvc.yaml").read_text())
    shell(tmp_path, "git init")
    # DVC refuses a pipeline or a lock that git ignores.
    shell(tmp_path, f"git check-ignore {folder}/dvc.yaml {folder}/dvc.lock", succeeds=False)


def test_the_trial_of_make_same_has_every_kind_of_stage_and_every_classifier(tmp_path):
    cpu = Study(ROOT / "profiles/cpu/params.yaml")
    values = trial_of_every_kind(YAML(typ="safe").load(cpu.settings_path), "trial")
    YAML().dump(values | {"root": str(ROOT)}, tmp_path / "params.yaml")
    trial = Study(tmp_path / "params.yaml")
    kinds = ({name.partition("@")[0] for name in read_stages(study)} for study in (cpu, trial))
    assert next(kinds) == next(kinds)
    grids = [Settings.read(study.settings_path).grid for study in (cpu, trial)]
    systems = [{(run.method, run.text) for run in grid.classifiers.values()} for grid in grids]
    assert (systems[0], grids[0].agents) == (systems[1], grids[1].agents)


def test_listing_more_runs_of_a_variant_does_not_change_the_trial():
    whole, fewer = (YAML(typ="safe").load(ROOT / "profiles/cpu/params.yaml") for _ in range(2))
    fewer["grid"]["variants"] = dict(list(whole["grid"]["variants"].items())[:1])
    trial = trial_of_every_kind(whole, "trial")
    assert trial == trial_of_every_kind(fewer, "trial")
    assert [run["variant"] for run in trial["grid"]["variants"].values()] == list(whole["variants"])
