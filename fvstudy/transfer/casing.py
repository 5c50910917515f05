"""Ordinary capitals for a text that has none, or only capitals. A cased NER model needs them."""

import re
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_WORD = re.compile(r"(?<![\w'\u2019])[^\W\d_]+")
SHORTEST_LONG_WORD = 4  # a headline leaves "of" and "the" in lower case
ACRONYM_LETTERS = 5


def _has_telling_case(words: list[str]) -> bool:
    long = [word for word in words[1:] if len(word) >= SHORTEST_LONG_WORD]
    long = [word for word in long if word.lower() not in ENGLISH_STOP_WORDS]
    capitalised = sum(word[0].isupper() for word in long)
    is_lower = all(word.islower() for word in words)
    return (
        not is_lower
        and (len(long) < 3 or capitalised < len(long))
        and not all(word.isupper() for word in words)
    )


def restore_case(text: str, tokenizer: Any) -> str:
    """Each word in the spelling that the tokenizer knows best. No character moves."""
    words = _WORD.findall(text)
    if _has_telling_case(words):
        return text

    def rarity(spelling: str) -> tuple[int, int]:
        # A vocabulary lists its commonest pieces first. A word in many pieces is often a name.
        pieces = tokenizer.encode(f" {spelling}", add_special_tokens=False)
        return (1, pieces[0]) if len(pieces) == 1 else (len(pieces), 0)

    def usual(found: re.Match[str]) -> str:
        word = found[0]
        if word.lower() in ENGLISH_STOP_WORDS and word != "US":
            spellings = [word.lower()]
        else:
            spellings = [word.capitalize(), word.lower()]
            spellings += [word.upper()] if len(word) <= ACRONYM_LETTERS else []
        best = min((s for s in spellings if len(s) == len(word)), key=rarity, default=word)
        return best[0].upper()[0] + best[1:] if found.start() == 0 else best

    return _WORD.sub(usual, text)
