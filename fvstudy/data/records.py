"""The labels and records that the whole study shares, and FEVER's spelling of titles and text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple


class Label(StrEnum):
    """FEVER's labels. The DQN paper calls them T, F and N."""

    SUPPORTS = "SUPPORTS"
    REFUTES = "REFUTES"
    NEI = "NOT ENOUGH INFO"


class Stance(StrEnum):
    """FNC-1's labels."""

    AGREE = "agree"
    DISAGREE = "disagree"
    DISCUSS = "discuss"
    UNRELATED = "unrelated"


# Arrays have their label axis in these orders.
LABELS = tuple(Label)
STANCES = tuple(Stance)
FEVER_LABEL = dict(zip(STANCES, (*LABELS, Label.NEI), strict=True))
STANCE_OF = dict(zip(LABELS, STANCES, strict=False))
SOURCES = ("fever", "fnc")
DOMAIN_LABELS: dict[str, Sequence[str]] = {
    "fever": LABELS,
    "fnc": STANCES,
    "fever-hard": LABELS,
    "symmetric": (Label.SUPPORTS, Label.REFUTES),
    "climate": LABELS,
}
NOT_SUPPORTED = "NOT SUPPORTED"  # in a set that does not tell REFUTES from NOT ENOUGH INFO
PUBLIC_LABELS: dict[str, Sequence[str]] = {
    "scifact": LABELS,
    "healthver": LABELS,
    "covidfact": (Label.SUPPORTS, NOT_SUPPORTED),
    "vitaminc": LABELS,
    "wice": (Label.SUPPORTS, NOT_SUPPORTED),
}
PublicSet = Literal["scifact", "healthver", "covidfact", "vitaminc", "wice"]
REFUSED = "refused"  # in place of a label, for a row that the model cannot judge
BETWEEN_PASSAGES = "\n\u2029\n"  # a separator that no passage contains, so `delex` can split on it
UNTICKED = "\u2610 not ticked"  # in the context of a sentence whose check box is empty
NO_SENSE = "none"
CONTINUES = "continues"  # a later word of an expression, whose first word has the sense
Texts = tuple[str, str]  # a claim and its evidence
ByLabel = dict[str, float | None]  # None: a label of another test in the same file
Context = tuple[str, ...]  # what a sentence stands under, such as headings; the outermost first
Unread = dict[str, str]  # by file: why it was skipped, or which part of it was

_ESCAPES = {
    "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
    "-COLON-": ":", "``": '"', "''": '"',
}  # fmt: skip
_ESCAPE = re.compile("|".join(_ESCAPES))
_TOKENIZER_SPACE = re.compile(r" (?=[,.;:!?)\]%](?: |$)|'s\b|n't\b)|(?<=[(\[]) ")


def labels_for(used: set[Stance]) -> Sequence[str]:
    """Return a domain's labels: its stances if it has `discuss` and `unrelated`, else FEVER's."""
    if {Stance.DISCUSS, Stance.UNRELATED} <= used:
        return [stance for stance in STANCES if stance in used]
    return [label for label in LABELS if label in map(FEVER_LABEL.get, used)]


def by_label(labels: Sequence[str], values: Iterable[float]) -> ByLabel:
    """Return values keyed by label, rounded to four decimals to keep them small in git."""
    return {str(label): round(float(value), 4) for label, value in zip(labels, values, strict=True)}


@dataclass(frozen=True, order=True, slots=True)
class SentenceId:
    """The address of a sentence in the corpus: its page and its line number."""

    page: str  # as FEVER spells titles, with -LRB- and underscores, in NFC
    line: int


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of the corpus, with its address."""

    id: SentenceId
    text: str
    page_id: str | None = field(default=None, compare=False)  # a user's own, from a column `id`

    @property
    def context(self) -> Context:
        """The headings and other labels that the sentence stands under in its document."""
        return ()


@dataclass(frozen=True, slots=True)
class SentenceInContext(Sentence):
    """A sentence that has a context. It is a class apart so that a dump's tables store none."""

    labels: Context = field(compare=False, kw_only=True)

    @property
    def context(self) -> Context:
        """The headings and other labels that the sentence stands under in its document."""
        return self.labels


