"""Post-processing: from Q-values to a label and evidence (section 3.4.3, Algorithms 3 and 4).

Q-values are biased between labels, so the highest one does not decide alone. A label must win by a
margin above a threshold, and the three thresholds are fitted on the dev set. Here a label's "peak"
is its highest Q-value over the steps of the greedy search.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from fvstudy.data.records import LABELS, Case, Label, Prediction, by_label
from fvstudy.dqn.environment import NONE
from fvstudy.dqn.rows import as_array, as_label
from fvstudy.errors import StudyError

T, F, N = range(len(LABELS))  # the indices of SUPPORTS, REFUTES and NOT ENOUGH INFO
MarginRule = Literal["peak", "same_step"]


class Rollouts(NamedTuple):
    """The output of Algorithm 2: the sentence selected at each step, and its Q-value.

    Both are [claims, labels, K]. Where a claim's candidates ran out, they hold NONE and NaN.
    """

    picks: np.ndarray  # the candidate added at each step
    q: np.ndarray

    def evidence(self, labels: Sequence[str], sizes: Sequence[int]) -> list[list[int]]:
        """Return each claim's evidence: the first `sizes` sentences of its label's episode.

        For NEI the episode is that of T or F, whichever peaks higher, as in Algorithm 3.
        """
        claims, _, steps = self.q.shape
        counts = np.asarray(sizes)
        is_whole = counts.dtype.kind in "iu" or not claims
        if len(labels) != claims or counts.shape != (claims,) or not is_whole or (counts < 0).any():
            raise StudyError(
                f"a decision rule must return, for each of the {claims} claims, a label and a "
                f"whole number of sentences from 0 to {steps}"
            )
        index = _indices(labels, "the decision rule's labels")
        episodes = self.picks[np.arange(claims), np.where(index == N, margins(self.q).side, index)]
        return [
            [pick for pick in picks[:count] if pick != NONE]
            for picks, count in zip(episodes.tolist(), counts, strict=True)
        ]

    def predictions(
        self, cases: Sequence[Case], labels: Sequence[str], sizes: Sequence[int]
    ) -> list[Prediction]:
        """Return a decision rule's labels and sizes as predictions, which the scorers take."""
        evidence, peaks = self.evidence(labels, sizes), np.nan_to_num(np.fmax.reduce(self.q, 2))
        return [
            replace(case.predict(as_label(label, "label"), picks), q_values=by_label(LABELS, q))
            for case, label, picks, q in zip(cases, labels, evidence, peaks, strict=True)
        ]


def _indices(labels: Sequence[str], name: str) -> np.ndarray:
    """Return the position in LABELS of each label's name."""
    found = (as_label(label, f"{name}[{number}]") for number, label in enumerate(labels))
    return np.fromiter(map(LABELS.index, found), int)


class Thresholds(NamedTuple):
    """The thresholds alpha_T, alpha_F and alpha_N of Algorithm 3.

    With all three at zero, the label with the highest peak wins.
    """

    alpha_t: float = 0.0
    alpha_f: float = 0.0
    alpha_n: float = 0.0


class Margins(NamedTuple):
    """The quantities that Algorithms 3 and 4 compute from the Q-values. Each is [claims]."""

    highest: np.ndarray  # the label with the highest peak
    side: np.ndarray  # T or F, whichever peaks higher
    step: np.ndarray  # the step of that peak
    side_margin: np.ndarray  # that peak minus the higher Q-value of the other two labels
    nei_margin: np.ndarray  # the lowest Q-value of N minus that peak

    def settles_nei(self, alpha_n: float) -> np.ndarray:
        """Return which claims are NEI by the first test of Algorithm 3.

        N must have the highest peak, and its margin must exceed `alpha_n`.
        """
        return (self.highest == N) & (self.nei_margin > alpha_n)

    def accepts(self, alphas: np.ndarray) -> np.ndarray:
        """Return which claims Algorithm 3 gives T or F, given the thresholds of T, F and N."""
        return ~self.settles_nei(alphas[N]) & (self.side_margin > alphas[self.side])


