"""The text classifier behind the sentence encoder, selector, reader and stance classifiers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from fvstudy.data.records import Texts
from fvstudy.errors import StudyError
from fvstudy.models.int8 import use_int8
from fvstudy.models.pretrained import batches_by_length, load_pretrained, set_head
from fvstudy.models.runtime import Runtime, seed_torch
from fvstudy.models.settings import ScheduleSettings, Section, TrainingSettings
from fvstudy.models.shortcuts import take_shortcuts
from fvstudy.models.training import Curve, SecondChoice, TrainableRows, finetune, plan_batches
from fvstudy.progress import progress
from fvstudy.storage import read_manifest, versioned_folder

NLI = ("entailment", "contradiction", "neutral")
Text = str | Texts
Tokens = Mapping[str, list[int]]
LONGEST_INPUT = 512
# Far more than any text needs. The tokenizer keeps all that it cuts off, which can take gigabytes.
CHARACTERS_PER_TOKEN = 20


def are_nli(labels: Sequence[str]) -> bool:
    """Return whether some labels are those of natural language inference, in any order or case."""
    return sorted(map(str.lower, labels)) == sorted(NLI)


class TextClassifier(nn.Module):
    """A Transformer with a classification head, for a text or a (claim, evidence) pair.

    Its outputs come in the order of `labels`, whatever the order in the model's own head.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        labels: Sequence[str],
        max_tokens: int,
        runtime: Runtime,
        claim_first: bool = True,  # an NLI model expects the evidence first
    ) -> None:
        super().__init__()
        self.model, self.tokenizer, self.claim_first = model, tokenizer, claim_first
        self.labels, self.runtime = [str(label) for label in labels], runtime
        self.max_tokens = min(max_tokens, tokenizer.model_max_length)
        self.temperature = 1.0  # which calibrates its probabilities
        columns = [model.config.label2id[label] for label in self.labels]
        self._columns = nn.Buffer(torch.tensor(columns, device=model.device), persistent=False)
        take_shortcuts(model)

    @classmethod
    def start(
        cls,
        settings: TrainingSettings,
        labels: Sequence[str],
        runtime: Runtime,
        seed: int,
        from_nli: bool = False,
        claim_first: bool = True,
    ) -> "TextClassifier":
        """Load a pretrained model with a head for `labels`, ready for fine-tuning.

        With `from_nli`, an NLI model keeps its trained head. `labels` must then be entailment,
        contradiction and neutral, or correspond to those in that order.
        """
        meanings = list(map(str.lower, labels)) if are_nli(labels) else NLI

        def configure(config: Any) -> None:
            outputs = [name for _, name in sorted(config.id2label.items())]
            order = labels
            if from_nli and are_nli(outputs):
                order = [labels[meanings.index(name.lower())] for name in outputs]
            has_these_labels = sorted(outputs) == sorted(labels)  # a stored model, to train further
            set_head(config, outputs if from_nli and has_these_labels else order, settings.dropout)

        seed_torch(seed)
        parts = load_pretrained(
            AutoModelForSequenceClassification, settings.model, runtime, configure
        )
        return cls(*parts, labels, settings.max_tokens, runtime, claim_first)

    @classmethod
    def nli(cls, name: str, max_tokens: int, runtime: Runtime) -> "TextClassifier":
        """Load a pretrained NLI model for inference, with no fine-tuning."""
        model, tokenizer = load_pretrained(AutoModelForSequenceClassification, name, runtime)
        model.config.label2id = {n.lower(): at for at, n in model.config.id2label.items()}
        if sorted(model.config.label2id) != sorted(NLI):
            raise StudyError(f'the model "{name}" must have the outputs {", ".join(NLI)}')
        return cls(model, tokenizer, NLI, max_tokens, runtime, claim_first=False).for_inference()

    def save(self, folder: Path, kind: str, settings: Section, **details: Any) -> None:
        """Save the model and its tokenizer to a folder, with a manifest of the given `kind`."""
        details |= {"labels": self.labels, "max_tokens": self.max_tokens}
        details |= {"claim_first": self.claim_first, "temperature": self.temperature}
        details |= {"settings": settings.model_dump()}
        if isinstance(embeddings := self.model.get_input_embeddings(), TrainableRows):
            self.model.set_input_embeddings(embeddings.merged())
        with versioned_folder(folder, kind, **details) as draft:
            self.model.save_pretrained(draft)
            self.tokenizer.save_pretrained(draft)

    @classmethod
    def load(cls, folder: Path, kind: str, runtime: Runtime) -> "TextClassifier":
        """Load a saved classifier for inference."""
        stored = read_manifest(folder, kind)
        parts = load_pretrained(AutoModelForSequenceClassification, str(folder), runtime)
        claim_first = stored.get("claim_first", True)
        loaded = cls(*parts, stored["labels"], stored["max_tokens"], runtime, claim_first)
        loaded.temperature = stored.get("temperature", 1.0)
        return loaded.for_inference()

    def uncut(self) -> "TextClassifier":
        """Raise the input limit to what the model can read, up to 512 tokens, and return self.

        The model was fine-tuned on shorter inputs, but a user's text should not be truncated.
        """
        positions = getattr(self.model.config, "max_position_embeddings", LONGEST_INPUT) - 2
        self.max_tokens = max(self.max_tokens, min(LONGEST_INPUT, positions))
        return self

    def count_tokens(self, text: str) -> int:
        """Count a text's tokens. The count of a very long text stops somewhere past the limit."""
        cut = text[: CHARACTERS_PER_TOKEN * self.max_tokens]
        return len(self.tokenizer(cut, add_special_tokens=False, verbose=False)["input_ids"])

    def fits(self, claim: str, evidence: str) -> bool:
        """Return whether a claim and its evidence fit in the input without truncation."""
        return self.count_tokens(claim) + self.count_tokens(evidence) + 4 <= self.max_tokens

    def for_inference(self) -> "TextClassifier":
        """Convert the weights to the runtime's precision in place, and return self.

        This saves casting them for each batch.
        """
        if self.runtime.int8:
            use_int8(self.model)
        return self.to(self.runtime.dtype).eval()

    def tokenize(self, texts: Sequence[Text]) -> list[Tokens]:
        """Tokenize texts or pairs, without padding.

        The longer text of a pair is truncated first, so that any pair can be made to fit.
        """
        if not texts:
            return []
        limit = CHARACTERS_PER_TOKEN * self.max_tokens
        first, second = (0, 1) if self.claim_first else (1, 0)
        cut = [
            text[:limit] if isinstance(text, str) else (text[first][:limit], text[second][:limit])
            for text in texts
        ]
        columns = self.tokenizer(cut, truncation=True, max_length=self.max_tokens)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def forward(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """Return the logits [batch, labels] and the first token's vector [batch, width]."""
        padded = self.tokenizer.pad(list(tokens), return_tensors="pt")
        # The inputs go in one copy, as each copy waits for the device.
        sent = torch.stack(list(padded.values())).to(self.model.device)
        batch = dict(zip(padded, sent, strict=True))
        # Not `output_hidden_states`, whose hooks stay on the model.
        states: list[Tensor] = []
        hook = self.model.base_model.register_forward_hook(lambda *call: states.append(call[2][0]))
        with hook, self.runtime.autocast():
            logits = self.model(**batch).logits
        return logits[:, self._columns].float(), states[0][:, 0].float()

    def infer(self, texts: Sequence[Text], name: str) -> Iterator[tuple[list[int], Tensor, Tensor]]:
        """Yield (positions in `texts`, logits, vectors) for batches of similar length.

        The batches come in any order. `name` labels the progress bar.
        """
        self.eval()
        lengths = [
            len(tokens["input_ids"])
            for start in range(0, len(texts), 4096)
            for tokens in self.tokenize(texts[start : start + 4096])
        ]
        for positions in progress(batches_by_length(lengths, self.runtime), name):
            # Tokenized again, as the tokens of millions of pairs would not fit in memory.
            with torch.no_grad():
                logits, vectors = self(self.tokenize([texts[position] for position in positions]))
            yield positions, logits.cpu(), vectors.to("cpu", copy=True)

    def logits(self, texts: Sequence[Text], name: str) -> Tensor:
        """Return the logits of the texts, [texts, labels]."""
        result = torch.empty(len(texts), len(self.labels))
        for positions, logits, _ in self.infer(texts, name):
            result[positions] = logits
        return result

    def probabilities(self, texts: Sequence[Text], name: str = "predict") -> np.ndarray:
        """Return temperature-scaled probabilities [texts, labels], scoring repeats only once."""
        row = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        found = (self.logits(list(row), name) / self.temperature).softmax(-1)
        return found.numpy()[[row[text] for text in texts]]


def finetune_classifiers(
    learners: Sequence[tuple[TextClassifier, Sequence[Text]]],
    targets: Tensor,
    dev_score: Callable[[], float],
    settings: ScheduleSettings,
    seed: int,
    checkpoint_path: Path | None = None,
    loss: Callable[..., Tensor] = nn.functional.cross_entropy,
    order: Sequence[int] | None = None,
    sorted_together: int = 8,
    after_update: Callable[[int], None] | None = None,
    second: SecondChoice | None = None,
) -> Curve:
    """Fine-tune classifiers together, each on its own texts, and return the learning curve.

    `loss` gets each classifier's logits and then the batch's targets. `order` lists the examples to
    train on, and is by default each one once. Batches go by the first classifier's lengths.
    """
    models = nn.ModuleList(model for model, _ in learners)
    views = [model.tokenize(texts) for model, texts in learners]

    def loss_of(together: Any, batch: Sequence[int]) -> Tensor:
        logits = [
            model([view[row] for row in batch])[0]
            for model, view in zip(together, views, strict=True)
        ]
        return loss(*logits, targets[batch].to(logits[0].device))

    lengths = [len(tokens["input_ids"]) for tokens in views[0]]
    order = range(len(targets)) if order is None else order
    batches = plan_batches(order, lengths, settings.batch_size, seed, sorted_together)
    runtime = learners[0][0].runtime
    return finetune(
        models, runtime, batches, loss_of, dev_score, settings, seed, checkpoint_path, after_update,
        second,
    )  # fmt: skip
