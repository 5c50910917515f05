"""Whether an answer is right as often as its probability says."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

BINS = 10


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The expected calibration error of the likeliest label, in bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def fit_temperature(logits: np.ndarray, is_right: np.ndarray) -> float:
    """That with the least cross-entropy. Both are [items, labels], and several may be right."""

    def loss(temperature: float) -> float:
        return -logsumexp(log_softmax(logits / temperature, 1), 1, is_right).mean()

    return float(minimize_scalar(loss, bounds=(0.5, 10), method="bounded").x)
