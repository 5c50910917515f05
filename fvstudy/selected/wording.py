"""What a pair's words alone say of its stance. It holds only in the domain that it learnt from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import hstack
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from fvstudy.data.records import STANCES, Pair
from fvstudy.storage import existing
from fvstudy.transfer.labels import Texts

# Hashed, so that the stored model holds none of the data's words.
_COUNTER = HashingVectorizer(
    ngram_range=(1, 2), token_pattern=r"\w+|\?", n_features=2**18, alternate_sign=False, norm=None
)


def _counts(texts: Sequence[str]) -> tuple[Any, list[int]]:
    """Damped counts [distinct texts, terms], and each text's row."""
    row = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    counts = _COUNTER.transform(row)
    counts.data = 1 + np.log(counts.data)
    return counts, [row[text] for text in texts]


def _rarity(texts: Sequence[str]) -> np.ndarray:
    """Inverse document frequency; 0 for a term of a single text, which can teach nothing."""
    counts, _ = _counts(texts)
    texts_with = counts.getnnz(0)
    return (texts_with > 1) * (1 + np.log((1 + counts.shape[0]) / (1 + texts_with)))


def _features(pairs: Sequence[Texts], rarity: np.ndarray) -> Any:
    sides = map(_counts, zip(*pairs, strict=True))
    parts = zip(sides, rarity, strict=True)
    return hstack([normalize(c.multiply(own).tocsr())[rows] for (c, rows), own in parts]).tocsr()


class Wording(NamedTuple):
    """Logistic regression on the TF-IDF of claim and whole evidence, for the related stances."""

    rarity: np.ndarray  # [claim or evidence, terms]
    weights: np.ndarray  # [2 x terms, related stances]
    bias: np.ndarray

    @classmethod
    def fit(cls, related: Sequence[Pair]) -> "Wording":
        texts = [(pair.claim, pair.evidence) for pair in related]
        rarity = np.stack([_rarity(side) for side in zip(*texts, strict=True)])
        used, weights = rarity.ravel() > 0, np.zeros((rarity.size, len(STANCES) - 1))
        model = LogisticRegression(C=1, max_iter=300)
        model.fit(_features(texts, rarity)[:, used], [STANCES.index(p.label) for p in related])
        # Of two stances, only the second has weights. One that the source lacks is ruled out.
        fitted, bias = model.classes_[-len(model.coef_) :], np.full(weights.shape[1], -np.inf)
        bias[model.classes_] = 0
        weights[np.ix_(used, fitted)], bias[fitted] = model.coef_.T, model.intercept_
        return cls(*(part.astype(np.float32) for part in (rarity, weights, bias)))

    @classmethod
    def load(cls, path: Path) -> "Wording":
        return cls(**load_file(existing(path)))

    def save(self, path: Path) -> None:
        save_file(self._asdict(), path)

    def probabilities(self, pairs: Sequence[Texts]) -> np.ndarray:
        """[pairs, related stances], with the source's own mix of them."""
        return softmax(_features(pairs, self.rarity) @ self.weights + self.bias, 1)
