"""Each set of claims is scored as its authors score it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fvstudy.data.records import Claim, Prediction
from fvstudy.scoring.fever import match_predictions
from fvstudy.scoring.scifact import score_abstracts, tally_scifact
from fvstudy.scoring.wice import score_wice, tally_wice


class Scorer(NamedTuple):
    tally: Callable[[Claim, Prediction], np.ndarray]
    of_totals: Callable[[np.ndarray], dict[str, float]]
    main: tuple[str, ...]  # choices on dev go by their mean

    def tallies(self, claims: Sequence[Claim], predictions: Sequence[Prediction]) -> np.ndarray:
        return np.array(list(map(self.tally, claims, match_predictions(claims, predictions))))


SCORERS = {
    "scifact": Scorer(
        tally_scifact, score_abstracts, ("abstract_rationalized_f1", "sentence_label_f1")
    ),
    "wice": Scorer(tally_wice, score_wice, ("f1",)),
}
