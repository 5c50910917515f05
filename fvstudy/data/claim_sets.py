"""Reads SciFact and WiCE as claims and a corpus. Their evidence is often several sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from fvstudy.data.fever import unique_title
from fvstudy.data.records import Abstract, Claim, Document, Label, Page, SentenceId, nfc
from fvstudy.data.rows import Row, json_rows, plain, published_rows
from fvstudy.data.sources import data_path

SCIFACT_LABELS: dict[str, str] = {Label.SUPPORTS: "SUPPORT", Label.REFUTES: "CONTRADICT"}
_MEANINGS = {plain(label): label for label in Label} | {
    plain(name): Label(label) for label, name in SCIFACT_LABELS.items()
}
# A system has two labels that come with evidence, so REFUTES stands for "partially supported".
WICE_LABELS = {
    "supported": Label.SUPPORTS,
    "partially_supported": Label.REFUTES,
    "not_supported": Label.NEI,
}


class _Entry(BaseModel):
    label: str
    sentences: list[NonNegativeInt]


_EVIDENCE = TypeAdapter(dict[str, _Entry | list[_Entry]])


def abstracts_of(row: Row) -> dict[str, Abstract]:
    """Parse the `evidence` of a row in SciFact's format, by abstract id."""
    if "evidence" not in row:
        raise row.missing("evidence")
    given: Any = row.get("evidence") or {}
    try:
        evidence = (
            _EVIDENCE.validate_json if isinstance(given, str) else _EVIDENCE.validate_python
        )(given)
    except ValidationError:
        raise row.error(
            '"evidence" must be like {"123": {"label": "SUPPORT", "sentences": [2, 5]}}'
        ) from None
    abstracts: dict[str, Abstract] = {}
    for abstract, entries in evidence.items():
        for entry in entries if isinstance(entries, list) else [entries]:
            if (label := _MEANINGS.get(plain(entry.label))) is None:
                raise row.error(f'label "{entry.label}" is not SUPPORT or CONTRADICT')
            if label != Label.NEI:
                sentences = list(dict.fromkeys(entry.sentences))
                abstracts.setdefault(abstract, Abstract(label, [])).sets.append(sentences)
    return abstracts


class ClaimSet(NamedTuple):
    """A data set's training and test claims, with its corpus."""

    train: list[Claim]
    test: list[Claim]
    pages: list[Page]
    topics: dict[str, str]  # by claim; those that cite one page are not independent
    given: dict[str, str]  # by claim, its page, if there is nothing to retrieve


def read_claim_set(data: Path, name: str) -> ClaimSet:
    """Read `scifact` or `wice` from a data folder."""
    return {"scifact": _scifact, "wice": _wice}[name](data_path(data, name))


def _scifact(folder: Path) -> ClaimSet:
    """Read SciFact. Its test set has no labels, so its dev set is used as the test set."""
    pages: list[Page] = []
    title_of, taken = dict[str, str](), set[str]()
    for row in published_rows(folder / "corpus.jsonl"):
        name = row.identifier("doc_id")
        sentences = (" ".join(nfc(sentence).split()) for sentence in row.texts("abstract") or ())
        title = unique_title(row.text("title"), name, taken)
        taken.add(title)
        pages.append(Document(title, {at: text for at, text in enumerate(sentences) if text}, name))
        title_of[name] = title
    cited: dict[str, list[str]] = {}

    def read(split: str) -> Iterator[Claim]:
        for row in json_rows(folder / f"claims_{split}.jsonl"):
            gold, claim_id = abstracts_of(row), row.identifier("id")
            label, *others = {abstract.label for abstract in gold.values()} or {Label.NEI}
            if others:
                raise row.error("its abstracts differ in their label, and a claim has one")
            groups = [
                tuple(SentenceId(title_of[name], line) for line in lines)
                for name, abstract in gold.items()
                for lines in abstract.sets
            ]
            cited[claim_id] = list(map(str, row.get("cited_doc_ids")))
            yield Claim(claim_id, row.text("claim"), label, tuple(groups))

    train, test = list(read("train")), list(read("dev"))
    from scipy.cluster.hierarchy import DisjointSet  # here, as it would slow each command's start

    linked = DisjointSet(name for names in cited.values() for name in names)
    for first, *rest in cited.values():
        for name in rest:
            linked.merge(first, name)
    topics = {claim_id: min(linked.subset(names[0])) for claim_id, names in cited.items()}
    return ClaimSet(train, test, pages, topics, {})


def _wice(folder: Path) -> ClaimSet:
    """Read WiCE, with its dev set as the training set. A claim's page is named by its id."""
    pages: list[Page] = []
    topics: dict[str, str] = {}
    first_of_article: dict[str, str] = {}

    def read(split: str) -> Iterator[Claim]:
        for row in published_rows(folder / f"{split}.jsonl"):
            meta, label = row.get("meta"), WICE_LABELS[row.text("label")]
            name, lines = meta["id"], enumerate(row.texts("evidence") or [])
            pages.append(Document(name, {at: text for at, text in lines if text.strip()}, name))
            topics[name] = first_of_article.setdefault(meta["claim_title"], name)
            sets = filter(None, row.get("supporting_sentences") if label != Label.NEI else ())
            groups = (tuple(SentenceId(name, line) for line in sorted(one)) for one in sets)
            yield Claim(name, row.text("claim"), label, tuple(dict.fromkeys(groups)))

    train, test = list(read("dev")), list(read("test"))
    return ClaimSet(train, test, pages, topics, {page.title: page.title for page in pages})
