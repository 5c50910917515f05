"""Reads a user's labelled pairs and claims, and maps their labels to the study's."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from fvstudy.data.fever import claim_text, evidence_groups
from fvstudy.data.records import FEVER_LABEL, Claim, Label, Pair, Sentence, Stance, nfc
from fvstudy.data.rows import Row
from fvstudy.data.sources import SPLITS, files_named, named_file
from fvstudy.errors import StudyError
from fvstudy.files.claims import by_claim, evidence_text
from fvstudy.files.columns import Columns
from fvstudy.files.huggingface import (
    UNLABELLED,
    ClassNumber,
    Split,
    hub_name,
    is_saved,
    open_splits,
)
from fvstudy.files.tables import AS_WRITTEN, read_rows

if TYPE_CHECKING:
    from fvstudy.settings import OwnPairs

Record = TypeVar("Record")
SPLIT_NAMES = {"train": ["train"], "dev": ["dev", "validation", "valid", "val"], "test": ["test"]}


class NoLabels(StudyError):
    """Raised for a split whose rows are all unlabelled, as those of a hidden test set are."""


def split_files(path: Path, names: Mapping[str, str] = {}) -> dict[str, Path]:
    """Return the file of each split. A folder needs test, and may have train and dev.

    A single file is the test split. `names` has the files' own names for the splits, if any.
    """
    if not path.is_dir():
        return {"test": path}
    chosen = _split_names(lambda name: bool(files_named(path, name)), names)
    chosen.setdefault("test", "test")
    return {split: named_file(path, name.lower()) for split, name in chosen.items()}


def _split_names(is_there: Callable[[str], bool], given: Mapping[str, str]) -> dict[str, str]:
    """Return the data's name for each split that it has: the given one, or else a usual one."""
    chosen = {}
    for split, usual in SPLIT_NAMES.items():
        free = (name for name in usual if name not in given.values() and is_there(name))
        if name := given.get(split) or next(free, None):
            chosen[split] = name
    return chosen


def _sources(folder: Path, entry: "OwnPairs") -> Mapping[str, Path | Split]:
    """Return the file, or the split of a Hugging Face data set, for each of an entry's splits."""
    path, given = folder / entry.path, {str(split): to for split, to in entry.splits.items()}
    if on_hub := hub_name(entry.path, folder):
        found = open_splits(on_hub[0], entry.config, on_hub[1])
    elif path.is_dir() and (is_saved(path) or entry.config or _has_hub_layout(path, given)):
        found = open_splits(path, entry.config)
    else:
        return split_files(path, given)
    if len(found) == 1 and not given:
        return {"test": next(iter(found.values()))}
    chosen = _split_names(found.__contains__, given)
    if not set(chosen.values()) <= set(found) or chosen.keys().isdisjoint(("dev", "test")):
        raise StudyError(
            f"{entry.path} has the splits {', '.join(found)}. Say which to use in params.yaml, as "
            f"in `splits: {{test: {list(found)[-1]}}}`"
        )
    return {split: found[name] for split, name in chosen.items()}


def _has_hub_layout(folder: Path, names: Mapping[str, str]) -> bool:
    """Return whether a folder has Parquet shards or a data set card, and no test file."""
    has_test = any(map(Path.is_file, files_named(folder, names.get("test", "test").lower())))
    return not has_test and ((folder / "README.md").is_file() or any(folder.rglob("*.parquet")))


def read_splits(
    folder: Path,
    entry: "OwnPairs",
    read: Callable[[Path | Split], list[Record]],
    splits: Collection[str] = SPLITS,
) -> dict[str, list[Record]]:
    """Read the splits of an entry of own.pairs or own.claims, whose path is relative to `folder`.

    If a Hugging Face data set has no labelled test split, its dev split is used as the test.
    """
    sources, test = dict(_sources(folder, entry)), None
    try:
        test = read(sources.pop("test")) if "test" in sources else None
    except NoLabels as error:
        if "dev" not in sources or "test" in entry.splits:
            raise StudyError(
                f"{error}; name a labelled one with `splits: {{test: NAME}}`"
            ) from None
    if test is None:
        print(f"{sources['dev']} is the test, as no labelled one is there", file=sys.stderr)
        test = read(sources.pop("dev"))
    return {split: read(sources[split]) for split in sources if split in splits} | {"test": test}


