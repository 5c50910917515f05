"""Each fine-tuned model on a toy task, for the tests that compare devices and processes."""

import numpy as np

from fvstudy.data.records import LABELS, STANCES, Label, Pair, Sentence
from fvstudy.evidence.cases import Case
from fvstudy.evidence.encoder import Example, SentenceEncoder, train_encoder
from fvstudy.evidence.settings import FinetuneSettings
from fvstudy.precise.selector import Selector, train_selector
from fvstudy.precise.settings import SelectorSettings
from fvstudy.precise.steps import Step
from fvstudy.transfer.model import StanceModel
from fvstudy.transfer.settings import PLAIN, ClassifierSettings
from fvstudy.transfer.training import train_classifier
from tests.helpers import claim, line

WORDS = ["yes", "no", "maybe", "other"]
SCHEDULE = {"max_tokens": 64, "examples": 1, "batch_size": 9, "learning_rate": 0.005, "dropout": 0}


def examples(count, seed):
    """The last word of the sentence shows the label."""
    rng = np.random.default_rng(seed)
    return [
        Example(
            "other", Sentence(line(0), "other " * rng.integers(5) + WORDS[n % 3]), LABELS[n % 3]
        )
        for n in range(count)
    ]


def random_cases(count):
    """Of 0 to 19 candidates, which differ in length."""
    rng = np.random.default_rng(0)
    texts = (
        [" ".join(rng.choice(WORDS, rng.integers(1, 50))) for _ in range(n % 20)]
        for n in range(count)
    )
    return [Case(claim(Label.NEI), tuple(Sentence(line(0), t) for t in own)) for own in texts]


def start_encoder(model, runtime, **changes):
    return SentenceEncoder.start(FinetuneSettings(model=model, **SCHEDULE | changes), runtime)


def tuned_encoder(model, runtime):
    encoder = start_encoder(model, runtime)
    curve = train_encoder(encoder, examples(90, 0), examples(30, 1))
    return encoder.classifier, curve


def tuned_selector(model, runtime):
    """A batch has three lists of three, which an even cut would part. The last has only one."""
    settings = SelectorSettings(model=model, list_size=3, **SCHEDULE)
    offers = [
        tuple(Sentence(line(n), e.sentence.text) for n, e in enumerate(examples(3, seed)))
        for seed in range(31)
    ]
    steps = [Step(claim(Label.SUPPORTS, [0]), (), offered) for offered in offers]
    selector = Selector.start(settings, runtime)
    return selector.classifier, train_selector(selector, steps, steps, settings)


def tuned_student(model, runtime):
    settings = ClassifierSettings(model=model, **SCHEDULE | {"examples": 90})
    pairs = [Pair(str(n), "other", WORDS[n], stance) for n, stance in enumerate(STANCES)]
    student, teacher = (StanceModel.start(settings, t, runtime, 0) for t in ("oa-ner", PLAIN))
    return student.classifier, train_classifier(student, pairs, pairs, 0, (teacher, pairs))
