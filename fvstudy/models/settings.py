"""The types of settings, and the settings that every model's training shares."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from fvstudy.errors import StudyError


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):  # which pydantic would take for 1 or 0
        raise ValueError(f"it must be a number, not {str(value).lower()}")
    return value


Number = Annotated[float, BeforeValidator(_no_truth_value)]
Count = Annotated[int, Field(gt=0, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**31, strict=True)]
Share = Annotated[Number, Field(ge=0, le=1)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Precision = Literal["auto", "fp32", "bf16"]


def describe_fault(fault: Any, section: str = "") -> str:
    """Format one of pydantic's errors as the setting's name and the cause."""
    place = ".".join(str(part) for part in (section, *fault["loc"]) if part != "")
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("value_error", "missing"):
        cause += f", not {fault['input']!r}"
    return f"{place}: {cause}" if place else cause


class Section(BaseModel):
    """The base class of a validated section of params.yaml, which is found under `key`.

    Defaults follow the papers where they give a value.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    key: ClassVar[str] = ""
    retired: ClassVar[tuple[str, ...]] = ()  # former settings, which an older file may still have

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Check settings that a caller gave by keyword. A fault raises a `StudyError`."""
        paths = {name: str(value) for name, value in values.items() if isinstance(value, Path)}
        try:
            return cls(**values | paths)
        except ValidationError as error:
            raise StudyError("\n".join(map(describe_fault, error.errors()))) from None

    @property
    def models(self) -> dict[str, str]:
        """The pretrained models that the section names, by setting."""
        return {name: value for name, value in self if name.endswith("model") and value}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        if not isinstance(values, dict) or cls.model_config["extra"] != "forbid":
            return values
        values = {name: value for name, value in values.items() if name not in cls.retired}
        for name in values:
            if name not in cls.model_fields:
                near = get_close_matches(str(name).lower(), cls.model_fields, n=1)
                hint = f"did you mean {near[0]}?" if near else f"use {', '.join(cls.model_fields)}"
                raise ValueError(f'"{name}" is not a setting; {hint}')
        return values


class RuntimeSettings(Section):
    """Settings for the device and the precision."""

    key = "runtime"
    retired = ("processes",)  # it split batches among GPUs; now each stage has one GPU
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Precision = "auto"  # auto: bf16 where hardware has it


class ScheduleSettings(Section):
    """The length, batch size and learning-rate schedule of fine-tuning an encoder."""

    max_tokens: Annotated[int, Field(ge=16)]
    examples: Count  # how many examples training sees, repeats included
    batch_size: Count
    learning_rate: Positive
    warmup: Share = 0.1  # share of the steps; the rate then falls linearly to zero
    weight_decay: NonNegative = 0.01
    evaluations: Count = 5  # how often dev is scored; the best of these is kept


class TrainingSettings(ScheduleSettings):
    """A fine-tuning schedule, with the pretrained model to start from."""

    model: str  # a name on the Hugging Face hub, or a folder
    dropout: Share = 0.1


class EpochSettings(Section):
    """Settings for training a small network from scratch, by epochs."""

    epochs: Count
    batch_size: Count = 128  # claims
    learning_rate: Positive  # it falls linearly to zero
    weight_decay: NonNegative = 0.01
