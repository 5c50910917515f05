import csv
import json
import math

import numpy as np
import pytest

from fvstudy import Classifier, StudyError
from fvstudy.cli import main
from fvstudy.data.records import STANCES, Pair
from fvstudy.data.rows import read_rows
from fvstudy.precise.selector import Selector
from fvstudy.precise.settings import SelectorSettings
from fvstudy.runtime import Runtime
from fvstudy.selected.ablations import ablate
from fvstudy.selected.model import KIND, Reading, SelectedModel, start_reader
from fvstudy.selected.passages import asides, choose, subject_of, with_subject
from fvstudy.selected.relatedness import Relatedness
from fvstudy.selected.settings import RelatednessSettings, SelectedSettings
from fvstudy.selected.wording import Wording
from fvstudy.storage import versioned_folder
from fvstudy.transfer.training import train_classifier
from tests.helpers import write_jsonl

# Related evidence shares the claim's word, and its other word shows the stance.
EVIDENCE = ["page yes", "page no", "page maybe", "other other"]
PAIRS = [Pair(str(i), "page", EVIDENCE[i], stance) for i, stance in enumerate(STANCES)]
TEXTS = [(pair.claim, pair.evidence) for pair in PAIRS]


@pytest.fixture(scope="module")
def folder(tiny_model, tmp_path_factory):
    settings = SelectedSettings(
        model=tiny_model, examples=3200, learning_rate=0.003, dropout=0, frozen_layers=None
    )
    ranking = SelectorSettings(**settings.model_dump(include=set(SelectorSettings.model_fields)))
    reader = start_reader(settings, "plain", Runtime(), seed=0)
    train_classifier(reader, PAIRS[:3], PAIRS[:3], seed=0)
    folder = tmp_path_factory.mktemp("selected") / "classifier"
    with versioned_folder(folder, KIND, settings=settings.model_dump()) as draft:
        gate = Relatedness.fit(PAIRS * 4, RelatednessSettings(model=tiny_model), Runtime(), "fnc")
        gate.save(draft / "relatedness")
        Selector.start(ranking, Runtime()).save(draft / "selector", ranking)
        reader.save(draft / "reader", "fnc", 0)
        Wording.fit(PAIRS[:2] + PAIRS[2:3] * 9).save(draft / "wording.safetensors")
    return folder


@pytest.mark.parametrize(
    ("claim", "subject"),
    [
        ("Marie Curie won a prize.", "Marie Curie"),
        ("The Tower of London is in the city of Paris.", "Tower of London"),
        ("A poet was Ada Lovelace's father.", "Ada Lovelace"),
        ("Apollo 11, a mission, flew.", "Apollo 11"),
        ("Émile Zola is French.", "Émile Zola"),
        ("Ada has been in Paris.", "Ada"),
        ("Whale Swims into the River to Seville", ""),
        ("nobody saw a whale", ""),
    ],
)
def test_the_subject_is_the_claims_first_name(claim, subject):
    assert subject_of(claim) == subject


def test_the_subject_is_added_only_where_it_is_missing():
    assert with_subject("Ada wrote notes.", "She wrote them.") == "Ada: She wrote them."
    assert with_subject("Ada wrote notes.", "So Ada did.") == "So Ada did."
    assert with_subject("they wrote notes", "She wrote them.") == "She wrote them."


def test_the_selector_picks_from_the_shortlist_and_sentences_keep_their_order():
    class ByLength:
        def logits(self, texts, name):
            return np.array([[len(sentence)] for _, sentence in texts]).reshape(-1, 1)

    text = "Dr. Lee saw a whale. It rained for a very long time that day. A whale! Whales are big."
    settings = SelectedSettings(shortlist=3, sentences=2)
    pairs = [("whale", text), ("whale", "It rained."), ("whale", " ")]
    assert choose(pairs, Selector(ByLength()), settings) == [
        ["Dr. Lee saw a whale.", "Whales are big."],
        ["It rained."],
        [],
    ]


def test_an_aside_is_a_long_sentence_about_something_else():
    off = "The weather in the town was cold and wet all week."
    article = f"Ada saw a whale in the river near the town on Monday. It rained. {off}"
    pairs = [Pair(str(i), "Ada saw a whale", e, STANCES[0]) for i, e in enumerate([article, "No."])]
    assert asides(pairs, 0) == [Pair("0", "Ada saw a whale", f"Ada: {off}", STANCES[3])]


def test_wording_is_the_readers_prior_and_leaves_relatedness_alone():
    reading = Reading(np.array([0.8]), [["x"]], np.array([[0.5, 0.25, 0.25]]))
    assert reading.probabilities()[0] == pytest.approx([0.4, 0.2, 0.2, 0.2])
    assert reading.probabilities(np.array([[0.2, 0.0, 1.2]]))[0] == pytest.approx(
        [0.2, 0, 0.6, 0.2]
    )


def test_wording_learns_from_the_whole_evidence():
    cues = dict(zip(STANCES, ("confirmed", "hoax", "reportedly"), strict=False))
    pairs = [Pair("0", "a claim", f"story{n} {c}", s) for s, c in cues.items() for n in range(9)]
    found = Wording.fit(pairs).probabilities([("new", f"unseen {cue}") for cue in cues.values()])
    assert found.argmax(1).tolist() == [0, 1, 2]


