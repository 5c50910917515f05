"""Brings an earlier release's params.yaml up to date: DVC needs each setting that it tracks."""

from pathlib import Path

from ruamel.yaml import YAML

from fvstudy.config import Settings
from fvstudy.storage import replacing


def add_new_settings(path: Path) -> list[str]:
    """Write in the sections and grid lists that the file lacks, and name them. The rest stays."""
    whole, yaml = Settings.read(path).model_dump(), YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    own = yaml.load(path)
    sections, lists = (
        {name: value for name, value in wanted.items() if name not in found}
        for wanted, found in ((whole, own), (whole["grid"], own["grid"]))
    )
    if sections or lists:
        own.update(sections)
        own["grid"].update(lists)
        with replacing(path) as draft:
            yaml.dump(own, draft)
    return [*sections, *(f"grid.{name}" for name in lists)]
