"""Which systems the report compares: for the paper's claims, and for its own findings."""

from collections.abc import Collection
from typing import NamedTuple, get_args

from fvstudy.evidence.settings import Variant

PRECISE = "precise"
FROM_OTHER_SOURCE = "/other-source"  # makes a rival of the same system, trained on the other domain


class Lead(NamedTuple):
    """How far `system` is above `rival`."""

    system: str
    rival: str
    metric: str


def beams_among(systems: Collection[str]) -> list[str]:
    return [system for system in systems if system.startswith("beam-") and "/" not in system]


def paper_claims(systems: Collection[str]) -> dict[str, list[Lead]]:
    """What Wan et al. conclude in section 4.2, each with the leads that must all be positive."""
    variants, beams = [v for v in get_args(Variant) if v in systems], beams_among(systems)

    def over_raw(own: list[str]) -> list[Lead]:
        return [Lead(s, f"{s}/raw", metric) for s in own for metric in ("fever", "label_accuracy")]

    return {
        "The agent's evidence has a higher F1 than five sentences": [Lead("T-A", "top-5", "f1")],
        "It returns fewer unnecessary sentences": [Lead("top-5", "T-A", "unnecessary")],
        "It pays for that in recall": [Lead("top-5", "T-A", "recall")],
        "Where its evidence is whole, its label is more often right": [
            Lead("T-A", "top-5", "la_star")
        ],
        "It has a higher F1 than beam search": [Lead("T-A", beam, "f1") for beam in beams],
        "It is the best way to find precise evidence": [
            Lead("T-A", rival, "f1") for rival in ("top-1", "threshold", "two-hop", *beams)
        ],
        "Post-processing improves the agent": over_raw(variants),
        "Post-processing improves beam search": over_raw(beams),
        "A Transformer gives better context than a BiLSTM": [
            Lead(f"T-{aggregator}", f"BiLSTM-{aggregator}", "f1") for aggregator in "AT"
        ],
        "T-A is the best of the four networks": [
            Lead("T-A", rival, "f1") for rival in get_args(Variant) if rival != "T-A"
        ],
    }


def agent_leads(agent: str) -> list[Lead]:
    return [
        Lead(agent, "top-5", "f1"),
        Lead(agent, "top-1", "f1"),
        Lead(agent, "top-1", "label_accuracy"),
        Lead(agent, f"{agent}/raw", "label_accuracy"),
    ]


def precise_leads(agent: str) -> dict[str, list[Lead]]:
    """By evaluation set."""
    return {
        "test": [
            *(Lead(PRECISE, agent, metric) for metric in ("label_accuracy", "f1")),
            Lead(PRECISE, "top-1", "exact"),
            Lead(PRECISE, f"{PRECISE}/no-policy", "exact"),
        ],
        "multi": [Lead(PRECISE, "two-hop", metric) for metric in ("recall", "exact")],
    }


def evidence_leads(systems: Collection[str], agent: str) -> list[Lead]:
    groups = *paper_claims(systems).values(), agent_leads(agent), *precise_leads(agent).values()
    return list(dict.fromkeys(lead for group in groups for lead in group))
