"""What users stored with format 2 opens, and gives the answers that it gave then.

The archive was made by commit f01720a. It holds a verifier, a classifier, a student and the taggers
of the three schemes, all on untrained one-layer models, and a classifier from `fvstudy adapt`. It
also has an index of a dump and one of documents, five runs on the sample, that commit's
params.yaml, and in answers.json that commit's scores and its answers in fp32. In study/ is what
its `fvstudy init` laid out, with the runs and results.csv of its sample, for test_init.py.
"""

import json

import pytest
from ruamel.yaml import YAML

from fvstudy import Classifier, Verifier, delex
from fvstudy.cli import main
from fvstudy.pipeline.project import complete_settings
from fvstudy.runs import Run
from fvstudy.settings import Settings


@pytest.fixture
def answers(format_2, monkeypatch):
    monkeypatch.chdir(format_2)  # the taggers name their NER model by a relative path
    return json.loads((format_2 / "answers.json").read_bytes())


@pytest.mark.parametrize("index", ["dump-index", "notes-index"])
def test_a_verifier_and_an_index(answers, index):
    """That release read a sentence that equals the claim alone, and was certain of no evidence."""
    expected = [
        old if old["evidence"] else old | {"confidence": 0.34}
        for old in answers["verify"][index]
        if old["claim"] not in [text for _, _, text in old["evidence"]]
    ]
    assert len(expected) > 5
    found = Verifier("models/sample/verifier", "fp32").verify(expected, index)
    for answer, old in zip(found, expected, strict=True):
        assert answer.label == old["label"]
        assert answer.confidence == pytest.approx(old["confidence"], abs=1e-4)
        assert [[s.id.page, s.id.line, s.text] for s in answer.evidence] == old["evidence"]


@pytest.mark.parametrize("model", ["models/sample/classifier", "student", "adapted"])
def test_a_classifier(answers, model):
    classifier, pairs = Classifier(model, "fp32"), answers["classify"]["pairs"]
    for call in answers["classify"]["calls"][model]:
        found = classifier.classify(pairs, call["labels"], call["in_domain"])
        for answer, old in zip(found, call["answers"], strict=True):
            assert (answer.label, answer.sentences) == (old["label"], old["sentences"])
            assert answer.probabilities == pytest.approx(old["probabilities"], abs=1e-4)


@pytest.mark.parametrize("scheme", ["oa-ner", "oa-ner+ss", "figer"])
def test_the_taggers(answers, scheme, monkeypatch):
    for check in ("_is_avx2_supported", "_is_avx512_bf16_supported"):
        monkeypatch.setattr(f"torch.cpu.{check}", lambda: False)  # delex has no `precision`
    masked = delex(answers["delex"]["pairs"], scheme, "models/sample/taggers")
    assert list(map(list, masked)) == answers["delex"]["answers"][scheme]


def test_a_run_opens_with_its_systems_and_tables(answers, format_2):
    for folder, old in answers["runs"].items():
        run = Run.open(format_2 / folder)
        assert (run.study, run.train, run.seed) == (old["study"], old["train"], old["seed"])
        assert {n: [s.role, s.parent, s.tuned] for n, s in run.systems.items()} == old["systems"]
        assert list(map(list, run.keys)) == old["keys"]


def test_a_run_gets_the_same_scores(answers, capsys):
    for call in answers["score"]:
        assert main(["score", *call["arguments"], "--json"]) == 0
        found, old = json.loads(capsys.readouterr().out), call["scores"]
        assert found.pop("confusion", None) == old.pop("confusion", None)
        assert {name: found[name] for name in old} == pytest.approx(old)


def leaves(settings, path=()):
    if not isinstance(settings, dict) or not settings:
        return {path: settings}
    return {k: v for key in settings for k, v in leaves(settings[key], (*path, key)).items()}


def test_the_settings_keep_their_values_though_a_release_may_add_some(format_2):
    path = format_2 / "params.yaml"
    stored = leaves(YAML(typ="safe").load(path))
    del stored["runtime", "processes"]  # stages now run side by side instead
    read = leaves(Settings.read(path).model_dump())
    complete_settings(path)
    for found in (read, leaves(YAML(typ="safe").load(path))):
        assert {key: found.get(key, "missing") for key in stored} == stored
