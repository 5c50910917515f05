"""The commands `index`, `verify`, `classify`, `delex` and `adapt`.

Each checks the user's files before it imports torch, which is slow, and returns the exit status.
"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from fvstudy.data.records import (
    BETWEEN_PASSAGES,
    STANCE_OF,
    STANCES,
    Sentence,
    SentenceInContext,
    Texts,
)
from fvstudy.errors import AllRefused, StudyError
from fvstudy.files.claims import read_user_claims, read_user_pairs
from fvstudy.files.columns import Columns, parse_map
from fvstudy.files.corpus import CORPUS_COLUMNS
from fvstudy.files.labelled import read_labelled_pairs
from fvstudy.files.output import JSON_LINES, Rows, format_of, write_rows
from fvstudy.models.hub import check_choice, model_folder
from fvstudy.settings import stances_of
from fvstudy.storage import MANIFEST, check_writable, is_stream, replacing
from fvstudy.tools.answers import Answer, fever_row, scifact_row, write_page
from fvstudy.tools.index import index_corpus, open_corpus, report_unread
from fvstudy.tools.resuming import Journal

PAIR_COLUMNS = ("claim", "evidence")
CLASSIFY_WRITES = ("predicted_label", "probabilities", "selected_sentences", "refusal")
REFUSALS_NAMED = 20


def checked_output(out: Path, *inputs: Path | None) -> Path:
    """Return an output path, after checking that it is writable and would overwrite no input."""
    if out.is_dir() or any(out.resolve().is_relative_to(path.resolve()) for path in inputs if path):
        raise StudyError(
            f"{out} is a folder, or is one of the inputs or inside one; give it a file of its own"
        )
    return check_writable(out)


def _say(message: str, *outputs: Path) -> None:
    """Print a message, on stderr if one of the outputs may itself be stdout."""
    print(message, file=sys.stderr if any(map(is_stream, outputs)) else sys.stdout, flush=True)


def write_output(rows: Rows, out: Path, what: str, causes: Sequence[tuple[str, str]] = ()) -> None:
    """Write the output rows, and report those that were refused.

    `causes` has each row's place in the input, and why it was refused, if it was.
    """
    refused = [f"{place}: {cause}" for place, cause in causes if cause]
    named = "\n  ".join(refused[:REFUSALS_NAMED])
    if len(refused) > REFUSALS_NAMED:
        named += f"\n  and {len(refused) - REFUSALS_NAMED:,} more"
    if len(refused) == len(rows):
        raise AllRefused(f"every row was refused:\n  {named}")
    with replacing(out) as draft:
        write_rows(rows, draft)
    _say(f"Wrote {len(rows):,} {what} to {out}", out)
    if refused:
        print(f'{len(refused):,} of them are "refused":\n  {named}', file=sys.stderr)


def index(arguments: Namespace) -> int:
    """Run `fvstudy index`: build a corpus's index, and keep it in a folder."""
    pages = index_corpus(
        arguments.corpus, arguments.output, parse_map(arguments.columns, "--columns")
    )
    print(f"Indexed {pages:,} pages. Give `fvstudy verify` --corpus {arguments.output}")
    return 0


def verify(arguments: Namespace) -> int:
    """Run `fvstudy verify`: write a label and evidence for each claim."""
    columns = Columns(parse_map(arguments.columns, "--columns"), ("claim", *CORPUS_COLUMNS))
    claims = read_user_claims(arguments.claims, columns)
    inputs = arguments.claims, arguments.corpus, arguments.model
    is_scifact = arguments.format == "scifact"
    out = checked_output(arguments.output, *inputs)
    page = arguments.page and checked_output(arguments.page, out, *inputs)
    if out.suffix.lower() == ".html":
        raise StudyError(f"-o takes a table, such as answers.jsonl; for a page, add --page {out}")
    suffix = format_of(out)
    if is_scifact and suffix not in JSON_LINES:
        raise StudyError(f"a SciFact submission is JSONL; end the name of {out} in .jsonl")
    model = arguments.model and model_folder(arguments.model, "verifier")
    check_choice(model, arguments.reader)
    options = arguments.precision, arguments.reader, arguments.multilingual
    with open_corpus(arguments.corpus, columns) as corpus:
        if not (arguments.corpus / MANIFEST).is_file():  # with an index, a name may be its corpus's
            columns.check_found()
        if is_scifact and not corpus.has_ids():
            raise StudyError("a SciFact submission names pages by id; give the corpus a column id")
        from fvstudy.tools.verify import Verifier

        verifier = Verifier(model, *options)

        def answer(rows: Sequence[int]) -> list[Any]:
            answered = verifier.answers([claims[row] for row in rows], corpus)
            return [(*one[:3], list(map(asdict, one.evidence)), cause) for one, cause in answered]

        given = [*options, arguments.columns, *((claim.id, claim.text) for claim in claims)]
        with Journal(out, given, [arguments.corpus, model]) as journal:
            as_sentences = TypeAdapter(tuple[SentenceInContext | Sentence, ...]).validate_python
            answers = [
                (Answer(name, label, confidence, as_sentences(selected)), cause)
                for name, label, confidence, selected, cause in journal.answers(
                    range(len(claims)), answer, verifier.runtime
                )
            ]
            both = list(zip(claims, answers, strict=True))
            rows = [
                scifact_row(a) if is_scifact else fever_row(c, a, cause, suffix == ".parquet")
                for c, (a, cause) in both
            ]
            write_output(
                rows, out, "answers", [(f"claim {claim.id}", cause) for claim, (_, cause) in both]
            )
            if page:
                with replacing(page) as draft:
                    write_page(claims, answers, corpus, draft)
                _say(f"The page is {page}", out, page)
        report_unread(corpus)
    return 0


