"""The whole study with tiny budgets and mostly real models, from a wheel and `fvstudy init`."""

import json
import os
import re
import shutil
from contextlib import ExitStack
from importlib.metadata import version
from unittest.mock import patch

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from ruamel.yaml import YAML
from safetensors.numpy import load_file

from fvstudy import Classifier, Verifier, delex
from fvstudy.cli import main
from fvstudy.data.fever import read_claims
from fvstudy.data.records import PUBLIC_LABELS, Pair, PairPrediction, Prediction
from fvstudy.distill.schemes import Masker
from fvstudy.models.hub import REVISIONS
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import RuntimeSettings
from fvstudy.pipeline.forkserver import fork_server
from fvstudy.pipeline.stages import cells_of, notebooks_in, stored_runs
from fvstudy.report.results import Results
from fvstudy.runs import PREDICTIONS, Run
from fvstudy.storage import MANIFEST, files_in, load_records
from fvstudy.study import Study
from fvstudy.tools.delex import find_taggers
from tests.browser import DESKTOP, PHONE, as_cloned, chromium, faults
from tests.helpers import FEVER_SAMPLE, ROOT, read_predictions
from tests.installed import editing, init, shell, snippets, stages_run
from tests.notebook import as_in_jupyterlab, cells_passed_by_nbval
from tests.own_data import add_own_data

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]
TRAINED = "agent/T-A-0", "classifier/ts-figer-fnc-0"
SELECTED = "selected@lex-fever-0", "selected@ts-fnc-0"


def shrink(folder, tiny_model):
    yaml = YAML()
    settings = yaml.load(folder / "params.yaml")
    settings["finetune"].update(examples=16, dev_pairs=8, evaluations=1)
    settings["agent"].update(epochs=2)
    settings["beam"].update(epochs=1, widths=[1, 2])
    settings["selector"].update(examples=16, evaluations=1, dev_lists=4)
    settings["reader"].update(examples=16, evaluations=1, dev_examples=8)
    settings["policy"].update(epochs=2)
    settings["retrieve"].update(sentences=4)
    settings["classifier"].update(examples=16, evaluations=1)
    settings["pairs"].update(train=40, dev=12, test=24)
    settings["sweep"].update(examples=16)
    settings["relatedness"].update(pairs=40)
    settings["selected"].update(examples=16, dev_pairs=8)
    settings["probe"].update(pairs=6)
    settings["mix"].update(examples=24, dev_pairs=3)
    settings["scifact"].update(sentences=4, agent_epochs=1, selector_examples=16, max_evidence=2)
    for section in ("zero_shot", "selected", "finetune", "reader", "mix", "pretrained"):
        settings[section]["model"] = tiny_model
    # What the notebooks make by default.
    settings["grid"]["schemes"] = ["figer"]
    settings["grid"]["classifiers"] = {
        "ts-figer-fnc-0": settings["grid"]["classifiers"]["ts-figer-fnc-0"]
    }
    settings["more_pairs"].update(train=60)
    settings["variants"]["unbalanced"].update(examples=32)
    longer = {"method": "ts", "text": "figer", "source": "fever", "seed": 0, "examples": 32}
    settings["grid"]["budgets"] = {"ts-figer-fever-0-32": longer}
    add_own_data(folder, settings)
    from_news = {"method": "lex", "text": "plain", "source": "news", "seed": 0}
    settings["grid"]["classifiers"]["lex-news-0"] = from_news
    yaml.dump(settings, folder / "params.yaml")
    return folder


@pytest.fixture(scope="module")
def study(site, tmp_path_factory, tiny_model):
    folder = shrink(init(site, tmp_path_factory.mktemp("a study")), tiny_model)
    for command in ("config user.name test", "config user.email test@example.org"):
        shell(folder, f"git {command}")
    assert f"The report is {folder}/reports/sample/index.html" in shell(folder, "fvstudy run")
    shell(folder, "git add --all")
    shell(folder, "git commit --message run")
    return folder


@pytest.fixture(scope="module")
def kernels(study):
    with patch.dict(os.environ, PYTHONPATH=str(study)), fork_server() as variables:
        yield variables


def stale_stages(study):
    """Ask DVC, once `check` has listed the code. That stage itself is stale after any edit."""
    shell(study, "fvstudy check")
    return set(json.loads(shell(study, "dvc status --json dvc.yaml"))) - {"check"}


