"""The public functions' rows of the table of speeds. No import is timed.

Loading a model is timed, on both sides, only where our function loads one itself.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from fvstudy import Classifier, Verifier, distill, dqn, index_corpus
from fvstudy import delex as our_delex
from fvstudy.benchmark import direct, plain
from fvstudy.benchmark.commands import both_indexes, same_sentences
from fvstudy.benchmark.inputs import Inputs, Ways, Work, same_labels, same_masks
from fvstudy.benchmark.plain import LABELS, NLI, Model
from fvstudy.benchmark.workloads import CANDIDATES, synthetic_task
from fvstudy.distill.settings import MaskSettings
from fvstudy.dqn.environment import Environment
from fvstudy.dqn.network import QNetwork
from fvstudy.dqn.settings import AgentSettings
from fvstudy.extensions.defaults import READER, SELECTOR
from fvstudy.models.runtime import Runtime
from fvstudy.tools.front import is_foreign

INPUT_WIDTH, DEV_CLAIMS, SHORTLIST = 768, 3, 4
# Exploration is at its floor, as in most of training: random moves would flatter our code.
AGENT = AgentSettings(width=256, feedforward=512, epochs=1, epsilon_start=0.05)
# An NLI model, so that a short training gives answers that can be compared.
STUDENT = "cross-encoder/nli-MiniLM2-L6-H768"
STUDENT_TOKENS, STUDENT_RATE, DEV_PAIRS = 128, 1e-5, 16


def _warm(ways: Ways, *tiny_jobs: Work) -> Ways:
    """Do tiny jobs first, since a model's first call is slow."""
    is_foreign("Quatre mots sans anglais")  # which loads the model that tells languages apart
    for job in tiny_jobs:
        job()
    return ways


def indexing(inputs: Inputs, abstracts: int) -> Ways:
    """Return the ways to index a table of texts."""
    rows, ours, theirs = inputs.abstracts(abstracts), inputs.path(), inputs.path()
    file = inputs.file(rows)
    ways = Ways(
        f"{len(rows):,} abstracts", {"": partial(index_corpus, file, ours)},
        partial(plain.index, file, theirs), lambda *_: same_sentences(ours, theirs),
    )  # fmt: skip
    return _warm(ways, partial(plain.index, inputs.file(rows[:1]), inputs.path()))


