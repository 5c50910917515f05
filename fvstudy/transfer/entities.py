"""Finds the mentions that OA-NER masks: names with an NER model, and numbers with rules."""

from collections.abc import Iterable
from pathlib import Path

from transformers import AutoModelForTokenClassification, pipeline

from fvstudy.errors import StudyError
from fvstudy.learning.int8 import use_int8
from fvstudy.learning.pretrained import batches_by_length, load_pretrained
from fvstudy.progress import progress
from fvstudy.runtime import Runtime
from fvstudy.storage import read_manifest, versioned_folder
from fvstudy.transfer.casing import restore_case
from fvstudy.transfer.numeric import numeric_mentions
from fvstudy.transfer.settings import MaskSettings
from fvstudy.transfer.tags import NAME_TYPES, Mention, merge_mentions

KIND = "entity tagger"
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
            cased = [restore_case(text, self._find_names.tokenizer) for text in batch]
            for text, read, found in zip(
                batch, cased, self._find_names(cased, batch_size=len(batch)), strict=True
            ):
                names = [
                    Mention(name["start"], name["end"], NAME_TYPES[name["entity_group"]])
                    for name in found
                    if name["entity_group"] in NAME_TYPES
                ]
                numbers = [m for m in numeric_mentions(read) if m.type not in self._left_alone]
                mentions[text] = merge_mentions(names, numbers)
        return mentions


def save_mask_settings(settings: MaskSettings, folder: Path) -> None:
    """The NER model is not ours, so its name and the rules' settings are all there is to store."""
    with versioned_folder(folder, KIND, settings=settings.model_dump()):
        pass


def load_mask_settings(folder: Path) -> MaskSettings:
    return MaskSettings(**read_manifest(folder, KIND)["settings"])