def test_the_parts_learn_a_toy_task_and_answer_in_either_set_of_labels(folder):
    classifier = Classifier(folder, "fp32")
    answers = classifier.classify([*TEXTS, ("page", ""), {"claim": "page", "evidence": "page no"}])
    assert [answer.label for answer in answers] == [*STANCES, "unrelated", "disagree"]
    assert [answer.sentences for answer in answers[2:4]] == [["page maybe"], []]
    assert all(math.isclose(sum(answer.probabilities.values()), 1) for answer in answers)
    labels = [answer.label for answer in classifier.classify(TEXTS, "fever")]
    assert labels == ["SUPPORTS", "REFUTES", "NOT ENOUGH INFO", "NOT ENOUGH INFO"]
    assert classifier.classify([]) == []


def test_the_sources_mix_counts_only_in_domain(folder):
    away, home = (Classifier(folder).classify(TEXTS[:1], in_domain=own)[0] for own in (False, True))
    assert home.probabilities["discuss"] > away.probabilities["discuss"]


def test_hearsay_leans_to_discuss_only_among_stances_and_away_from_home(folder):
    stored = SelectedModel.load(folder, Runtime())
    model = stored._replace(settings=SelectedSettings(hearsay=True))
    pairs = [("Ada left", "x"), ("Ada left", "x"), ("Ada allegedly left", "x")]
    sentences = [["A reporter saw it."], ["So.", "Reportedly she did."], ["She did."]]
    reading = Reading(np.ones(3), sentences, np.array([[0.8, 0.1, 0.1]] * 3))
    found = model.probabilities(pairs, reading, "fnc", in_domain=False)
    assert found[:, [0, 2]] == pytest.approx(np.array([[0.8, 0.1], [0.4, 0.5], [0.4, 0.5]]))
    for own, labels in ((model, "fever"), (stored, "fnc")):
        assert own.probabilities(pairs, reading, labels, False) == pytest.approx(found[[0] * 3])
    home = model.probabilities(pairs, reading, "fnc", in_domain=True)
    assert home[1] == pytest.approx(home[0])


def test_each_ablation_takes_out_its_part(folder):
    model = SelectedModel.load(folder, Runtime())
    whole = model.read(TEXTS)
    found = ablate(model, TEXTS, whole, None, ["page no"] * 4, Runtime())
    assert found["no-selector"].argmax(1).tolist() == [1, 1, 1, 3]
    assert found["no-subject"] == pytest.approx(whole.probabilities())  # "page" is no name
    assert np.ptp(found["no-entailment"][:, :3], axis=1).max() == 0
    assert found["no-tuning"][:3].diagonal().sum() < whole.probabilities()[:3].diagonal().sum()
    assert found["no-relatedness"][3, :3].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "pairs", [("a claim", "evidence"), [("one",)], [("claim", None)], [("cut \ud83d", "e")]]
)
def test_pairs_of_another_shape_are_refused(folder, pairs):
    with pytest.raises(StudyError, match=r"pair 1 (is|holds)"):
        Classifier(folder).classify(pairs)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "parquet"])
def test_the_command_keeps_each_row_and_its_columns(folder, tmp_path, suffix):
    lines = ["My pairs", "Note;CLAIM;Evidence", "", *(f"n{p.id};page;{p.evidence}" for p in PAIRS)]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    out = tmp_path / f"out.{suffix}"
    assert main(["classify", str(tmp_path / "in.csv"), "--model", str(folder), "-o", str(out)]) == 0
    rows = [row.written for row in read_rows(out, ["claim"])]
    assert [(row["Note"], row["Evidence"], row["predicted_label"]) for row in rows] == [
        (f"n{pair.id}", pair.evidence, pair.label) for pair in PAIRS
    ]


def test_a_formula_stays_text_in_a_spreadsheet_and_as_it_was_elsewhere(folder, tmp_path):
    pairs = write_jsonl(tmp_path / "in.jsonl", {"claim": "=1+1", "evidence": "@page", "n": -1})
    for name in ("out.csv", "out.jsonl"):
        main(["classify", str(pairs), "--model", str(folder), "-o", str(tmp_path / name)])
    assert [*csv.reader((tmp_path / "out.csv").open())][1][:3] == ["'=1+1", "'@page", "-1"]
    assert json.loads((tmp_path / "out.jsonl").read_text())["claim"] == "=1+1"


@pytest.mark.parametrize(
    ("row", "model", "out", "message"),
    [
        ({"claim": "page"}, None, "out", 'line 1: "evidence" is missing'),
        ({"claim": "a", "evidence": "b"}, "absent", "out", "`make classifier` builds"),
        ({"claim": "a", "evidence": "b"}, None, "in.jsonl", "one of the inputs"),
    ],
)
def test_the_command_names_what_is_wrong(folder, tmp_path, capsys, row, model, out, message):
    pairs = write_jsonl(tmp_path / "in.jsonl", row)
    options = ["--model", model or str(folder), "-o", str(tmp_path / out)]
    assert main(["classify", str(pairs), *options]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]
    assert json.loads(pairs.read_text()) == row


def test_the_odds_of_relatedness_are_those_set_for_the_source(tiny_model):
    settings = RelatednessSettings(model=tiny_model, odds={"fever": 1.0})
    named, other = (Relatedness.fit(PAIRS * 4, settings, Runtime(), s) for s in ("fever", "fnc"))
    assert np.subtract(other.weights, named.weights) == pytest.approx([0, 0, np.log(3)])
