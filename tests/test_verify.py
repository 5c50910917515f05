"""`fvstudy verify` on a user's notes. The model is untrained, so its labels are not checked."""

import csv
import json

import numpy as np
import pytest
from bs4 import BeautifulSoup
from datasets import Dataset

from fvstudy import Verifier, index_corpus
from fvstudy.cli import main
from fvstudy.data import limits
from fvstudy.data.records import Label, Sentence, SentenceId
from fvstudy.files.tables import read_rows
from fvstudy.tools.answers import excerpt
from fvstudy.tools.resuming import ROWS_AT_ONCE
from tests.files import no_file_above, write_files
from tests.helpers import read_predictions, write_jsonl
from tests.learners import untrained_verifier

MARKUP = "<script>alert(1)</script>"
NOTES = {"note1.txt": "Ansa Veld keeps bees.", "<i>2.txt": f"=The kiln fires {MARKUP} bricks."}
CLAIMS = {
    "9": "Veld keeps bees.",
    "<b>": f"=A kiln fires {MARKUP}",
    "3": "zzz bees qqq xxx",
    "1": "?",
}


@pytest.fixture(scope="module")
def model(tiny_model, tmp_path_factory):
    return untrained_verifier(tiny_model, tmp_path_factory.mktemp("work"))


@pytest.fixture
def verify(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path / "notes", NOTES)
    write_jsonl(tmp_path / "claims.jsonl", *({"id": i, "claim": c} for i, c in CLAIMS.items()))
    start = ["verify", "claims.jsonl", "--corpus", "notes", "--model", str(model)]
    return lambda options: main(start + options.split())


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "parquet"])
def test_every_claim_gets_one_row_in_order_and_nonsense_no_evidence(verify, suffix):
    assert verify(f"-o out.{suffix}") == 0
    found = read_predictions(f"out.{suffix}")
    assert [one.id for one in found] == list(CLAIMS)
    assert [one.predicted_evidence for one in found] == [
        (SentenceId("note1", 0),), (SentenceId("<i>2", 0),), (), ()
    ]  # fmt: skip
    assert {one.predicted_label for one in found[2:]} == {Label.NEI}


def test_an_answer_for_which_nothing_was_read_is_not_certain(verify, model):
    (answer,) = Verifier(model).verify(["Otters swim."], "notes")
    assert answer == ("1", Label.NEI, 0.34, ())


@pytest.mark.parametrize("names", [("a", "z"), ("z", "a")])
def test_documents_that_disagree_are_both_shown(model, tmp_path, monkeypatch, names):
    def read(_, claims, sets):
        return np.eye(3)[[int("1962" not in one[0].text) for one in sets]] * 0.7 + 0.1

    monkeypatch.setattr("fvstudy.tools.verify.read_passages", read)
    texts = "The Orra mill closed in 1962.", "The Orra mill closed in 1950."
    files = {f"{name}.txt": text for name, text in zip(names, texts, strict=True)}
    files["m.txt"] = "The Vika mill closed in 1962."
    claims = [texts[0], files["m.txt"]]
    disputed, other = Verifier(model).verify(claims, write_files(tmp_path, files))
    assert (disputed.label, other.label) == (Label.NEI, Label.SUPPORTS)
    assert tuple(found.text for found in disputed.evidence) == texts


def test_the_last_document_is_not_read_if_no_other_takes_a_side(model, tmp_path, monkeypatch):
    def read(_, claims, sets):
        asked.extend(one[0].id.page for one in sets)
        return np.tile([0.1, 0.1, 0.8], (len(sets), 1))

    asked, files = [], {f"{year}.txt": f"The Orra mill closed in {year}." for year in (1950, 1962)}
    monkeypatch.setattr("fvstudy.tools.verify.read_passages", read)
    Verifier(model).verify([files["1962.txt"]], write_files(tmp_path, files))
    assert asked == ["1962", "1950"]  # once for the verdict, and once as the other side


def test_markup_and_formulas_stay_text(verify, tmp_path):
    assert verify("-o out.csv --page out.html") == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[1]["claim"] == "'" + CLAIMS["<b>"]
    page = BeautifulSoup((tmp_path / "out.html").read_bytes(), "html.parser")
    assert page.select("script, i, b, [src], [href]") == []
    assert [claim.text for claim in page.select("article h2")] == list(CLAIMS.values())
    assert [mark.text for mark in page.select("mark")] == list(NOTES.values())
    verdicts = [verdict.text[2:] for verdict in page.select("article .verdict")]
    assert verdicts == [row["predicted_label"] for row in rows]


def test_evidence_stands_among_its_neighbours():
    page = [Sentence(SentenceId("A_b", line), str(line)) for line in range(12)]
    title, numbers, parts = excerpt(page, [page[8], page[1]])
    shown = " ".join(f"[{text}]" if marked else text for text, marked, _ in parts)
    assert (title, numbers, shown) == ("A b", [1, 8], "0 [1] 2 3 \u2026 6 7 [8] 9 10 \u2026")


def test_a_stored_index_and_a_dataset_give_what_the_files_do(verify, model):
    verify("-o out.jsonl")
    index_corpus("notes", "index")
    claims = Dataset.from_dict({"id": list(CLAIMS), "claim": list(CLAIMS.values())})
    answers = Verifier(model).verify(claims, "index")
    assert [(a.id, a.label, tuple(found.id for found in a.evidence)) for a in answers] == [
        (p.id, p.predicted_label, p.predicted_evidence) for p in read_predictions("out.jsonl")
    ]