class Placed(NamedTuple):
    """A sentence's text with its context, as a document's reader gives it."""

    text: str
    context: Context = ()


@dataclass(frozen=True, slots=True)
class Page:
    """A page of the corpus: its title and its sentences."""

    title: str
    lines: dict[int, str]  # the non-empty sentences, by FEVER's line number


@dataclass(frozen=True, slots=True)
class Document(Page):
    """A page of a user's own text. Its title may say nothing, so it is retrieved by content."""

    id: str | None = None
    contexts: dict[int, Context] = field(default_factory=dict)  # of the lines that have one


@dataclass(frozen=True, slots=True)
class Claim:
    """A claim, with its gold label and gold evidence groups if it has them."""

    id: str
    text: str
    label: Label | None = None
    groups: tuple[tuple[SentenceId, ...], ...] = ()  # each is enough to settle the claim
    inferred: bool = False  # its groups were pieced together, and are not FEVER's own

    @property
    def gold(self) -> frozenset[SentenceId]:
        """The sentences that are in any gold group."""
        return frozenset(sentence for group in self.groups for sentence in group)

    @property
    def needs_several(self) -> bool:
        """Whether the claim is verifiable, but by no single sentence."""
        return min(map(len, self.groups), default=0) > 1


@dataclass(frozen=True, slots=True)
class Prediction:
    """A system's label and evidence for one claim."""

    id: str
    predicted_label: Label
    predicted_evidence: tuple[SentenceId, ...] = ()
    probabilities: ByLabel | None = field(default=None, compare=False)
    q_values: ByLabel | None = field(default=None, compare=False)  # a DQN has only these


@dataclass(frozen=True, slots=True)
class Case:
    """A claim with its ranked candidate sentences: the input of every evidence selector."""

    claim: Claim
    candidates: tuple[SentenceInContext | Sentence, ...]  # both, so that a stored context is read

    def reachable_groups(self) -> list[list[int]]:
        """Return the gold groups that lie wholly among the candidates, as positions in them."""
        position = {sentence.id: place for place, sentence in enumerate(self.candidates)}
        return [
            [position[sentence] for sentence in group]
            for group in self.claim.groups
            if all(sentence in position for sentence in group)
        ]

    def predict(
        self, label: Label, positions: Iterable[int], probabilities: Iterable[float] | None = None
    ) -> Prediction:
        """Make a prediction from a label and positions among the candidates.

        A claim with no candidates is NOT ENOUGH INFO for every system, and is never dropped.
        """
        if not self.candidates:
            return Prediction(self.claim.id, Label.NEI, (), by_label(LABELS, (0, 0, 1)))
        evidence = tuple(self.candidates[position].id for position in positions)
        given = None if probabilities is None else by_label(LABELS, probabilities)
        return Prediction(self.claim.id, label, evidence, given)


class Abstract(NamedTuple):
    """A SciFact abstract's label for a claim, and its rationales."""

    label: Label
    sets: list[list[int]]  # of sentences; a prediction has one


class Cause(StrEnum):
    """The step of a system at which a prediction went wrong."""

    RETRIEVAL = "retrieval"
    SELECTION = "selection"
    STOPPING = "stopping"
    LABEL = "label"


@dataclass(frozen=True, slots=True)
class ClaimError:
    """The cause of the error on one claim, for the error analysis."""

    id: str
    stage: Cause | None = None  # None for an exact answer


@dataclass(frozen=True, slots=True)
class Pair:
    """A claim and its evidence text, labelled with a stance."""

    id: str
    claim: str
    evidence: str
    label: Stance
    group: str = ""  # the topic or page: pairs within one are not independent
    weight: float = 1.0

    @property
    def texts(self) -> Texts:
        """The claim and the evidence, as a classifier takes them."""
        return self.claim, self.evidence


