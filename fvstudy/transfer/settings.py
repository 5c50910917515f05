"""Settings of the transfer half."""

from typing import Annotated, Literal

from pydantic import Field

from fvstudy.settings import Count, Positive, Section, Seed, TrainingSettings

Domain = Literal["fever", "fnc"]


def system_name(method: str, text: str) -> str:
    return method if method == "lex" else f"{method}-{text}"


class PairsSettings(Section):
    key = "pairs"
    # From each domain; null takes all.
    train: Count | None = None  # as evenly from each label as its size allows
    dev: Count | None = None
    test: Count | None = None
    article_words: Count = 110  # an FNC article is cut to these; the model reads no more
    seed: Seed = 0


class MaskSettings(Section):
    key = "mask"
    ner_model: str = "dslim/bert-base-NER"
    dates_and_ordinals: bool = True  # masked in the paper's text, and not in its Table 1
    window_tokens: Annotated[int, Field(ge=128, strict=True)] = 384  # later names go unseen


class ClassifierSettings(TrainingSettings):
    key = "classifier"
    supervised_weight: Positive = 0.0875  # of the cross-entropies, against the consistency loss
