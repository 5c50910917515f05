"""What users stored with format 1 opens, and gives the answers that it gave then.

The archive was made by commit bf20b45: untrained one-layer models, the sample's runs with their
results.csv, and that commit's answers in fp32.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fvstudy import Classifier, StudyError, Verifier, delex
from fvstudy.cli import main
from fvstudy.data.records import Prediction
from fvstudy.distill.entities import NerOptions
from fvstudy.distill.figer import Typer
from fvstudy.distill.schemes import Masker
from fvstudy.distill.settings import TyperSettings
from fvstudy.models.runtime import Runtime
from fvstudy.pipeline.project import complete_settings
from fvstudy.runs import FIVE, Run
from fvstudy.settings import Settings
from fvstudy.storage import load_records
from fvstudy.tools.delex import find_taggers
from fvstudy.tools.resuming import ROWS_AT_ONCE
from tests.helpers import write_jsonl


@pytest.fixture
def answers(format_1, monkeypatch):
    monkeypatch.chdir(format_1)  # the taggers name their NER model by a relative path
    return json.loads((format_1 / "answers.json").read_text())


@pytest.mark.parametrize("index", ["dump-index", "notes-index"])
def test_a_verifier_and_an_index(answers, index):
    """One input of the policy counts stems, and that release had other ones."""
    expected = answers["verify"][index]
    found = Verifier("models/sample/verifier", "fp32").verify(expected, index)
    for answer, old in zip(found, expected, strict=True):
        assert answer.label == old["label"]
        assert answer.confidence == pytest.approx(old["confidence"], abs=0.01)
        assert [[s.id.page, s.id.line, s.text] for s in answer.evidence] == old["evidence"]


def test_a_classifier_and_a_student(answers):
    """That release put the claim's subject before evidence that lacked it. Those answers change."""
    for call in answers["classify"]:
        classifier, same = Classifier(call["model"], "fp32"), 0
        found = classifier.classify(call["pairs"], call["labels"], call["in_domain"])
        for (claim, evidence), answer, old in zip(
            call["pairs"], found, call["answers"], strict=True
        ):
            assert answer.sentences == old["sentences"]
            if claim.split()[0] in evidence or not answer.sentences:
                same += bool(answer.sentences)
                assert answer.label == old["label"]
                assert answer.probabilities == pytest.approx(old["probabilities"], abs=1e-4)
        assert same


@pytest.mark.parametrize("scheme", ["oa-ner", "oa-ner+ss", "figer"])
def test_the_taggers(answers, scheme, monkeypatch):
    for check in ("_is_avx2_supported", "_is_avx512_bf16_supported"):
        monkeypatch.setattr(f"torch.cpu.{check}", lambda: False)  # delex has no `precision`
    masked = delex(answers["delex"]["pairs"], scheme, "models/sample/taggers")
    assert list(map(list, masked)) == answers["delex"]["answers"][scheme]


@pytest.mark.parametrize("scheme", ["oa-ner+ss", "figer"])
def test_a_tagger_without_the_entity_taggers_folder_gets_its_profiles_ner_model(
    answers, format_1, scheme
):
    def masked():
        return delex(answers["delex"]["pairs"], scheme, "models/sample/taggers")

    expected, settings = masked(), format_1 / "params.yaml"
    shutil.rmtree("models/sample/taggers/oa-ner")
    settings.write_text(settings.read_text().replace("dslim/distilbert-NER", "ner"))
    assert masked() == expected
    settings.unlink()
    with pytest.raises(StudyError, match="does not say which NER model"):
        masked()


def test_a_tagger_of_this_format_carries_its_ner_model_and_oa_ner_ignores_the_folder(
    answers, tmp_path
):
    pairs, old = answers["delex"]["pairs"], Path("models/sample/taggers")
    ner = NerOptions("ner", True, 384)
    Typer.load(old / "figer", Runtime()).save(tmp_path / "alone/figer", TyperSettings(), ner)
    assert delex(pairs, "figer", tmp_path / "alone") == delex(pairs, "figer", old)
    assert (find_taggers("figer"), find_taggers("oa-ner")) == (old.resolve(), None)


def test_the_settings(format_1):
    before = YAML(typ="safe").load(format_1 / "params.yaml")
    complete_settings(format_1 / "params.yaml")
    after = YAML(typ="safe").load(format_1 / "params.yaml")
    assert after == Settings.read(format_1 / "params.yaml").model_dump()
    assert (after["data"].pop("fever"), after["grid"].pop("students")) == ("auto", ["ts-fnc-0"])
    assert after["retrieve"].pop("test_claims") is None
    # What is new asks for no data and no run.
    assert after.pop("public")["sets"] == []
    for name in (
        "mixes",
        "untrained",
        "claim_sets",
        "agent_sets",
        "agent_ideas",
        "published_sets",
        "constructed_sets",
        "authors_seeds",
        "agents_elsewhere",
        "verifier_sets",
        "budget_sources",
    ):
        assert after["grid"].pop(name) == []
    assert after["agent"].pop("budgets") == after["grid"].pop("budgets") == {}
    assert after.pop("variants") == after["grid"].pop("variants") == {}
    assert after["grid"].pop("elsewhere") == ["T-A", "precise"]
    assert after.pop("custom") == after["own"].pop("systems") == {}
    assert after["grid"].pop("encoded") == ["train", "dev", "test", "multi"]
    added = {
        "authors",
        "compound",
        "mix",
        "more_pairs",
        "pretrained",
        "scifact",
        "wice",
        "jobs",
        "slurm",
    }
    assert set(after) - set(before) == added
    assert before["runtime"].pop("processes") is None  # stages now run side by side instead
    assert {name: after[name] for name in before} == before


def test_a_run_opens_whole_and_is_saved_as_one_file(format_1, tmp_path):
    old = Run.open(format_1 / "runs/agent/T-A-0")
    assert (old.systems["T-A/raw"].role, old.systems["T-A/raw"].parent) == ("ablation", "T-A")
    assert set(old.systems["T-A"].tuned) == {"alpha_t", "alpha_f", "alpha_n"}
    assert len(old.keys) == len(list(old.folder.rglob("*.parquet"))) == 13
    stored = load_records(Prediction, old.folder / "T-A/raw/five/test.parquet")
    assert old.table(Prediction, "T-A/raw", "test", FIVE) == stored
    replace(old, folder=tmp_path / "new").save({("T-A", "test"): stored})
    assert Run.open(tmp_path / "new").table(Prediction, "T-A", "test") == stored


@pytest.mark.parametrize(
    ("command", "kind", "method"),
    [("classify", Classifier, "answers"), ("delex", Masker, "__call__")],
)
def test_an_interrupted_command_goes_on_to_the_same_output(
    answers, monkeypatch, command, kind, method
):
    def run(out):
        return main([command, "pairs.jsonl", "--model", "models/sample", "-o", out])

    def until_the_second(self, pairs, *options):
        sizes.append(len(pairs))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return whole(self, pairs, *options)

    write_jsonl(
        Path("pairs.jsonl"),
        *({"claim": c, "evidence": e} for c, e in answers["classify"][0]["pairs"]),
    )
    monkeypatch.setitem(ROWS_AT_ONCE, "cpu", 5)
    run("whole.csv")
    sizes, whole = [], getattr(kind, method)
    monkeypatch.setattr(kind, method, until_the_second)
    assert (run("out.csv"), run("out.csv"), sizes) == (130, 0, [5, 5, 5, 2])
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
