"""A new clone, with no data and no models."""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from fvstudy.pipeline.checked import Checked
from fvstudy.report.errors import side_by_side
from fvstudy.report.results import Results
from fvstudy.runs import Run
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT
from tests.installed import shell
from tests.notebook import as_in_jupyterlab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the files that git tracks, as they now are."""
    folder = tmp_path_factory.mktemp("clone")
    for name in shell(ROOT, "git ls-files -z").split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    (folder / "dvc.lock").write_text(shell(ROOT, "git show HEAD:dvc.lock"))
    shell(folder, "git init")
    shell(folder, "git add --force .")
    shell(folder, "git -c user.name=a -c user.email=a@example.org commit --message clone")
    return folder


@pytest.mark.xdist_group("clone")
def test_the_committed_runs_give_the_committed_scores_and_name_those_behind(clone):
    Checked("f" * 40, "", ["baselines"]).save(Study(clone / "profiles/cpu/params.yaml"))
    shell(clone, "fvstudy rescore --profile cpu")
    rebuilt, committed = (
        pd.read_csv(root / "reports/cpu/results.csv", dtype={"seed": str}) for root in (clone, ROOT)
    )
    pd.testing.assert_frame_equal(rebuilt, committed, atol=2e-6)
    report = clone / "reports/cpu"
    commit = Run.open(clone / "profiles/cpu/runs/baselines").provenance["commit"][:7]
    main, appendix = ((report / name).read_text() for name in ("README.md", "appendix.html"))
    assert re.search("Some runs.*behind.*others were checked at commit <code>fffffff<", main)
    assert f"<li><code>{commit}</code>: baselines</li>" in appendix
    tables = re.findall(r'(?s)<section class="table">.*?</section>', appendix)
    marked = [table for table in tables if f"(commit {commit})" in table]
    assert marked == [
        table
        for table in tables
        if (">oracle<" in table and "fever-subset" in table) or "best fixed rule" in table
    ]
    assert len(tables) > len(marked) > 0
    shell(clone, "git restore .")


@pytest.mark.xdist_group("clone")
def test_explore_opens_the_committed_runs(clone):
    as_in_jupyterlab(path := clone / "notebooks/explore.ipynb")
    assert "The cpu profile, without its models." in path.read_text()
    shell(clone, "git restore .")
    study = Study(clone / "profiles/cpu/params.yaml")
    errors = side_by_side(study, "T-A", "precise", evaluation="test")
    scores = Results.read(study.report).where(system="precise", eval="test", seed="0")
    assert (~errors["precise is right"]).sum() == round(3000 * (1 - scores.mean("exact")))
    assert not (errors["T-A is right"] & errors["precise is right"]).any()


@pytest.mark.xdist_group("clone")
def test_the_samples_run_leaves_git_clean(clone):
    write_files(clone, {".venv/.ready": ""})
    (clone / ".venv/bin").symlink_to(Path(sys.executable).parent)
    shell(clone, "make verifier RUN='fvstudy run retrieve #'")
    assert (clone / "runs/gold/claims").is_dir()
    assert "retrieve" in (clone / "dvc.lock").read_text()
    assert shell(clone, "git status --porcelain") == ""
