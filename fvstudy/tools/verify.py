"""`fvstudy verify`: verifies claims with our evidence agent, `precise`, or pretrained models."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from fvstudy.data.records import (
    LABELS,
    REFUSED,
    Case,
    Claim,
    Sentence,
    in_context,
    readable_title,
    titled,
)
from fvstudy.extensions.defaults import default_reader, default_selector
from fvstudy.extensions.precise.policy import NEI, VERIFIER, Policy, Verdict
from fvstudy.extensions.precise.reader import READER
from fvstudy.extensions.precise.selector import Selected, Step, score_steps
from fvstudy.extensions.precise.tree import Tree, TreeLimits, grow_trees
from fvstudy.extensions.selection import SELECTOR, gather
from fvstudy.files.claims import checked_claims
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.hub import model_folder
from fvstudy.progress import progress
from fvstudy.search.index import PageIndex
from fvstudy.search.places import companions, has_subject, in_place, is_quotation
from fvstudy.search.retrieval import is_about, missing_words, retrieve
from fvstudy.search.text import overlap
from fvstudy.storage import read_manifest
from fvstudy.tools.answers import Answer
from fvstudy.tools.front import (
    Front,
    all_hold,
    answer_parts,
    claim_parts,
    claim_refusal,
    evidence_refusal,
    log_refusals,
    unless_refused,
)
from fvstudy.tools.index import open_corpus, report_unread

Companions = Callable[[Sentence, str], list[Sentence]]  # from a sentence and a claim
AS_SURE = 0.9  # a set is enough if it gives the label this share of the passage's probability
# These bound the cost of a very long claim or page.
READ_CHARACTERS = 4000  # more than an encoder's 512 tokens
MOST_CANDIDATES = 1000
DEFAULT_PAGES, DEFAULT_CANDIDATES, DEFAULT_SENTENCES = 5, 16, 3
SURE_ENOUGH = 0.8  # the probability that a passage needs to overrule the policy
# With nothing to read, NOT ENOUGH INFO is the answer, but is hardly more likely than the others.
NOTHING_READ = Verdict(np.array([0.33, 0.33, 0.34]), ())
SUPPORTS, REFUTES = 0, 1  # positions in LABELS


def as_passage(selected: Sequence[Sentence]) -> str:
    """Join sentences into the passage that the reader is shown.

    Each page's title comes first, and then its sentences in order, so that a pronoun has its noun.
    Each sentence comes after its own context.
    """
    pages = list(dict.fromkeys(sentence.id.page for sentence in selected))
    ordered = sorted(
        selected, key=lambda sentence: (pages.index(sentence.id.page), sentence.id.line)
    )
    return " ".join(
        f"{readable_title(page)}: {' '.join(map(in_context, sentences))}"
        for page, sentences in groupby(ordered, lambda sentence: sentence.id.page)
    )


def companions_in(index: PageIndex) -> Companions:
    """Return a function that gives the sentences that must be read with one, for a claim."""
    page_of = lru_cache(maxsize=16)(index.sentences)

    @cache
    def companions_of(sentence: Sentence, claim: str) -> list[Sentence]:
        if not index.has_content:  # in a dump, the title says who is meant
            return []
        page = page_of(sentence.id.page)
        return [page[at] for at in companions(page, page.index(sentence), claim)]

    return companions_of


def by_page(sentences: Iterable[Sentence]) -> dict[str, list[Sentence]]:
    """Group sentences by their page, keeping their order."""
    pages = defaultdict(list)
    for sentence in sentences:
        pages[sentence.id.page].append(sentence)
    return pages


def gather_passage(
    claim: str,
    ranked: Sequence[Sentence],
    best: int,
    companions_of: Companions,
    reader: TextClassifier,
) -> Selected:
    """Return a claim's passage: the `best` of the ranked sentences, and what `gather` adds."""
    return tuple(
        gather(
            claim, ranked, best, lambda sentence: titled([sentence]),
            lambda sentence: companions_of(sentence, claim),
            lambda selected: reader.fits(claim, as_passage(selected)),
        )
    )  # fmt: skip