@pytest.fixture
def restored(study):
    """Undo what the test did to the files that git tracks."""
    yield
    shell(study, "git restore .")


def test_nbval_runs_every_notebook_and_leaves_no_stage_stale(study, kernels, restored, tmp_path):
    notebooks = notebooks_in(study)
    with patch.dict(os.environ, kernels):
        passed = cells_passed_by_nbval(study, notebooks, tmp_path)
    assert len(passed) == len(notebooks_in(ROOT))
    assert passed == {
        path: [kind for kind, _ in cells_of(path)].count("code") for path in notebooks
    }
    assert stale_stages(study) == set()


def test_a_notebook_saved_with_its_outputs_makes_no_stage_stale(study, kernels, restored):
    with patch.dict(os.environ, kernels):
        as_in_jupyterlab(study / "notebooks/13_evidence_baselines.ipynb")
        traced = as_in_jupyterlab(study / "notebooks/explore.ipynb")
    assert [
        shown for shown in ("Q = ", "Q_stop</th>", "all parts</th>") if shown not in traced
    ] == []
    assert "13_evidence_baselines" in shell(study, "git status --porcelain")
    assert stages_run(shell(study, "fvstudy run")) == {"check"}


def test_the_report_stands_offline_and_says_that_it_is_no_finding(study, tmp_path):
    folder = study / "reports/sample"
    page = (folder / "index.html").read_text()
    assert "shows the workflow and is not a finding" in page
    assert 'href="14_dqn@T-A-0.html"' in (folder / "notebooks/index.html").read_text()
    assert "data:image/png" in (folder / "notebooks/11_finetune_encoder.html").read_text()
    cloned = as_cloned(study, "sample", tmp_path)
    with chromium() as browser:
        for path in (
            *(cloned / name for name in ("index.html", "appendix.html")),
            *(folder / "notebooks" / name for name in ("index.html", "errors.html")),
        ):
            assert faults(browser, path, PHONE) == faults(browser, path, DESKTOP) == []
    f1 = Results.read(folder).where(system="T-A", eval="test").mean("f1")
    assert f"agent has {f1:.1%}, and" in page


def test_a_larger_budget_trains_on_more_pairs_and_stands_apart_from_the_sweep(study):
    usual, plain, masked = (
        [pair.id for pair in load_records(Pair, study / f"work/{name}.parquet")]
        for name in ("pairs/plain/fever-train", "more_pairs/fever/plain", "more_pairs/fever/figer")
    )
    assert (len(plain), masked) == (60, plain)
    assert set(usual) < set(plain)
    assert Run.open(study / "runs/classifier/ts-figer-fever-0-32").curve()["examples"].max() == 32
    tables = study / "reports/sample/tables"
    assert "budget-32" in (tables / "budgets-fever-to-fnc.tex").read_text()
    assert "budget-32" not in (tables / "weight-sweep-fever-dev.tex").read_text()


def test_a_variant_answers_its_two_domains_and_its_target_chosen_checkpoint_the_target(study):
    results = Results.read(study / "reports/sample")
    assert set(results.where(system="lex/unbalanced").distinct("eval")) == {
        "fever", "fnc", "fever-dev",
    }  # fmt: skip
    chosen = results.where(system="lex/unbalanced/target-chosen")
    assert (chosen.distinct("eval"), chosen.distinct("selected_on")) == (["fnc"], ["fnc dev"])
    assert chosen.where(metric="accuracy_minus_lex/unbalanced")
    assert "target-chosen" in (study / "reports/sample/README.md").read_text()


def test_a_users_pairs_and_claims_stand_in_the_report(study):
    results = Results.read(study / "reports/sample")
    on_news = results.where(eval="news", metric="accuracy")
    assert {"majority", "zero-shot", "ts-figer", "selected-lex"} <= set(on_news.distinct("system"))
    assert {"news", "fnc"} <= set(results.where(system="lex", train="news").distinct("eval"))
    claims = len(read_claims(FEVER_SAMPLE / "test.jsonl"))
    with_gold, without = (
        results.where(system="precise", eval=name) for name in ("notes", "labels")
    )
    assert with_gold.where(metric="label_accuracy").distinct("n") == [claims]
    assert with_gold.mean("label_accuracy") == without.mean("label_accuracy")
    assert with_gold.mean("recall") > 0
    assert "recall" not in without.distinct("metric")
    for page, section in {"index": "your-data", "appendix": "own"}.items():
        yours = (study / f"reports/sample/{page}.html").read_text().split(f'<h2 id="{section}">')[1]
        assert [name for name in ("news", "notes") if name not in yours] == []