def spelling(label: object) -> str:
    """Normalize a label for matching, as spreadsheets turn true into TRUE, and 1 into 1.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", nfc(str(label)).strip().casefold()).replace("_", " ")


def label_text(row: Row, name: str = "label", known: Collection[str] = ()) -> str:
    """Return a row's label as text, even if it is stored as a boolean.

    A `ClassLabel` gives its name, unless its number is among the `known` spellings.
    """
    value = row.get(name)
    if isinstance(value, ClassNumber) and value.name and str(value) not in known:
        return value.name
    return str(value) if isinstance(value, bool) else row.text(name)


def _labelled_rows(
    path: Path | Split, needed: Sequence[str], stances: Mapping[str, Stance], columns: Columns
) -> Iterator[tuple[int, Row, Stance]]:
    """Yield each labelled row with its number, from 1, and its stance."""
    meanings = {spelling(name): stance for name, stance in stances.items()}
    number = unlabelled = 0
    for number, row in enumerate(by_claim(read_rows(path, [*needed, "label"], columns)), 1):
        if "label" in row and (isinstance(path, Split) or type(row.get("label")) is ClassNumber):
            written = spelling(row.get("label")) if row.has("label") else ""
            if written in ("", str(UNLABELLED)) and written not in meanings:
                unlabelled += 1
                continue
        label = label_text(row, "label", meanings)
        if spelling(label) not in meanings:
            raise row.error(
                f'label "{label}" is not one of {", ".join(stances)}; add it to this data\'s '
                f'labels in params.yaml, or give a command --labels "{label}=LABEL"'
            )
        yield number, row, meanings[spelling(label)]
    if number == 0:
        raise StudyError(f"{path}: the file holds no rows")
    if unlabelled == number:
        raise NoLabels(f"{path}: no row has a label")
    if unlabelled:
        print(f"{path}: left out {unlabelled:,} of {number:,} rows, unlabelled", file=sys.stderr)


def _evidence(row: Row) -> str:
    """Return a labelled pair's evidence, without which its label would teach nothing."""
    if not (evidence := nfc(evidence_text(row).strip())):
        empty = row.error('"evidence" is missing or empty')
        raise empty if "evidence" in row else row.missing("evidence")
    return evidence


def read_labelled_pairs(
    path: Path | Split, stances: Mapping[str, Stance], columns: Columns = AS_WRITTEN
) -> list[Pair]:
    """Read labelled pairs. A pair's id is its number from 1, and its group is its `topic`."""
    return [
        Pair(
            str(number),
            claim_text(row),
            _evidence(row),
            stance,
            row.identifier("topic") if row.has("topic") else "",
        )
        for number, row, stance in _labelled_rows(path, ["claim", "evidence"], stances, columns)
    ]


def read_labelled_claims(
    path: Path | Split,
    stances: Mapping[str, Stance],
    needs_gold: bool = False,
    columns: Columns = AS_WRITTEN,
) -> list[Claim]:
    """Read labelled claims, and give them ids such as test-1.

    Either all the verifiable claims have gold evidence, or none does.
    """
    read = _labelled_rows(path, ["claim"], stances, columns)
    rows = [(number, row, FEVER_LABEL[stance]) for number, row, stance in read]
    has_gold = needs_gold or any(row.has("evidence") for _, row, _ in rows)
    return [
        Claim(
            f"{path.stem}-{number}",
            claim_text(row),
            label,
            evidence_groups(row) if has_gold and label != Label.NEI else (),
        )
        for number, row, label in rows
    ]


def check_gold(
    claims: Sequence[Claim], sentences_of: Callable[[str], Sequence[Sentence]], name: str
) -> None:
    """Raise an error if a claim's gold evidence names a sentence that the corpus lacks."""
    for claim in claims:
        for gold in sorted(claim.gold):
            if gold not in {found.id for found in sentences_of(gold.page)}:
                raise StudyError(
                    f'{name}, claim {claim.id}: the corpus has no page "{gold.page}" with a '
                    f"sentence {gold.line}; sentences count from 0"
                )
