import shutil

import pytest
from ruamel.yaml import YAML

from fvstudy.cli import main
from fvstudy.dqn.settings import AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.hub import REVISIONS
from fvstudy.models.settings import Section
from fvstudy.pipeline.project import complete_settings, prepare
from fvstudy.settings import RetrieveSettings, Settings, read_section
from fvstudy.study import CODE_VARIABLE, Study, find_settings
from tests.helpers import ROOT

RELEASED = "tests/released/params.yaml"
PROFILES = [ROOT / "params.yaml", *sorted(ROOT.glob("profiles/*/params.yaml"))]


def edited(tmp_path, old="", new="", profile="params.yaml"):
    text = (ROOT / profile).read_text()
    assert old in text
    if not (tmp_path / "notebooks").exists():
        (tmp_path / "notebooks").symlink_to(ROOT / "notebooks")
        shutil.copy(ROOT / "dvc.yaml", tmp_path)
    (tmp_path / "params.yaml").write_text(text.replace(old, new, 1))
    return tmp_path / "params.yaml"


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.parent.name)
def test_a_profile_spells_out_every_setting_so_that_dvc_can_set_it(path):
    settings = Settings.read(path)
    assert settings.model_dump() == YAML(typ="safe").load(path)
    assert settings.implied_grid == settings.grid.model_dump(include=set(settings.implied_grid))


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.parent.name)
def test_a_profiles_models_are_pinned(path):
    sections = [section for _, section in Settings.read(path) if isinstance(section, Section)]
    assert {name for section in sections for name in section.models.values()} <= REVISIONS.keys()


