"""The one downloader."""

from dataclasses import dataclass
from pathlib import Path

import pooch

from fvstudy.errors import StudyError


@dataclass(frozen=True)
class Source:
    url: str
    sha256: str


def fetch(source: Source, target: Path) -> Path:
    """Download to `target` unless it is there. The file appears only whole and checked."""
    if target.exists():
        # pooch would download over it, but it may be the user's own work.
        if (found := pooch.file_hash(target)) != source.sha256:
            raise StudyError(
                f"{target} is not the official file: its SHA-256 is {found}, not {source.sha256}. "
                f"Move it away to have {source.url} downloaded."
            )
        return target
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=60)
        pooch.retrieve(source.url, source.sha256, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # ValueError is pooch's wrong checksum
        raise StudyError(
            f"Could not download {source.url}: {error}\n"
            f"Fetch {target.name} (SHA-256 {source.sha256}) another way, "
            f"put it at {target.resolve()}, and run again."
        ) from None
    return target
