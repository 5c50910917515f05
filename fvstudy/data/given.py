"""What a user gives from Python: a list, a `datasets.Dataset` or a data frame."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fvstudy.data.limits import check_length
from fvstudy.errors import StudyError


def given_items(items: Any, what: str) -> Iterable[Any]:
    """A table's rows come as mappings."""
    if isinstance(items, Mapping):  # a DatasetDict too, which would give its splits' names
        raise StudyError(f"give a list of {what} or one split, not a mapping of {list(items)[:5]}")
    if isinstance(items, str | Path) or not isinstance(items, Iterable):
        raise StudyError(f"give a list of {what}; put a single one in brackets")
    if hasattr(items, "with_format"):
        return items.with_format(None)
    return items.to_dict("records") if hasattr(items, "iterrows") else items


def given_text(text: str, limit: int, what: str) -> str:
    if re.search(r"[\ud800-\udfff]", check_length(text, limit, what)):  # no tokenizer takes one
        raise StudyError(f"{what} has half an emoji (a lone surrogate)")
    return text
