"""How the report names metrics and writes numbers."""

import math

METRIC_NAMES = {
    "label_accuracy": "label accuracy",
    "fever": "FEVER score",
    "exact": "exact",
    "precision": "precision",
    "recall": "recall",
    "f1": "evidence F1",
    "mean_size": "mean size",
    "empty_share": "empty",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "fnc_score": "FNC score",
    "alpha_t": "T threshold",
    "alpha_f": "F threshold",
    "alpha_n": "N threshold",
}
DOMAIN_NAMES = {"fever": "FEVER", "fnc": "FNC"}
_NOT_SHARES = ("mean_size", "alpha_t", "alpha_f", "alpha_n")


def number(metric: str, value: float) -> str:
    """Shares as percent, without the sign."""
    if math.isnan(value):
        return "n/a"
    return f"{value:.2f}" if metric in _NOT_SHARES else f"{100 * value:.1f}"


def direction(source: str, target: str) -> str:
    return f"{DOMAIN_NAMES[source]} to {DOMAIN_NAMES[target]}"
