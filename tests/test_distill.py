"""`fvstudy.distill` as a researcher calls it, on their own rows."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import ClassLabel, Dataset, DatasetDict
from transformers import GPT2Config

from fvstudy import StudyError, distill
from fvstudy.distill.masking import PAPER_SPELLINGS, Mention
from fvstudy.models.classifier import NLI, TextClassifier
from fvstudy.models.runtime import Runtime
from tests.helpers import same_weights
from tests.installed import snippets
from tests.learners import tiny_ner

# The tiny classifier knows no names, so only masking lets it tell these labels apart.
ROWS = [
    {"id": 7, "claim": "Ada is in Paris", "evidence": "so Ada is in Paris", "label": "same"},
    {"id": 8, "claim": "Ada is in Paris", "evidence": "so Ada is in Rome", "label": "place"},
    {"id": 9, "claim": "Ada is in Paris", "evidence": "so Bob is in Paris", "label": "person"},
]
NEW = [{"claim": "Bob is in Rome", "evidence": f"so {who} is in Rome"} for who in ("Ada", "Bob")]
COLUMNS = {"claim": "hypothesis", "evidence": "premise"}
FP32 = Runtime()


@pytest.fixture(scope="module")
def ner(tmp_path_factory):
    return tiny_ner(tmp_path_factory.mktemp("ner"))


@pytest.fixture(scope="module")
def train(tiny_model, ner):
    def trained(rows=ROWS, dev=None, **changes):
        usual = {"model": tiny_model, "examples": 16, "runtime": FP32, "dropout": 0}
        usual |= {} if "taggers" in changes else {"ner_model": ner}
        return distill.train(rows, rows if dev is None else dev, **usual | changes)

    return trained


def as_nli(names=NLI):
    rows = [row | {"label": at} for at, row in enumerate(ROWS)]
    return (
        Dataset.from_list(rows)
        .rename_columns(COLUMNS)
        .cast_column("label", ClassLabel(names=[*names]))
    )


def test_a_masked_dataset_keeps_its_other_columns_and_their_types(ner):
    dataset = as_nli().select([1, 2])
    masked = distill.mask(dataset, "oa-ner", columns=COLUMNS, ner_model=ner)
    assert (masked.features, masked.column_names) == (dataset.features, dataset.column_names)
    assert masked[0] == {
        "id": 8,
        "hypothesis": "person C1 is in location C1",
        "premise": "so person C1 is in location E1",
        "label": 1,
    }
    assert dataset[0]["hypothesis"] == ROWS[1]["claim"]
    assert len(distill.mask(dataset.select([]), columns=COLUMNS, ner_model=ner)) == 0


@pytest.mark.parametrize("kind", [list, iter, Dataset.from_list])
def test_given_mentions_are_masked_with_a_given_spelling(kind):
    mentions = {"Ada is in Paris": [], "so Ada is in Paris": [Mention(3, 6, "poet")]}
    spell = PAPER_SPELLINGS["figer"]
    (row,) = distill.mask(kind(ROWS[:1]), mentions=mentions, spell=spell, spans=True)
    assert row == ROWS[0] | {
        "evidence": "so poetE1 is in Paris",
        "claim_spans": [],
        "evidence_spans": [{"start": 3, "end": 9, "type": "poet"}],
    }


@pytest.mark.parametrize("method", ["delex", "ts"])
def test_a_student_masks_for_itself_also_after_loading(train, method, tmp_path):
    student = train(method=method, examples=3200, learning_rate=0.005, supervised_weight=10)
    assert student.predict(NEW) == ["person", "same"]
    assert len(set(student.predict(NEW, masked=True))) == 1
    assert student.predict([]) == []
    student.save(tmp_path / "first")
    distill.load(tmp_path / "first", runtime=Runtime(dtype=torch.bfloat16)).save(tmp_path / "copy")
    shutil.rmtree(tmp_path / "first")
    loaded = distill.load(tmp_path / "copy", runtime=FP32)
    np.testing.assert_array_equal(loaded.probabilities(NEW), student.probabilities(NEW))


@pytest.mark.parametrize("labels", [[10, -1, 2], [True, False, True], np.arange(3)], ids=str)
def test_a_student_answers_in_the_values_that_it_was_given(train, labels, tmp_path):
    rows = [row | {"label": label} for row, label in zip(ROWS, labels, strict=True)]
    train(rows, method="lex").save(tmp_path)
    student = distill.load(tmp_path)
    assert repr(student.labels) == repr(sorted(set(np.array(labels).tolist())))
    assert set(student.predict(rows)) <= set(labels)


def test_class_labels_keep_their_numbers_and_an_nli_model_its_head(train, tiny_model, tmp_path):
    dataset = as_nli(["Neutral", "Entailment", "Contradiction"]).with_format("torch")
    train(dataset, method="lex", columns=COLUMNS, learning_rate=1e-12).save(tmp_path)
    student = distill.load(tmp_path, runtime=FP32)
    assert (student.labels, student.classifier.labels[0]) == ([0, 1, 2], "Neutral")
    untrained = TextClassifier.nli(tiny_model, 128, FP32).probabilities([("yes", "no no")])
    found = student.probabilities([{"hypothesis": "yes", "premise": "no no"}])
    np.testing.assert_allclose(found, untrained[:, [2, 0, 1]], atol=1e-5)


def test_rows_that_are_masked_already_train_the_same_student(train, ner):
    masked = distill.mask(ROWS, ner_model=ner)
    plain, given = train(), train(masked, masked=True, teacher_rows=ROWS)
    assert same_weights(plain.classifier, given.classifier)
    assert not same_weights(plain.teacher, train(masked, masked=True, teacher_rows=masked).teacher)


def test_each_step_can_be_replaced(train):
    targets, steps, scores = [], [], iter([0.1, 0.9, 0.2])

    def loss(student, teacher, target):
        targets.extend(target.tolist())
        return (student - teacher).square().mean()

    def after_update(student, teacher, step):
        steps.append(step)
        teacher.model.classifier.bias.data.fill_(step)

    student = train(
        loss=loss,
        after_update=after_update,
        sample=lambda labels, examples, seed: [labels.index("place")] * examples,
        dev_score=lambda student, dev: next(scores),
        labels=["same", "person", "place"],
        examples=48,
    )
    assert (targets, steps) == ([2] * 48, [1, 2, 3])
    assert student.teacher.model.classifier.bias.tolist() == [2] * 3, "the best checkpoint's"


class InterruptedRunError(Exception):
    pass


@pytest.mark.parametrize("stop_at", [None, 3])
def test_the_target_chooses_a_second_checkpoint_also_across_a_restart(
    train, stop_at, tmp_path, monkeypatch
):
    monkeypatch.setattr("fvstudy.models.training.SECONDS_BETWEEN_SAVES", 0)
    options = {"examples": 64, "evaluations": 4, "learning_rate": 0.01}
    heads, on_target = {}, {1: 0.2, 2: 0.9, 3: 0.5, 4: 0.1}

    def run(stop_at):
        def note(student, teacher, step):
            if step == stop_at:
                raise InterruptedRunError
            heads[step] = student.model.classifier.weight.detach().clone()

        steps = {
            "dev_score": lambda *_: max(heads),
            "target_score": lambda _: on_target[max(heads)],
        }
        return train(after_update=note, checkpoint=tmp_path / "c.safetensors", **steps, **options)

    if stop_at:
        with pytest.raises(InterruptedRunError):
            run(stop_at)
    student = run(None)
    assert [point["target_score"] for point in student.curve] == list(on_target.values())
    assert torch.equal(student.target_chosen.classifier.model.classifier.weight, heads[2])
    assert not torch.equal(heads[2], heads[4])
    scores = iter(range(4))
    alone = train(dev_score=lambda *_: next(scores), **options)
    assert alone.target_chosen is None and same_weights(alone.classifier, student.classifier)


def test_dev_rows_count_by_their_weights_only_if_asked(train):
    dev = [row | {"weight": weight} for row, weight in zip(ROWS, [1, 2, 4], strict=True)]
    # Without masking the rows read alike, so one label has a recall of 1 and the others of 0.
    even, weighted = (train(dev=dev, method="lex", columns=c) for c in ({}, {"weight": "weight"}))
    (weight,) = (row["weight"] for row in dev if [row["label"]] == weighted.predict([row]))
    assert even.curve[-1]["dev_score"] == pytest.approx(2 / (1 + 3) / 3)
    assert weighted.curve[-1]["dev_score"] == pytest.approx(2 * weight / (weight + 7) / 3)


def test_a_spelling_of_ones_own_is_needed_again_after_loading(train, tmp_path):
    student = train(spell=(spell := lambda tag, _: "yes" if tag.side == "C" else "no"))
    student.save(tmp_path)
    with pytest.raises(StudyError, match="`load` takes as `spell`"):
        distill.load(tmp_path).predict(NEW)
    loaded = distill.load(tmp_path, spell=spell, runtime=FP32)
    np.testing.assert_array_equal(loaded.probabilities(NEW), student.probabilities(NEW))


@pytest.mark.parametrize("scheme", ["oa-ner+ss", "figer"])
def test_a_student_takes_its_trained_taggers_along(train, format_2, scheme, monkeypatch):
    monkeypatch.chdir(format_2)  # the taggers name their NER model by a relative path
    answers = json.loads((format_2 / "answers.json").read_bytes())["delex"]
    rows = [{"claim": claim, "evidence": evidence} for claim, evidence in answers["pairs"]]
    masked = distill.mask(
        rows, scheme, taggers="models/sample", spell=PAPER_SPELLINGS[scheme], runtime=FP32
    )
    assert [list(row.values()) for row in masked] == answers["answers"][scheme]
    student = train(scheme=scheme, taggers="models/sample")
    student.save("mine")
    shutil.rmtree("models")
    loaded = distill.load("mine", runtime=FP32)
    np.testing.assert_array_equal(loaded.probabilities(rows), student.probabilities(rows))


def test_a_classifier_of_format_2_answers_once_it_is_given_its_taggers(format_2, monkeypatch):
    monkeypatch.chdir(format_2)
    with pytest.raises(StudyError, match="`load` takes as `taggers`"):
        distill.load("student/reader").predict(NEW)
    student = distill.load("student/reader", taggers="student")
    assert set(student.predict(NEW)) <= {"agree", "disagree", "discuss"}


def test_saving_replaces_a_student_and_nothing_else(train, tmp_path):
    student = train()
    for _ in range(2):
        student.save(tmp_path / "student")
    (tmp_path / "notes.txt").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(StudyError, match="give a new folder"):
            student.save(taken)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    with pytest.raises(StudyError, match="holds no student"):
        distill.load(tmp_path)


def changed(**values):
    return [*ROWS[:2], ROWS[2] | values]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": DatasetDict(train=as_nli())}, "train is a DatasetDict; give .* one split"),
        ({"rows": pd.DataFrame(ROWS)}, r"train\[0\] is a str; .*to_dict"),
        ({"rows": as_nli()}, r'has no "claim", only id, hypothesis.*columns=\{"claim"'),
        ({"columns": {"premise": "evidence"}}, "our name comes first"),
        ({"rows": changed(evidence=["a", "b"])}, r"train\[2\]: evidence is \['a', 'b'\]; .*string"),
        ({"rows": changed(label=None)}, r"train\[2\]: label is None"),
        ({"rows": ROWS[:1]}, "two or more"),
        ({"rows": []}, "two or more"),
        ({"rows": [ROWS[0] | {"label": 1}, ROWS[1] | {"label": "1"}]}, "read alike"),
        ({"dev": []}, "dev has no rows"),
        ({"dev": changed(label="sam")}, r"dev\[2\]: label is 'sam'; it must be one of 'person'"),
        (
            {"rows": as_nli(), "dev": as_nli(NLI[::-1]), "columns": COLUMNS},
            'means "neutral" here but "entailment" in train',
        ),
        ({"columns": {"weight": "claim"}}, r"dev\[0\]: claim is .*a number"),
        ({"method": "student"}, "not one of lex, delex, ts"),
        ({"scheme": "ner"}, "not one of oa-ner"),
        ({"scheme": "plain"}, 'give method="lex"'),
        ({"scheme": "figer"}, "figer needs a trained tagger; `fvstudy run .* typer`"),
        ({"taggers": "nowhere"}, "nowhere has no tagger for oa-ner"),
        ({"taggers": "nowhere", "window_tokens": 128}, "taggers have their own window_tokens"),
        ({"method": "delex", "loss": print}, "delex has no teacher"),
        ({"masked": True}, "give teacher_rows"),
        ({"teacher_rows": ROWS[::-1]}, "give the same pairs"),
        ({"example": 3}, "did you mean examples"),
        ({"examples": 0}, "examples: .* greater than 0"),
        ({"seed": -1}, "seed: "),
        ({"max_tokens": 600}, "reads at most 512"),
        ({"model": "no such model"}, 'Cannot load the model "no such model"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_with_its_fix(train, arguments, message):
    with pytest.raises(StudyError, match=message):
        train(**arguments)


def test_a_decoder_is_refused(train, tmp_path):
    GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(StudyError, match="is a decoder"):
        train(model=tmp_path)


@pytest.mark.slow
def test_the_manuals_first_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = snippets("distill.md", "Mask, train and predict", "python")
    exec(code, variables := {})
    assert f"# {capsys.readouterr().out}" in code
    assert variables["student"].labels == [False, True]
