"""The ways that the benchmark compares must do the same job. Nothing here is timed."""

import argparse
from pathlib import Path

import pytest
import torch

import fvstudy
from fvstudy import cli, distill, dqn
from fvstudy.benchmark import __main__ as table
from fvstudy.benchmark import commands, functions
from fvstudy.benchmark.direct import VectorStates, every_q
from fvstudy.benchmark.inputs import Inputs, same_labels, same_masks
from fvstudy.benchmark.workloads import CANDIDATES, synthetic_task
from fvstudy.dqn.agent import greedy
from fvstudy.dqn.environment import States
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.settings import AgentSettings
from fvstudy.models.runtime import Runtime
from tests.helpers import SAMPLE

ROOT = Path(__file__).parent.parent
SMALL = AgentSettings(
    width=8, heads=2, layers=1, feedforward=8, epochs=1, claims_per_rollout=3, batch_size=6
)


@pytest.fixture
def inputs(tmp_path):
    return Inputs(SAMPLE, tmp_path, Runtime())


def likeness(ways):
    plain = ways.plain()
    return {ways.likeness(work(), plain) for work in ways.ours.values()}


def test_both_ways_choose_the_same_actions():
    (vectors, _), network = synthetic_task(2, 8), QNetwork("T-A", 8, SMALL, Runtime())
    states = States.start(torch.arange(2), 5).add(torch.arange(6))
    claims = torch.from_numpy(vectors.claims)[states.claim]
    candidates = torch.from_numpy(vectors.sentences).view(2, CANDIDATES, 8)[states.claim]
    value, action = every_q(network, VectorStates(claims, candidates, *states[1:])).max(1)
    torch.testing.assert_close((action, value), greedy(network, vectors, states))


@pytest.mark.parametrize(
    ("prepare", "size", "expected"),
    [
        (commands.score, [50], "5 of 5 scores equal"),
        (commands.compare, [50], "3 of 3 scores equal"),
        (functions.indexing, [10], "100% of sentences equal"),
        (functions.training, [6, SMALL], "10 and 10 updates"),
        (functions.predicting, [20, SMALL], "20 of 20 equal"),
        (functions.fitting, [200], "3 of 3 equal"),
        (functions.deciding, [200], "200 of 200 equal"),
    ],
)
def test_our_way_and_the_plain_one_give_the_same_answers(inputs, prepare, size, expected):
    assert likeness(prepare(inputs, *size)) == {expected}


def test_answers_that_differ_are_counted():
    assert same_labels("aab", "abb") == "2 of 3 equal"
    rows = [
        [{"claim": claim, "evidence": "Yes."}] for claim in ("Al met Bo", "X met Bo", "X met Y")
    ]
    assert same_masks(*rows) == "we mask 1 of its 2 words"


def test_every_command_on_a_users_data_and_every_public_function_has_a_job():
    cli._add_user_commands(named := argparse.ArgumentParser().add_subparsers())
    functions = [
        f"{module.__name__.removeprefix('fvstudy.')}.{name}"
        for module in (dqn, distill, fvstudy)
        for name in module.__all__
        if name.islower() and name not in ("load", "index_corpus")
    ]
    assert {*named.choices, *functions} <= table.JOBS.keys()


def test_a_job_that_is_run_alone_replaces_only_its_own_rows(inputs, tmp_path):
    def rows(job, size, seconds):
        return [
            row | {"ours_s": seconds, "plain_s": 1.5} for row in table.measure(job, size, inputs)
        ]

    path = tmp_path / "speed.csv"
    for job, seconds in ("dqn.decide", 9), ("dqn.fit_thresholds", 0.000123), ("dqn.decide", 3):
        table.store(rows(job, "small", seconds), path)
    assert table.as_markdown(table.stored(path)).splitlines()[4:] == [
        "| `dqn.fit_thresholds` | 100 claims |  | 0.00012 | 1.5 | 12195.1 | 3 of 3 equal |",
        "| `dqn.decide` | 100 claims |  | 3.0 | 1.5 | 0.50 | 100 of 100 equal |",
    ]


def test_the_docs_show_the_stored_timings():
    shown = table.as_markdown(table.stored(ROOT / "benchmarks/speed.csv"))
    assert shown in (ROOT / "docs/speed.md").read_text()
