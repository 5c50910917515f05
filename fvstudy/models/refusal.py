"""What a reader must not judge, since it would answer with confidence all the same."""

from fvstudy.data.context import claim_parts
from fvstudy.data.language import READ_CHARACTERS, is_foreign
from fvstudy.models.classifier import TextClassifier

FOR_ENGLISH = "is not in English, and the model is for English; see --multilingual"
LEAST_EVIDENCE = 40  # letters in lower case; the language of less cannot be told


def claim_refusal(claim: str, reader: TextClassifier, multilingual: bool) -> str:
    """The cause, if there is one."""
    parts, most = claim_parts(claim), reader.max_tokens // 2 - 2
    if any(reader.count_tokens(part) > most for part in parts):
        return f"a sentence of the claim is longer than the limit of {most} tokens; split it"
    return "" if multilingual or not is_foreign(claim) else f"the claim {FOR_ENGLISH}"


def evidence_refusal(evidence: str, multilingual: bool) -> str:
    opening = evidence[:READ_CHARACTERS]
    letters = sum(len(word) for word in opening.split() if word.isalpha() and not word[0].isupper())
    is_enough = letters >= LEAST_EVIDENCE or not opening.isascii()
    return (
        f"the evidence {FOR_ENGLISH}"
        if is_enough and not multilingual and is_foreign(opening)
        else ""
    )
