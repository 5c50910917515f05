"""`fvstudy export`: writes an evaluation set as the study drew it, for an outside system."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fvstudy.data.records import BETWEEN_PASSAGES, labels_before, readable_title
from fvstudy.distill.labels import in_domain
from fvstudy.errors import StudyError
from fvstudy.extensions.drawn import DrawnClaims, DrawnPairs
from fvstudy.files.output import Rows, format_of
from fvstudy.pipeline.project import prepare
from fvstudy.pipeline.run import reproduce
from fvstudy.settings import Settings
from fvstudy.study import find_settings
from fvstudy.tools.commands import checked_output, write_output


def pair_rows(drawn: DrawnPairs) -> Rows:
    """Return a row for each pair. The bootstrap resamples the pairs of one `topic` together."""
    is_weighted = any(pair.weight != 1 for pair in drawn.pairs)
    return [
        {
            "id": pair.id,
            "claim": pair.claim,
            "evidence": pair.evidence.replace(BETWEEN_PASSAGES, "\n\n"),
            "label": str(in_domain(pair.label, drawn.labels)),
            "topic": pair.group,
        }
        | ({"weight": pair.weight} if is_weighted else {})
        for pair in drawn.pairs
    ]


def claim_rows(drawn: DrawnClaims) -> Rows:
    """Return a row for each claim, with its ranked candidates and its gold evidence groups."""
    rows = list[dict[str, Any]]()
    for case, gold in zip(drawn.cases, drawn.gold, strict=True):
        candidates = [
            {
                "page": drawn.address(sentence.id).page,
                "line": sentence.id.line,
                "title": readable_title(sentence.id.page),
                "context": list(labels_before(sentence)),
                "text": sentence.text,
            }
            for sentence in case.candidates
        ]
        evidence = [[{"page": s.page, "line": s.line} for s in group] for group in gold.groups]
        rows.append(
            {"id": gold.id, "claim": case.claim.text, "candidates": candidates}
            | {"label": str(gold.label), "evidence": evidence, "topic": gold.page or gold.id}
        )
    return rows


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Send what this process and its children print to stderr, as the output may be stdout."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def export(arguments: Namespace) -> int:
    """Run `fvstudy export`: run the stale stages that draw a set, and write the set to a file."""
    path = find_settings(arguments.profile)
    settings = Settings.read(path)
    sets = settings.own.evaluation_sets(settings.public, settings.grid.claim_sets)
    if arguments.eval not in sets:
        pairs, claims = ([n for n in sets if sets[n].has_pairs == kind] for kind in (True, False))
        raise StudyError(
            f'the {settings.profile} profile has no set "{arguments.eval}". Its pairs are '
            f"{', '.join(pairs)}; and its claims are {', '.join(claims)}"
        )
    inputs = [settings.data.folder, *(p for paths in settings.own.paths.values() for p in paths)]
    out = checked_output(arguments.output, arguments.data, *(path.parent / p for p in inputs))
    format_of(out)  # refuses an unknown format before the work starts
    stored = sets[arguments.eval]
    with _printing_to_stderr():
        study = prepare(path, arguments.data)
        if status := reproduce(study, [stored.stage]):
            return status
    if stored.has_pairs:
        write_output(pair_rows(DrawnPairs.load(study, stored)), out, "pairs")
    else:
        write_output(claim_rows(DrawnClaims.load(study, stored)), out, "claims")
    return 0
