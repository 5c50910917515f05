"""Finds the mentions that OA-NER masks: names with an NER model, and numbers with rules."""

from collections.abc import Iterable, Sequence

from transformers import AutoModelForTokenClassification, pipeline

from fvstudy.errors import StudyError
from fvstudy.learning.int8 import use_int8
from fvstudy.learning.pretrained import batches_by_length, load_pretrained
from fvstudy.progress import progress
from fvstudy.runtime import Runtime
from fvstudy.transfer.numeric import numeric_mentions
from fvstudy.transfer.settings import MaskSettings
from fvstudy.transfer.tags import NAME_TYPES, Mention

WINDOW_OVERLAP = 64  # tokens, for a text longer than a window


class EntityTagger:
    def __init__(self, settings: MaskSettings, runtime: Runtime) -> None:
        model, tokenizer = load_pretrained(
            AutoModelForTokenClassification, settings.ner_model, runtime
        )
        if not {f"I-{kind}" for kind in NAME_TYPES} <= set(model.config.label2id):
            raise StudyError(
                f'mask.ner_model "{settings.ner_model}" must tag {", ".join(NAME_TYPES)}'
            )
        if runtime.int8:
            use_int8(model)
        tokenizer.model_max_length = min(tokenizer.model_max_length, settings.window_tokens)
        self._find_names = pipeline(
            "token-classification",
            model=model.to(runtime.dtype),
            tokenizer=tokenizer,
            device=runtime.device,
            aggregation_strategy="first",  # whole words, never part of one
            stride=WINDOW_OVERLAP,
        )
        self._runtime = runtime
        self._left_alone = () if settings.dates_and_ordinals else ("DATE", "ORDINAL")

    def __call__(self, texts: Iterable[str]) -> dict[str, list[Mention]]:
        """The mentions of each distinct text, in order and never overlapping."""
        distinct = list(dict.fromkeys(texts))
        lengths = [len(self._find_names.tokenizer.tokenize(text)) for text in distinct]
        mentions = {}
        for positions in progress(batches_by_length(lengths, self._runtime), "tag entities"):
            batch = [distinct[position] for position in positions]
            for text, found in zip(
                batch, self._find_names(batch, batch_size=len(batch)), strict=True
            ):
                names = [
                    Mention(name["start"], name["end"], NAME_TYPES[name["entity_group"]])
                    for name in found
                    if name["entity_group"] in NAME_TYPES
                ]
                numbers = [m for m in numeric_mentions(text) if m.type not in self._left_alone]
                mentions[text] = merge_mentions(names, numbers)
        return mentions


def merge_mentions(names: Sequence[Mention], numbers: Sequence[Mention]) -> list[Mention]:
    """A name wins where they overlap: the 11 of "Apollo 11" is no number."""
    clear = [
        n for n in numbers if all(n.end <= name.start or name.end <= n.start for name in names)
    ]
    return sorted([*names, *clear])
