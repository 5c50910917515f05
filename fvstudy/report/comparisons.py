"""The two papers' claims, each with the comparisons of systems that test it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fvstudy.data.records import PUBLIC_LABELS, SOURCES
from fvstudy.dqn.settings import PAPER_AGENTS
from fvstudy.runs import budget_name, without_budget

PRECISE, STUDENT, OURS, MAJORITY = "precise", "ts-figer", "selected-lex", "majority"
STOP_RULE, OWN_REWARD, AUTHORS = "T-A/stop-rule", "T-A/own-reward", "T-A/authors"
FROM_OTHER_SOURCE = "/other-source"  # a suffix: the same system, trained on the other domain
MASKED = ("delex-oa-ner", "delex-oa-ner+ss", "delex-figer")
SCORES = ("accuracy", "macro_f1", "fnc_score")
OTHER_PEOPLES, MEAN = (*PUBLIC_LABELS, "climate"), "six-sets"  # the sets, and their mean


class Comparison(NamedTuple):
    """A difference to test: the score of `system` minus that of `baseline`."""

    system: str
    baseline: str
    metric: str


class PaperClaim(NamedTuple):
    """A claim of a paper, and the comparisons that test it."""

    text: str
    comparisons: Sequence[Comparison] = ()  # the paper says that each is above `-slack`
    slack: float = 0.0
    in_domain: bool = False  # whether a classifier is tested on its own source
    needs_context: bool = False  # whether it is about how a network reads several sentences
    untestable: str = ""  # why no profile tests it


OVER_LEX = Comparison(STUDENT, "lex", "accuracy")
CHECKERS = [Comparison(ours, "pretrained", "balanced_accuracy") for ours in ("kept", "default")]
_NO_KGAT = "The paper's beam search uses the system KGAT, and ours does not."
# What Wan et al. conclude in section 4.2.
EVIDENCE_CLAIMS = (
    PaperClaim(
        "The DQN's evidence has a higher F1 than five sentences", [Comparison("T-A", "top-5", "f1")]
    ),
    PaperClaim(
        "It returns fewer unnecessary sentences", [Comparison("top-5", "T-A", "unnecessary")]
    ),
    PaperClaim("It pays for that in recall", [Comparison("top-5", "T-A", "recall")]),
    PaperClaim(
        "Post-processing improves the DQN",
        [Comparison(a, f"{a}/raw", m) for a in PAPER_AGENTS for m in ("fever", "label_accuracy")],
    ),
    PaperClaim(
        "A Transformer gives better context than a BiLSTM",
        [Comparison(f"T-{aggregator}", f"BiLSTM-{aggregator}", "f1") for aggregator in "AT"],
        needs_context=True,
    ),
    PaperClaim(
        "T-A is the best of the four networks",
        [Comparison("T-A", other, "f1") for other in PAPER_AGENTS if other != "T-A"],
        needs_context=True,
    ),
    PaperClaim(
        "Where its evidence is complete, its label is more often right",
        untestable="The paper's baseline is KGAT, which we do not run.",
    ),
    PaperClaim("It has a higher F1 than beam search", untestable=_NO_KGAT),
    PaperClaim("Post-processing improves beam search", untestable=_NO_KGAT),
)
# What Mithun et al. conclude in sections 2.1, 3.3 and 3.4. Accuracy is their only score.
TRANSFER_CLAIMS = (
    PaperClaim(
        "In the other domain, lex is worse than if trained there",
        [Comparison("lex", f"lex{FROM_OTHER_SOURCE}", "accuracy")],
    ),
    PaperClaim(
        "Masking alone is worse there than lex", [Comparison("lex", MASKED[-1], "accuracy")]
    ),
    PaperClaim(
        "FIGER's finer types are the best masks",
        [Comparison(MASKED[-1], system, "accuracy") for system in MASKED[:-1]],
    ),
    PaperClaim("The student beats lex there", [OVER_LEX]),
    PaperClaim("The student beats masking alone", [Comparison(STUDENT, MASKED[-1], "accuracy")]),
    PaperClaim(
        "In its own domain it stays within 5 points of lex", [OVER_LEX], slack=0.05, in_domain=True
    ),
    PaperClaim("It attends less to entities", [Comparison("lex", STUDENT, "entity_attention")]),
)


def comparisons_of(claims: Sequence[PaperClaim]) -> list[Comparison]:
    """Return all the comparisons that test a paper's claims."""
    return [comparison for claim in claims for comparison in claim.comparisons]


def paper_name(system: str) -> str:
    """Return a system's name without its length of training, or a classifier's variant."""
    name, from_other, _ = without_budget(system).partition(FROM_OTHER_SOURCE)
    parent = name.partition("/")[0]
    return (parent if parent in ("lex", *MASKED, STUDENT) else name) + from_other


def tests_beside(comparison: Comparison) -> int:
    """Return how many comparisons test the paper that this one tests, or 0 if it tests neither."""
    plain = Comparison(*map(paper_name, comparison))
    papers = comparisons_of(EVIDENCE_CLAIMS), comparisons_of(TRANSFER_CLAIMS) * len(SOURCES)
    return sum(len(tests) for tests in papers if plain in tests)


def fixed_rules(systems: Collection[str], agent: str) -> list[str]:
    """Return the fixed rules that `agent` is compared with.

    Those built from the parts of `precise` are baselines for `precise` alone.
    """
    parts = f"({PRECISE}/)?" if agent == PRECISE else ""
    pattern = f"{parts}(top-.|threshold|relative|cumulative|overlap)"
    return [name for name in systems if re.fullmatch(pattern, name)]


def at_budget(comparison: Comparison, budget: int | None) -> Comparison:
    """Return the same comparison after `budget` training examples, or the usual number if None."""

    def longer(name: str) -> str:
        system, suffix, _ = name.partition(FROM_OTHER_SOURCE)
        return name if name == MAJORITY or not budget else budget_name(system, budget) + suffix

    return Comparison(longer(comparison.system), longer(comparison.baseline), comparison.metric)
