"""`make gpu-check` on a CPU, with tiny models. No time is asserted."""

import csv
import json
import re
import sys

import pytest
import torch
from ruamel.yaml import YAML
from transformers import AutoConfig, AutoModelForSequenceClassification

from fvstudy.benchmark import gpu
from fvstudy.benchmark.random_weights import SHAPES
from fvstudy.benchmark.workloads import CANDIDATES, OTHER_CLAIMS, TRAINING_CLAIMS, workloads
from fvstudy.errors import StudyError
from fvstudy.models.hub import LARGE_NLI, read_config
from fvstudy.models.runtime import Runtime
from fvstudy.models.shortcuts import take_shortcuts
from fvstudy.models.training import Checkpoint
from fvstudy.pipeline.machine import GB
from fvstudy.settings import JobSettings, Settings
from tests.bare import link_packages, run_bare
from tests.helpers import ROOT
from tests.installed import shell
from tests.learners import encoder_settings

PAPER, NIGHT = (ROOT / f"profiles/{name}/params.yaml" for name in ("paper", "night"))
ROBERTA = "FacebookAI/roberta-large"


def test_the_steps_of_a_profile_follow_from_its_budgets_and_its_grid():
    steps = {(one.stage, one.model): one.steps for one in workloads(Settings.read(PAPER))}
    bert = "google-bert/bert-base-cased"
    assert steps["finetune", ROBERTA] == 725_000 / 4
    assert steps["classifier", bert] == 24 * 3_000_000 / 16
    with_teacher = steps["classifier and sweep, with a teacher", bert]
    assert with_teacher == (8 * 3_000_000 + 6 * 300_000) / 16
    assert ("agent", "T-A+stop-rule") not in steps
    assert steps["agent", "T-A"] == 3 * 30 * 5 * 1137


def test_a_variant_is_timed_with_its_own_encoder():
    settings = Settings.read(ROOT / "params.yaml")
    changed = settings.variants["unbalanced"].model_copy(update={"model": ROBERTA})
    settings = settings.model_copy(update={"variants": {"unbalanced": changed}})
    steps = {(one.stage, one.model): one.steps for one in workloads(settings)}
    assert steps["variant unbalanced", ROBERTA] == changed.examples / changed.batch_size


def tiny_profile(name, root, model):
    """Copy a profile into `root`, with `model` and a tiny Q-network, on the CPU."""
    values = YAML(typ="safe").load(ROOT / f"profiles/{name}/params.yaml")
    for section in values.values():
        if isinstance(section, dict) and {"model", "max_tokens"} <= section.keys():
            section |= {"model": model, "max_tokens": 128}
    values["runtime"]["device"] = "cpu"
    values["agent"] |= {"width": 8, "heads": 2, "layers": 1, "feedforward": 8}
    values["agent"] |= {"claims_per_rollout": 3, "batch_size": 4}
    (root / "profiles" / name).mkdir(parents=True)
    YAML().dump(values, path := root / "profiles" / name / "params.yaml")
    return Settings.read(path)


@pytest.mark.slow
def test_the_check_times_each_stage_and_resumes_on_a_bare_node_with_no_weights(tmp_path):
    tiny = {"num_hidden_layers": 1, "hidden_size": 16, "intermediate_size": 16, "vocab_size": 9}
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text(json.dumps(SHAPES[ROBERTA] | tiny))
    profiles = {name: tiny_profile(name, tmp_path, "../../model") for name in ("paper", "night")}
    command = "-m", "fvstudy.benchmark.gpu", "paper", "--random-weights", "--steps=3"
    done = run_bare(
        link_packages(tmp_path / "site"), tmp_path, *command, "--seconds=600", "--jobs=2"
    )
    assert done.returncode == 0, done.stdout[-6000:]
    speeds = []
    for name, settings in profiles.items():
        table = (tmp_path / "reports" / name / "gpu_check.csv").read_text()
        rows = list(csv.DictReader(table.splitlines()))
        assert [(row["stage"], row["model"], int(row["steps_in_profile"])) for row in rows] == [
            (one.stage, one.model, one.steps) for one in workloads(settings)
        ]
        for row in rows:
            assert row["steps_timed"] == "3"
            seconds = int(row["steps_in_profile"]) / float(row["steps_a_second"])
            assert float(row["hours"]) == pytest.approx(seconds / 3600, rel=0.02)
            is_shared = row["stage"].startswith(("classifier", "agent"))
            assert row["shared_by"] == ("2" if is_shared else "1")
            seconds = int(row["steps_in_profile"]) / float(row["steps_a_second_shared"])
            assert float(row["hours_shared"]) == pytest.approx(seconds / 3600, rel=0.02)
        assert f"{name} takes {sum(float(row['hours']) for row in rows):.3g} hours" in done.stdout
        speeds.append({row["steps_a_second"] for row in rows})
    assert speeds[1] <= speeds[0]  # night's steps are paper's, and are not timed again
    assert "ended within 0 of an unbroken" in done.stdout