def test_the_scorer_agrees_with_the_results(study):
    gold = "fvstudy/data/sample/fever-sample/test.jsonl"
    printed = shell(
        study,
        f"fvstudy score fever {gold} runs/agent/T-A-0/predictions.parquet --system T-A --json",
    )
    results = Results.read(study / "reports/sample").where(system="T-A", eval="test")
    for metric, value in json.loads(printed).items():
        if not metric.endswith(("_low", "_high")):  # the study knows more of the claims' pages
            assert results.mean(metric) == pytest.approx(value, abs=1e-6)


def test_verify_answers_the_test_claims_as_the_study_did(study, tmp_path):
    options = ["--corpus", FEVER_SAMPLE / "wiki-pages", "--model", study / "models/sample"]
    options += ["-o", out := tmp_path / "answers.jsonl"]
    assert main(["verify", *map(str, [FEVER_SAMPLE / "test.jsonl", *options])]) == 0
    assert read_predictions(out) == Run.open(study / "runs/precise/0").table(
        Prediction, "precise", "test"
    )


def test_scifact_is_scored_as_its_submission_would_be(study, tmp_path):
    answers = Run.open(study / "runs/scifact/agent/scifact-0").table(Prediction, "top-3", "scifact")
    rows = []
    for answer in answers:
        rows.append({"id": answer.id, "evidence": (abstracts := {})})
        for found in answer.predicted_evidence:
            blank = {"label": answer.predicted_label, "sentences": []}
            abstracts.setdefault(found.page, blank)["sentences"].append(found.line)
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
    gold = "fvstudy/data/sample/scifact-sample/claims_dev.jsonl"
    printed = json.loads(
        shell(study, f"fvstudy score scifact {gold} {tmp_path}/answers.jsonl --json")
    )
    results = Results.read(study / "reports/sample").where(study="evidence", eval="scifact")
    assert printed["sentence_selection_precision"] < 1
    for metric in (metric for metric in printed if metric.endswith(("_f1", "_recall"))):
        assert results.where(system="top-3").mean(metric) == pytest.approx(
            printed[metric], abs=1e-6
        )
    for train in ("fever", "scifact"):
        assert {"top-1", "threshold", "T-A", "precise"} <= set(
            results.where(train=train).distinct("system")
        )


def test_every_transfer_system_answers_the_five_sets(study):
    results = Results.read(study / "reports/sample").where(metric="balanced_accuracy")
    for system in ("kept", "pretrained", "ts-figer", "selected-lex", "zero-shot", "majority"):
        assert set(PUBLIC_LABELS) <= set(results.where(system=system).distinct("eval"))
    kept = results.where(system="kept", train="mix").rows.set_index("eval")["value"]
    assert "fever" not in kept  # its reader may have seen those claims
    assert kept["six-sets"] == pytest.approx(kept[[*PUBLIC_LABELS, "climate"]].mean(), abs=1e-5)


def test_the_verifier_answers_every_claim_in_order(study):
    verifier = Verifier(study / "models/sample/verifier")
    known = read_claims(FEVER_SAMPLE / "dev.jsonl")[0].text
    nonsense, answer = verifier.verify(["zzz qqq", known], FEVER_SAMPLE / "wiki-pages")
    assert (nonsense.id, nonsense.label, nonsense.evidence) == ("1", "NOT ENOUGH INFO", ())
    assert answer.id == "2"
    assert answer.evidence
    (stored, *_) = Run.open(study / "runs/precise/0").table(Prediction, "precise", "dev")
    assert answer.confidence == pytest.approx(stored.probabilities[answer.label], abs=0.01)


