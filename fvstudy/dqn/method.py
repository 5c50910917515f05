"""The whole method behind three calls: `train` an agent, let it `predict`, and `load` it again."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fvstudy.data.records import Case, Label, Prediction
from fvstudy.data.sampling import random_subset
from fvstudy.dqn.agent import Target, roll_out, td_target
from fvstudy.dqn.agent import train as train_network
from fvstudy.dqn.encoder import Vectors
from fvstudy.dqn.environment import REWARDS, Environment, Reward
from fvstudy.dqn.network import AGENT, AGGREGATORS, CONTEXTS, Module, Modules, QNetwork, ValueHead
from fvstudy.dqn.postprocessing import Fit, Rollouts, Thresholds, by_algorithm_4, decide
from fvstudy.dqn.rows import Encoded, Rows, as_encoded
from fvstudy.dqn.settings import AgentSettings
from fvstudy.errors import StudyError
from fvstudy.models.runtime import Runtime
from fvstudy.models.settings import Count, RuntimeSettings, Section, Seed
from fvstudy.models.training import Curve
from fvstudy.scoring.claims import score_fever
from fvstudy.storage import MANIFEST, check_replaceable, read_manifest

# The paper's network learns nothing in the few updates that a small data set gives, so `train`
# starts from the sizes of the `cpu` profile.
SMALL = AgentSettings(
    width=64, heads=4, feedforward=128, dropout=0, epochs=6, claims_per_rollout=64,
    learning_rate=5e-4, epsilon_decay=300,
)  # fmt: skip


def unchanged(vectors: Vectors) -> Vectors:
    """Return the encoder's vectors as they are, which is the paper's input to the Q-network."""
    return vectors


class Steps(NamedTuple):
    """The replaceable steps of the method, each a keyword of `train`. The defaults are the paper's.

    A `reward` or `decide` of None follows the settings `last_reward` and `margins`.
    """

    inputs: Callable[[Vectors], Vectors] = unchanged
    contexts: Modules = CONTEXTS
    aggregators: Modules = AGGREGATORS
    head: Module = ValueHead
    environment: Callable[[Sequence[Case], int], Environment] = Environment
    reward: Reward | None = None
    td_target: Target = td_target
    roll_out: Callable[[QNetwork, Vectors], Rollouts] = roll_out
    decide: Callable[[np.ndarray, Thresholds], tuple[Sequence[str], Sequence[int]]] | None = None

    def replaced(self) -> list[str]:
        """Return the steps that a prediction uses and that are not the paper's."""
        used, papers = ("inputs", "head", "roll_out", "decide"), Steps()
        return [name for name in used if getattr(self, name) is not getattr(papers, name)]


class Answer(NamedTuple):
    """An agent's answer for one claim."""

    label: Label
    evidence: list[int]  # positions in the claim's `sentences`, in the order of selection


@dataclass
class Agent:
    """A trained DQN: its Q-network, the thresholds fitted on dev, and its learning curve."""

    network: QNetwork = field(repr=False)
    thresholds: Thresholds = field(default_factory=Thresholds)
    steps: Steps = field(default_factory=Steps, repr=False)
    curve: Curve = field(default_factory=list, repr=False)  # updates, loss and dev score by epoch
    snapshots: dict[int, "Agent"] = field(default_factory=dict, repr=False)  # by updates

    def roll_out(self, rows: Rows) -> Rollouts:
        """Return the sentences that greedy search picks, and their Q-values (Algorithm 2).

        Both are [claims, labels, K]. The rows need only "claim" and "sentences".
        """
        width = self.network.input_width
        vectors = self.steps.inputs(as_encoded(rows, "rows", has_gold=False).vectors)
        if len(vectors) and vectors.width != width:
            raise StudyError(f"rows has vectors of {vectors.width} numbers, not {width}")
        return self.steps.roll_out(self.network, vectors)

    def decide(self, q: np.ndarray) -> tuple[Sequence[str], Sequence[int]]:
        """Return the labels and the sizes of the evidence, by the agent's rule and thresholds."""
        if self.steps.decide:
            return self.steps.decide(q, self.thresholds)
        return decide(q, self.thresholds, self.network.settings.margins)

    def predict(self, rows: Rows) -> list[Answer]:
        """Return each claim's label and evidence. The rows need only "claim" and "sentences"."""
        claims = as_encoded(rows, "rows", has_gold=False)
        rollouts = self.roll_out(claims)
        labels, sizes = self.decide(rollouts.q)
        evidence = rollouts.evidence(labels, sizes)
        predictions = rollouts.predictions(claims.cases, labels, sizes)
        return [Answer(p.predicted_label, e) for p, e in zip(predictions, evidence, strict=True)]

    def save(self, folder: str | Path) -> None:
        """Save the agent as a folder for `load`, in place of any agent that is there."""
        check_replaceable(folder := Path(folder), AGENT)
        details = {"thresholds": self.thresholds._asdict(), "replaced": self.steps.replaced()}
        self.network.save(folder, curve=self.curve, **details)


class _Run(Section):
    seed: Seed
    snapshots: list[Count]


def _with_options(
    options: Mapping[str, Any], steps: Steps, settings: Mapping[str, Any]
) -> tuple[Steps, AgentSettings]:
    """Return steps and checked settings, with those among a caller's keywords in their place."""
    replaced = {name: value for name, value in options.items() if name in Steps._fields}
    changed = {name: value for name, value in options.items() if name not in replaced}
    for name, step in replaced.items():
        parts = step.values() if isinstance(step, Mapping) else [step]
        if not all(map(callable, parts)) and step is not getattr(Steps(), name):
            raise StudyError(f"{name} must be a function or a class, not {step!r}")
    return steps._replace(**replaced), AgentSettings.of(**{**settings, **changed})


