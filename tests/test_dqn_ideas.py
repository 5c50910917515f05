"""The ideas of docs/dqn.md, each as one more cell of its notebook, on a tiny study."""

import shutil

import nbformat
import numpy as np
import pytest
import torch
from ruamel.yaml import YAML

from fvstudy import StudyError, dqn
from fvstudy.data.records import Prediction
from fvstudy.dqn.agent import Transitions
from fvstudy.dqn.encoder import ENCODER, VECTORS, start_encoder
from fvstudy.dqn.environment import Environment, States, action_reward
from fvstudy.dqn.settings import AgentName, FinetuneSettings
from fvstudy.extensions.claim_sets import SPLITS
from fvstudy.models.runtime import Runtime
from fvstudy.pipeline.code import notebook_code
from fvstudy.pipeline.project import complete_settings
from fvstudy.pipeline.stages import read_stages
from fvstudy.report.evaluation import score_claim_set
from fvstudy.runs import Run, System
from fvstudy.storage import save_json, save_records, versioned_folder
from fvstudy.study import Study
from tests.cells import run_cells
from tests.helpers import ROOT, toy_task
from tests.installed import snippets

TRAIN, DECIDE = "14_dqn", "16_dqn_decisions"
WIDTH = 32  # that of the tiny encoder, which reads the invented claim
SIZES = {"width": 16, "heads": 2, "layers": 1, "feedforward": 16, "max_evidence": 3, "epochs": 1}
SIZES |= {"claims_per_rollout": 12, "batch_size": 24, "learning_rate": 0.01, "budgets": {}}


