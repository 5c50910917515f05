"""Which transfer systems the report compares: for the paper's claims, and for its own findings."""

from collections.abc import Collection
from typing import NamedTuple

from fvstudy.report.leads import FROM_OTHER_SOURCE, Lead

STUDENT, OURS = "ts-figer", "selected-lex"
MASKED = ("delex-oa-ner", "delex-oa-ner+ss", "delex-figer")
RIVALS = ("majority", "claim-only", "zero-shot")
SCORES = ("accuracy", "macro_f1", "fnc_score")


class PaperClaim(NamedTuple):
    text: str
    leads: list[Lead]  # each must be above `-slack`
    in_domain: bool = False
    slack: float = 0.0


# What Mithun et al. conclude in sections 3.3 and 3.4. Accuracy is the only score that they give.
PAPER_CLAIMS = (
    PaperClaim(
        "A lexical model is worse on a domain than one trained there",
        [Lead("lex", f"lex{FROM_OTHER_SOURCE}", "accuracy")],
        in_domain=True,
    ),
    PaperClaim("Across domains the student beats lex", [Lead(STUDENT, "lex", "accuracy")]),
    PaperClaim(
        "It does so by macro-F1 too, which the commonest label cannot win (our test)",
        [Lead(STUDENT, "lex", "macro_f1")],
    ),
    PaperClaim(
        "Its accuracy is more than that of always giving the commonest label (our test)",
        [Lead(STUDENT, "majority", "accuracy")],
    ),
    PaperClaim(
        "In its own domain it stays on a par with lex: within 5 points, as in the paper",
        [Lead(STUDENT, "lex", "accuracy")],
        in_domain=True,
        slack=0.05,
    ),
    PaperClaim(
        "Masking alone is worse across domains than lex",
        [Lead("lex", system, "accuracy") for system in MASKED],
    ),
    PaperClaim("The teacher wins back some of that", [Lead(STUDENT, MASKED[-1], "accuracy")]),
    PaperClaim(
        "FIGER's finer types are the best masks",
        [Lead(MASKED[-1], system, "accuracy") for system in MASKED[:-1]],
    ),
    PaperClaim("The student attends less to entities", [Lead("lex", STUDENT, "entity_attention")]),
    PaperClaim(
        "Fewer of its answers change when the names do (our test)",
        [Lead("lex", STUDENT, "changed")],
    ),
)


def transfer_leads(systems: Collection[str]) -> list[Lead]:
    main = [system for system in systems if "/" not in system and system not in RIVALS]
    pairs = [(system, rival) for system in main for rival in ("majority", "lex")]
    pairs += [(s, rival) for s in main if s.startswith("selected") for rival in ("zero-shot", OURS)]
    pairs += [(OURS, system) for system in systems if system.startswith(f"{OURS}/")]
    leads = [Lead(own, rival, metric) for own, rival in pairs if own != rival for metric in SCORES]
    return list(dict.fromkeys(leads + [lead for claim in PAPER_CLAIMS for lead in claim.leads]))
