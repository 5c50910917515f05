"""How a section of params.yaml is read, and the sections that both halves share."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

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


class Section(BaseModel):
    """The settings under `key` in params.yaml. Defaults are the papers'."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    key: ClassVar[str] = ""

    @property
    def models(self) -> dict[str, str]:
        """The pretrained models that it names, by setting."""
        return {name: value for name, value in self if name.endswith("model") and value}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        checked = isinstance(values, dict) and cls.model_config["extra"] == "forbid"
        for name in values if checked else ():
            if name not in cls.model_fields:
                near = get_close_matches(str(name).lower(), cls.model_fields, n=1)
                hint = f"did you mean {near[0]}?" if near else f"use {', '.join(cls.model_fields)}"
                raise ValueError(f'"{name}" is not a setting; {hint}')
        return values

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            # ruamel reads YAML 1.2, as DVC does. PyYAML would take DVC's 1e-05 for a string.
            values = YAML(typ="safe", pure=True).load(path)
        except (OSError, YAMLError) as error:
            raise StudyError(f"{path}: cannot read the settings: {error}") from None
        if not isinstance(values, dict):
            raise StudyError(f"{path}: expected settings, as lines of `name: value`")
        try:
            return cls.model_validate(values.get(cls.key, {}) if cls.key else values)
        except ValidationError as error:
            faults = [_describe(cls.key, fault) for fault in error.errors()]
            raise StudyError("\n".join(f"{path}: {fault}" for fault in faults)) from None


def _describe(section: str, fault: Any) -> str:
    place = ".".join(str(part) for part in (section, *fault["loc"]) if part != "")
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("value_error", "missing"):
        cause += f", not {fault['input']!r}"
    return f"{place}: {cause}" if place else cause


class Place(Section):
    """The two settings that stand outside any section."""

    profile: str
    root: str  # from the folder of params.yaml to the one with notebooks/ and reports/


class RuntimeSettings(Section):
    key = "runtime"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Precision = "auto"  # auto: bf16 where hardware has it
    processes: Count | None = None  # null: one for each GPU, and 1 on a CPU


class ScheduleSettings(Section):
    """Fine-tuning an encoder."""

    max_tokens: Annotated[int, Field(ge=16)]
    examples: Count  # the budget: how many pairs training sees, repeats included
    batch_size: Count
    learning_rate: Positive
    warmup: Share = 0.1  # share of the steps; the rate then falls linearly to zero
    weight_decay: NonNegative = 0.01
    evaluations: Count = 5  # how often dev is scored; the best of these is kept


class TrainingSettings(ScheduleSettings):
    """The same, from a pretrained model."""

    model: str  # a name on the Hugging Face hub, or a folder
    dropout: Share = 0.1


class EpochSettings(Section):
    """Training a small network from scratch."""

    epochs: Count
    batch_size: Count = 128  # claims
    learning_rate: Positive  # it falls linearly to zero
    weight_decay: NonNegative = 0.01