def gather_passages(
    cases: Sequence[Case],
    companions_of: Companions,
    selector: TextClassifier,
    reader: TextClassifier,
    best: int,
) -> list[Selected]:
    """Return each case's passage, by the selector's ranking. A quotation of the claim is first."""

    def passage(case: Case, order: list[int]) -> Selected:
        claim, ranked = case.claim.text, [case.candidates[place] for place in order]
        ranked.sort(key=lambda sentence: not is_quotation(claim, sentence.text))
        return gather_passage(claim, ranked, best, companions_of, reader)

    scores = score_steps(selector, [Step(case.claim, (), case.candidates) for case in cases])
    orders = (row.argsort(descending=True, stable=True).tolist() for row in scores)
    return list(map(passage, cases, orders))


def read_passages(
    reader: TextClassifier, claims: Sequence[str], sets: Sequence[Selected]
) -> np.ndarray:
    """Return the reader's label probabilities [claims, labels] for each claim and its sentences.

    A trained reader has further outputs after the labels, which are dropped.
    """
    texts = list(zip(claims, map(as_passage, sets), strict=True))
    odds = reader.probabilities(texts, "read")[:, : len(LABELS)]
    return odds / odds.sum(1, keepdims=True)


def fewest_sentences(
    reader: TextClassifier,
    claims: Sequence[str],
    verdicts: Sequence[Verdict],
    companions_of: Companions,
) -> list[Verdict]:
    """Shrink each verdict's evidence to few sentences that still give its label.

    Sentences are added until they give the whole passage's label, and redundant ones are then
    dropped. A NOT ENOUGH INFO verdict keeps only its first sentence.
    """
    labels = [int(verdict.probabilities.argmax()) for verdict in verdicts]
    selected = [
        v.evidence[:1] if label == NEI else v.evidence
        for v, label in zip(verdicts, labels, strict=True)
    ]

    def has_antecedents(selected: Selected) -> bool:
        """Check that no pronoun lacks its antecedent, or it would seem to mean another sentence."""
        return len(selected) == 1 or all(
            set(companions_of(found, "")) <= set(selected) for found in selected
        )

    def try_sets(offered: dict[int, Selected]) -> None:
        tried = {row: sentences for row, sentences in offered.items() if has_antecedents(sentences)}
        found = read_passages(reader, [claims[row] for row in tried], list(tried.values()))
        for (row, sentences), given in zip(tried.items(), found, strict=True):
            wanted = AS_SURE * verdicts[row].probabilities[labels[row]]
            if given.argmax() == labels[row] and given.max() >= wanted:
                selected[row] = sentences

    longest = max(map(len, selected), default=0)
    for size in range(1, longest):
        try_sets({row: one[:size] for row, one in enumerate(selected) if len(one) > size})
    for at in reversed(range(longest - 1)):  # the last that was added is needed
        try_sets(
            {row: one[:at] + one[at + 1 :] for row, one in enumerate(selected) if len(one) > at + 1}
        )
    return [
        Verdict(verdict.probabilities, one) for verdict, one in zip(verdicts, selected, strict=True)
    ]


