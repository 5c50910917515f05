"""The reader's training examples: the sets of sentences that it will meet in use."""

from collections.abc import Sequence

import numpy as np

from fvstudy.data.records import Label
from fvstudy.evidence.cases import Case
from fvstudy.evidence.index import PageIndex
from fvstudy.precise.reader import Reading
from fvstudy.precise.selector import Selector
from fvstudy.precise.settings import ReaderSettings
from fvstudy.precise.steps import Fit, Step, gold_steps, next_step
from fvstudy.sampling import cycle, early_choice

# Shares of the examples about single sentences, and of those about several.
SINGLE = {Label.SUPPORTS: 0.27, Label.REFUTES: 0.29, Label.NEI: 0.33, Fit.OFF: 0.11}
MULTI = {Fit.PART: 0.38, Fit.WHOLE: 0.32, Fit.OFF: 0.18, Label.NEI: 0.12}


def draw_readings(
    cases: Sequence[Case],
    count: int,
    selector: Selector,
    index: PageIndex,
    settings: ReaderSettings,
) -> list[Reading]:
    """`count` of them, shuffled. A kind that no claim offers leaves its share to the others."""
    rng = np.random.default_rng(settings.seed)

    def single(kind: Label | Fit) -> int:
        return int(np.ceil(count * (1 - settings.multi_share) * SINGLE[kind]))

    def multi(kind: Label | Fit) -> int:
        return int(np.ceil(count * settings.multi_share * MULTI[kind]))

    def ending_in(fit: Fit, steps: Sequence[Step], size: int) -> list[Reading]:
        drawn = cycle([step for step in steps if step.having(fit)], size, rng)
        return [(s.claim, (*s.held, *early_choice(s.having(fit), 1, rng))) for s in drawn]

    firsts = [next_step(case, (), index, None) for case in cases if case.claim.groups]
    readings = ending_in(Fit.OFF, firsts, single(Fit.OFF))
    for label in (Label.SUPPORTS, Label.REFUTES):
        own = [step for step in firsts if step.claim.label == label]
        readings += ending_in(Fit.WHOLE, own, single(label))

    paths = [gold_steps(case, index, None) for case in cases if case.claim.needs_several]
    readings += ending_in(Fit.PART, [step for path in paths for step in path], multi(Fit.PART))
    for fit in (Fit.WHOLE, Fit.OFF):
        readings += ending_in(fit, [step for path in paths for step in path[1:]], multi(fit))

    # An NEI claim has no gold sentence, so it gets the one that the selector would pick. Some also
    # get a second, or two sentences would always mean a verifiable claim.
    unverifiable = [case for case in cases if case.candidates and not case.claim.groups]
    drawn = cycle(unverifiable, single(Label.NEI) + multi(Label.NEI), rng)
    picks = selector.best(
        [Step(case.claim, (), case.candidates[: settings.nei_candidates]) for case in drawn]
    )
    for number, (case, pick) in enumerate(zip(drawn, picks, strict=True)):
        second = next_step(case, (pick,), index, 1).offered if number < multi(Label.NEI) else ()
        readings.append((case.claim, (pick, *second)))
    return cycle(readings, count, rng)