@pytest.mark.parametrize(
    ("model", "run", "system"),
    [
        ("models/sample/classifier", "checkers/kept", "kept"),
        ("work/selected/lex-fever-0", "classify/lex-fever-0", "selected-lex"),
        ("work/selected/ts-fnc-0", "classify/ts-fnc-0", "selected-ts"),
    ],
)
def test_the_classifier_answers_plain_pairs_as_the_study_did(study, model, run, system):
    pairs = load_records(Pair, study / "work/pairs/whole/climate-test.parquet")
    answers = Classifier(study / model).classify([(p.claim, p.evidence) for p in pairs], "fever")
    stored = Run.open(study / "runs" / run).table(PairPrediction, system, "climate")
    assert [answer.label for answer in answers] == [one.predicted_label for one in stored]


def test_only_a_model_from_fever_has_the_selector_that_fever_tuned(study):
    tuned, from_fever, from_fnc = (
        (study / "work" / folder / "selector/model.safetensors").read_bytes()
        for folder in ("", "selected/lex-fever-0", "selected/ts-fnc-0")
    )
    assert from_fever == tuned
    assert from_fnc != tuned


def test_delex_finds_the_runs_taggers_and_masks_as_the_study_did(study, monkeypatch):
    monkeypatch.chdir(study / "notebooks")
    plain, masked = (
        [
            (p.claim, p.evidence)
            for p in load_records(Pair, study / f"work/pairs/{text}/fnc-test.parquet")
        ]
        for text in ("plain", "figer")
    )
    as_read = Masker("figer", find_taggers("figer"), Runtime.choose(RuntimeSettings()))(plain)
    assert as_read == masked != plain
    assert re.search(r"\b[a-z_]+C1\b", str(delex(plain, "figer")))
    ((claim, evidence),) = delex([("Paris built a bridge.", "Paris did.")], "oa-ner+ss")
    assert re.fullmatch(r"LOCATIONc1 [a-z]+c\d a [A-Z]+c\d\.", claim)
    assert evidence.startswith("LOCATIONc1 ")


def test_a_second_run_does_nothing(study):
    printed = shell(study, "fvstudy run")
    assert (bool(re.search(r"(?m)^0 of \d+ stages are stale", printed)), stages_run(printed)) == (
        True,
        set(),
    )
    assert shell(study, "git status --porcelain") == ""


def test_a_run_says_what_made_it_and_has_one_file_of_predictions(study):
    runs = stored_runs(Study(study / "params.yaml"))
    names = {path.name for path in files_in(study / "runs")}
    assert names == {MANIFEST, "predictions.parquet", "curve.csv"}
    trained = runs["classifier/ts-figer-fnc-0"].provenance["training"]
    assert trained["settings"]["classifier"]["examples"] == 16
    assert trained["models"].items() <= REVISIONS.items()
    assert runs["mix"].provenance["models"].keys() >= {
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "sentence-transformers/all-MiniLM-L6-v2",
    }
    assert trained["commit"] == shell(study, "git rev-list --max-parents=0 HEAD").strip()
    assert trained["versions"]["torch"] == version("torch")
    assert trained["precision"] == Runtime.choose(RuntimeSettings()).precision
    assert trained["processor"].startswith(Runtime().processor.split(",")[0])
    for run in runs.values():
        kind = PairPrediction if run.study == "transfer" else Prediction
        for system, test in (key[:2] for key in run.keys if key[2] == PREDICTIONS):
            answer = run.table(kind, system, test)[0]
            assert answer.predicted_label in (answer.probabilities or answer.q_values), system


def test_a_leftover_folder_is_not_scored(study):
    shutil.copytree(study / "runs/agent/T-A-0", leftover := study / "runs/agent/T-T-9")
    found = stored_runs(Study(study / "params.yaml"))
    shutil.rmtree(leftover)
    assert [name for name in found if name.startswith("agent/")] == [
        "agent/T-A-0",
        "agent/T-A+stop-rule-0",
    ]


def run_examples(heading):
    """Run the commands and the Python of a section of the reference, and return its variables."""
    (commands,), (code,) = (snippets("reference.md", heading, kind) for kind in ("sh", "python"))
    first, *rest = commands.replace("\\\n", "").splitlines()
    name, value = first.split("=")
    for command in rest:
        assert main(command.replace(f"${name}", value).split()[1:]) == 0
    exec(code, variables := {})
    return variables


def test_the_references_examples_of_verifying(study, monkeypatch):
    monkeypatch.chdir(study)
    answer = run_examples("Verifying claims")["answer"]
    assert answer.evidence[0].id.page.startswith("Mercury")
    stored = Run.open(study / "runs/precise/0").table(Prediction, "precise", "test")
    assert read_predictions("work/answers.jsonl") == stored
    page = BeautifulSoup((study / "work/answers.html").read_text(), "lxml").get_text()
    assert [c.text for c in read_claims(FEVER_SAMPLE / "test.jsonl") if c.text not in page] == []


