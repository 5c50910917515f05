"""The search for one threshold, which Algorithm 4 and the baselines share."""

import numpy as np


def best_threshold(values: np.ndarray, gains: np.ndarray, otherwise: float) -> float:
    """The midpoint of adjacent `values` that maximises the sum of `gains` above it.

    Ties take the largest. Fewer than two values have no midpoint, and give `otherwise`.
    """
    if len(values) < 2:
        return otherwise
    order = np.argsort(values)
    values = values[order].astype(np.float64)
    midpoints = (values[:-1] + values[1:]) / 2
    gain_from = np.append(np.cumsum(gains[order][::-1])[::-1], 0)
    totals = gain_from[np.searchsorted(values, midpoints, side="right")]
    return float(midpoints[totals == totals.max()][-1])
