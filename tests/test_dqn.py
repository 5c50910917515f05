"""The DQN's public functions, on rows of a user's own."""

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset

from fvstudy import StudyError, dqn
from fvstudy.data.records import LABELS
from fvstudy.dqn.environment import action_reward
from fvstudy.dqn.network import ValueHead
from fvstudy.dqn.rows import Encoded
from fvstudy.models.runtime import Runtime
from tests.cells import run_cells
from tests.helpers import ROOT, same_weights, toy_task
from tests.installed import snippets

TINY = {"width": 8, "heads": 2, "layers": 1, "feedforward": 8, "max_evidence": 2, "epochs": 1}
TINY |= {"claims_per_rollout": 6, "batch_size": 6, "runtime": Runtime()}
ENCODED = Encoded(*toy_task(12, 0))
ROWS = [
    {
        "claim": ENCODED.vectors.claims[number],
        "sentences": ENCODED.vectors.sentences[ENCODED.vectors.rows(number)],
        "label": str(case.claim.label),
        "groups": case.reachable_groups(),
    }
    for number, case in enumerate(ENCODED.cases)
]
Q = [[[1, 2], [0, 0], [0, 0]], [[0, None], [3, None], [1, None]], [[None, None]] * 3]


def converted(convert):
    return [row | {key: convert(row[key]) for key in ("claim", "sentences")} for row in ROWS]


@pytest.fixture(scope="module")
def agent():
    return dqn.train(ROWS, ROWS, **TINY)


def test_the_manuals_example_learns_its_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(snippets("dqn.md", "Train and predict", "python")[0], made := {})
    right = [
        answer.label == row["label"] and (answer.label == LABELS[2] or [answer[1]] == row["groups"])
        for answer, row in zip(made["answers"], made["test"], strict=True)
    ]
    assert np.mean(right) > 0.9
    assert made["thresholds"] == made["agent"].thresholds


def test_the_start_notebook_runs_in_an_empty_folder_and_its_agent_learns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = run_cells(ROOT / "notebooks/00_start_dqn.ipynb")
    assert made["ours"]["precision"] > 0.9 > 0.5 > made["fixed"]["precision"]
    assert np.mean(np.equal(made["labels"], made["gold"])) > 0.9
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "rows",
    [
        lambda: ENCODED,
        lambda: converted(np.ndarray.tolist),
        lambda: converted(lambda array: torch.tensor(array, requires_grad=True)),
        lambda: [row | {"sentences": list(torch.tensor(row["sentences"]))} for row in ROWS],
        lambda: [row | {"label": row["label"].lower().replace(" ", "_")} for row in ROWS],
        lambda: Dataset.from_list(converted(np.ndarray.tolist)),
        lambda: Dataset.from_list(converted(np.ndarray.tolist)).with_format("torch"),
        lambda: (
            Dataset.from_list(converted(np.ndarray.tolist))
            .cast_column("label", ClassLabel(names=sorted(map(str, LABELS))))
            .with_format("numpy")
        ),
    ],
)
def test_every_form_of_the_same_rows_gives_the_same_agent(agent, rows):
    other = dqn.train(rows(), rows(), **TINY)
    assert same_weights(other.network, agent.network)
    assert other.predict(rows()) == agent.predict(ROWS)


