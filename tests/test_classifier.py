import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from fvstudy.data.records import STANCES, Pair
from fvstudy.runtime import Runtime
from fvstudy.storage import MANIFEST, load_json, save_json
from fvstudy.transfer.attention import looks, top_words
from fvstudy.transfer.labels import predict_sets
from fvstudy.transfer.model import StanceModel
from fvstudy.transfer.settings import PLAIN, ClassifierSettings, ZeroShotSettings
from fvstudy.transfer.tags import Mention
from fvstudy.transfer.training import dev_score, distillation_loss, train_classifier
from fvstudy.transfer.zero_shot import ZeroShot
from tests.helpers import same_weights

# The evidence shows the label: in plain text by a word, and in masked text by an id alone.
WORDS, TAGS = ["yes", "no", "maybe", "other"], ["PERSON-c1", "PERSON-c2", "PERSON-e1", "PERSON-e2"]
PLAIN_PAIRS = [Pair(str(i), "other", WORDS[i], stance) for i, stance in enumerate(STANCES)]
MASKED_PAIRS = [replace(pair, evidence=tag) for pair, tag in zip(PLAIN_PAIRS, TAGS, strict=True)]


def trained(model, method, seed=0, examples=6400):
    settings = ClassifierSettings(
        model=model, max_tokens=16, examples=examples, batch_size=32, learning_rate=0.002, dropout=0
    )
    text, pairs = (PLAIN, PLAIN_PAIRS) if method == "lex" else ("oa-ner", MASKED_PAIRS)
    student, teacher = (
        StanceModel.start(settings, view, Runtime(), seed) for view in (text, PLAIN)
    )
    train_classifier(
        student, pairs, pairs, seed, (teacher, PLAIN_PAIRS) if method == "ts" else None
    )
    return student, teacher, pairs


def test_the_loss_on_a_case_worked_by_hand():
    student = torch.tensor([[0.0, 0.0]], requires_grad=True)
    teacher = torch.tensor([[math.log(3), 0.0]], requires_grad=True)
    loss = distillation_loss(student, teacher, torch.tensor([0]), weight=0.1)
    assert loss.item() == pytest.approx(
        0.1 * (math.log(2) + math.log(4 / 3)) + math.log(3) ** 2 / 2
    )
    loss.backward()
    # The ln 3 is the student's pull: the teacher is not detached.
    assert teacher.grad[0, 0].item() == pytest.approx(0.1 * (3 / 4 - 1) + math.log(3))


@pytest.mark.parametrize("method", ["lex", "delex", "ts"])
def test_each_method_learns_a_toy_task_and_survives_saving(tiny_model, method, tmp_path):
    student, teacher, pairs = trained(tiny_model, method)
    student.save(tmp_path / "model", "fnc", 0)
    loaded = StanceModel.load(tmp_path / "model", Runtime())
    assert [one.predicted_label for one in loaded.predict(pairs, "fnc")] == list(STANCES)
    assert (dev_score(teacher, PLAIN_PAIRS) == 1) == (method == "ts")


@pytest.mark.parametrize("method", ["lex", "delex", "ts"])
def test_a_seed_repeats_and_another_differs(tiny_model, method):
    first, again, other = (trained(tiny_model, method, s, 64)[0].classifier for s in (0, 0, 1))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_an_id_is_one_token(tiny_model):
    student = trained(tiny_model, "delex", examples=16)[0]
    ((_, evidence),) = student.texts([replace(MASKED_PAIRS[0], evidence="PERSON-e12")])
    tokens = student.classifier.tokenizer.tokenize(evidence)
    assert [token.strip().lower() for token in tokens] == ["person", "e12"]


def test_a_model_of_an_earlier_release_still_reads_the_claim_first(tiny_model, tmp_path):
    trained(tiny_model, "lex", examples=16)[0].save(tmp_path, "fnc", 0)
    manifest = load_json(tmp_path / MANIFEST)
    del manifest["claim_first"]
    save_json(manifest, tmp_path / MANIFEST)
    assert StanceModel.load(tmp_path, Runtime()).texts(PLAIN_PAIRS[:1]) == [("other", "yes")]


@pytest.mark.parametrize(
    ("method", "evidence", "share"), [("lex", "yes no no", 1 / 4), ("delex", "no PERSON-c1", 2 / 4)]
)
def test_even_attention_gives_entities_their_share_of_tokens(tiny_model, method, evidence, share):
    model = trained(tiny_model, method, examples=16)[0]
    for weight in model.classifier.model.bert.encoder.layer[-1].attention.self.query.parameters():
        weight.data.zero_()
    pairs = [replace(PLAIN_PAIRS[0], evidence=evidence)]
    (look,) = looks(model, pairs, {"other": [], evidence: [Mention(0, 3, "PERSON")]})
    assert (look.entity_attention, look.entity_tokens) == (share, share)
    # "no" and "other" are stop words.
    assert [top.word for top in top_words(model, pairs)] == ["yes" if method == "lex" else "person"]


def test_each_test_is_answered_in_its_own_labels():
    names = "fnc-test", "fnc-renamed", "fever-hard-test", "symmetric-test", "fever-train"
    answers = predict_sets(
        lambda pairs: np.tile([0.1, 0.2, 0.35, 0.35], (len(pairs), 1)),
        dict.fromkeys(names, PLAIN_PAIRS[:1]),
    )
    assert {name: own.predicted_label for name, (own,) in answers.items()} == {
        "fnc": "unrelated",
        "fnc-renamed": "unrelated",
        "fever-hard": "NOT ENOUGH INFO",
        "symmetric": "REFUTES",
    }


def test_zero_shot_takes_the_nli_outputs_by_name_with_the_evidence_first(tiny_model):
    nli = ZeroShot.load(ZeroShotSettings(model=tiny_model), Runtime())
    tokens = nli.classifier.tokenizer("yes", "other", return_tensors="pt")
    contradiction, entailment, neutral = nli.classifier.model(**tokens).logits[0].exp().tolist()
    (found,) = nli.probabilities(PLAIN_PAIRS[:1])
    assert found / found[2] == pytest.approx(
        [entailment / neutral, contradiction / neutral, 1, 1], 1e-4
    )
