"""A set leaves the study with `fvstudy export`, and an outside system's answers come back."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fvstudy.cli import main
from fvstudy.data.evaluation_sets import evaluation_sets
from fvstudy.data.pair_sets import read_fnc
from fvstudy.data.records import (
    LABELS,
    NOT_SUPPORTED,
    STANCES,
    Case,
    Claim,
    GoldClaim,
    GoldPair,
    Pair,
    Sentence,
    SentenceId,
)
from fvstudy.data.sources import fnc_files
from fvstudy.errors import StudyError
from fvstudy.extensions.drawn import DrawnClaims, DrawnPairs
from fvstudy.files.columns import Columns
from fvstudy.files.output import write_rows
from fvstudy.files.predictions import PredictionFile
from fvstudy.files.tables import read_rows
from fvstudy.pipeline.project import complete_settings, create_study
from fvstudy.report.comparisons import OTHER_PEOPLES
from fvstudy.report.evaluation import mean_over_sets, score_pairs, score_run
from fvstudy.runs import GOLD, Run, System
from fvstudy.settings import OwnSystem, Settings
from fvstudy.study import Study
from fvstudy.tools.export import claim_rows, pair_rows
from tests.helpers import ROOT, write_jsonl
from tests.installed import shell, snippets
from tests.own_data import add_own_data

T, F, N = LABELS
AGREE, DISAGREE, DISCUSS, UNRELATED = STANCES
FORMATS = "jsonl", "json", "csv", "tsv", "parquet", "csv.gz"
PAIRS = [Pair(str(n), f"=claim {n}", "A\ttext.", stance) for n, stance in enumerate(STANCES)]
SUBMISSION = Path(os.environ.get("DATA", ROOT / "downloads"), "fnc-1-submissions/talos.csv")


def answers(tmp_path, rows, scored_on=LABELS, pairs=PAIRS, **settings):
    entry = OwnSystem(predictions={"any": ""}, **settings)
    path = write_jsonl(tmp_path / "a.jsonl", *rows)
    file = PredictionFile(path, entry.labels, Columns(entry.columns), entry.by_position)
    return file.of_pairs(DrawnPairs(pairs, scored_on))


def labelled(*labels, column="predicted_label"):
    return [{"id": number, column: label} for number, label in enumerate(labels)]


def labels_of(predictions):
    return [one.predicted_label for one in predictions]


def abstracts():
    """Two claims in a set that names its pages by id, as SciFact does."""
    candidates = tuple(Sentence(SentenceId("A_title", line), "Text.") for line in range(2))
    cases = [Case(Claim("7", "One."), candidates), Case(Claim("8", "Two."), ())]
    gold = [GoldClaim("7", T, ((SentenceId("12", 1),),)), GoldClaim("8", N)]
    return DrawnClaims(cases, gold, "data", {"A_title": "12"})


def claim_answers(path, is_wice=False):
    found = PredictionFile(path, {}, Columns()).of_claims(abstracts(), is_wice)
    return [(one.id, one.predicted_label, one.predicted_evidence) for one in found]


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_exported_set_comes_back_in_any_format_and_order(tmp_path, suffix):
    path, drawn = tmp_path / f"set.{suffix}", DrawnPairs(PAIRS, LABELS)
    write_rows(pair_rows(drawn), path)
    rows = list(read_rows(path, ["id"]))
    assert [(r.text("claim"), r.text("evidence")) for r in rows] == [p.texts for p in PAIRS]
    write_rows([r.updated(predicted_label=r.get("label")) for r in reversed(rows)], path)
    assert labels_of(PredictionFile(path, {}, Columns()).of_pairs(drawn)) == [T, F, N, N]

    write_rows(claim_rows(abstracts()), path)
    rows = [
        row.updated(
            predicted_label=row.get("label"), predicted_evidence=row.items("candidates")[1:]
        )
        for row in read_rows(path, ["id"])
    ]
    write_rows(rows[::-1], path)
    assert claim_answers(path) == [("7", T, (SentenceId("12", 1),)), ("8", N, ())]


@pytest.mark.parametrize(
    ("given", "labels", "expected"),
    [
        ("Entailment contradiction neutral refused", LABELS, [T, F, N, N]),
        ("agree disagree discuss unrelated", LABELS, [T, F, N, N]),
        ("SUPPORT CONTRADICT NOT_ENOUGH_INFO discuss", STANCES, [*STANCES[:2], UNRELATED, DISCUSS]),
        ("supported REFUTES NEI not_supported", [T, NOT_SUPPORTED], [T, *[NOT_SUPPORTED] * 3]),
        ("agree not_entailment refused supports", [T, F], [T, F, F, T]),
    ],
)
def test_the_usual_label_names_are_mapped_to_the_sets(tmp_path, given, labels, expected):
    assert labels_of(answers(tmp_path, labelled(*given.split()), labels)) == expected


def test_other_names_and_columns_are_given_in_the_settings(tmp_path):
    rows = labelled(1, 0, "neutral", True, column="guess")
    settings = {"columns": {"predicted_label": "guess"}}
    with pytest.raises(StudyError, match=r'a.jsonl, line 1: label "1" is not one of .*`labels`'):
        answers(tmp_path, rows, **settings)
    names = {"1": "supports", "0": "disagree", "neutral": "discuss", "true": "SUPPORTS"}
    found = answers(tmp_path, rows, STANCES, labels=names, **settings)
    assert labels_of(found) == [AGREE, DISAGREE, DISCUSS, AGREE]


def test_the_gold_labels_of_an_exported_file_are_never_taken_for_answers(tmp_path):
    exported = pair_rows(DrawnPairs(PAIRS, LABELS))
    for rows in (exported, [{"id": r["id"], "label": r["label"], "guess": T} for r in exported]):
        with pytest.raises(StudyError, match='there is no column "predicted_label" among id'):
            answers(tmp_path, rows)
    assert labels_of(answers(tmp_path, labelled(F, F, T, T, column="label"))) == [F, F, T, T]


def test_missing_duplicate_and_extra_ids_are_named(tmp_path):
    rows = [{"id": name, "predicted_label": T} for name in (0, 1, 1.0, 9)]
    faults = r"2 missing \(id 2, id 3\); 1 duplicate \(id 1\); 1 unknown \(id 9\)"
    with pytest.raises(StudyError, match=rf"a.jsonl: .*{faults}. `fvstudy export`"):
        answers(tmp_path, rows)


def test_rows_without_ids_are_joined_by_position_only_if_asked_and_if_their_claims_fit(tmp_path):
    rows = [{"Headline": p.claim, "Body ID": 5, "Stance": p.label} for p in PAIRS]
    with pytest.raises(StudyError, match=r'no column "id".*`by_position: true`'):
        answers(tmp_path, rows)
    assert labels_of(answers(tmp_path, rows, STANCES, by_position=True)) == list(STANCES)
    with pytest.raises(StudyError, match="has 3 rows, and the set has 4"):
        answers(tmp_path, rows[:3], by_position=True)
    with pytest.raises(StudyError, match="line 1: the set has another claim in this position"):
        answers(tmp_path, rows[::-1], by_position=True)


def test_probabilities_are_kept_and_choose_where_the_set_lacks_the_label(tmp_path):
    row = {"id": 0, "predicted_label": "unrelated"}
    with pytest.raises(StudyError, match='scored on SUPPORTS, REFUTES, and "unrelated" is none'):
        answers(tmp_path, [row], [T, F], PAIRS[:1])
    shares = dict(zip(map(str, STANCES), (0.1, 0.3, 0.2, 0.4), strict=True))
    for written in (shares, str(shares)):
        (two,) = answers(tmp_path, [row | {"probabilities": written}], [T, F], PAIRS[:1])
        assert (two.predicted_label, two.probabilities) == (F, {T: 0.25, F: 0.75})
    (three,) = answers(tmp_path, [row | {"probabilities": shares}], LABELS, PAIRS[:1])
    assert (three.predicted_label, three.probabilities) == (N, {T: 0.1, F: 0.3, N: 0.6})
    for wrong in ({"agree": 2.5, "discuss": -1.5}, [0.5, 0.5], "high"):
        with pytest.raises(StudyError, match='line 1: "probabilities" must sum to 1'):
            answers(tmp_path, [row | {"probabilities": wrong}], LABELS, PAIRS[:1])
    with pytest.raises(StudyError, match='"not supported" is none of them'):
        answers(tmp_path, labelled("not supported"), LABELS, PAIRS[:1])


def test_evidence_names_a_page_by_its_id_or_title_and_is_needed(tmp_path):
    def given(evidence, label="partially_supported"):
        rows = [{"id": 7, "predicted_label": label}, {"id": 8, "predicted_label": "not_supported"}]
        lists = [{"predicted_evidence": evidence}, {"predicted_evidence": None}]
        both = (row | (one if evidence else {}) for row, one in zip(rows, lists, strict=True))
        return claim_answers(write_jsonl(tmp_path / "a.jsonl", *both), is_wice=True)

    twice = [[12, 0], ["A title", 1], {"page": "12", "line": 0}]
    assert given(twice) == [("7", F, (SentenceId("12", 0), SentenceId("12", 1))), ("8", N, ())]
    assert given("[('12', 0), ('12', 1)]") == given(twice)  # as pandas writes tuples
    with pytest.raises(StudyError, match="line 1: this set scores evidence too"):
        given(None)
    with pytest.raises(StudyError, match=r'none of the predicted pages, such as "doc12"\. .* "12"'):
        given([["doc12", 0]])


def test_claims_get_a_suffix_only_where_pairs_have_their_name():
    sets = evaluation_sets(["scifact", "mine"], [], ["scifact"], ["mine", "notes"])
    assert {
        name: (one.evaluation, one.stage) for name, one in sets.items() if "@" in one.stage
    } == {
        "scifact-claims": ("scifact", "claim_set@scifact"),
        "scifact-dev": ("scifact-dev", "claim_set@scifact"),
        "mine-claims": ("mine", "own_cases@mine"),
        "notes": ("notes", "own_cases@notes"),
    }


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ("{a: {}}", "give either `predictions`"),
        ("{a: {model: m, predictions: {fnc: f}}}", "give either `predictions`"),
        ("{a: {model: m, by_position: true}}", "`by_position` goes with `predictions`"),
        ("{a: {predictions: {fnc: f}, sets: [fnc]}}", "`sets` goes with `model`"),
        ("{a: {predictions: {fnc: f, fnc-all: g}}}", "name just one of them"),
        ("{a: {predictions: {FNC: f}}}", 'own.systems.a: the set "FNC" is not one of fever, fnc'),
        ("{a: {predictions: {fnc: f}, labels: {0: no}}}", '0 is mapped to "no"'),
        ("{=a: {model: m}}", 'the name "=a" must be a letter'),
    ],
)
def test_a_wrong_entry_is_refused_with_the_settings(tmp_path, systems, message):
    text = (ROOT / "params.yaml").read_text().replace("systems: {}", f"systems: {systems}")
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(StudyError, match=re.escape(message)):
        Settings.read(tmp_path / "params.yaml")


def test_settings_without_outside_systems_are_completed(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text((ROOT / "params.yaml").read_text().replace("  systems: {}\n", ""))
    assert complete_settings(path) == ["own.systems"]


@pytest.mark.skipif(not SUBMISSION.exists(), reason="DATA=dir has no fnc-1-submissions/talos.csv")
def test_the_winning_submission_to_fnc_gets_its_published_score(tmp_path):
    (recipe,) = snippets("own-data.md", "Example: the winner of FNC-1", "yaml")
    entry = OwnSystem(**YAML(typ="safe").load(recipe)["own"]["systems"]["talos"])
    files = fnc_files(SUBMISSION.parent.parent)
    pairs = read_fnc(files.test_stances, files.test_bodies)
    file = PredictionFile(SUBMISSION, entry.labels, Columns(entry.columns), entry.by_position)
    details = {"labels": {"fnc": list(STANCES)}, "data": {"fnc": "fnc-1"}}
    run = Run(tmp_path / "run", "transfer", "outside", 0, {"talos": System("", "outside")}, details)
    gold = [GoldPair(pair.id, pair.label) for pair in pairs]
    run.save({("talos", "fnc"): file.of_pairs(DrawnPairs(pairs, STANCES)), ("", "fnc", GOLD): gold})
    scores = {row.metric: row.value for row in score_pairs(run, "talos", "fnc", run).rows}
    assert round(100 * scores["fnc_score"], 2) == 82.02


@pytest.mark.slow
def test_exported_sets_come_back_as_a_system_and_rerun_only_its_stage(
    tmp_path, tiny_model, monkeypatch, capsys
):
    study, yaml = tmp_path / "a study", YAML()
    create_study(study)
    settings = yaml.load(study / "params.yaml")
    add_own_data(study, settings)
    del settings["own"]["claims"]["labels"], settings["own"]["pairs"]["news"]
    settings["pairs"]["test"] = 24
    shutil.copytree(tiny_model, study / "mine/model")
    model = {"model": "mine/model", "sets": [*OTHER_PEOPLES, "scifact-dev"]}
    settings["own"]["systems"] = {"nli": model}
    yaml.dump(settings, study / "params.yaml")
    monkeypatch.chdir(study)
    assert main(["export", "--eval", "nothing", "-o", "out.csv"]) == 1
    assert "its claims are test, dev, multi, compound" in capsys.readouterr().err
    assert main(["export", "--eval", "notes", "-o", "mine/claims/test.csv"]) == 1
    assert "is one of the inputs" in capsys.readouterr().err

    def executed():
        return {path.stem: path.stat().st_mtime_ns for path in study.glob("work/notebooks/*")}

    shell(study, "fvstudy export --eval fnc-all -o a.csv")
    assert set(executed()) == {"01_data", "02_index", "21_pairs"}
    shell(study, "fvstudy run outside")
    files = {"fnc-all": "a.csv", "test": "b.parquet", "scifact-claims": "c.json", "notes": "d.tsv"}
    sets = evaluation_sets(["scifact"], [], ["scifact"], ["notes"])
    for name, file in files.items():
        if not sets[name].has_pairs:
            drawn = DrawnClaims.load(Study(study / "params.yaml"), sets[name])
            write_rows(claim_rows(drawn), study / file)
        right = [
            {"id": row.get("id"), "predicted_label": row.get("label")}
            | {"predicted_evidence": (row.items("evidence") or [[]])[0]}
            for row in read_rows(study / file, ["id"])
        ]
        write_rows(right, study / file)
    settings["own"]["systems"]["right"] = {"predictions": files}
    yaml.dump(settings, study / "params.yaml")
    before = executed()
    shell(study, "fvstudy run outside")
    assert {name for name, _ in executed().items() - before.items()} == {"63_outside_systems@right"}

    gold = [Run.open(study / "runs/gold" / kind) for kind in ("claims", "pairs")]
    runs = map(Run.open, study.glob("runs/outside/*/*"))
    scored = [one for run in runs for one in score_run(run, *gold)]
    rows = (row for one in (*scored, *mean_over_sets(scored)) for row in one.rows)
    found = {(row.system, row.eval, row.metric): row.value for row in rows}
    assert found["right", "fnc", "fnc_score"] == 1
    assert found["right", "test", "exact"] == found["right", "notes", "exact"] == 1
    assert found["right", "scifact", "abstract_rationalized_precision"] == 1
    assert ("nli", "six-sets", "balanced_accuracy") in found
    assert ("nli", "scifact-dev", "sentence_label_f1") in found

    (study / "a.csv").write_text((study / "a.csv").read_text().replace("unrelated", "discuss"))
    stale = json.loads(shell(study, "dvc status --json outside@right outside@nli"))
    assert list(stale) == ["outside@right"]
