"""The ideas of docs/distill.md, each as one more cell of its notebook, on a tiny study."""

import shutil

import nbformat
import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

from fvstudy import StudyError, distill
from fvstudy.data.records import LABELS, SOURCES, STANCES, Pair, PairPrediction
from fvstudy.distill.entities import EntityTagger, NerOptions, save_entity_tagger
from fvstudy.distill.masking import save_mentions
from fvstudy.distill.pairs import load_sets, save_sets, texts_of
from fvstudy.models.runtime import Runtime
from fvstudy.pipeline.code import notebook_code
from fvstudy.runs import Run
from fvstudy.settings import Settings
from fvstudy.storage import save_records
from tests.cells import run_cells
from tests.helpers import ROOT
from tests.installed import snippets
from tests.learners import tiny_ner

PAIRS = [
    Pair(str(at), f"{word} Ada is in Paris", f"{word} Ada and Bob are in {place}", stance)
    for at, (word, place, stance) in enumerate(
        zip(["yes", "no", "maybe", "other"], ["Paris", "Rome"] * 2, STANCES, strict=True)
    )
]


@pytest.fixture
def study(tmp_path, tiny_model):
    """What the stages before 25_delexicalize leave."""
    values = YAML(typ="safe").load(ROOT / "params.yaml")
    values["classifier"] |= {"model": tiny_model, "examples": 32, "evaluations": 1}
    values["variants"]["unbalanced"] |= {"model": tiny_model, "examples": 32}
    values["runtime"] = {"device": "cpu", "precision": "fp32"}
    YAML().dump(values, tmp_path / "params.yaml")
    for path in ROOT.glob("notebooks/2[567]_*.ipynb"):
        shutil.copy(path, tmp_path)
    plain = dict.fromkeys(["fever-train", "fever-dev", "fever-test", "fnc-test"], PAIRS)
    save_sets(plain, tmp_path / "work/pairs/plain")
    probes = dict.fromkeys(["sample", *(f"{source}-renamed" for source in SOURCES)], PAIRS)
    save_sets(probes, tmp_path / "work/pairs/probes")
    ner = NerOptions(tiny_ner(tmp_path / "ner"), True, 128)
    save_entity_tagger(ner, tmp_path / "models/sample/taggers/oa-ner")
    entities = EntityTagger(ner, Runtime())(texts_of(PAIRS))
    save_mentions(entities, tmp_path / "work/mentions/plain.parquet")
    return tmp_path


def run(study, name, /, **parameters):
    return run_cells(study / f"{name}.ipynb", settings_path=study / "params.yaml", **parameters)


def add_idea(study, heading, name, after, **others):
    """Make a section's edits, and check that they leave the code of `others` as it was."""
    path, settings = study / f"{name}.ipynb", YAML(typ="safe").load(study / "params.yaml")
    before = notebook_code(ROOT, path, parameters=others)
    notebook = nbformat.read(path, 4)
    (at,) = (at for at, cell in enumerate(notebook.cells) if cell.source.startswith(after))
    (code,), (lines,) = (snippets("distill.md", heading, kind) for kind in ("python", "yaml"))
    notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(code))
    nbformat.write(notebook, path)
    added = YAML(typ="safe").load(lines)
    settings["custom"] = added["custom"]
    settings["grid"]["classifiers"] |= added["grid"]["classifiers"]
    YAML().dump(settings, study / "params.yaml")
    Settings.read(study / "params.yaml")
    assert notebook_code(ROOT, path, parameters=others, custom=added["custom"]) == before
    (entry,) = added["grid"]["classifiers"].values()
    return entry


def answered(study, name):
    run(study, "27_predict", name=name)
    stored = Run.open(study / "runs/classifier" / name)
    ((system, described),) = stored.systems.items()
    assert len(stored.table(PairPrediction, system, "fnc")) == len(PAIRS)
    return stored, (system, described.role, described.parent)