def test_a_prediction_needs_no_gold_and_takes_any_number_of_sentences(agent):
    claim, sentences = ROWS[0]["claim"], ROWS[0]["sentences"]
    none, one = agent.predict({"claim": claim, "sentences": s} for s in ([], sentences[:1]))
    assert (none, one.evidence) == (("NOT ENOUGH INFO", []), [0])
    assert agent.predict([]) == []
    with pytest.raises(StudyError, match="vectors of 2 numbers, not 8"):
        agent.predict([{"claim": [1, 2], "sentences": [[3, 4]]}])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "SUPORTS"}, '"label" is "SUPORTS", but must be one of the names SUPPORTS'),
        ({"label": 1}, '"label" is 1, but must be one of the names'),
        ({"groups": [0, 1]}, '"groups" must be lists of positions'),
        ({"groups": None}, '"groups" must be lists of positions'),
        ({"groups": [[4]]}, '"groups" has the position 4, but there are 4 sentences'),
        ({"groups": [[-1]]}, '"groups" has the position -1'),
        ({"claim": "Ada is here."}, '"claim" must be numbers'),
        ({"claim": [1.0] * 7}, r'"claim" has the shape \[7\], not \[8\]'),
        ({"claim": [np.nan] * 8}, '"claim" is empty, or has a NaN'),
        ({"sentences": [[1.0] * 8, [1.0]]}, '"sentences" must be numbers in rows of one length'),
        ({"sentences": [1.0] * 8}, r'"sentences" has the shape \[8\], not \[sentences, 8\]'),
        ({"probabilities": np.ones((3, 3))}, r'"probabilities" has the shape \[3, 3\], not \[4, 3'),
    ],
)
def test_a_bad_row_is_named(change, message):
    with pytest.raises(StudyError, match=f"dev, row 1: {message}"):
        dqn.train(ROWS, [ROWS[0], ROWS[1] | change], **TINY)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": []}, "train has no rows"),
        ({"dev": []}, "dev has no rows"),
        ({"train": ROWS[0]}, "train must be a list of rows or a Dataset, not dict"),
        ({"train": [{"claim": [1.0]}]}, 'train, row 0 lacks "sentences"; it has claim'),
        ({"train": [row | {"groups": []} for row in ROWS]}, "no claim of train has a gold group"),
        ({"epoch": 2}, "did you mean epochs"),
        ({"epochs": 0}, "epochs: Input should be greater than 0"),
        ({"seed": -1}, "seed: Input should be"),
        ({"variant": "TA"}, "must name a context"),
        ({"shortlist": 2}, 'shortlist ranks the sentences by their "probabilities"'),
        ({"reward": "group"}, "reward must be a function or a class, not 'group'"),
        ({"decide": lambda q, alphas: (["NEI"], [1])}, "for each of the 12 claims"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(StudyError, match=message):
        dqn.train(**{"train": ROWS, "dev": ROWS} | TINY | arguments)


def test_a_saved_agent_answers_alike_and_overwrites_only_an_agent(agent, tmp_path):
    for _ in range(2):
        agent.save(str(tmp_path / "agent"))
    loaded = dqn.load(tmp_path / "agent", Runtime())
    assert (loaded.thresholds, loaded.curve) == (agent.thresholds, agent.curve)
    assert loaded.predict(ROWS) == agent.predict(ROWS)
    with pytest.raises(StudyError, match="holds other files"):
        agent.save(tmp_path)
    with pytest.raises(StudyError, match="is not a saved agent"):
        dqn.load(tmp_path)
    manifest = tmp_path / "agent/fvstudy.json"
    newer = manifest.read_text().replace('"format_version": 2', '"format_version": 99')
    manifest.write_text(newer)
    with pytest.raises(StudyError, match="format"):
        agent.save(tmp_path / "agent")
    assert manifest.read_text() == newer


def test_an_agent_with_a_step_of_its_own_loads_only_with_that_step(tmp_path):
    def both(q, thresholds):
        return dqn.decide(q, thresholds)[0], [2] * len(q)

    def twice(outcome):
        return 2 * action_reward(outcome)

    dqn.train(ROWS, ROWS, decide=both, reward=twice, head=ValueHead, **TINY).save(tmp_path)
    with pytest.raises(StudyError, match="pass decide= too"):
        dqn.load(tmp_path)
    assert {len(a.evidence) for a in dqn.load(tmp_path, decide=both).predict(ROWS)} == {2}


def test_further_training_starts_from_a_copy_with_the_same_settings(agent):
    before = agent.roll_out(ROWS).q
    further = dqn.train(ROWS, ROWS, start=agent, learning_rate=1e-5, runtime=Runtime())
    np.testing.assert_array_equal(agent.roll_out(ROWS).q, before)
    assert 0 < np.abs(further.roll_out(ROWS).q.max(2) - before.max(2)).mean() < 1e-3


def test_a_snapshot_is_the_agent_of_a_training_of_that_length(agent):
    longer = dqn.train(ROWS, ROWS, snapshots=[1], **TINY | {"epochs": 2})
    ((updates, snapshot),) = longer.snapshots.items()
    assert (updates, snapshot.thresholds) == (4, agent.thresholds)


def test_algorithms_3_and_4_take_lists_arrays_and_tensors():
    array = np.array(Q, float)
    for q in (Q, array, torch.tensor(array, dtype=torch.bfloat16, requires_grad=True)):
        assert dqn.decide(q, (0, 0, 0)) == (list(LABELS), [2, 1, 0])
    q = np.random.default_rng(0).normal(size=(60, 3, 2))
    labels = dqn.decide(q, dqn.Thresholds(0.5, -0.5, 0))[0]
    fitted = dqn.fit_thresholds(torch.tensor(q), np.array(labels))
    assert fitted.alpha_t > 0 > fitted.alpha_f


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dqn.decide(np.ones((5, 2, 3)), None), r"shape \[5, 2, 3\], but must be"),
        (lambda: dqn.decide([[[1], [2], [3, 4]]], None), "q must be numbers in rows of one length"),
        (lambda: dqn.decide([[[1], [2], [None]]], None), r"q\[0\] has .* only some labels"),
        (lambda: dqn.decide(Q, (0, 0)), "thresholds must be three numbers"),
        (lambda: dqn.decide(Q, None, "peaks"), '"peaks" is not one of peak, same_step'),
        (lambda: dqn.fit_thresholds(Q, [0, 1, 2]), r"labels\[0\] is 0, but must be one of"),
        (lambda: dqn.fit_thresholds(Q, ["NEI"]), "q has 3 claims and labels has 1"),
    ],
)
def test_bad_q_values_and_labels_are_refused(call, message):
    with pytest.raises(StudyError, match=message):
        call()
