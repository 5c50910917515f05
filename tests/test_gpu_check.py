"""`make gpu-check` on a CPU, with tiny models. No time is asserted."""

import csv
import re
import sys

import pytest
import torch
from ruamel.yaml import YAML

from fvstudy.benchmark import gpu
from fvstudy.benchmark.workloads import workloads
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime
from fvstudy.models.training import Checkpoint
from fvstudy.settings import Settings
from tests.bare import link_packages, run_bare
from tests.helpers import ROOT
from tests.installed import shell
from tests.learners import encoder_settings

PAPER = ROOT / "profiles/paper/params.yaml"


def test_the_steps_of_a_profile_follow_from_its_budgets_and_its_grid():
    steps = {(one.stage, one.model): one.steps for one in workloads(Settings.read(PAPER))}
    bert = "google-bert/bert-base-cased"
    assert steps["finetune", "FacebookAI/roberta-large"] == 725_000 / 4
    assert steps["classifier", bert] == 24 * 3_000_000 / 16
    with_teacher = steps["classifier and sweep, with a teacher", bert]
    assert with_teacher == (8 * 3_000_000 + 6 * 300_000) / 16
    assert steps["agent", "T-A"] == 3 * 30 * 5 * 1137


def test_the_check_takes_steps_of_each_stage_and_resumes_after_a_kill(
    tiny_model, tmp_path, monkeypatch, capsys
):
    values = YAML(typ="safe").load(PAPER)
    for section in values.values():
        if isinstance(section, dict) and {"model", "max_tokens"} <= section.keys():
            section |= {"model": tiny_model, "max_tokens": 128}
    values["runtime"]["device"] = "cpu"
    values["agent"] |= {"width": 8, "heads": 2, "layers": 1, "feedforward": 8}
    values["agent"] |= {"claims_per_rollout": 3, "batch_size": 4}
    (tmp_path / "profiles/paper").mkdir(parents=True)
    YAML().dump(values, tmp_path / "profiles/paper/params.yaml")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gpu", "paper", "--steps", "3", "--seconds", "600"])
    gpu.main()
    rows = list(csv.DictReader((tmp_path / "reports/paper/gpu_check.csv").read_text().splitlines()))
    assert [row["stage"] for row in rows] == [one.stage for one in workloads(Settings.read(PAPER))]
    for row in rows:
        assert row["steps_timed"] == "3"
        seconds = int(row["steps_in_profile"]) / float(row["steps_a_second"])
        assert float(row["hours"]) == pytest.approx(seconds / 3600, rel=0.02)
    assert "ended within 0 of an unbroken" in capsys.readouterr().out


def test_the_check_fails_where_training_starts_anew(tiny_model, monkeypatch):
    monkeypatch.setattr(Checkpoint, "restore", lambda _: (0, []))
    with pytest.raises(StudyError, match="took 5 steps, not 3"):
        gpu.kill_and_resume(encoder_settings(tiny_model), Runtime())


@pytest.mark.slow
def test_the_gpu_tests_pass_on_a_pretend_device_on_a_bare_node(tmp_path):
    site = link_packages(tmp_path / "site", "pytest", "scipy", "psutil")
    plugins = "-p", "tests.pretend_device", "-p", "no:cacheprovider"
    tests = "-m", "gpu", "tests/test_gpu.py", f"--basetemp={tmp_path / 'tests'}"
    done = run_bare(site, ROOT, "-m", "pytest", *plugins, *tests)
    assert done.returncode == 0, done.stdout[-6000:]
    assert re.search(r"\d+ passed, 1 skipped", done.stdout)


@pytest.mark.parametrize(
    ("cuda", "error", "cause"),
    [
        (None, "", "was built without CUDA"),
        ("13.0", "The NVIDIA driver on your system is too old (found version 12020).",
         "the NVIDIA driver is too old for torch .*, which needs CUDA 13.0; update"),
        ("13.0", "Found no NVIDIA driver on your system.", "finds no GPU: Found no NVIDIA driver"),
    ],
)  # fmt: skip
def test_a_missing_gpu_is_explained(monkeypatch, cuda, error, cause):
    def start_cuda():
        raise RuntimeError(error)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", start_cuda)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    assert re.search(cause, gpu.why_no_gpu())


@pytest.mark.slow
def test_the_gpu_tests_fail_if_they_are_asked_for_and_find_no_gpu():
    command = "python -m pytest -p no:cacheprovider -m gpu tests/test_gpu.py -k chosen"
    output = shell(ROOT, command, succeeds=False, CUDA_VISIBLE_DEVICES="")
    assert re.search("built without CUDA|finds no GPU|driver is too old", output)
