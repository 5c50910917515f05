"""Settings of the transfer half."""

import re
from typing import Annotated, Final, Literal, NamedTuple

from pydantic import Field

from fvstudy.settings.base import (
    Count,
    EpochSettings,
    NonNegative,
    Number,
    Positive,
    Section,
    Seed,
    Share,
    TrainingSettings,
)
from fvstudy.settings.data import PublicSet

Domain = str  # fever, fnc, or a name in own.pairs
PaperScheme = Literal["oa-ner", "oa-ner+ss", "figer"]  # those that a stored model can apply
Scheme = Annotated[str, Field(pattern="^[a-z][a-z0-9_+-]*$")]  # any that notebook 25 defines
PLAIN: Final = "plain"  # the text of a model that reads no masks
MIX: Final = "mix"  # the source of the classifier that learns from several
BASE_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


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


class TyperSettings(EpochSettings):
    key = "typer"
    model: str = SMALL_ENCODER  # frozen
    titles: Count | None = None
    epochs: Count = 4  # over the titles
    learning_rate: Positive = 0.002
    weight_decay: NonNegative = 0.1
    context_penalty: Positive = 0.0003  # on the weights that the names in sentences teach
    seed: Seed = 0


class SupersenseSettings(TrainingSettings):
    key = "supersenses"
    model: str = "distilbert/distilbert-base-uncased"
    max_tokens: Annotated[int, Field(ge=16)] = 192
    examples: Count = 9600  # sentences
    batch_size: Count = 32
    learning_rate: Positive = 0.00015
    evaluations: Count = 2
    seed: Seed = 0


class ProbeSettings(Section):
    key = "probe"
    pairs: Count = 400  # of each domain's test: they are renamed, and show the attention
    seed: Seed = 0


class ClassifierSettings(TrainingSettings):
    key = "classifier"
    supervised_weight: Positive = 0.0875  # of the cross-entropies, against the consistency loss


class SweepSettings(Section):
    key = "sweep"
    scheme: Scheme = "figer"
    examples: Count | None = None  # null is the classifier's budget
    seed: Seed = 0


class MorePairsSettings(Section):
    key = "more_pairs"
    train: Count = 25600  # from each source of grid.budgets
    scheme: PaperScheme = "figer"


class ZeroShotSettings(Section):
    key = "zero_shot"
    model: str = "cross-encoder/nli-deberta-v3-xsmall"
    max_tokens: Annotated[int, Field(ge=16)] = 128


_RUN_NAME = re.compile(r"(lex|ts)-([a-z][a-z0-9_]*)-(0|[1-9]\d{0,8})")


class SelectedRun(NamedTuple):
    method: str
    source: str
    seed: int

    @classmethod
    def parse(cls, name: str) -> "SelectedRun":
        if not (found := _RUN_NAME.fullmatch(name)):
            raise ValueError(f'"{name}" is not METHOD-SOURCE-SEED, such as lex-fever-0 or ts-fnc-1')
        return cls(found[1], found[2], int(found[3]))

    @property
    def system(self) -> str:
        return f"selected-{self.method}"


class RelatednessSettings(Section):
    key = "relatedness"
    model: str = SMALL_ENCODER  # frozen
    max_tokens: Annotated[int, Field(ge=16)] = 256
    pairs: Count = 2000  # that its three numbers are fitted on
    least: Share = 0.25  # a pair less likely than this to be related is not read
    odds: dict[str, Positive] = Field(default={})  # by source: of related, before a pair is seen


class StanceReaderSettings(TrainingSettings):
    """Tuning the reader of our classifier, and what it is shown."""

    model: str = "cross-encoder/nli-deberta-v3-xsmall"
    max_tokens: Annotated[int, Field(ge=16)] = 128
    examples: Count = 2400
    batch_size: Count = 16
    learning_rate: Positive = 0.00003
    evaluations: Count = 2
    frozen_layers: Annotated[int, Field(ge=0, strict=True)] | None = 6
    shortlist: Count = 5  # the best sentences by word overlap go to the selector...
    sentences: Count = 3  # ...and its best to the reader
    hearsay: bool = False  # in a new domain, a hedged `agree` counts half as `discuss`


class SelectedSettings(StanceReaderSettings):
    key = "selected"
    dev_pairs: Count = 400
    scheme: PaperScheme = "figer"  # the student's
    supervised_weight: Positive = 1.0


class MixSettings(StanceReaderSettings):
    key = "mix"
    model: str = BASE_NLI
    max_tokens: Annotated[int, Field(ge=16)] = 320
    examples: Count = 5800
    learning_rate: Positive = 0.00004
    dropout: Share = 0.0
    evaluations: Count = 1
    shortlist: Count = 12
    sentences: Count = 5
    hearsay: bool = True
    shares: dict[PublicSet, Positive] = Field(  # of the examples that are not contrastive
        default={"vitaminc": 0.52, "healthver": 0.31, "scifact": 0.115, "wice": 0.055}, min_length=1
    )
    contrastive_share: Annotated[Number, Field(ge=0, lt=1)] = 0.28
    dev_pairs: Count = 75  # of each of those sets
    calibrate_on: PublicSet = "covidfact"  # best one that it does not train on
    seed: Seed = 0


class PretrainedSettings(Section):
    key = "pretrained"
    model: str = BASE_NLI
    max_tokens: Annotated[int, Field(ge=128)] = 512  # of a window, with the claim