def test_the_references_examples_of_classifying_and_masking(study, monkeypatch, capsys):
    monkeypatch.chdir(study)
    run_examples("Classifying and masking pairs")
    assert "PERSON-c1 was born in LOCATION-c1" in capsys.readouterr().out
    labelled = pd.read_json("work/labels.jsonl", lines=True)
    masked = pd.read_csv("work/masked.csv")
    pairs = list(zip(labelled["claim"], labelled["evidence"], strict=True))
    answers = Classifier("models/sample/classifier").classify(pairs)
    assert labelled["predicted_label"].tolist() == [answer.label for answer in answers]
    assert masked["claim"].tolist() == [claim for claim, _ in delex(pairs, "figer")]
    assert masked["claim"].tolist() != labelled["claim"].tolist()


def test_dag_and_metrics_show(study):
    assert '"encode@dev" -> "dqn@T-A-0"' in shell(study, "dvc dag --dot")
    shown = shell(study, "dvc metrics show --md")
    assert "T-A.test.f1" in shown
    assert "claim-only.fever-to-fnc.macro_f1" in shown
    assert "fever-to-test" not in shown


BASELINES = "notebooks/13_evidence_baselines.ipynb"
AGENT, MARKUP = "fvstudy/dqn/agent.py", "fvstudy/files/markup.py"
# By the kind of edit: each file with its old and new text, and the stages that read the result.
EDITS = {
    "prose": ([(BASELINES, '"# ', '"# Reworded: ')], {"report"}),
    "comments and docstrings": (
        [
            (BASELINES, "settings_path = None", "settings_path = None  # a comment"),
            (AGENT, "\ndef train(", "\n# A comment.\ndef train("),
            (AGENT, ':\n    """', ':\n    """Reworded: '),
            (MARKUP, '"""', '"""Reworded: '),
            ("fvstudy/data/records.py", ':\n    """', ':\n    """Reworded: '),
        ],
        {"report"},  # which exports the notebook with its comments
    ),
    "a notebook's code": (
        [(BASELINES, "settings_path = None", "settings_path = unused = None")],
        {"baselines", "report"},
    ),
    "the DQN's loop": (
        [(AGENT, "\ndef train(", "\n@(lambda train: train)\ndef train(")],
        {
            f"{stage}{agent}-0"
            for stage in ("dqn@", "dqn_elsewhere@compound-", "dqn_elsewhere@scifact-")
            for agent in ("T-A", "T-A+stop-rule")
        },
    ),
    "the HTML reader": (
        [(MARKUP, "\n\n\ndef ", "\n\n\nassert True\n\n\ndef ")],
        # The last two run `classify` as a user does, and it reads evidence that is HTML.
        {f"own_{stage}@{name}" for stage in ("cases", "claims") for name in ("notes", "labels")}
        | {"kept@mix", "untrained@pretrained"},
    ),
    "the report's names": (
        [("fvstudy/report/names.py", '"FEVER"', '"Fever"')],
        {"dqn_results", "distillation_results", "report"},
    ),
    "a setting": ([("params.yaml", "  least: 0.25", "  least: 0.5")], {*SELECTED}),
}


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_makes_stale_just_what_uses_it(study, kind):
    edits, stale = EDITS[kind]
    with ExitStack() as undo:
        undo.callback(shell, study, "fvstudy check")
        for path, old, new in edits:
            undo.enter_context(editing(study / path, old, new))
        assert stale_stages(study) == stale


@pytest.mark.parametrize("command", ["dvc repro", "fvstudy run"])
def test_a_misspelt_setting_is_refused_before_any_work(study, command):
    with editing(study / "params.yaml", "discount", "discuont"):
        output = shell(study, command, succeeds=False)
    assert '"discuont" is not a setting' in output
    assert stages_run(output) <= {"check"}
    assert stages_run(shell(study, "dvc repro")) <= {"check"}


