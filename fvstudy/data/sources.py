"""Which files of a data folder the study reads, and where the official ones come from."""

from pathlib import Path
from typing import NamedTuple

from fvstudy.data.download import Source, fetch
from fvstudy.errors import StudyError

SPLITS = ("train", "dev", "test")
_FEVER_URL = "https://fever.ai/download/fever/"
_FEVER_SHA256 = {
    "train.jsonl": "eba7e8f87076753f8494718b9a857827af7bf73e76c9e4b75420207d26e588b6",
    "paper_dev.jsonl": "41158707810008747946bf23471e82df53e77a513524b9e3ec1c2e674ef5ef8c",
    "paper_test.jsonl": "fb7b0280a0adc2302bbb29bfb7af37274fa585de3171bcf908f180642d11d88e",
    "wiki-pages.zip": "4b06d95da6adf7fe02d2796176c670dacccb21348da89cba4c50676ab99665f2",
}
_FNC_URL = (
    "https://raw.githubusercontent.com/FakeNewsChallenge/fnc-1/"
    "29d473af2d15278f0464d5e41e4cbe7eb58231f2/"
)
_FNC_SHA256 = {
    "train_stances.csv": "89d2e76db8ddb3a68d9dc7e572bc84c3cba7fb61827b3ee10925885245d7d167",
    "train_bodies.csv": "f1960cf7aa6972a9308aedbd3b393ab773893604d7d323378b75f66112f0c27a",
    "competition_test_stances.csv": (
        "39d5c2572e61d2f65116fdd20183aeff533abaf26134078966c337e6a8ec3329"
    ),
    "competition_test_bodies.csv": (
        "60c9eeb15b904764d2e6512eaea31c6edf148206867284a281e11c29c9919046"
    ),
}
# In order of preference. Only the last of each is downloaded and held to its checksums.
OWN_CLAIMS = "own-claims"
FEVER_FOLDERS = (OWN_CLAIMS, "fever-sample", "fever-subset", "fever-official")
FNC_FOLDERS = ("fnc-sample", "fnc-1")


class FeverFiles(NamedTuple):
    name: str
    train: Path
    dev: Path
    test: Path
    pages: Path
    unfiltered: Path  # claims that were not chosen to suit the corpus; dev, except in the subset


class FncFiles(NamedTuple):
    name: str
    train_stances: Path
    train_bodies: Path
    test_stances: Path
    test_bodies: Path


def _first_present(data: Path, names: tuple[str, ...]) -> Path:
    return next((data / name for name in names if (data / name).is_dir()), data / names[-1])


def files_named(folder: Path, name: str) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.stem.lower() == name)


def named_file(folder: Path, name: str) -> Path:
    """The one of that name, in any format."""
    found = files_named(folder, name)
    if not found:
        raise StudyError(f"{folder} holds nothing named {name}, such as {name}.csv or {name}.jsonl")
    if found[1:]:
        raise StudyError(f"{folder} holds both {found[0].name} and {found[1].name}; keep one")
    return found[0]


def fever_files(data: Path) -> FeverFiles:
    folder = _first_present(data, FEVER_FOLDERS)
    if folder.name == OWN_CLAIMS:
        train, dev, test, corpus = (named_file(folder, name) for name in (*SPLITS, "corpus"))
        return FeverFiles(folder.name, train, dev, test, corpus, dev)
    unpacked = folder / "wiki-pages"
    pages = unpacked if unpacked.is_dir() else folder / "wiki-pages.zip"
    official = folder.name == FEVER_FOLDERS[-1]
    splits = ("train", "paper_dev", "paper_test") if official else SPLITS
    paths = [*(folder / f"{split}.jsonl" for split in splits), pages]
    subset = folder.name == "fever-subset"
    paths.append(data / FEVER_FOLDERS[-1] / "paper_dev.jsonl" if subset else paths[1])
    for path in dict.fromkeys(paths):
        if path.parent.name == FEVER_FOLDERS[-1] and path != unpacked:
            fetch(Source(_FEVER_URL + path.name, _FEVER_SHA256[path.name]), path)
    return FeverFiles(folder.name, *paths)


def fnc_files(data: Path) -> FncFiles:
    folder = _first_present(data, FNC_FOLDERS)
    if folder.name == FNC_FOLDERS[-1]:
        for name, sha256 in _FNC_SHA256.items():
            fetch(Source(_FNC_URL + name, sha256), folder / name)
    return FncFiles(folder.name, *(folder / name for name in _FNC_SHA256))
