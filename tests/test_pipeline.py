"""The whole study with tiny budgets and mostly real models, from a wheel and `fvstudy init`."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from ruamel.yaml import YAML

from fvstudy import Classifier, Verifier, delex
from fvstudy.data.fever import read_claims, read_predictions
from fvstudy.data.records import Pair, PairPrediction
from fvstudy.report.results import Results
from fvstudy.runs import Run
from fvstudy.storage import load_records
from fvstudy.study import SETTINGS_VARIABLE
from tests.browser import DESKTOP, PHONE, as_cloned, chromium, faults
from tests.helpers import FEVER_SAMPLE
from tests.installed import init, install, shell
from tests.own_data import add_own_data

pytestmark = pytest.mark.slow
SELECTED = "selected@lex-fever-0", "selected@ts-fnc-0"


def shrink(folder, tiny_model):
    yaml = YAML()
    settings = yaml.load(folder / "params.yaml")
    settings["finetune"].update(examples=16, dev_pairs=8, evaluations=1)
    settings["finetune"]["model"] = settings["classifier"]["model"]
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
    for section in ("zero_shot", "selected"):
        settings[section]["model"] = tiny_model
    # What the notebooks make by default.
    settings["grid"]["schemes"] = ["figer"]
    settings["grid"]["classifiers"] = {
        "ts-figer-fnc-0": settings["grid"]["classifiers"]["ts-figer-fnc-0"]
    }
    add_own_data(folder, settings)
    from_news = {"method": "lex", "text": "plain", "source": "news", "seed": 0}
    settings["grid"]["classifiers"]["lex-news-0"] = from_news
    yaml.dump(settings, folder / "params.yaml")
    return folder


def stages_run(output):
    return set(re.findall(r"Running stage '(.+?)'", output))


@contextmanager
def editing(path, old, new):
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new, 1))
    try:
        yield
    finally:
        path.write_text(before)


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_model):
    site = install(tmp_path_factory.mktemp("wheel"))
    folder = shrink(init(site, tmp_path_factory.mktemp("a study")), tiny_model)
    for command in ("config user.name test", "config user.email test@example.org"):
        shell(folder, f"git {command}")
    assert f"The report is {folder}/reports/sample/index.html" in shell(folder, "fvstudy run")
    shell(folder, "git add --all")
    shell(folder, "git commit --message run")
    return folder


def test_the_notebooks_run_in_order_without_parameters_as_in_jupyterlab(study, tmp_path):
    # By default a notebook makes one split or run, so the others must be there.
    folder = shutil.copytree(
        study, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns(".git", "reports")
    )
    notebooks = " ".join(
        f"notebooks/{path.name}" for path in sorted(folder.glob("notebooks/*.ipynb"))
    )
    command = f"pytest --nbval-lax --nbval-current-env -x -q {notebooks}"
    shell(folder, command, **{SETTINGS_VARIABLE: str(folder / "params.yaml")})
    for name in ("results.csv", "metrics.json"):
        assert (folder / "reports/sample" / name).read_text() == (
            study / "reports/sample" / name
        ).read_text()


def test_the_report_stands_offline_and_says_that_it_is_no_finding(study, tmp_path):
    folder = study / "reports/sample"
    page = (folder / "index.html").read_text()
    assert "shows the workflow and is not a finding" in page
    assert 'href="07_agent@T-A-0.html"' in (folder / "notebooks/index.html").read_text()
    cloned = as_cloned(study, "sample", tmp_path)
    with chromium() as browser:
        for path in (cloned / "index.html", folder / "notebooks/index.html"):
            assert faults(browser, path, PHONE) == faults(browser, path, DESKTOP) == []
    f1 = Results.read(folder / "results.csv").where(system="T-A", eval="test").mean("f1")
    assert f"on evidence F1:</strong> {100 * f1:.1f}% against" in page


def test_a_users_pairs_and_claims_stand_in_the_report(study):
    results = Results.read(study / "reports/sample/results.csv")
    on_news = results.where(eval="news", metric="accuracy")
    assert {"majority", "zero-shot", "ts-figer", "selected-lex"} <= set(on_news.distinct("system"))
    assert {"news", "fnc"} <= set(results.where(system="lex", train="news").distinct("eval"))
    claims = len(read_claims(FEVER_SAMPLE / "test.jsonl"))
    with_gold, without = (results.where(system="precise", eval=own) for own in ("notes", "labels"))
    assert with_gold.where(metric="label_accuracy").distinct("n") == [claims]
    assert with_gold.mean("label_accuracy") == without.mean("label_accuracy")
    assert with_gold.mean("recall") > 0
    assert "recall" not in without.distinct("metric")
    yours = (study / "reports/sample/index.html").read_text().partition('<h2 id="own">')[2]
    assert [name for name in ("news", "notes") if name not in yours] == []


def test_the_scorer_agrees_with_the_results(study):
    gold = "fvstudy/data/sample/fever-sample/test.jsonl"
    printed = shell(study, f"fvstudy score fever {gold} runs/agent/T-A-0/T-A/test.parquet --json")
    results = Results.read(study / "reports/sample/results.csv").where(system="T-A", eval="test")
    for metric, value in json.loads(printed).items():
        assert results.mean(metric) == pytest.approx(value, abs=1e-6)


def test_verify_answers_the_test_claims_as_the_study_did(study, tmp_path):
    data, out = "fvstudy/data/sample/fever-sample", tmp_path / "answers.jsonl"
    options = f"--corpus {data}/wiki-pages --model models/sample/verifier -o {out}"
    shell(study, f"fvstudy verify {data}/test.jsonl {options}")
    assert read_predictions(out) == read_predictions(study / "runs/precise/0/precise/test.parquet")


def test_the_verifier_answers_every_claim_in_order(study):
    verifier = Verifier(study / "models/sample/verifier")
    known = read_claims(FEVER_SAMPLE / "dev.jsonl")[0].text
    nonsense, answer = verifier.verify(["zzz qqq", known], FEVER_SAMPLE / "wiki-pages")
    assert (nonsense.id, nonsense.label, nonsense.evidence) == ("1", "NOT ENOUGH INFO", ())
    assert answer.id == "2"
    assert answer.evidence
    assert 1 / 3 <= answer.confidence <= 1


@pytest.mark.parametrize(
    ("model", "run", "system"),
    [
        ("models/sample/classifier", "lex-fever-0", "selected-lex"),
        ("work/selected/ts-fnc-0", "ts-fnc-0", "selected-ts"),
    ],
)
def test_the_classifier_answers_plain_pairs_as_the_study_did(study, model, run, system):
    pairs = load_records(Pair, study / "work/pairs/whole/climate-test.parquet")
    answers = Classifier(study / model).classify([(p.claim, p.evidence) for p in pairs], "fever")
    stored = Run.open(study / "runs/classify" / run).table(PairPrediction, system, "climate")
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
    assert delex(plain, "figer") == masked != plain
    ((claim, evidence),) = delex([("Paris built a bridge.", "Paris did.")], "oa-ner+ss")
    assert re.fullmatch(r"LOCATIONc1 [a-z]+c\d a [A-Z]+c\d\.", claim)
    assert evidence.startswith("LOCATIONc1 ")


def test_a_second_run_does_nothing(study):
    assert "up to date" in shell(study, "dvc repro")


def test_dag_and_metrics_show(study):
    assert '"encode@dev" -> "agent@T-A-0"' in shell(study, "dvc dag --dot")
    shown = shell(study, "dvc metrics show --md")
    assert "T-A.test.f1" in shown
    assert "claim-only.fever-to-fnc.macro_f1" in shown
    assert "fever-to-test" not in shown


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        ("notebooks/06_baselines.ipynb", "Baselines", "Rivals", {"baselines"}),
        ("params.yaml", "  least: 0.25", "  least: 0.5", {"check", *SELECTED}),
    ],
)
def test_an_edit_makes_stale_just_what_uses_it(study, path, old, new, stale):
    with editing(study / path, old, new):
        assert set(json.loads(shell(study, "dvc status --json dvc.yaml"))) == stale


@pytest.mark.parametrize("command", ["dvc repro", "fvstudy run"])
def test_a_misspelt_setting_is_refused_before_any_work(study, command):
    with editing(study / "params.yaml", "discount", "discuont"):
        output = shell(study, command, succeeds=False)
    assert '"discuont" is not a setting' in output
    assert stages_run(output) <= {"check"}
    assert stages_run(shell(study, "dvc repro")) <= {"check"}


def test_an_experiment_reruns_just_what_its_setting_reaches(study):
    output = shell(study, "dvc exp run --name slower -S agent.learning_rate=0.00001")
    # Beam search builds its verifier from the agent's settings.
    assert stages_run(output) == {"check", "agent@T-A-0", "beam", "evaluate", "report"}
    manifest = json.loads((study / "work/agent/T-A-0/fvstudy.json").read_text())
    assert manifest["settings"]["learning_rate"] == 0.00001
    shown = shell(study, "dvc exp show --md --drop .* --keep Experiment|T-A.dev")
    assert re.search(r"\[slower\] +\| [01]", shown), shown
    assert "T-A.dev.f1" in shown
    shell(study, "dvc plots diff HEAD slower")
    plots = (study / "dvc_plots/index.html").read_text()
    titles = [
        next(iter(plot.values()))["title"] for plot in YAML().load(study / "dvc.yaml")["plots"]
    ]
    assert [title for title in titles if title not in plots] == []
    assert '"rev": "slower"' in plots