def margins(q: Any, rule: MarginRule = "peak") -> Margins:
    """Compute each claim's margins from its Q-values, [claims, labels, K].

    `q` is NaN past a claim's last step, and a claim with no step gets NaN margins. With the rule
    `peak`, the better of T and F is compared with the other labels' own peaks, as in the paper.
    With `same_step`, it is compared with their Q-values at its step, as in the authors' code.
    """
    if rule not in get_args(MarginRule):
        raise StudyError(f'the rule "{rule}" is not one of {", ".join(get_args(MarginRule))}')
    q = as_array(q, "q", np.float64)
    if q.ndim != 3 or q.shape[1] != len(LABELS) or not q.shape[2]:
        raise StudyError(
            f"q has the shape {list(q.shape)}, but must be [claims, 3, K]: for each claim, a row "
            f"of Q-values by step for each of {', '.join(LABELS)}"
        )
    has_step = ~np.isnan(q).all(2)
    is_faulty = np.isinf(q).any((1, 2)) | (has_step.any(1) != has_step.all(1))
    if is_faulty.any():
        raise StudyError(
            f"q[{is_faulty.argmax()}] has an infinite value, or values for only some labels; "
            "give each label its Q-values, and NaN for the steps that were not taken"
        )
    claims = np.arange(len(q))
    peak = np.fmax.reduce(q, axis=2)
    side = np.where(peak[:, T] > peak[:, F], T, F)
    step = np.nan_to_num(q[claims, side], nan=-np.inf).argmax(1)
    compared = peak if rule == "peak" else q[claims, :, step]
    side_peak = peak[claims, side]
    return Margins(
        highest=np.where(peak[:, N] > side_peak, N, side),
        side=side,
        step=step,
        side_margin=side_peak - np.maximum(compared[claims, T + F - side], compared[:, N]),
        nei_margin=np.fmin.reduce(q[:, N], axis=1) - side_peak,
    )


def decide(
    q: Any, thresholds: Sequence[float] | None, rule: MarginRule = "peak"
) -> tuple[list[Label], list[int]]:
    """Return each claim's label, and its number of evidence sentences (Algorithm 3).

    `q` is [claims, labels, K], as an array, a tensor or lists, with NaN past a claim's last step.
    The evidence is the episode of the better of T and F, up to its peak. That label is accepted if
    its margin exceeds its threshold and the test for NEI has not passed; every other claim is NEI.
    With `thresholds=None`, the label with the highest peak wins.
    """
    found = margins(q, rule)
    has_steps = ~np.isnan(found.nei_margin)
    labels = found.highest
    if thresholds is not None:
        alphas = as_array(thresholds, "thresholds", np.float64)
        if alphas.shape != (len(LABELS),) or np.isnan(alphas).any():
            raise StudyError("thresholds must be three numbers, as fit_thresholds returns them")
        labels = np.where(found.accepts(alphas), found.side, N)
    names = [LABELS[label] for label in np.where(has_steps, labels, N)]
    return names, ((found.step + 1) * has_steps).tolist()


def predict(
    cases: Sequence[Case], rollouts: Rollouts, thresholds: Thresholds | None, rule: MarginRule
) -> list[Prediction]:
    """Return the predictions of Algorithm 3 for claims and their rollouts."""
    return rollouts.predictions(cases, *decide(rollouts.q, thresholds, rule))


def best_threshold(values: np.ndarray, gains: np.ndarray, otherwise: float) -> float:
    """Return the threshold that maximises the sum of `gains` over the values above it.

    The candidates are the midpoints of adjacent values (the paper's "medians"), and a tie goes to
    the largest. Fewer than two values have no midpoint, and give `otherwise`.
    """
    if len(values) < 2:
        return otherwise
    order = np.argsort(values)
    values = values[order].astype(np.float64)
    midpoints = (values[:-1] + values[1:]) / 2
    gain_from = np.append(np.cumsum(gains[order][::-1])[::-1], 0)
    totals = gain_from[np.searchsorted(values, midpoints, side="right")]
    return float(midpoints[totals == totals.max()][-1])


