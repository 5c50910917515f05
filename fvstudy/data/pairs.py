"""Readers for the test sets that come as claim-evidence pairs."""

import re
import zlib
from dataclasses import replace
from pathlib import Path

from fvstudy.data.columns import Columns
from fvstudy.data.fever import nfc, readable
from fvstudy.data.files import corpus_files
from fvstudy.data.given import BETWEEN_PASSAGES
from fvstudy.data.labelled import read_labelled_pairs
from fvstudy.data.records import STANCE_OF, Label, Pair, Stance
from fvstudy.data.rows import file_rows, read_rows
from fvstudy.data.scifact import abstracts_of


def read_symmetric(path: Path) -> list[Pair]:
    """FEVER-Symmetric. A pair and the three that were written from it form a group."""
    return [
        Pair(
            row.identifier("id"),
            readable(nfc(row.text("claim"))),
            readable(nfc(row.text("evidence"))),
            STANCE_OF[row.choice("label", Label)],
            re.sub(r"000000[234]$", "", row.identifier("id")),
        )
        for row in read_rows(path, ["id", "claim", "evidence", "label"])
    ]


def read_climate(path: Path) -> list[Pair]:
    """Climate-FEVER: each claim with its sentences joined, less the DISPUTED claims."""
    pairs = []
    for row in read_rows(path, ["claim_id", "claim", "claim_label", "evidences"]):
        if row.text("claim_label").upper() == "DISPUTED":
            continue
        try:
            evidence = " ".join(found["evidence"] for found in row.get("evidences"))
            page = row.get("evidences")[0]["article"]
        except (TypeError, LookupError):
            raise row.error('"evidences" must list objects with "evidence" and "article"') from None
        stance = STANCE_OF[row.choice("claim_label", Label)]
        claim = nfc(row.text("claim"))
        pairs.append(Pair(row.identifier("claim_id"), claim, nfc(evidence), stance, page))
    return pairs


def read_scifact_pairs(claims: Path, corpus: Path) -> list[Pair]:
    """Each claim with each abstract that it cites. One with no evidence is NOT ENOUGH INFO."""
    abstracts = {row.identifier("id"): row.texts("text") or [] for row in read_rows(corpus, [])}
    pairs = []
    for row in read_rows(claims, []):
        gold = abstracts_of(row)
        for cited in dict.fromkeys(map(str, row.get("cited_doc_ids"))):
            stance = STANCE_OF[gold[cited].label if cited in gold else Label.NEI]
            evidence = BETWEEN_PASSAGES.join(map(str.strip, abstracts[cited]))
            pairs.append(
                Pair(f"{row.identifier('id')}-{cited}", row.text("claim"), evidence, stance, cited)
            )
    return pairs


def read_healthver(path: Path) -> list[Pair]:
    stances = dict(zip(("Supports", "Refutes", "Neutral"), Stance, strict=False))
    return read_labelled_pairs(path, stances, Columns({"topic": "topic_ip"}))


def read_covidfact(path: Path) -> list[Pair]:
    """Supported or not. Claims that were made from one another share their evidence."""
    stances = {"entailment": Stance.AGREE, "not_entailment": Stance.DISAGREE}
    columns = Columns({"evidence": "sentence1", "claim": "sentence2", "label": "entailment"})
    return [
        replace(pair, group=str(zlib.crc32(pair.evidence.encode())))
        for pair in read_labelled_pairs(path, stances, columns)
    ]


def read_wice(path: Path) -> list[Pair]:
    """Supported, against partly or not supported."""
    stances = dict.fromkeys(("partially_supported", "not_supported"), Stance.DISAGREE)
    return read_labelled_pairs(path, stances | {"supported": Stance.AGREE})


def read_vitaminc(path: Path, split: str) -> list[Pair]:
    """We have only its test, so that is split by page: a fifth each for dev and test."""
    with corpus_files(path) as files:
        rows = [row for file in files if file.suffix == ".jsonl" for row in file_rows(file, [])]
    return [
        Pair(
            row.identifier("unique_id"),
            row.text("claim"),
            row.text("evidence"),
            STANCE_OF[row.choice("label", Label)],
            row.text("page"),
        )
        for row in rows
        if {0: "dev", 1: "test"}.get(zlib.crc32(row.text("page").encode()) % 5, "train") == split
    ]
