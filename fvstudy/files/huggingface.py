"""Opens a Hugging Face data set: by its name on the hub, or from a folder in one of its layouts."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fvstudy.errors import StudyError

UNLABELLED = -1
COMMIT = "[0-9a-f]{40}"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?")
_TABLE = re.compile(r"(?i)\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz)$")


class ClassNumber(int):
    """A value of a `ClassLabel` column. It stays the number that is stored, and knows its name."""

    name: str | None = None  # an unlabelled row has none


def classes_in(schema: Any) -> dict[str, dict[int, ClassNumber]]:
    """Return the values of each `ClassLabel` column, from what `datasets` notes in a schema."""
    classes = dict[str, dict[int, ClassNumber]]()
    with suppress(LookupError, TypeError, ValueError, AttributeError):  # another tool wrote it
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for column, feature in features.items():
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
                classes[column] = {UNLABELLED: ClassNumber(UNLABELLED)}
                for number, name in enumerate(feature["names"]):
                    classes[column][number] = ClassNumber(number)
                    classes[column][number].name = name
    return classes


@dataclass(frozen=True)
class Split:
    """One split of a Hugging Face data set, which the readers take in a file's place."""

    stem: str  # its name
    place: str  # for messages
    table: Any  # Arrow's

    def __str__(self) -> str:
        return self.place


def hub_name(path: str, folder: Path) -> tuple[str, str | None] | None:
    """Return the name and revision in a path of the form `owner/name@revision`, or else None.

    With no revision, it is a local path if it ends like a table or if `folder` has its first part.
    So a mistyped `mine/reviews` never brings in a stranger's data.
    """
    found = _HUB_NAME.fullmatch(path)
    if not found or (folder / path).exists() or _TABLE.search(path):
        return None
    return (found[1], found[2]) if found[2] or not (folder / path).parent.exists() else None


def pinned(path: str, folder: Path) -> str:
    """Return a hub name with the commit that it stands for today, and any other path unchanged."""
    name, revision = hub_name(path, folder) or (None, None)
    if name is None or re.fullmatch(COMMIT, revision or ""):
        return path
    from huggingface_hub import dataset_info

    try:
        return f"{name}@{dataset_info(name, revision=revision, timeout=60).sha}"
    except Exception as error:  # the hub's client raises no narrower kind
        raise StudyError(
            f'"{path}" is no file or folder in {folder.resolve()}, and the Hugging Face hub did '
            f"not give a data set of that name: {_cause(error)}"
        ) from None


def is_saved(folder: Path) -> bool:
    """Return whether `save_to_disk` wrote a folder."""
    is_one_split = (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()
    return is_one_split or (folder / "dataset_dict.json").is_file()


def open_splits(
    source: str | Path, config: str | None = None, revision: str | None = None
) -> dict[str, Split]:
    """Return the splits of a data set by name. `source` is a folder, or a name on the hub."""
    import datasets

    datasets.disable_progress_bars()
    try:
        if isinstance(source, Path) and is_saved(source):
            loaded = datasets.load_from_disk(str(source))
        else:
            # From a cache of its own, `datasets` would take any other revision when it is offline.
            with TemporaryDirectory() as cache:
                name = str(source.resolve()) if isinstance(source, Path) else source
                loaded = datasets.load_dataset(
                    name, config, revision=revision, cache_dir=cache, keep_in_memory=True
                )
    except Exception as error:  # `datasets` wraps what its parsers and the hub's client raise
        cause = _cause(error)
        if "Config name is missing" in cause:
            cause = f"{cause.partition(' Example')[0]}; name one as `config` in params.yaml"
        raise StudyError(f"{source}: cannot load this Hugging Face data set: {cause}") from None
    if not isinstance(loaded, dict):
        return {"test": Split("test", str(source), loaded.data.table)}
    return {
        str(name): Split(str(name), f"{source}, split {name}", split.data.table)
        for name, split in loaded.items()
    }


def _cause(error: Exception) -> str:
    return " ".join(f"{error} {error.__cause__ or ''}".split())[:500]
