"""Running text as sentences."""

from sentencex import segment


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in segment("en", text) if sentence.strip()]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    spans, end = [], 0
    for sentence in split_sentences(text):
        start = text.index(sentence, end)
        spans.append((start, end := start + len(sentence)))
    return spans
