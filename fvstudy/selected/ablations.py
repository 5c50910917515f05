"""The trained model with one part taken out. Nothing is trained again."""

from collections.abc import Sequence

import numpy as np

from fvstudy.runtime import Runtime
from fvstudy.selected.model import Reading, SelectedModel, start_reader
from fvstudy.selected.passages import choose, passages
from fvstudy.transfer.labels import Labels, Texts
from fvstudy.transfer.settings import PLAIN


def ablate(
    model: SelectedModel,
    pairs: Sequence[Texts],
    whole: Reading,
    wording: np.ndarray | None,
    openings: Sequence[str],
    runtime: Runtime,
    labels: Labels = "fnc",
) -> dict[str, np.ndarray]:
    """Probabilities [pairs, stances] by ablation. `openings` are what the paper's models read."""
    usual = passages(pairs, whole.sentences)

    def reread(shown: Sequence[str]) -> Reading:
        changed = [new if new != old else "" for new, old in zip(shown, usual, strict=True)]
        anew = np.array([bool(passage) for passage in changed])[:, None]
        return whole._replace(stances=np.where(anew, model.stances(pairs, changed), whole.stances))

    first = [[text] if own else [] for text, own in zip(openings, whole.sentences, strict=True)]
    untuned = start_reader(model.settings, PLAIN, runtime, seed=0)
    untuned.classifier.for_inference()
    readings = {
        "no-selector": reread(passages(pairs, first)),
        "no-subject": reread([" ".join(own) for own in whole.sentences]),
        "no-tuning": whole._replace(
            stances=model._replace(reader=untuned, masker=None).stances(pairs, usual)
        ),
        "no-entailment": whole._replace(stances=np.ones_like(whole.stances)),
    }
    at_home = wording is not None
    found = {
        name: model.probabilities(pairs, own, labels, at_home) for name, own in readings.items()
    }
    abroad = model.probabilities(pairs, whole, labels, in_domain=False)
    found["no-wording"] = whole.probabilities() if at_home else abroad
    found["no-hearsay"] = whole.probabilities(wording)

    # With every pair read, the reader's neutral must serve for both, as zero-shot's does.
    unread = [pair for pair, own in zip(pairs, whole.sentences, strict=True) if not own]
    rest = iter(choose(unread, model.selector, model.settings))
    alone = reread(passages(pairs, [own or next(rest) for own in whole.sentences])).stances
    return found | {"no-relatedness": alone[:, [0, 1, 2, 2]]}