def test_the_paper_profile_has_the_defaults():
    settings = Settings.read(ROOT / "profiles/paper/params.yaml")
    assert (settings.agent, settings.retrieve) == (AgentSettings(), RetrieveSettings())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount:", "discuont:", 'agent: "discuont" is not a setting; did you mean discount'),
        ("\nmask:", "\nMask:", '"Mask" is not a setting; did you mean mask'),
        ("discount: 0.95", "discount: 95", "agent.discount: .* less than or equal to 1, not 95"),
        ("layers: 3", "layers: true", "agent.layers: .*integer, not True"),
        ("learning_rate: 2.0e-5", "learning_rate: true", "finetune.learning_rate: .*not true"),
        ("odds: {fever: 1.0}", "odds: {fever: true}", "relatedness.odds.fever: .*not true"),
        ("dropout: 0.0", "dropout: false", "finetune.dropout: .*not false"),
        ("heads: 4", "heads: 5", "must be a multiple of heads"),
        ("layers: 3", "layers: 3\n  layers: 4", "duplicate key"),
        ("authors_seeds: []", "authors_seeds: [0]", "needs training claims; set authors.claims"),
        ("agents: [T-A", "agents: [TA", 'grid.agents: "TA" is not CONTEXT-AGGREGATOR'),
        ("lex-fnc-0:", "lex-fnc-1:", "lex-fnc-1 must be named lex-fnc-0"),
        ("text: plain", "text: oa-ner", "needs the text plain"),
        ("0, examples: 384}", "0, examples: 400}", "must be named lex-fever-0-400"),
        ("512\n  scheme: figer", "512\n  scheme: oa-ner", "reads figer, but more_pairs.scheme is"),
        ("  unbalanced:", "  skewed:", 'needs the settings of "unbalanced" under variants'),
        ("target: fnc", "target: fever", "the target of lex-fever-0-unbalanced must be one of fnc"),
        ("balanced: false", "balance: false", "variants.unbalanced: .*did you mean balanced"),
        ("selected: [lex-fever-0", "selected: [lex-fever", "is not METHOD-SOURCE-SEED"),
        ("kept: [mix]", "kept: [lex-fever-1]", "not mix or a selected run"),
        ("sets: [scifact, ", "sets: [", "mix needs scifact; add it to public.sets"),
        (
            "pairs: {}",
            "pairs: {wice: {path: a, labels: {y: agree, n: disagree}}}",
            "both name wice",
        ),
        ("verifiers: [precise]", "verifiers: []", "the selected runs need the selector"),
        ("ts-fnc-0]", "ts-mine-0]", 'the source "mine", which is not one of fever, fnc'),
        ("pairs: {}", "pairs: {fnc: {path: a, labels: {y: agree, n: disagree}}}", "itself uses"),
        ("pairs: {}", "pairs: {a-b: {path: a, labels: {y: agree, n: disagree}}}", "lower-case"),
        ("pairs: {}", "pairs: {a: {path: a, labels: {y: agree, n: no}}}", 'n is mapped to "no"'),
        ("pairs: {}", "pairs: {a: {path: a, labels: {y: agree, n: SUPPORTS}}}", "mean one label"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(StudyError, match=message):
        Settings.read(edited(tmp_path, old, new))


def test_a_rate_as_dvc_writes_it_is_a_number(tmp_path):
    path = edited(tmp_path, "learning_rate: 1.0e-3", "learning_rate: 1e-05")
    assert read_section(AgentSettings, path).learning_rate == 0.00001


def test_an_unknown_profile_is_refused(monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    assert find_settings("cpu") == ROOT / "profiles/cpu/params.yaml"
    with pytest.raises(StudyError, match='"gpu" is not one of sample, cpu, night, paper, quick'):
        find_settings("gpu")


def test_the_settings_of_an_earlier_release_are_completed_and_otherwise_kept(tmp_path):
    path = edited(tmp_path, "fvstudy/data/sample", ".  # mine", RELEASED)
    before, settings = path.read_text().splitlines(), Settings.read(path)
    prepare(path)
    assert YAML(typ="safe").load(path) == settings.model_dump()
    values = path.read_text().splitlines()
    assert "  folder: .  # mine" in values
    assert [line for line in before if line.startswith("#")] == values[:2]
    assert (settings.grid.selected, settings.grid.sweep_sources) == ([], [])  # it runs what it ran


@pytest.mark.parametrize(
    ("stage", "message"),
    [("verifier", "set grid.verifiers to [precise]"), ("keep", "set grid.selected and grid.kept")],
)
def test_a_profile_without_a_model_says_how_to_get_one(
    tmp_path, monkeypatch, capsys, stage, message
):
    edited(tmp_path, "verifiers: [precise]", "verifiers: []", RELEASED)
    for folder in ("profiles", "fvstudy/data/sample"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert main(["run", stage]) == 1
    assert message in capsys.readouterr().err


def test_the_data_link_starts_at_downloads_and_remembers_a_folder(tmp_path):
    path = edited(tmp_path, "root: ../..", "root: .", "profiles/cpu/params.yaml")
    (tmp_path / "my data/fnc-1").mkdir(parents=True)
    for data, target in ((None, "downloads"), (tmp_path / "my data", "my data"), (None, "my data")):
        prepare(path, data)
        assert (tmp_path / "input").resolve() == tmp_path / target
    for wrong, message in (
        (tmp_path / "absent", "does not exist"),
        (tmp_path, "is no data folder"),
    ):
        with pytest.raises(StudyError, match=message):
            prepare(path, wrong)


def test_a_checkpoint_is_keyed_by_settings_data_and_notebook(tmp_path, monkeypatch):
    def key(*edit):
        study = Study(edited(tmp_path, *edit))
        study.settings(AgentSettings)
        return study.checkpoint_path("run", tmp_path / "data")

    assert key() is None
    monkeypatch.setenv(CODE_VARIABLE, str(tmp_path / "notebook"))
    keys = {key(), key("layers: 3", "layers: 2")}
    assert key("article_words: 110", "article_words: 9") in keys
    for name in ("data", "notebook"):
        (tmp_path / name).write_text(name)
        keys.add(key())
    assert len(keys) == 4


def test_labels_that_yaml_reads_as_other_than_text_get_quotes(tmp_path):
    entry = "pairs: {a: {path: a, labels: {true: agree, 0: disagree, unproven: discuss}}}"
    complete_settings(path := edited(tmp_path, "pairs: {}", entry))
    assert list(YAML(typ="safe").load(path)["own"]["pairs"]["a"]["labels"]) == [
        "True",
        "0",
        "unproven",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("agents: [T-A", "agents: [GRU-A", '14_dqn.ipynb defines no "GRU"'),
        ("schemes: [", "schemes: [figger, ", '25_delexicalize.ipynb defines no "figger"'),
    ],
)
def test_a_name_that_its_notebook_lacks_is_refused(tmp_path, old, new, message):
    with pytest.raises(StudyError, match=message):
        prepare(edited(tmp_path, old, new))


@pytest.mark.parametrize(
    ("system", "of_agent", "of_verifier"),
    [("T-A", ["compound", "scifact"], []), ("precise", [], ["scifact"])],
)
def test_one_system_can_answer_the_claim_sets_without_the_other(
    tmp_path, system, of_agent, of_verifier
):
    path = edited(tmp_path, "elsewhere: [T-A, precise]", f"elsewhere: [{system}]")
    implied = Settings.read(path).implied_grid
    assert (implied["agent_sets"], implied["verifier_sets"]) == (of_agent, of_verifier)
