"""The sentence encoder (section 3.2.1): its training pairs and its fine-tuning."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.fever import titled
from fvstudy.data.records import LABELS, Label, Sentence
from fvstudy.errors import StudyError
from fvstudy.evidence.cases import Case
from fvstudy.evidence.settings import FinetuneSettings
from fvstudy.learning.classifier import TextClassifier
from fvstudy.learning.finetuning import finetune, plan_batches
from fvstudy.runtime import Runtime
from fvstudy.storage import read_manifest

KIND = "sentence encoder"
NLI_LABELS = {"entailment": Label.SUPPORTS, "contradiction": Label.REFUTES, "neutral": Label.NEI}


class Example(NamedTuple):
    claim: str
    sentence: Sentence
    label: Label


class SentenceEncoder(NamedTuple):
    classifier: TextClassifier
    settings: FinetuneSettings

    @classmethod
    def start(cls, settings: FinetuneSettings, runtime: Runtime) -> "SentenceEncoder":
        classifier = TextClassifier.start(settings, LABELS, runtime, settings.seed, NLI_LABELS)
        classifier.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
        return cls(classifier, settings)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "SentenceEncoder":
        settings = FinetuneSettings(**read_manifest(folder, KIND)["settings"])
        return cls(TextClassifier.load(folder, KIND, runtime).for_inference(), settings)

    def save(self, folder: Path) -> None:
        self.classifier.save(folder, KIND, self.settings)

    def text(self, claim: str, sentence: Sentence) -> tuple[str, str]:
        evidence = titled([sentence])
        return (claim, evidence) if self.settings.claim_first else (evidence, claim)

    def accuracy(self, examples: Sequence[Example]) -> float:
        texts = [self.text(claim, sentence) for claim, sentence, _ in examples]
        predicted = self.classifier.probabilities(texts, "score dev").argmax(1)
        return float(np.mean(predicted == [LABELS.index(example.label) for example in examples]))


def _usable_sentences(case: Case) -> dict[Label | None, list[Sentence]]:
    """By the label that they teach; under None, the non-evidence of a verifiable claim."""
    claim, gold = case.claim, case.claim.gold
    if claim.label in (None, Label.NEI):
        return {Label.NEI: list(case.candidates)}
    return {
        claim.label: [found for found in case.candidates if (found.id,) in claim.groups],
        None: [found for found in case.candidates if found.id not in gold],
    }


def draw_examples(
    cases: Sequence[Case], count: int, negative_share: float, seed: int
) -> list[Example]:
    """Shuffled: `negative_share` non-evidence, and the rest equally of the three labels."""
    rng = np.random.default_rng(seed)
    usable = [(case.claim.text, _usable_sentences(case)) for case in cases]
    shares = [*((label, (1 - negative_share) / 3) for label in LABELS), (None, negative_share)]
    examples = []
    for kind, share in shares:
        pool = [(text, by_kind[kind]) for text, by_kind in usable if by_kind.get(kind)]
        if share and not pool:
            raise StudyError(
                f"no claim offers a {kind or 'non-evidence'} sentence to the encoder; "
                "give it more claims (retrieve.encoder_claims, retrieve.agent_claims)"
            )
        for index in np.resize(rng.permutation(len(pool)), int(np.ceil(count * share))):
            text, sentences = pool[index]
            # Candidates are ranked, and the first are those that the model would mistake.
            odds = 1 / np.arange(1, len(sentences) + 1)
            sentence = sentences[rng.choice(len(sentences), p=odds / odds.sum())]
            examples.append(Example(text, sentence, kind or Label.NEI))
    return [examples[index] for index in rng.permutation(len(examples))[:count]]


def train_encoder(
    encoder: SentenceEncoder,
    examples: Sequence[Example],
    dev: Sequence[Example],
    checkpoint_path: Path | None = None,
) -> list[dict[str, float]]:
    classifier, settings = encoder
    tokens = classifier.tokenize([encoder.text(claim, sentence) for claim, sentence, _ in examples])
    targets = torch.tensor([LABELS.index(example.label) for example in examples])

    def loss_of(model: nn.Module, batch: Sequence[int]) -> Tensor:
        logits, _ = model([tokens[index] for index in batch])
        return nn.functional.cross_entropy(logits, targets[batch].to(logits.device))

    lengths = [len(example["input_ids"]) for example in tokens]
    batches = plan_batches(range(len(examples)), lengths, settings.batch_size, settings.seed)
    return finetune(
        classifier,
        batches,
        loss_of,
        lambda: encoder.accuracy(dev),
        settings,
        settings.seed,
        checkpoint_path,
    )