def test_the_longest_claim_is_answered_in_its_sentences_or_refused(model, tmp_path, caplog):
    notes = write_files(tmp_path, {"note.txt": "bees make honey " * 20_000})
    claims = [
        (text * 20_000)[: limits.CLAIM_CHARACTERS]
        for text in ("The bees make honey. ", "bees make honey ")
    ]
    long, refused = Verifier(model).verify(claims, notes)
    assert long.evidence[0].id.page == "note"
    assert refused == ("2", "refused", 0, ())
    assert "Claim 2 is refused: a sentence of the claim is longer than the limit" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o notes/note1.txt", "inside one"),
        ("-o out --page claims.jsonl", "one of the inputs"),
        ("-o out.html", "add --page out.html"),
        ("-o out --page out.html --corpus absent", "absent: No such file"),
        ("-o out.xlsx", "does not write .xlsx"),
        ("-o claims.jsonl/out", "inside one"),
        ("-o out --format scifact", "give the corpus a column id"),
        ("-o out --columns id=key", '"key" is missing; the columns are id, claim'),
        ("-o out --reader other", "not both"),
        ("-o out --model notes", "notes holds no model"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(verify, tmp_path, capsys, options, message):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    assert verify(options) == 1
    assert message in capsys.readouterr().err
    assert files() == before


def test_what_was_not_read_or_judged_is_named_at_the_end_and_on_the_page(
    verify, tmp_path, capsys, caplog
):
    write_files(tmp_path / "notes", {"<s>.xls": ""})
    german = {"id": 5, "claim": "Die Bienen fliegen heute \u00fcber den Garten."}
    write_jsonl(tmp_path / "claims.jsonl", german)
    assert verify("-o out.jsonl") == 1
    assert not list(tmp_path.glob("*out*"))
    write_jsonl(tmp_path / "claims.jsonl", german, {"id": 6, "claim": "Veld keeps bees."})
    assert verify("-o out.jsonl --page out.html") == 0
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["predicted_label"], first["predicted_evidence"]) == ("refused", [])
    page = BeautifulSoup((tmp_path / "out.html").read_bytes(), "html.parser").text
    assert capsys.readouterr().err.count("claim 5: the claim is not in English") == 2
    assert all("<s>.xls: fvstudy reads no such files" in text for text in (caplog.text, page))
    assert "Not judged: the claim is not in English" in page
    assert verify("-o out.jsonl --multilingual") == 0
    assert "refused" not in (tmp_path / "out.jsonl").read_text()


def test_an_interrupted_run_goes_on_to_the_same_output_unless_an_input_changed(
    verify, tmp_path, monkeypatch
):
    monkeypatch.setitem(ROWS_AT_ONCE, "cpu", 1)
    verify("-o whole.jsonl")
    asked, answers = [], Verifier.answers

    def until_the_third(self, claims, index):
        asked.append(claims[0].id)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return answers(self, claims, index)

    monkeypatch.setattr(Verifier, "answers", until_the_third)
    assert (verify("-o out.jsonl"), (tmp_path / "out.jsonl").exists()) == (130, False)
    with (tmp_path / ".out.jsonl.partial").open("a") as journal:
        journal.write('\n["cut short')
    assert verify("-o out.jsonl") == 0
    assert asked == ["9", "<b>", "3", "3", "1"]
    assert (tmp_path / "out.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()
    assert not list(tmp_path.glob(".*"))
    asked.clear()
    verify("-o out.jsonl")
    write_files(tmp_path / "notes", {"note1.txt": "Ansa Veld keeps no bees."})
    verify("-o out.jsonl")
    assert asked[3:] == list(CLAIMS)


def test_no_room_for_the_page_keeps_the_answers_and_names_the_page(verify, tmp_path, capsys):
    index_corpus("notes", "index")
    with no_file_above(2000):
        assert verify("-o out.jsonl --page out.html --corpus index") == 1
    assert "out.html was not written: File too large" in capsys.readouterr().err
    assert len(read_predictions(tmp_path / "out.jsonl")) == len(CLAIMS)


def test_a_scifact_submission_has_the_corpuss_ids_and_numbers(verify, tmp_path, monkeypatch):
    write_jsonl(
        tmp_path / "c.jsonl", {"doc_id": 41, "title": "Hives", "abstract": ["", "Veld keeps bees."]}
    )
    monkeypatch.setattr(
        "fvstudy.tools.verify.read_passages",
        lambda _, claims, sets: np.eye(3)[[0] * len(sets)],
    )
    assert verify("-o out.jsonl --corpus c.jsonl --format scifact") == 0
    first, *_, last = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert first == {"id": 9, "evidence": {"41": {"label": "SUPPORT", "sentences": [1]}}}
    assert last == {"id": 1, "evidence": {}}
    verify("-o out.jsonl --corpus c.jsonl")
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["predicted_evidence"], first["page_ids"]) == ([["Hives", 1]], ["41"])


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_resumed_job_gives_each_sentence_s_context(verify, tmp_path, monkeypatch, suffix):
    write_files(tmp_path / "notes", {"note1.txt": "# Veld\nKeeps:\n- bees"})
    with monkeypatch.context() as patch:
        patch.setattr("fvstudy.tools.commands.write_rows", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            verify(f"-o out.{suffix}")
    monkeypatch.setattr(Verifier, "answers", None)  # so that they come from the journal
    assert verify(f"-o out.{suffix} --page out.html") == 0
    row = next(read_rows(tmp_path / f"out.{suffix}", ["claim"]))
    assert (row.items("sentences"), row.items("contexts")) == (["bees"], [["Veld", "Keeps:"]])
    page = BeautifulSoup((tmp_path / "out.html").read_bytes(), "html.parser")
    assert [label.text for label in page.select("#claim-1 .context bdi")] == ["Veld", "Keeps:"]
