"""Tags nouns and verbs with WordNet's 41 supersenses, for the scheme OA-NER + SS.

A supersense is a coarse class of meaning, such as n.food or v.motion. The tagger is a token
classifier that is fine-tuned on DiMSUM.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import AutoModelForTokenClassification

from fvstudy.data.records import CONTINUES, NO_SENSE, SensedSentence
from fvstudy.data.sampling import cycle
from fvstudy.distill.entities import NerOptions
from fvstudy.distill.masking import Mention
from fvstudy.distill.settings import SupersenseSettings
from fvstudy.errors import StudyError
from fvstudy.models.int8 import use_int8
from fvstudy.models.pretrained import batches_by_length, load_pretrained, set_head
from fvstudy.models.runtime import Runtime, seed_torch
from fvstudy.models.training import Curve, finetune, plan_batches
from fvstudy.progress import progress
from fvstudy.search.sentences import sentence_spans
from fvstudy.storage import read_manifest, versioned_folder

SUPERSENSE_TAGGER = "supersense tagger"
NOUN_SENSES = (
    "ACT", "ANIMAL", "ARTIFACT", "ATTRIBUTE", "BODY", "COGNITION", "COMMUNICATION", "EVENT",
    "FEELING", "FOOD", "GROUP", "LOCATION", "MOTIVE", "NATURAL_OBJECT", "OTHER", "PERSON",
    "PHENOMENON", "PLANT", "POSSESSION", "PROCESS", "QUANTITY", "RELATION", "SHAPE", "STATE",
    "SUBSTANCE", "TIME",
)  # fmt: skip
VERB_SENSES = (
    "body", "change", "cognition", "communication", "competition", "consumption", "contact",
    "creation", "emotion", "motion", "perception", "possession", "social", "stative", "weather",
)  # fmt: skip
# Each sense's type in a tag: nouns in capitals.
TAG_TYPES = {f"n.{sense.lower()}": sense for sense in NOUN_SENSES} | {
    f"v.{sense}": sense for sense in VERB_SENSES
}
SENSES = [NO_SENSE, CONTINUES, *TAG_TYPES]
WORDS_READ_TOGETHER = 60
# As DiMSUM splits them: "did n't", "Ada 's". A combining accent stays with its word.
_WORD = re.compile(r"\w+(?=n['\u2019]t\b)|n['\u2019]t\b|['\u2019]\w\w?\b|[\w\u0300-\u036f]+|\S")


class SupersenseTagger(nn.Module):
    """A token classifier that gives each word a supersense, or none."""

    def __init__(self, name: str, max_tokens: int, runtime: Runtime, dropout: float = 0.0) -> None:
        super().__init__()
        self.model, self.tokenizer = load_pretrained(
            AutoModelForTokenClassification,
            name,
            runtime,
            lambda config: set_head(config, SENSES, dropout),
            add_prefix_space=True,  # or RoBERTa would read the words as if run together
        )
        self.max_tokens, self.runtime = max_tokens, runtime

    @classmethod
    def start(cls, settings: SupersenseSettings, runtime: Runtime) -> "SupersenseTagger":
        """Load a pretrained encoder with a new head, ready for fine-tuning."""
        seed_torch(settings.seed)
        return cls(settings.model, settings.max_tokens, runtime, settings.dropout)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "SupersenseTagger":
        """Load a trained tagger for inference."""
        tagger = cls(str(folder), read_manifest(folder, SUPERSENSE_TAGGER)["max_tokens"], runtime)
        if runtime.int8:
            use_int8(tagger.model)
        return tagger

    def save(self, folder: Path, settings: SupersenseSettings, ner: NerOptions) -> None:
        """Save the model and its tokenizer, with the options for finding names."""
        details = {"max_tokens": self.max_tokens, **asdict(ner), "settings": settings.model_dump()}
        with versioned_folder(folder, SUPERSENSE_TAGGER, **details) as draft:
            self.model.save_pretrained(draft)
            self.tokenizer.save_pretrained(draft)

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return logits [words of all sentences, SENSES], taken at each word's first piece."""
        batch = self.tokenizer(
            [list(words) for words in sentences], is_split_into_words=True, padding=True,
            truncation=True, max_length=self.max_tokens, return_tensors="pt",
        )  # fmt: skip
        with self.runtime.autocast():
            logits = self.model(**batch.to(self.model.device)).logits.float()
        rows = []
        for number, words in enumerate(sentences):
            pieces = reversed(list(enumerate(batch.word_ids(number), number * logits.shape[1])))
            first = {word: at for at, word in pieces}
            rows += [first.get(word, -1) for word in range(len(words))]
        # A word with no piece, or a truncated one, gets a last row that says it has no sense.
        unread = torch.eye(len(SENSES), device=logits.device)[[SENSES.index(NO_SENSE)]]
        return torch.cat([logits.flatten(0, 1), unread])[rows]

    @torch.no_grad()
    def senses(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """Predict one of SENSES for each word of each tokenized sentence."""
        self.eval()
        senses: list[list[str]] = [[] for _ in sentences]
        lengths = [len(words) for words in sentences]
        for positions in progress(batches_by_length(lengths, self.runtime), "tag supersenses"):
            best = self([sentences[position] for position in positions]).argmax(1)
            for at, tagged in zip(
                positions, best.split([lengths[p] for p in positions]), strict=True
            ):
                senses[at] = [SENSES[column] for column in tagged.tolist()]
        return senses

    def mentions(self, texts: Iterable[str]) -> dict[str, list[Mention]]:
        """Return the nouns and verbs of each distinct text, typed by their supersenses.

        A multiword expression such as "gave up" is one mention.
        """
        found: dict[str, list[Mention]] = {text: [] for text in texts}
        chunks = [(text, words) for text in found for words in _word_chunks(text)]
        senses = self.senses([[word[0] for word in words] for _, words in chunks])
        for (text, words), tagged in zip(chunks, senses, strict=True):
            inside = False
            for word, sense in zip(words, tagged, strict=True):
                if sense in TAG_TYPES and word[0][0].isalnum():
                    found[text].append(Mention(*word.span(), TAG_TYPES[sense]))
                    inside = True
                elif inside and sense == CONTINUES and word[0][0].isalnum():
                    found[text][-1] = found[text][-1]._replace(end=word.end())
                else:
                    inside = False
        return found


def _word_chunks(text: str) -> list[list[re.Match[str]]]:
    """Split a text into sentences of words, and long sentences into chunks that the model reads."""
    sentences = (list(_WORD.finditer(text, *span)) for span in sentence_spans(text))
    return [
        words[first : first + WORDS_READ_TOGETHER]
        for words in sentences
        for first in range(0, len(words), WORDS_READ_TOGETHER)
    ]


def score_senses(tagger: SupersenseTagger, gold: Sequence[SensedSentence]) -> dict[str, float]:
    """Return the tagger's precision, recall and F1 by DiMSUM's supersense measure.

    A supersense counts on the first word of its expression.
    """
    truth = np.concatenate([sentence.senses for sentence in gold])
    guess = np.concatenate(tagger.senses([sentence.words for sentence in gold]))
    in_gold, in_predicted = (~np.isin(senses, [NO_SENSE, CONTINUES]) for senses in (truth, guess))
    right = (in_gold & (truth == guess)).sum()
    return {
        "precision": float(right / max(1, in_predicted.sum())),
        "recall": float(right / in_gold.sum()),
        "f1": float(2 * right / (in_gold.sum() + in_predicted.sum())),
    }


def train_supersenses(
    tagger: SupersenseTagger,
    train: Sequence[SensedSentence],
    dev: Sequence[SensedSentence],
    settings: SupersenseSettings,
    checkpoint_path: Path | None = None,
) -> Curve:
    """Fine-tune the tagger, keep its best checkpoint by dev F1, and return the learning curve."""
    if unknown := {sense for sentence in train for sense in sentence.senses}.difference(SENSES):
        raise StudyError(f'the supersense "{min(unknown)}" is not one of {", ".join(TAG_TYPES)}')

    def loss_of(model: nn.Module, batch: Sequence[int]) -> Tensor:
        logits = model([train[row].words for row in batch])
        targets = [SENSES.index(sense) for row in batch for sense in train[row].senses]
        return cross_entropy(logits, torch.tensor(targets, device=logits.device))

    order = cycle(range(len(train)), settings.examples, np.random.default_rng(settings.seed))
    lengths = [len(sentence.words) for sentence in train]
    return finetune(
        tagger,
        tagger.runtime,
        plan_batches(order, lengths, settings.batch_size, settings.seed),
        loss_of,
        lambda: score_senses(tagger, dev)["f1"],
        settings,
        settings.seed,
        checkpoint_path,
    )
