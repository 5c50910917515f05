"""The reader: given a claim and a set of sentences, it says the label, and if the set is whole."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from fvstudy.data.fever import titled
from fvstudy.data.records import LABELS, Claim, Label
from fvstudy.evidence.encoder import NLI_LABELS
from fvstudy.learning.classifier import TextClassifier
from fvstudy.learning.finetuning import finetune, plan_batches
from fvstudy.learning.freezing import freeze_below
from fvstudy.precise.settings import ReaderSettings
from fvstudy.precise.steps import FITS, Fit, Held, fit_of
from fvstudy.runtime import Runtime
from fvstudy.storage import read_manifest

KIND = "reader"
UNKNOWN = -100  # cross_entropy's ignore_index
# Each new output starts as a blend of the old, which a short training could not learn from zero.
FIRST_FITS = {
    Fit.WHOLE: {Label.SUPPORTS: 0.5, Label.REFUTES: 0.5, Label.NEI: 0.0},
    Fit.PART: {Label.SUPPORTS: 0.4, Label.REFUTES: 0.0, Label.NEI: 0.4},
    Fit.OFF: {Label.SUPPORTS: 0.0, Label.REFUTES: 0.0, Label.NEI: 1.0},
}
Reading = tuple[Claim, Held]


class Reader(NamedTuple):
    classifier: TextClassifier
    claim_first: bool

    @classmethod
    def start(cls, settings: ReaderSettings, runtime: Runtime) -> "Reader":
        """A classifier of the labels, with three more outputs."""
        old = TextClassifier.start(settings, LABELS, runtime, settings.seed, NLI_LABELS)
        config = copy.deepcopy(old.model.config)
        own = [name for _, name in sorted(config.id2label.items())]
        names = [*own, *map(str, FITS)]
        config.id2label = dict(enumerate(names))
        config.label2id = {name: column for column, name in enumerate(names)}
        model = type(old.model)(config).to(runtime.device)
        blend = torch.tensor([[FIRST_FITS[fit][Label(name)] for name in own] for fit in FITS])
        weights = {name: weight.float().cpu() for name, weight in old.model.state_dict().items()}
        for name, weight in model.state_dict().items():
            if weight.shape != weights[name].shape:
                weights[name] = torch.cat([weights[name], blend @ weights[name]])
        model.load_state_dict(weights)
        if settings.frozen_layers is not None:
            freeze_below(model, settings.frozen_layers)
        outputs = [*LABELS, *FITS]
        classifier = TextClassifier(model, old.tokenizer, outputs, settings.max_tokens, runtime)
        return cls(classifier, settings.claim_first)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "Reader":
        claim_first = read_manifest(folder, KIND)["claim_first"]
        return cls(TextClassifier.load(folder, KIND, runtime).for_inference(), claim_first)

    def save(self, folder: Path, settings: ReaderSettings) -> None:
        self.classifier.save(folder, KIND, settings, claim_first=self.claim_first)

    def texts(self, readings: Sequence[Reading]) -> list[tuple[str, str]]:
        pairs = [(claim.text, titled(held)) for claim, held in readings]
        return pairs if self.claim_first else [(evidence, claim) for claim, evidence in pairs]

    def read(self, readings: Sequence[Reading]) -> Tensor:
        """Log-probabilities [readings, 2, 3]: of the labels, and of the fits."""
        logits = self.classifier.logits(self.texts(readings), "read")
        return logits.unflatten(1, (2, 3)).log_softmax(-1)

    def accuracy(self, readings: Sequence[Reading]) -> float:
        """Over both questions, where they have an answer."""
        wanted = targets(readings)
        return float((self.read(readings).argmax(-1) == wanted)[wanted != UNKNOWN].float().mean())


def targets(readings: Sequence[Reading]) -> Tensor:
    """[readings, 2]. Only a whole group teaches its claim's label, and NEI has no fit."""
    rows = []
    for claim, held in readings:
        fit = fit_of(claim, held)
        shows_label = fit == Fit.WHOLE or not claim.groups
        label = LABELS.index(claim.label) if shows_label else UNKNOWN
        rows.append((label, FITS.index(fit) if claim.groups else UNKNOWN))
    return torch.from_numpy(np.array(rows))


def train_reader(
    reader: Reader,
    readings: Sequence[Reading],
    dev: Sequence[Reading],
    settings: ReaderSettings,
    checkpoint_path: Path | None = None,
) -> list[dict[str, float]]:
    tokens, wanted = reader.classifier.tokenize(reader.texts(readings)), targets(readings)

    def loss_of(model: nn.Module, batch: Sequence[int]) -> Tensor:
        logits = model([tokens[index] for index in batch])[0].reshape(-1, 3)
        answers = wanted[batch].flatten().to(logits.device)
        return nn.functional.cross_entropy(logits, answers, reduction="sum") / len(batch)

    lengths = [len(example["input_ids"]) for example in tokens]
    batches = plan_batches(range(len(tokens)), lengths, settings.batch_size, settings.seed)
    return finetune(
        reader.classifier, batches, loss_of, lambda: reader.accuracy(dev), settings,
        settings.seed, checkpoint_path,
    )  # fmt: skip
