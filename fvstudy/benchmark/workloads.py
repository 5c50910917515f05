"""A profile's costly stages as steps on synthetic input, with its own models and batch sizes."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import count
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig

from fvstudy.data.records import LABELS, Case, Claim, Label, Sentence, SentenceId, Texts
from fvstudy.dqn.agent import train
from fvstudy.dqn.encoder import Vectors
from fvstudy.dqn.environment import Environment, Outcome, action_reward
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.settings import AgentName
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.hub import REVISIONS
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import TrainingSettings
from fvstudy.models.training import finetune, freeze_below
from fvstudy.settings import Settings

TRAINING_CLAIMS, OTHER_CLAIMS = 145_449, 19_998  # of the whole of FEVER
CANDIDATES = 40  # sentences a claim, as in the paper
PAIRS_A_STEP = 256  # in encoding
LENGTH_OF_TRAINING = {"examples", "epochs", "evaluations"}  # which no step's cost depends on
Tick = Callable[[], None]  # called once a step


class Workload(NamedTuple):
    """One costly stage of a profile, in a form that can be timed for a few steps."""

    stage: str
    model: str
    step: Hashable  # all that decides a step's cost, so that equal steps are timed only once
    steps: int  # in all of the grid's runs
    run: Callable[[Runtime, int, Tick], object]  # runs at least the given number of steps

    @property
    def is_grid(self) -> bool:
        """Whether its steps are of many independent runs, which may share a device."""
        return self.stage.startswith(("classifier", "agent"))


def synthetic_task(claims: int, width: int) -> tuple[Vectors, list[Case]]:
    """Return random vectors and cases, as the small profiles' claims have too few candidates."""
    rng, rows = np.random.default_rng(0), claims * CANDIDATES
    vectors = Vectors(
        rng.standard_normal((claims, width), np.float32),
        rng.standard_normal((rows, width), np.float32),
        rng.dirichlet(np.ones(len(LABELS)), rows),
        np.arange(0, rows + 1, CANDIDATES),
    )
    sentences = tuple(Sentence(SentenceId("", line), "") for line in range(CANDIDATES))
    kinds = [
        Case(Claim("", "", label, () if label == Label.NEI else ((sentences[0].id,),)), sentences)
        for label in LABELS
    ]
    return vectors, [kinds[claim % len(kinds)] for claim in range(claims)]


def _longest_pair(settings: TrainingSettings) -> Texts:
    return "yes", "no " * settings.max_tokens


def tune(
    settings: TrainingSettings,
    models: int,
    runtime: Runtime,
    steps: int,
    tick: Tick,
    checkpoint_path: Path | None = None,
) -> nn.Module:
    """Fine-tune on inputs of the maximum length for `steps` steps, and return the models.

    `models` is 2 for a student and its teacher, and otherwise 1.
    """
    learners = [TextClassifier.start(settings, LABELS, runtime, seed) for seed in range(models)]
    if (frozen := getattr(settings, "frozen_layers", None)) is not None:
        for learner in learners:
            freeze_below(learner.model, frozen)
    tokens = learners[0].tokenize([_longest_pair(settings)] * settings.batch_size)

    def loss_of(_: nn.Module, batch: Sequence[int]) -> Tensor:
        tick()
        logits = torch.cat([learner(tokens)[0] for learner in learners])
        return nn.functional.cross_entropy(logits, torch.tensor(batch, device=logits.device))

    targets = [row % len(LABELS) for row in range(models * settings.batch_size)]
    together, once = nn.ModuleList(learners), settings.model_copy(update={"evaluations": 1})
    finetune(together, runtime, [targets] * steps, loss_of, lambda: 0.0, once, 0, checkpoint_path)
    return together


def _encode(settings: TrainingSettings, runtime: Runtime, steps: int, tick: Tick) -> None:
    encoder = TextClassifier.start(settings, LABELS, runtime, 0).for_inference()
    for _ in range(steps):
        tick()
        encoder.logits([_longest_pair(settings)] * PAIRS_A_STEP, "encode")