def train(
    train: Rows,
    dev: Rows,
    variant: str | None = None,
    seed: int = 0,
    *,
    runtime: Runtime | None = None,
    start: Agent | None = None,
    score: Callable[[list[Prediction]], float] | None = None,
    fit: Fit = by_algorithm_4,
    snapshots: Iterable[int] = (),
    checkpoint: str | Path | None = None,
    **options: Any,
) -> Agent:
    """Train a DQN on rows of vectors (Algorithm 1), and fit its thresholds on `dev` (Algorithm 4).

    Rows are a list of mappings or a `datasets.Dataset`, with arrays, tensors or lists:

      {"claim": [d], "sentences": [n, d], "label": "SUPPORTS", "groups": [[0], [2, 3]]}

    A group lists the positions of sentences that together verify the claim. `variant` is T-A unless
    given. `options` are any fields of `AgentSettings`, which default to SMALL, and of `Steps`.

    The epoch that is best on dev is kept, by the FEVER score or by `score` of dev's predictions.
    `fit` takes the place of Algorithm 4, for a score that is not label accuracy.
    With `start`, a copy of that agent trains further, and its settings and steps are the defaults.
    For each number of epochs in `snapshots`, the result's `snapshots` has the agent that so long a
    training would give. Training resumes from the file `checkpoint` if that holds one. Without
    a `runtime`, it uses a GPU if there is one.
    """
    run = _Run.of(seed=seed, snapshots=list(snapshots))
    defaults = (start.steps, dict(start.network.settings)) if start else (Steps(), dict(SMALL))
    steps, settings = _with_options(options, *defaults)
    training, held_out = _claims(train, dev, settings)
    runtime, vectors = runtime or Runtime.choose(RuntimeSettings()), steps.inputs(training.vectors)
    variant = variant or (start.network.variant if start else "T-A")
    modules = steps.contexts, steps.aggregators, steps.head
    network = QNetwork(variant, vectors.width, settings, runtime, seed, *modules)
    if start:
        try:
            network.load_state_dict(start.network.state_dict())
        except RuntimeError as error:
            raise StudyError(f"start has other modules or sizes than these: {error}") from None

    def fitted(network: QNetwork, claims: Encoded) -> tuple[Agent, Rollouts]:
        agent = Agent(network, steps=steps)
        rollouts = agent.roll_out(claims)
        agent.thresholds = fit(
            claims.cases, rollouts, agent.decide(rollouts.q)[1], settings.margins
        )
        return agent, rollouts

    sample = held_out.select(random_subset(len(held_out.cases), settings.dev_claims, 0))

    def dev_score() -> float:
        agent, rollouts = fitted(network, sample)
        predictions = rollouts.predictions(sample.cases, *agent.decide(rollouts.q))
        if score:
            return float(score(predictions))
        return score_fever([case.claim for case in sample.cases], predictions)["fever"]

    copies = {epochs: copy.deepcopy(network) for epochs in run.snapshots}
    environment = steps.environment(training.cases, settings.max_evidence)
    reward = steps.reward or REWARDS[settings.last_reward]
    path = Path(checkpoint) if checkpoint else None
    curve = train_network(
        network, vectors, environment, reward, dev_score, seed, path, copies, steps.td_target
    )
    return replace(
        fitted(network, held_out)[0],
        curve=curve,
        snapshots={
            int(curve[epochs - 1]["updates"]): fitted(one, held_out)[0]
            for epochs, one in copies.items()
        },
    )


def _claims(train: Rows, dev: Rows, settings: AgentSettings) -> tuple[Encoded, Encoded]:
    """Return the training and dev claims, after checking that a DQN can learn from them."""
    training = as_encoded(train, "train")
    held_out = as_encoded(dev, "dev", training.vectors.width)
    for name, claims in {"train": training, "dev": held_out}.items():
        if not claims.cases:
            raise StudyError(f"{name} has no rows; give it some labelled claims")
    if not any(case.claim.groups for case in training.cases):
        raise StudyError('no claim of train has a gold group to reward; give some rows "groups"')
    if settings.shortlist and np.isnan(training.vectors.probabilities).any():
        raise StudyError(
            'shortlist ranks the sentences by their "probabilities" [sentences, labels]; give '
            "them in every row of train, or leave shortlist out"
        )
    return training, held_out


def load(folder: str | Path, runtime: Runtime | None = None, **options: Any) -> Agent:
    """Load an agent that `Agent.save` or a study saved.

    No code is stored, so `options`, which are as in `train`, must have each step that you replaced
    and that a prediction uses.
    """
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise StudyError(f"{folder} is not a saved agent, as it has no {MANIFEST}; check the path")
    stored = read_manifest(folder, AGENT)
    if lacking := [name for name in stored.get("replaced", ()) if name not in options]:
        raise StudyError(f"{folder} was trained with its own {lacking[0]}; pass {lacking[0]}= too")
    known = {k: v for k, v in stored["settings"].items() if k in AgentSettings.model_fields}
    steps, settings = _with_options(options, Steps(), known)
    modules = steps.contexts, steps.aggregators, steps.head
    runtime = runtime or Runtime.choose(RuntimeSettings())
    network = QNetwork.load(folder, settings, runtime, *modules)
    return Agent(network, Thresholds(**stored["thresholds"]), steps, stored.get("curve", []))
