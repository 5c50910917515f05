"""The two comparisons. Each way is warmed up, and then timed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import torch

from fvstudy.benchmark.direct import DirectEncoder, train_directly
from fvstudy.data.records import LABELS, Claim, Label, Sentence, SentenceId
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import Example, SentenceEncoder
from fvstudy.evidence.environment import Environment, action_reward
from fvstudy.evidence.network import QNetwork
from fvstudy.evidence.settings import AgentSettings
from fvstudy.evidence.training import train
from fvstudy.evidence.vectors import Vectors
from fvstudy.runtime import Runtime

CANDIDATES, INPUT_WIDTH, SHORTLIST = 40, 768, 4
# Exploration is at its floor, as in most of a training: random moves would flatter the study's way.
AGENT = AgentSettings(width=256, feedforward=512, epochs=1, epsilon_start=0.05)


class Speed(NamedTuple):
    job: str
    way: str
    precision: str
    n: int
    per_second: float
    check: float  # what the ways must agree on: label accuracy, or the number of updates


def _timed(job: str, way: str, runtime: Runtime, n: int, work: Callable[[int], float]) -> Speed:
    def clock() -> float:
        if runtime.device == "cuda":
            torch.cuda.synchronize()
        return perf_counter()

    work(n if runtime.device == "cuda" else min(n, 4))  # CUDA loads a kernel on its first use
    start = clock()
    check = work(n)
    return Speed(job, way, runtime.precision, n, n / (clock() - start), check)


def _precisions(runtime: Runtime) -> list[Runtime]:
    return list(dict.fromkeys([Runtime(runtime.device), replace(runtime, processes=1)]))


def encoding_speeds(folder: Path, examples: Sequence[Example], runtime: Runtime) -> Iterator[Speed]:
    encoders = {own: SentenceEncoder.load(folder, own) for own in _precisions(runtime)}
    texts = [
        encoders[Runtime(runtime.device)].text(claim, sentence) for claim, sentence, _ in examples
    ]
    gold = np.array([LABELS.index(example.label) for example in examples])

    def accuracy(probabilities: Callable[[list[tuple[str, str]]], np.ndarray], n: int) -> float:
        return float(np.mean(probabilities(texts[:n]).argmax(1) == gold[:n]))

    direct = partial(accuracy, DirectEncoder(folder, runtime.device).probabilities)
    yield _timed("encoding", "direct", Runtime(runtime.device), len(texts), direct)
    for own, encoder in encoders.items():
        study = partial(accuracy, encoder.classifier.probabilities)
        yield _timed("encoding", "study", own, len(texts), study)


def synthetic_task(claims: int, width: int) -> tuple[Vectors, list[Case]]:
    """Random vectors, since real claims of the small profiles have too few candidates."""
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


def training_speeds(
    claims: int, runtime: Runtime, settings: AgentSettings = AGENT
) -> Iterator[Speed]:
    vectors, cases = synthetic_task(claims, INPUT_WIDTH)
    plain = Runtime(runtime.device)

    def direct(n: int) -> float:
        candidates = torch.from_numpy(vectors.sentences).unflatten(0, (claims, CANDIDATES))
        return train_directly(
            QNetwork("T-A", INPUT_WIDTH, settings, plain), torch.from_numpy(vectors.claims[:n]),
            candidates, Environment(cases[:n], settings.max_evidence),
        )  # fmt: skip

    def study(own: Runtime, shortlist: int | None, n: int) -> float:
        changed = settings.model_copy(update={"shortlist": shortlist})
        network = QNetwork("T-A", INPUT_WIDTH, changed, own)
        environment = Environment(cases[:n], settings.max_evidence)
        return train(network, vectors, environment, action_reward, lambda: 0.0, 0)[-1]["updates"]

    yield _timed("training", "direct", plain, claims, direct)
    for own in _precisions(replace(runtime, int8=False)):
        for way, shortlist in {"study": None, f"study, shortlist {SHORTLIST}": SHORTLIST}.items():
            yield _timed("training", way, own, claims, partial(study, own, shortlist))