@dataclass(frozen=True, slots=True)
class PairPrediction:
    """A system's label for one pair."""

    id: str
    predicted_label: str  # a Label or a Stance, as the evaluation set has
    probabilities: ByLabel | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class GoldClaim:
    """The gold answer for a claim. It has none of the data's text, so it can be kept in git."""

    id: str
    label: Label
    groups: tuple[tuple[SentenceId, ...], ...] = ()
    inferred: bool = False
    page: str = ""  # claims about one page are not independent

    @classmethod
    def of(cls, claim: Claim, page: str = "") -> "GoldClaim":
        """Take the gold answer from a labelled claim."""
        return cls(claim.id, Label(str(claim.label)), claim.groups, claim.inferred, page)

    @property
    def claim(self) -> Claim:
        """The answer as a `Claim` with empty text, which the scorers accept."""
        return Claim(self.id, "", self.label, self.groups, self.inferred)


@dataclass(frozen=True, slots=True)
class GoldPair:
    """The gold answer for a pair, without its text, in the labels of its own test set."""

    id: str
    label: str
    group: str = ""
    weight: float = 1.0


@dataclass(frozen=True)
class Attention:
    """The share of a model's attention to one pair's tokens that goes to entities."""

    id: str
    entity_attention: float  # by the last head, as in the paper
    entity_attention_all_heads: float
    entity_tokens: float  # the share that uniform attention would give


@dataclass(frozen=True)
class Word:
    """A word, and its share of a model's attention."""

    word: str
    share: float


class SensedSentence(NamedTuple):
    """A tokenized sentence with a supersense tag for each word."""

    words: list[str]
    senses: list[str]  # such as n.food and v.motion


class TypedName(NamedTuple):
    """A name's span in a text, with its fine-grained entity types."""

    text: str  # its sentence, or the name alone
    start: int
    end: int
    types: frozenset[str]  # such as /location and /location/city

    @property
    def name(self) -> str:
        """The text of the name itself."""
        return self.text[self.start : self.end]


def nfc(text: str) -> str:
    """Normalise a text to Unicode NFC.

    FEVER's claim files spell accented titles in NFD and its dump in NFC, so they would not match.
    """
    return unicodedata.normalize("NFC", text)


def page_title(title: str) -> str:
    """Spell a title as the dump does, the form in which evidence and pages are matched."""
    return nfc(title).strip().replace(" ", "_")


def readable(text: str) -> str:
    """Detokenize the dump's text, so that it looks like what encoders saw in pretraining."""
    return _TOKENIZER_SPACE.sub("", _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text))


def readable_title(title: str) -> str:
    """Return a page's title as people write it, with spaces and brackets."""
    return readable(title.replace("_", " "))


def labels_before(sentence: Sentence | Placed) -> Context:
    """Return a sentence's context, without the labels that the sentence itself opens with."""
    return tuple(
        label
        for label in sentence.context
        if sentence.text != label and not sentence.text.startswith((f"{label}:", f"{label};"))
    )


def in_context(sentence: Sentence | Placed) -> str:
    """Return a sentence after its context, as in `Staff: Ann Lee: Born in Graz.`

    It then ends in a stop, so that a list's item does not run into the next sentence. An empty box
    makes it a question whose answer is no, since NLI models overlook a label such as "Not done:".
    """
    if not sentence.context:
        return sentence.text
    labels = (label for label in labels_before(sentence) if label != UNTICKED)
    opening = "".join(f"{label.rstrip('.:')}: ".replace("?: ", "? ") for label in labels)
    if UNTICKED in sentence.context:
        return f"{opening}{sentence.text.rstrip('.!?:,;')}? No."
    is_ended = sentence.text.rstrip("\"'\u201d\u2019").endswith((".", "!", "?", ":"))
    return opening + (sentence.text if is_ended else f"{sentence.text.rstrip(',;')}.")


def titled(sentences: Iterable[Sentence]) -> str:
    """Join sentences for an encoder, each after its page's title and its context.

    The title tells the encoder whom "she" or "the film" means.
    """
    return " ".join(f"{readable_title(s.id.page)}: {in_context(s)}" for s in sentences)
