"""The report's tables on transfer, from results.csv alone."""

from fvstudy.report.results import Results
from fvstudy.report.tables import Table, score_table
from fvstudy.report.transfer_findings import ACROSS
from fvstudy.report.transfer_leads import OURS, SCORES
from fvstudy.report.wording import direction, domain_name
from fvstudy.transfer.labels import DOMAIN_LABELS, SOURCES

DIRECTIONS = [*ACROSS, *zip(SOURCES, SOURCES, strict=True)]
FURTHER = [(source, test) for test in DOMAIN_LABELS if test not in SOURCES for source in SOURCES]
PROBES = ("entity_attention", "entity_attention_all_heads", "entity_tokens", "changed")
TAGGER_TESTS = {
    "figer": ("FIGER's gold test", "n counts names.", ("strict_accuracy", "micro_f1")),
    "dimsum": ("DiMSUM's test", "n counts sentences.", ("precision", "recall", "tag_f1")),
    "reference": (
        "Agreement with the authors' OA-NER",
        "n counts pairs. By words: whether each is masked, and if by both, with which type.",
        ("precision", "recall", "tag_f1", "same_type"),
    ),
}


def by_direction(
    results: Results, directions: list[tuple[str, str]], metrics: tuple[str, ...]
) -> list[Table]:
    cells = {direction(s, t): results.where(train=s, eval=t) for s, t in directions}
    return [
        score_table(own, title, "", metrics)
        for title, own in cells.items()
        if metrics[0] in own.distinct("metric")
    ]


def transfer_tables(results: Results) -> dict[str, list[Table]]:
    """By their names in page.html. A list is empty where the profile has no such runs."""
    taggers, own = results.where(study="taggers"), results.where(study="transfer")
    systems = own.distinct("system")
    main = own.among(system for system in systems if "/" not in system)
    ablations = [system for system in systems if system.startswith(f"{OURS}/")]
    sweep = own.among(system for system in systems if "/weight-" in system)
    ours = own.among(s for s in systems if s.startswith("selected-") and "/" not in s)
    return {
        "main": by_direction(main, DIRECTIONS, SCORES),
        "further": by_direction(main, FURTHER, SCORES),
        "probes": by_direction(main, ACROSS, PROBES),
        "ablations": by_direction(own.among([OURS, *ablations]), DIRECTIONS, SCORES),
        "dev": by_direction(ours, [(s, f"{t}-dev") for s, t in DIRECTIONS], SCORES),
        "sweep": [
            score_table(sweep.where(train=source), f"{domain_name(source)} dev", "", ["macro_f1"])
            for source in sweep.distinct("train")
        ],
        "taggers": [
            score_table(taggers.where(eval=test), *TAGGER_TESTS[test])
            for test in taggers.distinct("eval")
        ],
    }