def save_split(cases_path, folder, number):
    cases, vectors = toy_task(24, number)
    if cases_path:
        save_records(cases, cases_path)
    with versioned_folder(folder, VECTORS) as draft:
        for name, array in vars(vectors).items():
            is_vector = name in ("claims", "sentences")
            np.save(draft / name, np.tile(array, WIDTH // 8) if is_vector else array)


def run(study, name, **parameters):
    return run_cells(study / f"{name}.ipynb", settings_path=study / "params.yaml", **parameters)


def on_both_sets(study, agent, *notebooks):
    """Run an agent's stages, and return the variables of the first."""
    steps = [(name, data) for data in ("fever", "scifact") for name in notebooks]
    return [run(study, name, agent=agent, data=data) for name, data in steps][0]  # noqa: RUF015


@pytest.fixture(scope="module")
def baseline(tmp_path_factory, tiny_model):
    """A study in which T-A has answered FEVER and SciFact."""
    folder, values = tmp_path_factory.mktemp("study"), YAML(typ="safe").load(ROOT / "params.yaml")
    values["agent"] |= SIZES
    values["scifact"]["agent_epochs"] = 1
    values["runtime"] = {"device": "cpu", "precision": "fp32"}
    YAML().dump(values, folder / "params.yaml")
    for name in ("dvc.yaml", f"notebooks/{TRAIN}.ipynb", f"notebooks/{DECIDE}.ipynb"):
        shutil.copy(ROOT / name, folder)
    work = folder / "work"
    tuning = FinetuneSettings(**values["finetune"] | {"model": tiny_model})
    start_encoder(tuning, Runtime()).save(work / "encoder", ENCODER, tuning)
    for number, split in enumerate(("train", "dev", "test", "multi")):
        save_split(work / f"cases/{split}.parquet", work / "vectors" / split, number)
    claims, vectors = work / "claim_sets/scifact", work / "claim_vectors/scifact"
    for split in SPLITS:  # the same claims in each, since toy ids would clash
        save_split(claims / f"{split}.parquet", vectors / split, 5)
    save_split(None, vectors / "untrained", 5)
    topics = {str(number): str(number) for number in range(24)}
    save_json({"data": "toy", "page_ids": {"Page": "1"}, "topics": topics}, claims / "about.json")
    first = [case.predict(case.claim.label, [0]) for case in toy_task(24, 5)[0]]
    for train in ("fever", "scifact"):
        place = work / "claim_baselines/scifact" / train
        Run(place, "evidence", train, 0, {"top-1": System("")}).save({("top-1", "test"): first})
    on_both_sets(folder, "T-A", TRAIN, DECIDE)
    return folder


@pytest.fixture
def study(baseline, tmp_path):
    return shutil.copytree(baseline, tmp_path / "study")


def add_cell(study, name, after, code):
    notebook = nbformat.read(path := study / f"{name}.ipynb", 4)
    (at,) = (at for at, cell in enumerate(notebook.cells) if cell.source.startswith(after))
    notebook.cells.insert(at + 1, nbformat.v4.new_code_cell(code))
    nbformat.write(notebook, path)


def try_idea(study, heading, idea):
    """Add a section's cell, run it on both sets, and check that it stands beside T-A."""
    agent, system, path = f"T-A+{idea}", f"T-A/{idea}", study / f"{TRAIN}.ipynb"
    papers_code = notebook_code(ROOT, path, parameters={"agent": "T-A"})
    add_cell(study, TRAIN, "options =", snippets("dqn.md", heading, "python")[0])
    values = YAML(typ="safe").load(study / "params.yaml")
    values |= YAML(typ="safe").load(snippets("dqn.md", "An n-step target", "yaml")[0])
    values["grid"]["agents"].append(agent)
    YAML().dump(values, study / "params.yaml")
    assert notebook_code(ROOT, path, False, {"agent": "T-A"}, values["custom"]) == papers_code

    made = on_both_sets(study, agent, TRAIN, DECIDE)
    complete_settings(study / "params.yaml")
    listed = {out for one in read_stages(Study(study / "params.yaml")).values() for out in one.runs}
    places = {f"agent/{agent}-0": "agent/T-A-0"}
    for on in ("fever-0", "scifact-0"):
        places[f"scifact/ideas/{agent}/{on}"] = f"scifact/agent/{on}"
    for place, papers_place in places.items():
        ours, papers = Run.open(study / "runs" / place), Run.open(study / "runs" / papers_place)
        assert any(ours.folder.is_relative_to(study / out) for out in listed)
        assert (ours.systems[system].role, ours.systems[system].parent) == ("custom", "T-A")
        assert "T-A" not in ours.systems
        test = ours.evaluations(system)[-1]
        assert q_values(ours, system, test) != q_values(papers, "T-A", test)
    assert score_claim_set(ours, system, "scifact").rows
    return made


def q_values(run, system, test):
    return [answer.q_values for answer in run.table(Prediction, system, test)]


def test_an_n_step_target_sums_n_rewards(study):
    made = try_idea(study, "An n-step target", "n-step")
    network, (cases, vectors) = made["network"], made["claims"]["train"]
    environment = Environment(cases, 3)

    def step(states, action):
        after, outcome = environment.step(states, action)
        return Transitions(after, action_reward(outcome), outcome.is_last)

    batch = step(States.start(torch.tensor([2]), 3), torch.zeros(3, dtype=torch.long))
    wanted = made["n_step"](network, network, vectors, batch, step)  # claim 2 is NEI
    assert wanted.tolist() == pytest.approx([-(0.95**2), -(0.95**2), 1 + 0.95 + 0.95**2])
    provenance = Run.open(study / "runs/agent/T-A+n-step-0").provenance
    assert provenance["settings"]["custom"] == {"n_steps": 3}


def test_a_dueling_head_has_a_part_that_does_not_see_the_action(study):
    made = try_idea(study, "A dueling head", "dueling")
    network, seen = made["network"], []
    network.value.state.register_forward_hook(lambda module, inputs, value: seen.append(value))
    made["trained"].roll_out(made["claims"]["dev"].select([0]))
    first_step, second_step = seen[0], seen[1][:3]  # each of one state's actions
    assert all(torch.allclose(values, values[0], atol=1e-6) for values in (first_step, second_step))
    assert not torch.allclose(first_step[0], second_step[0], atol=1e-4)
    with pytest.raises(StudyError, match="pass head= too"):
        dqn.load(study / "work/agent/T-A+dueling-0")


def test_with_a_stop_action_the_agent_learns_to_stop_after_the_gold_sentence(study):
    made = try_idea(study, "A STOP action", "stop")
    train, dev = (made["Encoded"](*toy_task(120, seed)) for seed in (0, 1))
    longer = {"epochs": 8, "epsilon_decay": 100, "discount": 0.7, "runtime": Runtime()}
    agent = dqn.train(train, dev, **made["options"] | longer)
    episodes = agent.roll_out(dev).picks
    stops_in_time = [
        episodes[number, number % 3].tolist() == [*case.reachable_groups()[0], -1, -1]
        for number, case in enumerate(dev.cases)
        if case.claim.groups
    ]
    assert np.mean(stops_in_time) > 0.8
    assert (
        np.mean([len(a.evidence) == 1 for a in agent.predict(dev) if a.label != "NOT ENOUGH INFO"])
        > 0.8
    )


def test_another_rule_answers_every_set_with_no_network_and_leaves_the_papers(study, baseline):
    add_cell(
        study, DECIDE, "def papers_rule", *snippets("dqn.md", "Another decision rule", "python")
    )
    add_cell(
        study,
        DECIDE,
        "def papers_rule",
        'add_rule("all", "", lambda q, a: (["NEI"] * 24, [3] * 24))',
    )
    for name in ("agent", "encoder", "vectors", "claim_vectors"):
        shutil.rmtree(study / "work" / name)
    made = on_both_sets(study, "T-A", DECIDE)
    slacks = []
    for place in ("agent/T-A-0", "scifact/agent/fever-0", "scifact/agent/scifact-0"):
        after, before = (Run.open(folder / "runs" / place) for folder in (study, baseline))
        ours, test = after.systems["T-A/near-peak"], after.evaluations("T-A")[-1]
        assert (ours.role, ours.parent) == ("custom", "T-A")
        assert after.table(Prediction, "T-A", test) == before.table(Prediction, "T-A", test)
        assert len(after.table(Prediction, "T-A/near-peak", test)) == 24
        assert {len(p.predicted_evidence) for p in after.table(Prediction, "T-A/all", test)} == {3}
        assert ("top-1" in after.systems) == place.startswith("scifact")
        slacks.append(ours.tuned)
    assert slacks[0] == slacks[1] != slacks[2], "FEVER's network keeps what FEVER's dev chose"
    q = np.array([[[1, 0.8, 0.2], [0, 0, 0], [0, 0, 0]]])
    sizes = [made["near_peak"](q, dqn.Thresholds(), slack)[1][0] for slack in (0.1, 0.3, 1)]
    assert sizes == [1, 2, 3]


def test_a_changed_reward_is_the_reward_on_every_set(study):
    code = "calls = []\nreward = lambda outcome: calls.append(1) or outcome.is_last"
    add_cell(study, TRAIN, "reward =", code)
    assert len(run(study, TRAIN, data="scifact")["calls"]) == 1 + 2 * 3  # the table, and each step


def test_another_set_is_answered_by_every_seed_with_thresholds_of_its_own(study):
    values = YAML(typ="safe").load(study / "params.yaml")
    values["grid"]["agent_seeds"] = [0, 1]
    YAML().dump(values, study / "params.yaml")
    for data in ("fever", "scifact"):
        run(study, TRAIN, seed=1, data=data)
    run(study, DECIDE, data="scifact")
    first, second = (Run.open(study / f"runs/scifact/agent/scifact-{seed}") for seed in (0, 1))
    assert (second.seed, set(first.systems) - set(second.systems)) == (1, {"top-1"})
    assert first.systems["T-A"].tuned != second.systems["T-A"].tuned
    assert q_values(first, "T-A", "scifact") != q_values(second, "T-A", "scifact")


def test_the_authors_agent_has_their_reward_and_margins_and_claims_of_its_own(study):
    save_split(study / "work/cases/authors.parquet", study / "work/vectors/authors", 9)
    shutil.rmtree(study / "work/vectors/train")
    made = run(study, TRAIN, agent="T-A+authors")
    used = made["network"].settings
    assert (used.last_reward, used.margins, used.epochs) == ("group", "same_step", 6)
    assert run(study, DECIDE, agent="T-A+authors")["settings"].margins == "same_step"
    stored = Run.open(study / "runs/agent/T-A+authors-0")
    assert (stored.systems["T-A/authors"].role, len(stored.curve())) == ("paper", 6)


def test_an_idea_that_no_cell_defines_is_refused(study):
    with pytest.raises(StudyError, match=r'no cell .* for "T-A\+duelling"'):
        run(study, TRAIN, agent="T-A+duelling")


def test_an_agents_name_gives_its_system():
    names = {"T-A": "T-A", "T-A+4": "T-A/shortlist-4", "BiLSTM-T+n-step": "BiLSTM-T/n-step"}
    assert {name: AgentName.parse(name).system for name in names} == names
    for name in ("T-A+raw", "T-A+budget-10", "T-A+shortlist-4", "T-A+a/b", "T-A+0", "T-A+"):
        with pytest.raises(ValueError, match="is not CONTEXT-AGGREGATOR"):
            AgentName.parse(name)