def verifying(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to verify claims against an index, with models that are loaded."""
    rows, (our_index, plain_index) = inputs.claims(claims), both_indexes(inputs)
    selector = Model(inputs.model(SELECTOR.model), *inputs.place, SELECTOR.max_tokens)
    models = selector, Model(inputs.model(READER), *inputs.place)
    verifier, first = Verifier(), inputs.claims(1)

    def ours(rows: Any) -> list[str]:
        return [answer.label for answer in verifier.verify(rows, our_index)]

    def theirs(rows: Any) -> list[str]:
        return plain.verified(rows, plain_index, *models)

    ways = {inputs.runtime.precision: partial(ours, rows)}, partial(theirs, rows), same_labels
    return _warm(Ways(f"{len(rows):,} claims", *ways), partial(ours, first), partial(theirs, first))


def classifying(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to label pairs with one reader that is loaded."""
    rows, first, classifier = inputs.pairs(pairs), inputs.pairs(1), Classifier(reader=READER)
    theirs = partial(plain.classified, reader=Model(inputs.model(READER), *inputs.place))

    def ours(rows: Any) -> list[str]:
        return [answer.label for answer in classifier.classify(rows, "fever")]

    ways = {inputs.runtime.precision: partial(ours, rows)}, partial(theirs, rows), same_labels
    return _warm(Ways(f"{len(rows):,} pairs", *ways), partial(ours, first), partial(theirs, first))


def _tagger(inputs: Inputs) -> Any:
    return plain.tagger(inputs.model(MaskSettings().ner_model), *inputs.place)


def _masking(inputs: Inputs, pairs: int, mask: Any) -> Ways:
    rows = inputs.pairs(pairs)
    ways = Ways(
        f"{len(rows):,} pairs", {inputs.runtime.precision: partial(mask, rows)},
        lambda: plain.masked(rows, _tagger(inputs)), partial(same_masks, rows),
    )  # fmt: skip
    return _warm(ways, partial(mask, inputs.pairs(1)))


def delexing(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to load an NER model and mask pairs, ours being `delex`."""
    return _masking(
        inputs, pairs, lambda rows: [{"claim": c, "evidence": e} for c, e in our_delex(rows)]
    )


def masking(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to load an NER model and mask pairs, ours being `distill.mask`."""
    return _masking(inputs, pairs, distill.mask)


def _student(inputs: Inputs, train: Any, dev: Any, method: str) -> Any:
    train, dev = (
        [row | {"label": NLI[LABELS.index(row["label"])]} for row in rows] for rows in (train, dev)
    )
    sizes = {"examples": len(train), "max_tokens": STUDENT_TOKENS, "evaluations": 1}
    settings: Any = {"model": inputs.model(STUDENT), "learning_rate": STUDENT_RATE, **sizes}
    return distill.train(train, dev, method=method, labels=NLI, **settings)


def _predicted(student: Any, rows: Any) -> list[str]:
    return [LABELS[NLI.index(label)] for label in student.predict(rows)]


def teaching(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to mask pairs, and train a student with its teacher for one epoch."""
    rows = inputs.pairs(pairs + DEV_PAIRS)
    train, dev, (device, dtype) = rows[DEV_PAIRS:], rows[:DEV_PAIRS], inputs.place

    def theirs() -> list[str]:
        masked = plain.masked(rows, _tagger(inputs))
        student, teacher = (Model(name, device, "float32", STUDENT_TOKENS) for _ in range(2))
        learners = (student, masked[DEV_PAIRS:]), (teacher, train)
        plain.tune(learners, len(train), STUDENT_RATE, dtype)
        with inputs.runtime.autocast():
            return plain.classified(masked[:DEV_PAIRS], student)

    name, precision = inputs.model(STUDENT), replace(inputs.runtime, int8=False).precision
    return Ways(
        f"{len(train):,} pairs", {precision: partial(_student, inputs, train, dev, "ts")}, theirs,
        lambda student, labels: same_labels(_predicted(student, dev), labels),
    )  # fmt: skip


def answering(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to mask and label pairs with one saved student, whose models are loaded."""
    folder, rows, first = inputs.scratch / "student", inputs.pairs(pairs), inputs.pairs(1)
    if not folder.exists():
        _student(inputs, inputs.pairs(4), inputs.pairs(3), "delex").save(folder)
    ours, ner = partial(_predicted, distill.load(folder)), _tagger(inputs)
    model = Model(str(folder), *inputs.place, STUDENT_TOKENS)

    def theirs(rows: Any) -> list[str]:
        return plain.classified(plain.masked(rows, ner), model)

    ways = {inputs.runtime.precision: partial(ours, rows)}, partial(theirs, rows), same_labels
    return _warm(Ways(f"{len(rows):,} pairs", *ways), partial(ours, first), partial(theirs, first))


def _vector_rows(claims: int) -> tuple[list[dict[str, Any]], Any, Any, Any]:
    """Return random claims as rows, and as the plain way takes them: vectors, vectors and cases."""
    vectors, cases = synthetic_task(claims, INPUT_WIDTH)
    candidates = vectors.sentences.reshape(claims, CANDIDATES, -1)
    odds = vectors.probabilities.reshape(claims, CANDIDATES, -1)
    rows = [
        {"claim": vectors.claims[at], "sentences": candidates[at], "probabilities": odds[at]}
        | {"label": case.claim.label, "groups": case.reachable_groups()}
        for at, case in enumerate(cases)
    ]
    return rows, torch.from_numpy(vectors.claims), torch.from_numpy(candidates), cases


def training(inputs: Inputs, claims: int, settings: AgentSettings = AGENT) -> Ways:
    """Return the ways to train T-A for an epoch and fit its thresholds. The direct one is fp32.

    Ours runs in fp32, in bf16 and int8 where the machine has them, and once with the shortlist.
    """
    rows, vectors, candidates, cases = _vector_rows(claims)
    exact, labels = Runtime(inputs.runtime.device), [row["label"] for row in rows[:DEV_CLAIMS]]

    def ours(count: int, runtime: Runtime, shortlist: int | None = None) -> int:
        options: Any = dict(settings) | {"shortlist": shortlist}
        agent = dqn.train(rows[:count], rows[:DEV_CLAIMS], runtime=runtime, **options)
        return int(agent.curve[-1]["updates"])

    def theirs(count: int) -> int:
        network = QNetwork("T-A", INPUT_WIDTH, settings, exact)
        environment = Environment(cases[:count], settings.max_evidence)
        updates = direct.train_directly(network, vectors[:count], candidates, environment)
        q = direct.roll_out(network, vectors[:DEV_CLAIMS], candidates[:DEV_CLAIMS])
        direct.fit_thresholds(q, labels)
        return updates

    rounded = replace(exact, int8=exact.device == "cpu" and torch.cpu._is_avx2_supported())
    runtimes = {one.precision: one for one in (exact, rounded, inputs.runtime)}
    ways = {precision: partial(ours, claims, runtime) for precision, runtime in runtimes.items()}
    ways[f"fp32, shortlist {SHORTLIST}"] = partial(ours, claims, exact, SHORTLIST)
    job = Ways(f"{claims:,} claims", ways, partial(theirs, claims), "{} and {} updates".format)
    return _warm(job, partial(theirs, 1), *(partial(ours, 1, one) for one in runtimes.values()))


def predicting(inputs: Inputs, claims: int, settings: AgentSettings = AGENT) -> Ways:
    """Return the ways to search greedily and decide, with one untrained network in fp32."""
    rows, vectors, candidates, _ = _vector_rows(claims)
    agent = dqn.Agent(QNetwork("T-A", INPUT_WIDTH, settings, Runtime(inputs.runtime.device)))

    def ours(count: int) -> list[Any]:
        return [(answer.label, len(answer.evidence)) for answer in agent.predict(rows[:count])]

    def theirs(count: int) -> list[Any]:
        q = direct.roll_out(agent.network, vectors[:count], candidates[:count])
        return list(zip(*direct.decide(q, agent.thresholds), strict=True))

    ways = {"fp32": partial(ours, claims)}, partial(theirs, claims), same_labels
    return _warm(Ways(f"{claims:,} claims", *ways), partial(ours, 1), partial(theirs, 1))


def _q_values(claims: int) -> tuple[np.ndarray, list[str]]:
    """Return random Q-values [claims, labels, K] that lean towards random labels, and those."""
    rng = np.random.default_rng(claims)
    gold, q = rng.integers(len(LABELS), size=claims), rng.normal(size=(claims, len(LABELS), 5))
    q[range(claims), gold] += 1
    return q, [LABELS[label] for label in gold]


def fitting(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to run Algorithm 4."""
    q, labels = _q_values(claims)
    ways = {"": partial(dqn.fit_thresholds, q, labels)}, partial(direct.fit_thresholds, q, labels)
    job = Ways(f"{claims:,} claims", *ways, same_labels)
    return _warm(job, partial(dqn.fit_thresholds, q[:9], labels[:9]), ways[1])


def deciding(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to run Algorithm 3."""
    asked = _q_values(claims)[0], (0.1, 0.2, -2.0)
    job = Ways(
        f"{claims:,} claims", {"": partial(dqn.decide, *asked)}, partial(direct.decide, *asked),
        lambda *both: same_labels(*(list(zip(*one, strict=True)) for one in both)),
    )  # fmt: skip
    return _warm(job, job.ours[""], job.plain)
