"""The benchmark against the peer, and its readers, on files of our own in the publishers' forms."""

import json
import zipfile

import numpy as np
import pytest

from fvstudy.benchmark.checkers import in_windows, read_sets, score
from fvstudy.data.pairs import read_vitaminc
from fvstudy.data.records import STANCES, Pair
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.runtime import Runtime
from tests.files import write_files

AGREE, DISAGREE, DISCUSS, _ = STANCES


def test_the_five_sets_are_read_as_published(tmp_path):
    gold = {"5": [{"sentences": [1], "label": "CONTRADICT"}]}
    rows = {
        "scifact/claims_train.jsonl": [
            {"id": 1, "claim": "A", "evidence": gold, "cited_doc_ids": [5, 6]}
        ],
        "scifact/corpus.jsonl": [
            {"doc_id": n, "title": "T", "abstract": ["B.", "C."]} for n in (5, 6)
        ],
        "wice/dev.jsonl": [
            {"label": "partially_supported", "claim": "A", "evidence": ["B.", "C."]}
        ],
    }
    files = {name: "\n".join(map(json.dumps, some)) for name, some in rows.items()}
    files["healthver/healthver_dev.csv"] = "id,evidence,claim,label,topic_ip\n9,B. C.,A,Neutral,3"
    files["covidfact/dev.tsv"] = "index\tsentence1\tSentence2\tentailment\n0\tB. C.\tA\tentailment"
    write_files(tmp_path, files | {"vitaminc/README": ""})
    revisions = [
        {
            "unique_id": n,
            "label": "REFUTES",
            "claim": "A",
            "evidence": "B. C.",
            "page": f"P{n // 2}",
        }
        for n in range(60)
    ]
    with zipfile.ZipFile(path := tmp_path / "vitaminc/vitaminc_real.zip", "w") as archive:
        archive.writestr("vitaminc_real/test.jsonl", "\n".join(map(json.dumps, revisions)))
    sets = read_sets(tmp_path, "dev")
    assert {name: {pair.label for pair in pairs} for name, pairs in sets.items()} == {
        "scifact": {DISAGREE, DISCUSS}, "healthver": {DISCUSS}, "covidfact": {AGREE},
        "vitaminc": {DISAGREE}, "wice": {DISAGREE},
    }  # fmt: skip
    assert {(p.claim, *p.evidence.split()) for pairs in sets.values() for p in pairs} == {
        ("A", "B.", "C.")
    }
    pages = [
        {pair.group for pair in read_vitaminc(path, split)} for split in ("train", "dev", "test")
    ]
    assert all(pages)
    assert sum(map(len, pages)) == len(set().union(*pages)) == 30


def test_the_peer_reads_all_of_the_evidence_and_its_least_neutral_window_answers(
    tiny_model, monkeypatch
):
    model = TextClassifier.nli(tiny_model, 128, Runtime())

    def keyed(texts):
        assert all(model.fits(*pair) for pair in texts)
        return np.array([[0, 0.9, 0.1] if "no" in text else [0.2, 0, 0.8] for _, text in texts])

    monkeypatch.setattr(model, "probabilities", keyed)
    pairs = [
        ("page", "other " * before + "no" + " other" * after)
        for before in (0, 122, 500)
        for after in (0, 70)
    ]
    assert in_windows(model, [*pairs, ("page", "other")]).argmax(1).tolist() == [1] * 6 + [2]


def test_a_set_of_two_labels_takes_not_enough_info_for_not_supported():
    pairs = [Pair("", "", "", stance) for stance in (AGREE, DISAGREE)]
    found = score(pairs, np.array([[0.8, 0.1, 0.1], [0.2, 0.1, 0.7]]))
    assert found == pytest.approx({"balanced_accuracy": 1, "calibration_error": 0.2})
