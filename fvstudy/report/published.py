"""Scores that the papers publish, in percent. None was run here."""

from fvstudy.report.comparisons import FROM_OTHER_SOURCE, Comparison, paper_name

# Wan et al., Table 3, on FEVER's blind test. `top-5` stands in for KGAT.
EVIDENCE_METRICS = "label_accuracy", "fever", "fever_at_5", "precision", "recall", "f1"
EVIDENCE = {
    "top-5": (74.07, None, 70.38, 25.21, 87.47, 39.14),
    "T-A": (76.14, 70.28, 70.81, 52.24, 77.93, 62.55),
    "T-A/raw": (76.00, 70.18, 70.82, 52.24, 77.93, 62.55),
    "T-T": (75.74, 68.91, 70.16, 48.76, 79.91, 60.56),
    "T-T/raw": (73.13, 68.23, 70.43, 48.76, 79.91, 60.56),
    "BiLSTM-T": (70.20, 61.51, 70.54, 45.97, 69.43, 55.32),
    "BiLSTM-T/raw": (61.68, 53.21, 70.81, 45.97, 69.43, 55.32),
    "BiLSTM-A": (75.53, 68.21, 70.11, 33.76, 74.50, 46.46),
    "BiLSTM-A/raw": (69.32, 63.38, 70.55, 33.76, 74.50, 46.46),
}
# Label accuracy, FEVER score and evidence F1 on the same test.
OTHERS = {"Papelo (2018)": (61.08, 57.36, 64.85), "BEVERS (2023)": (80.24, 77.70, None)}
_UNNECESSARY = {"top-5": 400.0, "T-A": 107.0}  # its Table 5, for a hundred claims
# Mithun et al., Table 2: accuracy, by source and target.
_CELLS = ("fever", "fever"), ("fever", "fnc"), ("fnc", "fnc"), ("fnc", "fever")
TRANSFER = {
    "lex": (94.15, 68.93, 96.39, 73.21),
    "delex-oa-ner": (82.31, 53.59, 65.85, 46.47),
    "delex-oa-ner+ss": (75.26, 46.71, 45.51, 51.77),
    "delex-figer": (91.97, 54.27, 96.22, 62.99),
    "ts-figer": (89.42, 73.14, 98.89, 74.58),
}
NOT_BERT = "delex-oa-ner", "delex-oa-ner+ss"  # these rows seem to be of an older model
# Its FEVER test is cut from the training file, which has these counts of the three labels.
FEVER_LABEL_COUNTS = 80_035, 29_775, 35_639


def published_score(system: str, metric: str, train: str, evaluation: str) -> float | None:
    """Return what a paper publishes for a system on a set, in percent, or None."""
    system, from_other, _ = paper_name(system).partition(FROM_OTHER_SOURCE)
    if (train, evaluation) in _CELLS and system in TRANSFER and metric.startswith("accuracy"):
        at = _CELLS.index((train, evaluation))
        return TRANSFER[system][-1 - at if from_other else at]
    if (train, evaluation) != ("fever", "test") or system not in EVIDENCE:
        return None
    scores = dict(zip(EVIDENCE_METRICS, EVIDENCE[system], strict=True))
    return _UNNECESSARY.get(system) if metric == "unnecessary" else scores.get(metric)


def published_effect(comparison: Comparison, train: str, evaluation: str) -> float | None:
    """Return the difference that a paper publishes for a comparison, as a fraction, or None."""
    *systems, metric = comparison
    first, second = (published_score(system, metric, train, evaluation) for system in systems)
    if first is None or second is None or any(paper_name(s) in NOT_BERT for s in systems):
        return None
    return (first - second) / 100
