"""What `Verifier` and `Classifier` check before they load a user's model."""

from pathlib import Path
from typing import get_args

from fvstudy.errors import StudyError
from fvstudy.runtime import Runtime
from fvstudy.settings import Precision, RuntimeSettings
from fvstudy.storage import MANIFEST


def open_model(model: str | Path, kind: str, precision: str) -> tuple[Path, Runtime]:
    """The model's folder, and the runtime to load it in. `kind` is verifier or classifier."""
    folder, known = Path(model), get_args(Precision)
    if precision not in known:
        raise StudyError(f'precision "{precision}" is not one of {", ".join(known)}')
    if not (folder / MANIFEST).is_file():
        raise StudyError(f"{folder} holds no model; `make {kind}` builds models/PROFILE/{kind}")
    return folder, Runtime.choose(RuntimeSettings.model_validate({"precision": precision}))
