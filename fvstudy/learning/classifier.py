"""A pretrained encoder with a classification head: the model that both halves fine-tune."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from fvstudy.learning.int8 import use_int8
from fvstudy.learning.pretrained import batches_by_length, load_pretrained
from fvstudy.learning.processes import in_group, in_processes, process_index
from fvstudy.progress import progress
from fvstudy.runtime import Runtime, seed_torch
from fvstudy.settings import ScheduleSettings, TrainingSettings
from fvstudy.storage import read_manifest, versioned_folder

Text = str | tuple[str, str]
Tokens = Mapping[str, list[int]]
BERT_LIKE = ("bert", "roberta", "deberta-v2")
# Far more than any text needs. The tokenizer keeps all that it cuts off, which can take gigabytes.
CHARACTERS_PER_TOKEN = 20
FEWEST_BATCHES_TO_SHARE = {"cpu": 16, "cuda": 1000}  # fewer are done before processes have started


def _finish_first_token_only(model: Any) -> None:
    """The head reads one token, so after the last attention the others need no more work."""
    if model.config.model_type in BERT_LIKE:
        model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(state[:, :1] for state in states)
        )


def _score_near_distances_only(model: Any) -> None:
    """DeBERTa scores every distance that it knows, though a short text has only the nearest."""

    def crop(attention: Any, args: tuple[Tensor, ...], named: dict[str, Any]) -> Any:
        table = named["rel_embeddings"]
        middle = len(table) // 2
        span = attention.pos_ebd_size = min(args[0].shape[1], middle)
        return args, named | {"rel_embeddings": table[middle - span : middle + span]}

    if model.config.model_type == "deberta-v2" and model.base_model.encoder.relative_attention:
        for layer in model.base_model.encoder.layer:
            layer.attention.self.register_forward_pre_hook(crop, with_kwargs=True)


class TextClassifier(nn.Module):
    """Outputs come in the order of `labels`, whatever order the head has."""

    def __init__(
        self, model: Any, tokenizer: Any, labels: Sequence[str], max_tokens: int, runtime: Runtime
    ) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.labels, self.runtime = [str(label) for label in labels], runtime
        self.max_tokens = min(max_tokens, tokenizer.model_max_length)
        self._columns = [model.config.label2id[label] for label in self.labels]
        _finish_first_token_only(model)
        _score_near_distances_only(model)

    @classmethod
    def start(
        cls,
        settings: TrainingSettings,
        labels: Sequence[str],
        runtime: Runtime,
        seed: int,
        head_names: Mapping[str, str] | None = None,
    ) -> "TextClassifier":
        """With a new head, unless the model's own outputs are just the keys of `head_names`."""

        def configure(config: Any) -> None:
            own = [name.lower() for _, name in sorted(config.id2label.items())]
            order = (
                [head_names[name] for name in own]
                if head_names and sorted(own) == sorted(head_names)
                else labels
            )
            config.id2label = dict(enumerate(map(str, order)))
            config.label2id = {label: column for column, label in config.id2label.items()}
            for name, value in config.to_dict().items():
                if "dropout" in name and isinstance(value, float):
                    setattr(config, name, settings.dropout)

        seed_torch(seed)
        parts = load_pretrained(
            AutoModelForSequenceClassification, settings.model, runtime, configure
        )
        return cls(*parts, labels, settings.max_tokens, runtime)

    def save(self, folder: Path, kind: str, settings: ScheduleSettings, **details: Any) -> None:
        details |= {"labels": self.labels, "settings": settings.model_dump()}
        with versioned_folder(folder, kind, **details) as draft:
            self.model.save_pretrained(draft)
            self.tokenizer.save_pretrained(draft)

    @classmethod
    def load(cls, folder: Path, kind: str, runtime: Runtime) -> "TextClassifier":
        manifest = read_manifest(folder, kind)
        parts = load_pretrained(AutoModelForSequenceClassification, str(folder), runtime)
        return cls(*parts, manifest["labels"], manifest["settings"]["max_tokens"], runtime)

    def for_inference(self) -> "TextClassifier":
        """Hold the weights in the runtime's precision, which saves casting them for each batch."""
        if self.runtime.int8:
            use_int8(self.model)
        return self.to(self.runtime.dtype).eval()

    def tokenize(self, texts: Sequence[Text]) -> list[Tokens]:
        """The longer text of a pair is cut first, so neither can be too long to fit."""
        if not texts:
            return []
        most = CHARACTERS_PER_TOKEN * self.max_tokens
        cut = [t[:most] if isinstance(t, str) else (t[0][:most], t[1][:most]) for t in texts]
        columns = self.tokenizer(cut, truncation=True, max_length=self.max_tokens)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def forward(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """Logits [batch, labels] and the first token's vector [batch, width]."""
        batch = self.tokenizer.pad(list(tokens), return_tensors="pt").to(self.model.device)
        # Not `output_hidden_states`, whose hooks stay, and cannot be sent to another process.
        states: list[Tensor] = []
        hook = self.model.base_model.register_forward_hook(lambda *call: states.append(call[2][0]))
        with hook, self.runtime.autocast():
            logits = self.model(**batch).logits
        return logits[:, self._columns].float(), states[0][:, 0].float()

    def infer(self, texts: Sequence[Text], name: str) -> Iterator[tuple[list[int], Tensor, Tensor]]:
        """(positions in `texts`, logits, vectors) for batches of like length, in any order."""
        self.eval()
        lengths = [
            len(tokens["input_ids"])
            for start in range(0, len(texts), 4096)
            for tokens in self.tokenize(texts[start : start + 4096])
        ]
        batches, count = batches_by_length(lengths, self.runtime), self.runtime.processes

        def read(positions: list[int]) -> tuple[list[int], Tensor, Tensor]:
            # Tokenized again, as the tokens of millions of pairs would not fit in memory.
            with torch.no_grad():
                logits, vectors = self(self.tokenize([texts[position] for position in positions]))
            return positions, logits.cpu(), vectors.to("cpu", copy=True)

        results: Iterator[tuple[list[int], Tensor, Tensor]] = map(read, batches)
        is_long = len(batches) >= FEWEST_BATCHES_TO_SHARE[self.runtime.device]
        if count > 1 and is_long and not in_group():
            results = in_processes(
                lambda: map(read, batches[process_index() :: count]), self.runtime
            )
        yield from progress(results, name, total=len(batches))

    def logits(self, texts: Sequence[Text], name: str) -> Tensor:
        """[texts, labels]"""
        result = torch.empty(len(texts), len(self.labels))
        for positions, logits, _ in self.infer(texts, name):
            result[positions] = logits
        return result

    def probabilities(self, texts: Sequence[Text], name: str = "predict") -> np.ndarray:
        return self.logits(texts, name).softmax(-1).numpy()
