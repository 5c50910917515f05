"""Error analysis: the first stage at which a claim's exact answer is lost."""

from fvstudy.data.records import Prediction, Stage
from fvstudy.evidence.cases import Case
from fvstudy.evidence.index import PageIndex
from fvstudy.precise.settings import TreeSettings
from fvstudy.precise.steps import Fit, Held, next_step


def _in_reach(case: Case, held: Held, index: PageIndex, settings: TreeSettings) -> bool:
    """Whether a selector that never erred would be offered a whole group."""
    if len(held) == settings.max_evidence:
        return False
    step = next_step(case, held, index, settings.hop_sentences)
    return bool(step.having(Fit.WHOLE)) or any(
        _in_reach(case, (*held, part), index, settings) for part in step.having(Fit.PART)
    )


def lost_at(
    case: Case, prediction: Prediction, index: PageIndex, settings: TreeSettings
) -> Stage | None:
    """None for an exact answer."""
    given, groups = set(prediction.predicted_evidence), [set(g) for g in case.claim.groups]
    if not groups or given in groups:
        return None if prediction.predicted_label == case.claim.label else Stage.LABEL
    if not _in_reach(case, (), index, settings):
        return Stage.RETRIEVAL
    too_early_or_late = any(given < group or given > group for group in groups)
    return Stage.STOPPING if too_early_or_late else Stage.SELECTION
