"""The hyperparameters of delexicalization, its taggers and the classifiers.

The defaults follow the paper, or the authors' code, where either gives a value.
"""

from typing import Annotated, Final, Literal

from pydantic import Field

from fvstudy.models.settings import (
    Count,
    EpochSettings,
    NonNegative,
    Positive,
    Section,
    Seed,
    TrainingSettings,
)

METHODS = ("lex", "delex", "ts")
PaperScheme = Literal["oa-ner", "oa-ner+ss", "figer"]  # those that a stored model can apply
# Any scheme that 25_delexicalize.ipynb defines.
Scheme = Annotated[str, Field(pattern="^[a-z][a-z0-9_+-]*$")]
PLAIN: Final = "plain"  # in place of a scheme, for a model that reads the original text
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def system_name(method: str, text: str) -> str:
    """Return a classifier's name in the results, such as `lex`, `delex-figer` or `ts-figer`."""
    return method if text == PLAIN else f"{method}-{text}"


class MaskSettings(Section):
    """Settings for finding the entities that every scheme masks."""

    key = "mask"
    ner_model: str = "dslim/bert-base-NER"
    dates_and_ordinals: bool = True  # masked in the paper's text, and not in its Table 1
    # A longer text is tagged in windows, since an NER model can miss the later names.
    window_tokens: Annotated[int, Field(ge=128, strict=True)] = 384


class TyperSettings(EpochSettings):
    """Settings for training the fine-grained entity typer of the FIGER scheme."""

    key = "typer"
    model: str = SMALL_ENCODER  # frozen
    titles: Count | None = None
    epochs: Count = 4  # over the titles
    learning_rate: Positive = 0.002
    weight_decay: NonNegative = 0.1
    context_penalty: Positive = 0.0003  # the L2 penalty on the correction from context
    seed: Seed = 0


class SupersenseSettings(TrainingSettings):
    """Settings for fine-tuning the supersense tagger of the OA-NER + SS scheme."""

    key = "supersenses"
    model: str = "distilbert/distilbert-base-uncased"
    max_tokens: Annotated[int, Field(ge=16)] = 192
    examples: Count = 9600  # sentences
    batch_size: Count = 32
    learning_rate: Positive = 0.00015
    evaluations: Count = 2
    seed: Seed = 0


class ClassifierSettings(TrainingSettings):
    """Settings for fine-tuning the classifiers: lexicalized, delexicalized and student."""

    key = "classifier"
    supervised_weight: Positive = 0.0875  # of the cross-entropies, against the consistency loss


class VariantSettings(ClassifierSettings):
    """Settings that some classifiers take in place of `classifier`, such as another encoder's."""

    key = "variants"
    # It follows the system's name, as in `lex/bert-base`. By default it is the variant's key.
    name: Annotated[str, Field(pattern="^[a-z][a-z0-9_.-]*$")] | None = None
    balanced: bool = True  # false draws the stances in the proportions of the training split
    every_test_set: bool = True  # false answers only the source's and the target's


class TrainOptions(ClassifierSettings, MaskSettings):
    """The settings that `distill.train` takes by keyword. The defaults suit a CPU."""

    model: str = SMALL_ENCODER
    max_tokens: Annotated[int, Field(ge=16)] = 128
    batch_size: Count = 16
    learning_rate: Positive = 0.0001
    seed: Seed = 0