def _read_pairs(arguments: Namespace) -> tuple[list[Any], list[Texts], Path]:
    columns = Columns(parse_map(arguments.columns, "--columns"), PAIR_COLUMNS)
    rows, pairs = read_user_pairs(arguments.pairs, columns)
    columns.check_found()
    out = checked_output(arguments.output, arguments.pairs, arguments.model)
    format_of(out)  # refuses an unknown format before the work starts
    return rows, pairs, out


def _by_evidence(pairs: Sequence[Texts]) -> list[int]:
    """Return row numbers grouped by evidence, so that each text is split and encoded once."""
    first = {evidence: row for row, (_, evidence) in reversed(list(enumerate(pairs)))}
    return sorted(range(len(pairs)), key=lambda row: first[pairs[row][1]])


def classify(arguments: Namespace) -> int:
    """Run `fvstudy classify`: write each pair with its label, probabilities and sentences."""
    rows, pairs, out = _read_pairs(arguments)
    model = arguments.model and model_folder(arguments.model, "classifier")
    from fvstudy.tools.classify import Classifier

    options = arguments.precision, arguments.reader, arguments.multilingual
    classifier, asked = Classifier(model, *options), (arguments.labels, arguments.in_domain)
    if clashes := [name for name in CLASSIFY_WRITES if any(name in row for row in rows)]:
        kept = ", ".join(f'"{name}"' for name in clashes)
        print(f'The input\'s {kept} will be kept with "input_" before the name.', file=sys.stderr)

    def answer(some: Sequence[int]) -> list[Any]:
        return classifier.answers([pairs[row] for row in some], *asked)

    with Journal(out, [*options, *asked, *pairs], [model]) as journal:
        answers = journal.answers(_by_evidence(pairs), answer, classifier.runtime)
        answered = [
            {
                **row.without_clashes(CLASSIFY_WRITES),
                "predicted_label": label,
                "probabilities": {name: round(p, 6) for name, p in probabilities.items()} or None,
                "selected_sentences": sentences,
                **({"refusal": cause} if cause else {}),
            }
            for row, ((label, probabilities, sentences), cause) in zip(rows, answers, strict=True)
        ]
        write_output(
            answered,
            out,
            "answers",
            [(row.place, cause) for row, (_, cause) in zip(rows, answers, strict=True)],
        )
    return 0


def delex(arguments: Namespace) -> int:
    """Run `fvstudy delex`: write each pair with its claim and evidence delexicalized."""
    rows, pairs, out = _read_pairs(arguments)
    from fvstudy.distill.masking import PAPER_SPELLINGS
    from fvstudy.models.pretrained import user_runtime
    from fvstudy.tools.delex import find_taggers, load_masker

    if taggers := find_taggers(arguments.scheme, arguments.model):
        _say(f"Taggers: {taggers}", out)
    runtime = user_runtime("auto")
    masker = load_masker(arguments.scheme, taggers, runtime)

    def mask(some: Sequence[int]) -> list[Any]:
        return masker([pairs[row] for row in some], PAPER_SPELLINGS[arguments.scheme])

    with Journal(out, [arguments.scheme, *pairs], [taggers]) as journal:
        masked = [
            row.updated(
                claim=claim,
                evidence=evidence.split(BETWEEN_PASSAGES) if row.texts("evidence") else evidence,
            )
            if evidence
            else row.updated(claim=claim)
            for row, (claim, evidence) in zip(
                rows, journal.answers(_by_evidence(pairs), mask, runtime), strict=True
            )
        ]
        write_output(masked, out, "masked pairs")
    return 0


def adapt(arguments: Namespace) -> int:
    """Run `fvstudy adapt`: fine-tune a classifier, and print its scores before and after."""
    columns = Columns(parse_map(arguments.columns, "--columns"), (*PAIR_COLUMNS, "label", "topic"))
    out = arguments.output
    ours = {
        str(name): stance
        for name, stance in (*STANCE_OF.items(), *zip(STANCES, STANCES, strict=True))
    }
    pairs = read_labelled_pairs(
        arguments.pairs, ours | stances_of(parse_map(arguments.labels, "--labels")), columns
    )
    columns.check_found()
    model = arguments.model and model_folder(arguments.model, "classifier")
    if out.is_file() or (out / MANIFEST).exists() or (out / "classifier").exists():
        raise StudyError(f"{out} exists; give the adapted model a new folder")
    check_writable(out)
    from fvstudy.tools import adapt

    before, after, trained, held_out = adapt.adapt(
        pairs, out, model, arguments.examples, arguments.seed
    )
    print(f"Trained on {trained:,} pairs. On the {held_out:,} that were held out:")
    print(f"{'':<20}{'before':>8}{'after':>8}")
    for name in before:
        print(f"{name:<20}{before[name]:>8.3f}{after[name]:>8.3f}")
    print(f"Give `fvstudy classify` --model {out}, and for three labels --labels fever")
    return 0
