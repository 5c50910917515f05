"""Brings an earlier release's params.yaml up to date: DVC needs each setting that it tracks."""

from pathlib import Path

from ruamel.yaml import YAML

from fvstudy.config import Settings
from fvstudy.storage import replacing


def add_new_settings(path: Path) -> list[str]:
    """Write in the sections and settings that the file lacks, and name them. The rest stays."""
    whole, yaml = Settings.read(path).model_dump(), YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    own = yaml.load(path)
    added = [section for section in whole if section not in own]
    own.update({section: whole[section] for section in added})
    for section, values in whole.items():
        for name in values if isinstance(values, dict) else ():
            if name not in own[section]:
                own[section][name] = values[name]
                added.append(f"{section}.{name}")
    if added:
        with replacing(path) as draft:
            yaml.dump(own, draft)
    return added
