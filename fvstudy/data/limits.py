"""How large an input may be. Each limit is far above real use."""

from fvstudy.errors import StudyError

CLAIM_CHARACTERS = 100_000
LINE_CHARACTERS = 10_000_000  # also a CSV cell, a pair's evidence, and a text file of a corpus
TABLE_BYTES = 2 * 10**9  # claims and pairs, which are held in memory
CORPUS_BYTES = 32 * 10**9  # a file, or a zip unpacked; they are streamed


def check_length(text: str, limit: int, what: str) -> str:
    if len(text) > limit:
        raise StudyError(f"{what} is longer than the limit of {limit:,} characters; split it")
    return text


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise StudyError(
            f"{what} has {size / 1e9:,.1f} GB, and the limit is {limit / 1e9:g} GB; split it"
        )
