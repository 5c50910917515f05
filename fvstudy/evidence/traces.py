"""Rollouts as records, so that a finished run can be read again without its weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fvstudy.evidence.cases import Case
from fvstudy.evidence.policy import Rollouts


@dataclass(frozen=True, slots=True)
class Trace:
    """One claim's part of Rollouts."""

    id: str
    picks: list[list[int]]
    q: list[list[float | None]]


def to_traces(cases: Sequence[Case], rollouts: Rollouts) -> list[Trace]:
    """Rounded, to keep them small in git."""
    return [
        Trace(case.claim.id, picks.tolist(), q.astype(float).round(3).tolist())
        for case, picks, q in zip(cases, *rollouts, strict=True)
    ]


def from_traces(traces: Sequence[Trace]) -> Rollouts:
    picks = np.array([trace.picks for trace in traces])
    return Rollouts(picks, np.array([trace.q for trace in traces], np.float32))
