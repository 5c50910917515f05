"""Whether a text is plainly not English. An English model would answer all the same."""

from functools import cache, lru_cache
from typing import Any

READ_CHARACTERS, FEWEST_WORDS = 2000, 4
# Of another language against English: for a text, and for its words that are no names. Chosen on
# the training claims of FEVER, FNC-1, COVID-Fact and SciFact, so that none in English is refused.
LEAST_ODDS, LEAST_ODDS_WITHOUT_NAMES = 80, 6


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@lru_cache(maxsize=1024)
def is_foreign(text: str) -> bool:
    """Names say nothing of the language, so it must also seem foreign without them."""
    first, *rest = (opening := text[:READ_CHARACTERS]).split() or [""]
    if opening.isascii() and len(rest) + 1 < FEWEST_WORDS:
        return False
    common = " ".join(word for word in rest if not word[0].isupper())
    return _odds(opening) > LEAST_ODDS and _odds(common or first) > LEAST_ODDS_WITHOUT_NAMES


def _odds(text: str) -> float:
    shares = dict(_identifier().rank(text))
    return max(shares.values()) / max(shares["en"], 1e-30)
