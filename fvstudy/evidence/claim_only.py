"""The baseline that sees no evidence. What it gets right, a claim's wording gives away."""

from collections.abc import Sequence
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fvstudy.data.records import Claim, Label, Prediction

INVERSE_PENALTIES = (0.3, 1.0, 3.0)


def fit_claim_only(train: Sequence[Claim], dev: Sequence[Claim]) -> Any:
    """Logistic regression on words and word pairs, with the penalty that is best on `dev`."""
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, token_pattern=r"\w+", sublinear_tf=True)
    features, labels = words.fit_transform(c.text for c in train), [str(c.label) for c in train]
    models = [
        make_pipeline(
            words,
            LogisticRegression(C=c, class_weight="balanced", max_iter=500).fit(features, labels),
        )
        for c in INVERSE_PENALTIES
    ]
    return max(models, key=lambda m: m.score([c.text for c in dev], [str(c.label) for c in dev]))


def claim_only(model: Any, claims: Sequence[Claim]) -> list[Prediction]:
    labels = model.predict([claim.text for claim in claims])
    return [Prediction(claim.id, Label(label)) for claim, label in zip(claims, labels, strict=True)]