@pytest.mark.parametrize("profile", ["paper", "night"])
def test_a_stages_share_of_a_gpu_holds_its_measured_peak_and_an_agents_vectors(profile):
    jobs = Settings.read(ROOT / f"profiles/{profile}/params.yaml").jobs
    vectors = (TRAINING_CLAIMS + OTHER_CLAIMS) * (CANDIDATES + 1) * 1024 * 2  # bytes, in fp16
    table = (ROOT / f"reports/{profile}/gpu_check.csv").read_text()
    needed = max(
        float(row["peak_gb"]) * 1e9 + vectors * (row["stage"] == "agent")
        for row in csv.DictReader(table.splitlines())
    )
    # Settings from before there was a `jobs` section get the default.
    assert needed < GB * min(jobs.gpu_memory_gb, JobSettings().gpu_memory_gb)


def test_a_step_of_another_size_is_timed_by_itself():
    paper = Settings.read(PAPER)
    larger = {key: getattr(paper, key).model_copy(update={"batch_size": 99}) for key in
              ("finetune", "agent")}  # fmt: skip
    steps = {one.step for one in workloads(paper)}
    assert {one.step for one in workloads(Settings.read(NIGHT))} <= steps
    changed = workloads(paper.model_copy(update=larger))
    assert {one.stage for one in changed if one.step not in steps} == {"finetune", "agent"}


def test_every_model_that_is_timed_has_its_shape_listed():
    timed = [one for path in (PAPER, NIGHT) for one in workloads(Settings.read(path))]
    assert {one.model for one in timed if one.stage != "agent"} == set(SHAPES)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHAPES)
def test_a_random_model_has_the_modules_and_the_shapes_of_the_real_one(name):
    def built(values):
        with torch.device("meta"):
            model = AutoModelForSequenceClassification.from_config(
                AutoConfig.for_model(**values | {"id2label": {0: "one"}, "label2id": {"one": 0}})
            )
        take_shortcuts(model)
        modules = [type(module) for module in model.modules()]
        shapes = {key: weight.shape for key, weight in model.named_parameters()}
        return modules, shapes, model.config.num_attention_heads

    assert built(SHAPES[name]) == built(read_config(name, ROOT))


def test_the_download_fetches_every_model_that_paper_uses(monkeypatch):
    fetched = []
    monkeypatch.setattr(gpu, "load_pretrained", lambda _, name, runtime: fetched.append(name))
    monkeypatch.setattr(sys, "argv", ["gpu", "paper", "--download"])
    monkeypatch.chdir(ROOT)
    gpu.main()
    named = re.findall(r"model: (\S+/\S+)", PAPER.read_text())
    assert fetched == sorted({*named, LARGE_NLI, "sentence-transformers/all-MiniLM-L6-v2"})


@pytest.mark.parametrize("left_out", ["mixes", "untrained"])
def test_the_download_has_the_default_models_even_if_no_setting_names_them(tmp_path, left_out):
    defaults = {"cross-encoder/ms-marco-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"}
    text = re.sub(r"model: \S+/\S+", "model: google-bert/bert-base-cased", PAPER.read_text())
    (path := tmp_path / "params.yaml").write_text(text)
    settings = Settings.read(path)
    grid = settings.grid.model_copy(update={left_out: []})
    assert gpu.models_in(settings.model_copy(update={"grid": grid})) >= defaults


def test_the_check_says_why_it_finds_no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(sys, "argv", ["gpu", "paper", "--random-weights"])
    monkeypatch.chdir(ROOT)
    with pytest.raises(StudyError, match=r"paper profile needs a GPU, but torch .* without CUDA"):
        gpu.main()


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
