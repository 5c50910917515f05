"""Each fine-tuned model on a toy task, for the tests that compare devices."""

from functools import partial

import numpy as np
import torch
from transformers import BertConfig, BertForTokenClassification, BertTokenizer

from fvstudy.data.records import LABELS, STANCES, Case, Label, Pair, Sentence
from fvstudy.distill.settings import PLAIN, ClassifierSettings
from fvstudy.distill.student import Teacher, distillation_loss, start_classifier, train_classifier
from fvstudy.dqn.encoder import ENCODER, Example, start_encoder, train_encoder
from fvstudy.dqn.settings import FinetuneSettings
from fvstudy.extensions.precise.policy import Policy, pack_verifier
from fvstudy.extensions.precise.reader import READER, start_reader
from fvstudy.extensions.precise.selector import Step, train_selector
from fvstudy.extensions.precise.tree import TreeLimits
from fvstudy.extensions.selection import SELECTOR, start_selector
from fvstudy.extensions.settings import (
    PolicySettings,
    ReaderSettings,
    SelectorSettings,
    TreeSettings,
)
from fvstudy.models.runtime import Runtime
from fvstudy.settings import RetrieveSettings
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
    return [
        Case(claim(Label.NEI), tuple(Sentence(line(0), t) for t in sentences))
        for sentences in texts
    ]


def encoder_settings(model, **changes):
    return FinetuneSettings(model=model, **SCHEDULE | changes)


def new_encoder(model, runtime, **changes):
    return start_encoder(encoder_settings(model, **changes), runtime)


def save_encoder(encoder, folder):
    encoder.save(folder, ENCODER, encoder_settings("tiny"))


def tuned_encoder(model, runtime):
    encoder = new_encoder(model, runtime)
    return encoder, train_encoder(
        encoder, examples(90, 0), examples(30, 1), encoder_settings(model)
    )


def tuned_selector(model, runtime):
    """A batch has three lists of three. The last has only one."""
    settings = SelectorSettings(model=model, list_size=3, **SCHEDULE)
    offers = [
        tuple(Sentence(line(n), e.sentence.text) for n, e in enumerate(examples(3, seed)))
        for seed in range(31)
    ]
    steps = [Step(claim(Label.SUPPORTS, [0]), (), offered) for offered in offers]
    selector = start_selector(settings, runtime)
    return selector, train_selector(selector, steps, steps, settings)


def tuned_student(model, runtime):
    settings = ClassifierSettings(model=model, **SCHEDULE | {"examples": 90})
    pairs = [Pair(str(n), "other", WORDS[n], stance) for n, stance in enumerate(STANCES)]
    student, teacher = (start_classifier(settings, t, runtime, 0) for t in ("oa-ner", PLAIN))
    teacher = Teacher(teacher, pairs, partial(distillation_loss, weight=settings.supervised_weight))
    return student, train_classifier(student, pairs, pairs, settings, 0, teacher)


def untrained_verifier(model, work):
    ranking, reading = (
        kind(model=model, **SCHEDULE) for kind in (SelectorSettings, ReaderSettings)
    )
    start_selector(ranking, Runtime()).save(work / "selector", SELECTOR, ranking)
    start_reader(reading, Runtime()).save(work / "reader", READER, reading)
    Policy(32).save(work / "policy", PolicySettings(epochs=1, learning_rate=1))
    limits = TreeLimits(**TreeSettings().model_dump())
    pack_verifier(work / "verifier", work, work / "policy", RetrieveSettings(), limits)
    return work / "verifier"


def tiny_ner(folder):
    """A model with no layers that tags Ada and Bob as people, and Paris and Rome as places."""
    kinds = {"Ada": 1, "Bob": 1, "Paris": 2, "Rome": 2}
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *kinds]
    vocabulary = {word: at for at, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=0,
        id2label=dict(enumerate(["O", "I-PER", "I-LOC", "I-ORG", "I-MISC"])),
    )
    config.label2id = {label: at for at, label in config.id2label.items()}
    model = BertForTokenClassification(config)
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(32)[
        [kinds.get(word, 0) for word in words]
    ]
    model.classifier.weight.data = torch.eye(5, 32)
    model.save_pretrained(folder)
    return str(folder)