def test_a_mean_teacher(study):
    entry = add_idea(study, "A mean teacher", "26_teacher_student", "arguments =", method="ts")
    run(study, "25_delexicalize", scheme="oa-ner")
    trained = run(study, "26_teacher_student", **entry | {"text": "oa-ner"})
    stored, system = answered(study, trained["name"])
    assert system == ("mean-teacher-oa-ner", "custom", "ts-oa-ner")
    assert stored.provenance["training"]["settings"]["custom"] == {"teacher_decay": 0.99}

    # After two updates, the teacher has gone between 1% and 2% of the student's way.
    start = trained["settings"].model
    student = trained["student"]
    initial = type(student.teacher.model).from_pretrained(start).bert.pooler.dense.weight
    ways = [
        m.model.bert.pooler.dense.weight - initial for m in (student.teacher, student.classifier)
    ]
    assert 0.01 < torch.dot(*(way.flatten() for way in ways)) / ways[1].square().sum() < 0.02


def test_entity_substitution(study):
    entry = add_idea(study, "Entity substitution", "25_delexicalize", "spell =", scheme="figer")
    names = run(study, "25_delexicalize", scheme=entry["text"])["substitutes"]
    swapped = load_sets(study / "work/pairs/substitution")["fever-train"]
    for pair, plain in zip(swapped, PAIRS, strict=True):
        person, place = pair.claim.split(maxsplit=1)[1].split(" is in ")
        people, there = pair.evidence.split(maxsplit=1)[1].split(" are in ")
        same, other = people.split(" and ")
        assert {person, other} <= set(names["PERSON"])
        assert person == same != other
        assert (place == there) == ("Paris" in plain.evidence)
    assert len({pair.claim.split()[1] for pair in swapped}) > 1, "each claim draws its own"

    name = run(study, "26_teacher_student", **entry)["name"]
    assert answered(study, name)[1] == ("delex-substitution", "custom", "delex-oa-ner")
    with pytest.raises(StudyError, match='only its notebook defines the scheme "substitution"'):
        distill.load(study / "work/classifier" / name).predict([{"claim": "a", "evidence": "b"}])


def test_a_method_that_no_cell_defines_is_refused(study):
    with pytest.raises(StudyError, match='no cell defines the method "mine"'):
        run(study, "26_teacher_student", method="mine", text="plain", source="fever")


@pytest.mark.parametrize(("stances", "labels"), [(2, LABELS[:2]), (3, LABELS), (4, STANCES)])
def test_a_variant_scores_a_users_own_domain_in_the_labels_that_it_has(study, stances, labels):
    save_records(PAIRS[:stances], study / "work/pairs/plain/mine-dev.parquet")
    for path in ("more_pairs/fever/plain", "pairs/training/fever-train"):
        save_records(PAIRS, study / f"work/{path}.parquet")
    entry = {"method": "lex", "text": "plain", "source": "fever", "variant": "unbalanced"}
    trained = run(study, "26_teacher_student", **entry, target="mine")
    assert list(trained["target_labels"]) == list(labels)
    curve = Run.open(study / "work/trained" / trained["name"]).curve()
    assert curve["target_score"].between(0, 1).tolist() == [True, True]


def test_the_pipelines_classifier_answers_plain_rows_as_it_did_in_the_study(study):
    run(study, "25_delexicalize", scheme="oa-ner")
    name = run(study, "26_teacher_student", method="ts", text="oa-ner", source="fever")["name"]
    stored, system = answered(study, name)
    assert system == ("ts-oa-ner", "paper", None)
    student = distill.load(study / "work/classifier" / name, runtime=Runtime())
    found = student.probabilities([{"claim": p.claim, "evidence": p.evidence} for p in PAIRS])
    answers = stored.table(PairPrediction, "ts-oa-ner", "fnc")
    expected = [[answer.probabilities[stance] for stance in STANCES] for answer in answers]
    np.testing.assert_allclose(found, expected, atol=1e-3)