def replace_cell(study, name, start, code, keep=False):
    """The code cell that starts so; or with `keep`, put `code` after it."""
    notebook = nbformat.read(path := study / f"notebooks/{name}.ipynb", 4)
    (at,) = (at for at, cell in enumerate(notebook.cells) if cell.source.startswith(start))
    notebook.cells[at + keep : at + 1] = [nbformat.v4.new_code_cell(code)]
    nbformat.write(notebook, path)


def test_each_variation_of_the_manual_is_one_notebook_and_a_line_of_settings(study, kernels):
    def code(heading):
        return snippets("variations.md", heading, "python")[0]

    def setting(heading):
        (line,) = snippets("variations.md", heading, "yaml")[0].splitlines()
        return line

    losses = {name: Run.open(study / "runs" / name).curve()["loss"].tolist() for name in TRAINED}
    replace_cell(study, "14_dqn", "reward =", code("Change the reward"))
    replace_cell(study, "14_dqn", "contexts =", code("Define a Q-network module"), keep=True)
    replace_cell(study, "26_teacher_student", "def student_loss", code("Change the student's loss"))
    replace_cell(
        study, "25_delexicalize", "def with_supersenses", code("Write a masking scheme"), keep=True
    )
    replace_cell(study, "13_evidence_baselines", "def oracle", code("Add a baseline"), keep=True)
    settings = (study / "params.yaml").read_text()
    settings = settings.replace(
        "  agents: [T-A, T-A+stop-rule]", setting("Define a Q-network module")
    )
    settings = settings.replace(
        "  classifiers:\n", f"  classifiers:\n{setting('Write a masking scheme')}\n"
    )
    (study / "params.yaml").write_text(settings)
    shell(study, "fvstudy run check")
    printed = shell(
        study, "dvc exp run dvc.yaml --name varied -S agent.learning_rate=0.00001", **kernels
    )

    # DVC notes each output that a new stage has yet to make.
    assert [w for w in re.findall("WARNING.*", printed) if not re.search("GRU-A|untyped", w)] == []
    ran = {name.partition("@")[0] for name in stages_run(printed)}
    # Beam search builds its verifier from the agent's settings.
    assert ran == {
        "check",
        "baselines",
        "dqn",
        "agent",
        "baselines_elsewhere",
        "dqn_elsewhere",
        "agent_elsewhere",
        "beam",
        "mask",
        "sweep",
        "classifier",
        "budget",
        "answer",
        "answer_budget",
        "variant",
        "answer_variant",
        "evaluate",
        "dqn_results",
        "distillation_results",
        "report",
    }
    assert (
        Run.open(study / "runs/agent/GRU-A-0").provenance["settings"]["agent"]["learning_rate"]
        == 1e-5
    )
    assert "context.gru.weight_hh_l0" in load_file(study / "work/agent/GRU-A-0/model.safetensors")
    assert all(Run.open(study / "runs" / n).curve()["loss"].tolist() != losses[n] for n in TRAINED)
    masked = " ".join(
        p.evidence for p in load_records(Pair, study / "work/pairs/untyped/fever-test.parquet")
    )
    assert set(re.findall(r"(\w+) [CE]\d+\b", masked)) == {"entity"}
    results, page = (
        Results.read(study / "reports/sample"),
        (study / "reports/sample/index.html").read_text(),
    )
    for system in ("GRU-A", "delex-untyped", "first-sentence"):
        assert system in results.distinct("system")
        assert f"<td><code>{system}</code></td>" in page

    compare, (show, plot) = (
        snippets("sweeps.md", title, "sh")[0].replace("charged", "varied").splitlines()
        for title in ("Compare", "See all the variations")
    )
    compared = shell(study, compare[0].partition("#")[0] + "--system ts-figer")
    assert re.search(r"ts-figer +fnc +fnc-dev +macro_f1 .* to [+-]\d", compared), compared
    shown = shell(study, f"{show} --md")
    assert re.search(r"\[varied\] +\| [01]", shown), shown
    assert "T-A.dev.f1" in shown
    assert max(map(len, shown.splitlines())) <= 120
    plotted = shell(study, plot.partition("#")[0])
    assert not re.search("WARNING|[Ff]ailed", plotted)
    plots = (study / "dvc_plots/index.html").read_text()
    titles = [
        next(iter(plot.values()))["title"] for plot in YAML().load(study / "dvc.yaml")["plots"]
    ]
    assert [title for title in titles if title not in plots] == []
    assert '"rev": "varied"' in plots