def _train_agent(settings: Settings, name: str, runtime: Runtime, steps: int, tick: Tick) -> None:
    agent, encoder = AgentName.parse(name), settings.finetune.model
    changes = {"epochs": steps, "shortlist": agent.shortlist or settings.agent.shortlist}
    sizes = settings.agent.model_copy(update=changes)
    width = AutoConfig.from_pretrained(encoder, revision=REVISIONS.get(encoder)).hidden_size
    vectors, cases = synthetic_task(8 * sizes.claims_per_rollout, width)

    def reward(outcome: Outcome) -> Tensor:
        tick()
        return action_reward(outcome)

    # At the floor of exploration, as most of a training is. A random move costs nothing.
    sizes = sizes.model_copy(update={"epsilon_start": sizes.epsilon_end})
    network = QNetwork(agent.variant, width, sizes, runtime)
    # A better dev score copies the weights, which real epochs are too long to do this often.
    ever_worse = count(0, -1).__next__
    train(network, vectors, Environment(cases, sizes.max_evidence), reward, ever_worse, 0)


def workloads(settings: Settings) -> Iterator[Workload]:
    """Yield a workload for each costly stage, with the steps that the profile's grid needs."""
    grid, agent = settings.grid, settings.agent
    claims = settings.retrieve.agent_claims or TRAINING_CLAIMS
    students = sum(run.method == "ts" for run in grid.classifiers.values())
    longer = Counter[bool]()  # by whether they have a teacher
    for run in grid.budgets.values():
        longer[run.method == "ts"] += run.examples
    usual = settings.classifier.examples
    swept = len(grid.sweep_sources) * len(grid.sweep_weights)
    sweep_share = (settings.sweep.examples or usual) / usual
    tunings: list[tuple[str, TrainingSettings, int, float]] = [  # ..., models, full runs
        ("finetune", settings.finetune, 1, 1),
        ("selector", settings.selector, 1, len(grid.verifiers)),
        ("reader", settings.reader, 1, len(grid.verifiers)),
        ("supersenses", settings.supersenses, 1, 1),
        ("classifier", settings.classifier, 1,
         len(grid.classifiers) - students + longer[False] / usual),
        ("classifier and sweep, with a teacher", settings.classifier, 2,
         students + swept * sweep_share + longer[True] / usual),
        ("selected", settings.selected, 1, len(grid.selected) - len(grid.students)),
        ("selected, with a teacher", settings.selected, 2, len(grid.students)),
        ("mix", settings.mix, 1, len(grid.mixes)),
    ]  # fmt: skip
    varied = Counter((run.variant, run.method == "ts") for run in grid.variants.values())
    for (name, has_teacher), runs in varied.items():
        stage = f"variant {name}" + ", with a teacher" * has_teacher
        tunings.append((stage, settings.variants[name], 1 + has_teacher, runs))
    for stage, section, models, budgets in tunings:
        if steps := ceil(budgets * section.examples / section.batch_size):
            step = models, section.model_dump_json(exclude=LENGTH_OF_TRAINING)
            yield Workload(stage, section.model, step, steps, partial(tune, section, models))
    pairs = (claims + OTHER_CLAIMS) * (settings.retrieve.sentences or CANDIDATES)
    encoding = partial(_encode, settings.finetune)
    encoder, tokens = settings.finetune.model, settings.finetune.max_tokens
    yield Workload("encode", encoder, (encoder, tokens), ceil(pairs / PAIRS_A_STEP), encoding)
    updates = agent.epochs * agent.max_evidence * ceil(claims / agent.claims_per_rollout)
    for name in grid.agents:
        if name == "T-A+stop-rule":  # its network is small, whatever the profile's sizes
            continue
        training = partial(_train_agent, settings, name)
        update = name, encoder, agent.model_dump_json(exclude=LENGTH_OF_TRAINING)
        yield Workload("agent", name, update, updates * len(grid.agent_seeds), training)
