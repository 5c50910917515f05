"""Whether an answer is right as often as its probability says."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

BINS = 10


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The expected calibration error of the likeliest label, in bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """That with the least cross-entropy. `logits` is [items, labels]."""

    def loss(temperature: float) -> float:
        return -log_softmax(logits / temperature, 1)[np.arange(len(targets)), targets].mean()

    return float(minimize_scalar(loss, bounds=(0.5, 10), method="bounded").x)