class Verifier(Front):
    """Verifies claims against a corpus, giving each a label and its evidence sentences.

    `model` is a run's models/<profile>/verifier. Without one, pretrained models are used, and
    `reader` may name another NLI model. `precision` is auto, fp32 or bf16. Unless the reader is
    `multilingual`, a claim that is not in English is refused.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        precision: str = "auto",
        reader: str | None = None,
        multilingual: bool = False,
    ) -> None:
        super().__init__(model, precision, reader, multilingual)
        runtime = self.runtime
        self.policy: Policy | None = None
        if model is None:
            self._pages, self._sentences = DEFAULT_PAGES, DEFAULT_CANDIDATES
            self._selector = default_selector(runtime)
            self._reader = default_reader(reader, runtime)
            return
        folder = model_folder(model, VERIFIER)
        stored = read_manifest(folder, VERIFIER)
        self._pages, self._sentences = stored["retrieve"]["pages"], stored["retrieve"]["sentences"]
        self._limits = TreeLimits(**stored["tree"])
        self._selector = TextClassifier.load(folder / "selector", SELECTOR, runtime).uncut()
        self._reader = TextClassifier.load(folder / "reader", READER, runtime).uncut()
        self.policy = Policy.load(folder / "policy")

    def verify(
        self, claims: Iterable[str | Claim | Mapping[str, Any]], corpus: str | Path | PageIndex
    ) -> list[Answer]:
        """Return an answer for each claim, in order. Claims without an id get 1, 2, 3...

        `claims` is texts, or rows with `claim`, such as a `datasets.Dataset`. `corpus` is an index
        from `index_corpus`, or any corpus, which is then indexed on each call.
        """
        records = checked_claims(claims)
        if not isinstance(corpus, PageIndex):
            with open_corpus(Path(corpus)) as index:
                return self.verify(records, index)
        answered = self.answers(records, corpus)
        log_refusals((f"Claim {claim.id}" for claim in records), (cause for _, cause in answered))
        report_unread(corpus)
        return [answer for answer, _ in answered]

    def answers(self, claims: Sequence[Claim], index: PageIndex) -> list[tuple[Answer, str]]:
        """Return each claim's answer with the reason for its refusal, or "" if there is none."""
        causes = [claim_refusal(claim.text, self._reader, self._multilingual) for claim in claims]
        texts, answered = [claim.text for claim in claims], []
        verdicts = unless_refused(texts, causes, partial(self.verdicts, index=index), NOTHING_READ)
        for claim, cause, (given, selected) in zip(claims, causes, verdicts, strict=True):
            if selected and not index.has_dump:
                cause = evidence_refusal(" ".join(s.text for s in selected), self._multilingual)
            answer = Answer(claim.id, LABELS[given.argmax()], float(given.max()), selected)
            answered.append((Answer(claim.id, REFUSED, 0.0, ()) if cause else answer, cause))
        return answered

    def verdicts(self, claims: Sequence[str], index: PageIndex) -> list[Verdict]:
        """Return each claim's verdict. A long claim is supported only if all its sentences are."""

        def answer(texts: list[str]) -> list[Verdict]:
            cases = [self._case(Claim("", text), index) for text in progress(texts, "retrieve")]
            if self.policy:
                verdicts = self._by_policy(cases, index, self.policy)
            else:
                verdicts = self._by_passage(cases, index)
            disputed = self._disputes(cases, index) if index.has_content else {}
            return [
                disputed.get(row, verdict) if verdict.evidence else NOTHING_READ
                for row, verdict in enumerate(verdicts)
            ]

        return list(map(_combine_parts, answer_parts(list(map(claim_parts, claims)), answer)))

    def trees(self, claims: Sequence[Claim], index: PageIndex) -> list[Tree]:
        """Return each claim's tree of evidence sets, which a trained policy chooses among."""
        cases = [self._case(claim, index) for claim in claims]
        return grow_trees(cases, index, self._selector, self._reader, self._limits)

    def _case(self, claim: Claim, index: PageIndex) -> Case:
        text = claim.text[:READ_CHARACTERS].replace("\xa0", " ")
        found = retrieve(text, index, self._pages, None)
        kept = {
            sentences[at]
            for page, sentences in by_page(found).items()
            for at in in_place(text, sentences, readable_title(page))
        }
        found = tuple(s for s in found if s in kept)[: self._sentences][:MOST_CANDIDATES]
        case = Case(Claim(claim.id, text), found)
        return case if _is_quoted(case) or is_about(text, found) else Case(case.claim, ())

    def _by_passage(self, cases: Sequence[Case], index: PageIndex) -> list[Verdict]:
        context = companions_in(index)
        sets = gather_passages(cases, context, self._selector, self._reader, DEFAULT_SENTENCES)
        read = self._read(
            cases, {row: selected for row, selected in enumerate(sets) if selected}, context, 0
        )
        return [read.get(row, NOTHING_READ) for row in range(len(cases))]

    def _by_policy(self, cases: Sequence[Case], index: PageIndex, policy: Policy) -> list[Verdict]:
        # The policy would stop at a sentence that quotes the claim, and not see what is said of it.
        quoted = [row for row, case in enumerate(cases) if _is_quoted(case)]
        read = dict(zip(quoted, self._by_passage([cases[r] for r in quoted], index), strict=True))
        cases = [Case(case.claim, ()) if row in read else case for row, case in enumerate(cases)]
        trees = grow_trees(cases, index, self._selector, self._reader, self._limits)
        verdicts = policy.verdicts(trees)
        if index.has_content:
            # The policy learnt on pages whose title names the subject, and on claims of one or two
            # facts. In documents, a passage with more of the claim than its evidence is read too.
            context = companions_in(index)
            sets = gather_passages(cases, context, self._selector, self._reader, 1)
            fuller = {
                row: selected
                for row, (case, selected) in enumerate(zip(cases, sets, strict=True))
                if missing_words(case.claim.text, selected)
                < missing_words(case.claim.text, verdicts[row].evidence)
            }
            read |= self._read(cases, fuller, context, SURE_ENOUGH)
        return [read.get(row, verdict) for row, verdict in enumerate(verdicts)]

    def _disputes(self, cases: Sequence[Case], index: PageIndex) -> dict[int, Verdict]:
        """Return, by row, a verdict for each claim that one document supports and another refutes.

        It is NOT ENOUGH INFO with the evidence of both, and is as sure as the less sure side.
        Read together, the two would be decided by their order, and so by the files' names.
        """
        context, sides = companions_in(index), list[list[Selected]]()
        for case in cases:
            claim, passages = case.claim.text, []
            for sentences in by_page(case.candidates).values():
                sentences.sort(key=lambda sentence: -overlap(claim, in_context(sentence)))
                passages.append(gather_passage(claim, sentences, 1, context, self._reader))
            sides.append([side for side in passages if has_subject(claim, as_passage(side))])
        surest: dict[tuple[int, int], Verdict] = {}

        def read(asked: Sequence[tuple[int, Selected]]) -> None:
            claims = [cases[row].claim.text for row, _ in asked]
            found = read_passages(self._reader, claims, [side for _, side in asked])
            for (row, side), given in zip(asked, found, strict=True):
                best = surest.get(key := (row, given.argmax()))
                if not best or given.max() > best.probabilities.max():
                    surest[key] = Verdict(given, side)

        # The best document is read last, and only if another has taken a side that it may oppose.
        read([(row, side) for row, own in enumerate(sides) for side in own[:0:-1]])
        taken = dict.fromkeys(row for row, label in surest if label != NEI)
        read([(row, sides[row][0]) for row in taken])
        disputed = {}
        for row in range(len(cases)):
            if (pro := surest.get((row, SUPPORTS))) and (con := surest.get((row, REFUTES))):
                sure = min(pro.probabilities.max(), con.probabilities.max())
                probabilities = np.array([(1 - sure) / 2, (1 - sure) / 2, sure])
                disputed[row] = Verdict(probabilities, pro.evidence + con.evidence)
        return disputed

    def _read(
        self,
        cases: Sequence[Case],
        sets: Mapping[int, Selected],
        context: Companions,
        least: float,
    ) -> dict[int, Verdict]:
        """Return the verdicts, by row, whose label has a probability of `least` or more."""
        found = read_passages(
            self._reader, [cases[row].claim.text for row in sets], list(sets.values())
        )
        sure = {
            row: Verdict(p, sets[row])
            for row, p in zip(sets, found, strict=True)
            if p.max() >= least
        }
        claims = [cases[row].claim.text for row in sure]
        return dict(
            zip(
                sure,
                fewest_sentences(self._reader, claims, list(sure.values()), context),
                strict=True,
            )
        )


def _is_quoted(case: Case) -> bool:
    return any(is_quotation(case.claim.text, found.text) for found in case.candidates)


def _combine_parts(parts: Sequence[Verdict]) -> Verdict:
    """Combine sub-claims' verdicts. The evidence is that of the parts with the final label."""
    whole = all_hold(np.array([part.probabilities for part in parts]))
    deciding = [part for part in parts if part.probabilities.argmax() == whole.argmax()] or parts
    return Verdict(whole, tuple(dict.fromkeys(chain(*(part.evidence for part in deciding)))))
