"""How the report names metrics and writes numbers."""

import math

METRIC_NAMES = {
    "label_accuracy": "label accuracy",
    "fever": "FEVER score",
    "fever_at_5": "FEVER@5",
    "exact": "exact",
    "precision": "precision",
    "recall": "recall",
    "f1": "evidence F1",
    "mean_size": "mean size",
    "empty_share": "empty",
    "la_star": "LA*",
    "unnecessary": "unnecessary sentences",
    "unnecessary_std": "their deviation over claims",
    "lost/retrieval": "retrieval",
    "lost/selection": "selection",
    "lost/stopping": "stopping",
    "lost/label": "label",
    "accuracy": "accuracy",
    "accuracy_paper_mix": "accuracy in the paper's label mix",
    "balanced_accuracy": "balanced accuracy",
    "calibration_error": "calibration error",
    "abstract_label_only_f1": "label-only abstract F1",
    "abstract_rationalized_f1": "rationalized abstract F1",
    "sentence_selection_f1": "sentence selection F1",
    "sentence_label_f1": "sentence label F1",
    "macro_f1": "macro-F1",
    "fnc_score": "FNC score",
    "entity_attention": "attention on entities",
    "entity_attention_all_heads": "by all heads",
    "entity_tokens": "their share of tokens",
    "changed": "answers changed by renaming",
    "strict_accuracy": "strict accuracy",
    "micro_f1": "micro-F1",
    "tag_f1": "F1",
    "same_type": "same type",
    "alpha_t": "T threshold",
    "alpha_f": "F threshold",
    "alpha_n": "N threshold",
}
DOMAIN_NAMES = {
    "fever": "FEVER",
    "fnc": "FNC",
    "fever-dev": "FEVER dev",
    "fnc-dev": "FNC dev",
    "fever-hard": "fever-hard",
    "symmetric": "FEVER-Symmetric",
    "climate": "Climate-FEVER",
    "scifact": "SciFact",
    "healthver": "HealthVer",
    "covidfact": "COVID-Fact",
    "vitaminc": "VitaminC",
    "wice": "WiCE",
    "six-sets": "mean of the six",
}
NOT_SHARES = ("mean_size", "unnecessary", "unnecessary_std", "alpha_t", "alpha_f", "alpha_n")


def number(metric: str, value: float, sign: str = "-") -> str:
    """Format a metric's value; a share is in percent, without the symbol. `sign` may be +."""
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign}.2f}" if metric in NOT_SHARES else f"{100 * value:{sign}.1f}"


def domain_name(domain: str) -> str:
    """Return a data set's name as the report writes it."""
    return DOMAIN_NAMES.get(domain, domain)


def direction(source: str, target: str) -> str:
    """Name a source domain and a target domain, as in FEVER to FNC."""
    return f"{domain_name(source)} to {domain_name(target)}"