def fit_thresholds(q: Any, labels: Sequence[Any], rule: MarginRule = "peak") -> Thresholds:
    """Return the thresholds that label the most claims correctly (Algorithm 4).

    `q` is as in `decide`, and `labels` has the gold label of each claim, by name. The claims must
    be the dev set's, never the test set's. alpha_N is chosen first, and then alpha_T and alpha_F on
    the claims that it leaves undecided.
    """
    found, gold = margins(q, rule), _indices(labels, "labels")
    if len(gold) != len(found.side) or not len(gold):
        raise StudyError(
            f"q has {len(found.side)} claims and labels has {len(gold)}; give one or more claims, "
            "and a label for each"
        )
    nei_is_highest = found.highest == N
    alpha_n = best_threshold(
        found.nei_margin[nei_is_highest], np.where(gold[nei_is_highest] == N, 1, -1), 0.0
    )
    undecided = ~found.settles_nei(alpha_n) & ~np.isnan(found.side_margin)

    def alpha(label: int) -> float:
        rows = undecided & (found.side == label)
        gains = (gold[rows] == label).astype(int) - (gold[rows] == N)
        return best_threshold(found.side_margin[rows], gains, 0.0)

    return Thresholds(alpha(T), alpha(F), alpha_n)


# From dev's claims, their rollouts and numbers of sentences, and the margins' rule.
Fit = Callable[[Sequence[Case], Rollouts, Sequence[int], MarginRule], Thresholds]


def by_algorithm_4(
    cases: Sequence[Case], rollouts: Rollouts, sizes: Sequence[int], rule: MarginRule
) -> Thresholds:
    """Return the paper's thresholds for some claims. They do not depend on the evidence's size."""
    return fit_thresholds(rollouts.q, [case.claim.label for case in cases], rule)


def fit_thresholds_to(found: Margins, score: Callable[[np.ndarray], float]) -> Thresholds:
    """Return the thresholds with the highest `score`, for a set that label accuracy does not score.

    `score` gets a mask of the claims that are given T or F, and not NEI. As in Algorithm 4,
    alpha_N is chosen first, each threshold lies midway between margins, and ties take the largest.
    """
    alphas = np.array([-np.inf, -np.inf, np.inf])  # at first, no claim is NEI

    def score_with(label: int, alpha: float) -> float:
        alphas[label] = alpha
        return score(found.accepts(alphas))

    for label in (N, T, F):
        is_tested = found.highest == N if label == N else found.side == label
        values = (found.nei_margin if label == N else found.side_margin)[is_tested]
        values = np.unique(values[~np.isnan(values)])
        # Unlike Algorithm 4 it may pass all or none, since a score may ignore one of the labels.
        ends = np.concatenate([values[:1] - 1, values, values[-1:] + 1])
        midpoints = (ends[:-1] + ends[1:]) / 2
        alphas[label] = max(midpoints[::-1], key=partial(score_with, label), default=0.0)
    return Thresholds(*alphas.tolist())


def _last_step(rollouts: Rollouts) -> Rollouts:
    """Replace all Q-values but the last step's with NaN, so that every sentence is evidence."""
    is_last = np.isfinite(rollouts.q)[..., ::-1].cumsum(2)[..., ::-1] == 1
    return rollouts._replace(q=np.where(is_last, rollouts.q, np.nan))


def predict_five(
    cases: Mapping[str, Sequence[Case]],
    rollouts: Mapping[str, Rollouts],
    raw: bool,
    rule: MarginRule,
) -> dict[str, list[Prediction]]:
    """Return predictions for the FEVER@5 score, by split.

    The evidence is all K sentences, and the label comes from the last step's Q-values. Thresholds
    are fitted on the split `dev`, unless `raw` turns them off.
    """
    last = {split: _last_step(rollouts[split]) for split in rollouts}
    labels = [case.claim.label for case in cases["dev"]]
    thresholds = None if raw else fit_thresholds(last["dev"].q, labels, rule)
    return {split: predict(cases[split], last[split], thresholds, rule) for split in rollouts}


@dataclass(frozen=True, slots=True)
class Trace:
    """One claim's rollouts, as a run stores them. Both lists are [labels, K]."""

    id: str
    picks: list[list[int]]
    q: list[list[float | None]]


def to_traces(cases: Sequence[Case], rollouts: Rollouts, decimals: int | None = 3) -> list[Trace]:
    """Split rollouts into a trace for each claim.

    The Q-values are rounded to keep them small in git, unless `decimals` is None.
    """
    values = rollouts.q.astype(float)
    values = values if decimals is None else values.round(decimals)
    return [
        Trace(case.claim.id, picks.tolist(), q.tolist())
        for case, picks, q in zip(cases, rollouts.picks, values, strict=True)
    ]


def from_traces(traces: Sequence[Trace]) -> Rollouts:
    """Stack stored traces back into rollouts."""
    picks = np.array([trace.picks for trace in traces])
    return Rollouts(picks, np.array([trace.q for trace in traces], np.float32))
