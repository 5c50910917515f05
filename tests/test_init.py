"""`fvstudy init`, upgrades, and two runs in one study. test_pipeline.py runs such a study whole."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
from ruamel.yaml import YAML

from fvstudy.cli import main
from fvstudy.data.download import REGISTRY, SUBSET_MANIFEST
from fvstudy.pipeline.project import complete_settings, copy_pipeline, create_study
from fvstudy.pipeline.stages import notebooks_in
from tests.files import write_files
from tests.helpers import ROOT, SAMPLE
from tests.installed import init, shell, stages_run, wait_until
from tests.notebook import as_in_jupyterlab


@pytest.fixture
def study(tmp_path):
    create_study(tmp_path / "a study")
    return tmp_path / "a study"


def contents(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files if path.is_file()}


def stages(folder):
    return YAML(typ="safe").load(folder / "dvc.yaml")["stages"]


def set_data_command(study, command):
    """In place of its notebook."""
    pipeline = YAML().load(study / "dvc.yaml")
    pipeline["stages"]["data"].update(cmd=command, outs=["work/made"])
    YAML().dump(pipeline, study / "dvc.yaml")


@pytest.mark.slow
@pytest.mark.xdist_group("wheel")
def test_a_study_from_a_wheel_has_the_repositorys_files_and_is_committed(site, tmp_path):
    study = init(site, tmp_path / "a study")
    assert any(study.glob("notebooks/extensions/*.ipynb"))
    for name in [*notebooks_in(ROOT), *ROOT.glob("profiles/*/params.yaml")]:
        assert (study / name.relative_to(ROOT)).read_bytes() == name.read_bytes()
    assert contents(study / "fvstudy/data/sample") == contents(SAMPLE)
    for page in [*ROOT.glob("fvstudy/*/*.html"), *ROOT.glob("fvstudy/report/*.*")]:
        assert (study / page.relative_to(ROOT)).is_file()
    assert stages(study) == stages(ROOT)
    assert all(
        (study / "fvstudy/data" / path.name).is_file() for path in (REGISTRY, SUBSET_MANIFEST)
    )
    assert shell(study, "git status --porcelain") == ""
    assert "dvc.yaml" in shell(study, "git ls-tree --name-only HEAD").split()


@pytest.mark.slow
def test_an_upgrade_or_another_environment_reruns_a_stage_just_if_its_code_differs(tmp_path):
    site = shutil.copytree(ROOT / "fvstudy", tmp_path / "site/fvstudy").parent
    study = init(site, tmp_path / "study")
    set_data_command(study, "touch work/made")
    assert "Running stage 'data'" in shell(study, "fvstudy run data")
    other = shutil.copytree(site, tmp_path / "other", ignore=shutil.ignore_patterns("__pycache__"))
    assert "Running stage" not in shell(study, "fvstudy run data", PYTHONPATH=str(other))
    with (other / "fvstudy/data/fever.py").open("a") as module:
        module.write("\n# A comment.\n")
    assert "data" not in stages_run(shell(study, "fvstudy run data", PYTHONPATH=str(other)))
    with (other / "fvstudy/data/fever.py").open("a") as module:
        module.write("\nread_claims = read_claims\n")
    assert "data" in stages_run(shell(study, "fvstudy run data", PYTHONPATH=str(other)))


@pytest.mark.parametrize(
    "name", ["params.yaml", "notebooks/mine.ipynb", ".gitignore", "runs/log.txt", "work/notes.txt"]
)
def test_init_overwrites_nothing_and_then_writes_nothing(tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert main(["init", str(tmp_path)]) == 1
    assert f"already has {name.split('/')[0]}" in capsys.readouterr().err
    assert (sorted(tmp_path.rglob("*")), (tmp_path / name).read_text()) == (before, "mine")


def test_the_readme_names_only_what_a_study_has_and_a_users_own_stays(study, tmp_path):
    named = re.findall(r"\w+\.ipynb", (study / "README.md").read_text())
    assert named
    assert set(named) <= {path.name for path in notebooks_in(study)}
    write_files(tmp_path / "mine", {"README.md": "mine"})
    create_study(tmp_path / "mine")
    assert (tmp_path / "mine/README.md").read_text() == "mine"


@pytest.mark.slow
def test_explore_runs_before_anything_else_has_and_says_what_to_run(study):
    shown = as_in_jupyterlab(study / "notebooks/explore.ipynb")
    assert re.findall("`fvstudy run (.+?)`", shown)[:3] == ["agent@T-A-0", "baselines", "rivals"]


def test_a_former_setting_leaves_the_file_and_nothing_else_does(study):
    before = (path := study / "params.yaml").read_text()
    path.write_text(before.replace("  precision: auto\n", "  precision: auto\n  processes: 2\n"))
    assert complete_settings(path) == ["runtime.processes (no longer a setting)"]
    assert "processes" not in path.read_text()
    assert path.read_text().count("\n\n") == before.count("\n\n")


@pytest.mark.parametrize("own_repository", [False, True])
def test_init_commits_none_of_the_users_files_and_nothing_in_their_repository(
    tmp_path, own_repository
):
    (tmp_path / "notes.txt").write_text("mine")
    if own_repository:
        shell(tmp_path, "git init")
    create_study(tmp_path)
    untracked = shell(tmp_path, "git ls-files --others --exclude-standard").split()
    assert "notes.txt" in untracked
    assert ("dvc.yaml" in untracked) == own_repository


@pytest.mark.slow
def test_dvc_reads_every_profiles_scores_from_a_commit(study):
    copy_pipeline(study, study / "profiles/cpu")
    for profile, score in (("sample", 0.125), ("cpu", 0.375)):
        (study / "reports" / profile).mkdir(parents=True)
        (study / "reports" / profile / "metrics.json").write_text(json.dumps({"f1": score}))
    shell(study, "git add --all")
    shell(study, "git -c user.name=a -c user.email=a@example.org commit --message scores")
    shutil.rmtree(study / "reports")
    shown = shell(study, "dvc exp show --md --drop .* --keep .*f1")
    assert "0.125" in shown
    assert "0.375" in shown


def test_a_profile_gets_its_pipeline_when_it_first_runs_and_a_users_own_stays(study):
    copy_pipeline(study, study / "profiles/cpu")
    (study / "profiles/paper/dvc.yaml").write_text("stages: {}")
    set_data_command(study, "changed")
    copy_pipeline(study, study)
    assert stages(study / "profiles/cpu") == stages(study)
    assert stages(study / "profiles/paper") == {}
    assert not (study / "profiles/quick/dvc.yaml").exists()


def test_init_takes_a_folder_with_a_studys_runs_and_models(format_1, tmp_path):
    for name in ("runs", "models"):
        shutil.copytree(format_1 / name, tmp_path / "new" / name)
    assert main(["init", str(tmp_path / "new")]) == 0
    assert contents(tmp_path / "new/runs") == contents(format_1 / "runs")


@pytest.fixture(params=["format_1", "format_2"])
def old_study(request):
    """A study that an earlier release laid out and ran."""
    folder = request.getfixturevalue(request.param)
    if request.param == "format_1":
        (folder / "profiles").mkdir()
        return folder
    return (folder / "models").rename(folder / "study/models").parent


@pytest.mark.parametrize("command", [["run"], ["rescore"], ["rescore", "--data", str(SAMPLE)]])
def test_an_earlier_releases_study_is_refused_untouched(old_study, command, monkeypatch, capsys):
    before = contents(old_study), sorted(old_study.rglob("*"))
    monkeypatch.chdir(old_study)
    assert main(command) == 1
    assert "`fvstudy init` a new folder, and copy into it" in capsys.readouterr().err
    assert (contents(old_study), sorted(old_study.rglob("*"))) == before


@pytest.mark.slow
def test_the_changelogs_upgrade_gives_the_same_scores(old_study, tmp_path):
    steps = (
        "fvstudy init new-study",
        "cp -R old-study/params.yaml old-study/runs old-study/models new-study/",
        "cd new-study && fvstudy rescore",
    )
    assert "\n".join(steps) in (ROOT / "CHANGELOG.md").read_text()
    old_study, new_study = old_study.rename(tmp_path / "old-study"), tmp_path / "new-study"
    shell(tmp_path, f"sh -c '{' && '.join(steps)}'", PYTHONPATH=str(ROOT))
    keys = ["study", "system", "train", "eval", "seed", "metric"]
    old, new = (
        pd.read_csv(root / "reports/sample/results.csv", dtype={"seed": str})
        .set_index(keys)
        .sort_index()
        for root in (old_study, new_study)
    )
    pd.testing.assert_frame_equal(new.loc[old.index], old)
    assert contents(new_study / "models") == contents(old_study / "models")


@contextmanager
def running(study, *command):
    """Until the block ends the command is in its data stage, which waits for a file to go."""
    set_data_command(study, "touch hold && while test -e hold; do sleep 0.1; done; touch work/made")
    with subprocess.Popen([sys.executable, *command, "data"], cwd=study) as first:
        wait_until(lambda: (study / "hold").exists() or first.poll() is not None)
        try:
            yield
        finally:
            (study / "hold").unlink()
    assert first.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "message"),
    [
        (["-c", "from fvstudy.cli import main; exit(main())", "run"], "another run is under way"),
        (["-m", "dvc", "repro"], "DVC is running a stage"),
        (["-c", "import dvc.repo; dvc.repo.Repo().reproduce('data')"], "DVC is running a stage"),
    ],
)
def test_a_second_run_is_refused_in_one_line_before_it_moves_the_data_link(
    study, monkeypatch, capsys, first, message
):
    monkeypatch.chdir(study)
    second = ["run", "--profile", "cpu", "--data", str(SAMPLE), "check"]
    with running(study, *first):
        for command in (second, ["run"]):
            assert main(command) == 1
            (line,) = capsys.readouterr().err.splitlines()
            assert message in line
        assert not (study / "profiles/cpu/input").is_symlink()
    assert main(second) == 0
    assert (study / "profiles/cpu/input").resolve() == SAMPLE.resolve()
