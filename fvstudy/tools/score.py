"""`fvstudy score`: scores a file of predictions against a file of gold answers."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from fvstudy.data.fever import claims_of
from fvstudy.data.pair_sets import stance_row
from fvstudy.data.records import (
    DOMAIN_LABELS,
    FEVER_LABEL,
    LABELS,
    NOT_SUPPORTED,
    REFUSED,
    STANCES,
    GoldClaim,
    Label,
    Pair,
    Stance,
    nfc,
)
from fvstudy.data.rows import Row, plain
from fvstudy.data.sampling import topics
from fvstudy.errors import StudyError
from fvstudy.files.claims import by_claim, evidence_text, prediction_of, read_scifact
from fvstudy.files.columns import Columns, parse_map
from fvstudy.files.huggingface import ClassNumber
from fvstudy.files.labelled import label_text, spelling
from fvstudy.files.tables import UserRow, read_rows
from fvstudy.scoring.claims import (
    in_gold_order,
    match_predictions,
    numbered,
    score_abstracts,
    score_tallies,
    tally_abstracts,
    tally_claims,
)
from fvstudy.scoring.intervals import bootstrap, interval
from fvstudy.scoring.labels import (
    FNC_METRICS,
    fnc_points,
    labels_in_gold,
    score_confusion,
    tally_labels,
)
from fvstudy.storage import MANIFEST, load_json

ANSWER = ("predicted_label", "Stance", "label")  # a prediction's column, in order of preference
COLUMNS = {
    "fever": ("id", "claim", "label", "evidence", "predicted_label", "predicted_evidence"),
    "fnc": ("Headline", "Body ID", "Stance", "predicted_label"),
    "pairs": ("label", "predicted_label", "id", "topic", "claim", "evidence"),
    "scifact": ("id", "evidence"),
}
KNOWN_LABELS = (*LABELS, NOT_SUPPORTED, *STANCES)
OF_PAIRS = [plain(name) for name in (*COLUMNS["pairs"], *ANSWER, "group", "weight")]
Scores = dict[str, Any]


class ScoredRows(NamedTuple):
    """The rows of a gold file or of a file of predictions."""

    rows: Sequence[Row]
    evaluation: str | None = None  # for a run's rows: the set, of which they may be only a sample


def run_of(path: Path) -> Path | None:
    """Return the folder of the run that a path belongs to, or None if it is not a run's.

    In format 1 a run has a folder for each system, and in that a file for each set.
    """
    folders = [path] if path.is_dir() else path.parents[:3] if path.suffix == ".parquet" else []
    runs = (
        f
        for f in folders
        if (f / MANIFEST).is_file() and load_json(f / MANIFEST).get("kind") == "run"
    )
    return next(runs, None)


def read_table(
    path: Path,
    needed: Sequence[str],
    columns: Columns,
    system: str | None = None,
    evaluations: Sequence[str] = (),
    table: str = "predictions",
    shorten: Callable[[Row], Row] | None = None,
) -> ScoredRows:
    """Read the rows of a user's file, or of one table of a run.

    From a run it reads `system` on the first of `evaluations` that the run has. Neither needs to be
    named if the run leaves only one choice. `shorten` gives what to keep of a file's row.
    """
    folder = run_of(path)
    if folder is None or path not in (folder, folder / "predictions.parquet"):
        rows = [shorten(row) if shorten else row for row in read_rows(path, needed, columns)]
        if not rows:
            raise StudyError(f"{path}: the file holds no rows")
        return ScoredRows(rows, path.stem if folder else None)

    from fvstudy.runs import Run

    run = Run.open(folder)
    stored = [(name, test) for name, test, kind in run.keys if kind == table]
    fitting = [key for key in stored if system in (None, key[0])]
    if evaluations:
        test = next((test for test in evaluations if test in {key[1] for key in fitting}), None)
        fitting = [key for key in fitting if key[1] == test]
    if len(fitting) != 1:
        known = ", ".join(f"{name or table} on {test}" for name, test in stored) or f"no {table}"
        raise StudyError(f"{path} holds {known}; choose with --system and --eval")
    records = enumerate(run.table(dict, *fitting[0], table), 1)
    return ScoredRows(
        [UserRow.of(f"{path}, row {number}", values) for number, values in records], fitting[0][1]
    )


class Files(NamedTuple):
    """The gold file and the predictions, with the options that say how to read them."""

    gold: Path
    predictions: Path
    columns: Columns
    system: str | None  # these two choose among a run's tables
    evaluation: str | None
    by_position: bool
    labels: Mapping[str, str]  # from the files' names to ours
    parsed: dict[Hashable, Any]  # what has been read of the gold, for the next predictions

    def read(
        self,
        in_gold: Sequence[str],
        in_predictions: Sequence[str],
        usual: str = "",
        shorten: Callable[[Row], Row] | None = None,
    ) -> tuple[ScoredRows, ScoredRows]:
        """Return the gold rows and the predicted rows, given the columns that each needs.

        `usual` is the evaluation set to read from a run if the user named none.
        """
        evaluation = self.evaluation or usual
        wanted = [evaluation] if evaluation else []
        read = partial(read_table, columns=self.columns, shorten=shorten)
        answers = read(self.predictions, in_predictions, system=self.system, evaluations=wanted)
        wanted = [answers.evaluation] if answers.evaluation else wanted
        whole = ["fnc-all"] if wanted == ["fnc"] else []  # a system may answer more than the sample
        if (sets := (*whole, *wanted)) not in self.parsed:
            self.parsed[sets] = read(self.gold, in_gold, evaluations=sets, table="gold")
        self.columns.check_found()
        return self.parsed[sets], answers


class Tallied(NamedTuple):
    """The counts for each gold row that was answered. `score` turns their sum into metrics."""

    keys: Sequence[str]
    tallies: np.ndarray
    groups: Sequence[str]
    score: Callable[..., dict[str, float]]
    details: Mapping[str, Any] = {}
    of_labels: bool = False  # whether the tallies are [rows, gold label, predicted label]

    def scores_of(
        self, tallies: np.ndarray, groups: Sequence[str]
    ) -> tuple[dict[str, float], pd.DataFrame]:
        """Return the metrics of some rows' tallies, and those of each bootstrap resample."""
        score = (
            partial(self.score, in_gold=labels_in_gold(tallies)) if self.of_labels else self.score
        )
        return score(tallies.sum(0)), bootstrap(tallies, groups, score)

    def with_intervals(self) -> Scores:
        """Return the metrics, each with its 95% interval from a bootstrap over the groups."""
        scores, samples = self.scores_of(self.tallies, self.groups)
        for name in list(scores):
            scores[f"{name}_low"], scores[f"{name}_high"] = interval(samples[name])
        return scores | dict(self.details)


def _answered(ids: Sequence[str], answers: ScoredRows) -> list[int]:
    """Return the gold rows to score. A run answers a seeded sample; other files must answer all."""
    given = {row.identifier("id") for row in answers.rows} if answers.evaluation else set(ids)
    kept = [number for number, name in enumerate(ids) if name in given] or list(range(len(ids)))
    if len(kept) < len(ids):
        print(f"The run answers {len(kept):,} of the {len(ids):,} gold rows.", file=sys.stderr)
    return kept


def fever(files: Files) -> Tallied:
    """Tally FEVER predictions: labels and evidence, or labels alone if they have no evidence."""
    gold, answers = files.read(["id", "claim"], ["id", "predicted_label"], "test")
    has_evidence = any("predicted_evidence" in row for row in answers.rows)
    if gold.evaluation:
        stored = [TypeAdapter(GoldClaim).validate_python(row.written) for row in gold.rows]
        claims, pages = [one.claim for one in stored], [one.page or one.id for one in stored]
    else:
        if has_evidence not in files.parsed:
            files.parsed[has_evidence] = claims_of(by_claim(gold.rows), has_evidence)
        claims = files.parsed[has_evidence]
        pages = [min(claim.gold).page if claim.groups else claim.id for claim in claims]
    kept = _answered([claim.id for claim in claims], answers)
    claims, pages = [claims[row] for row in kept], [pages[row] for row in kept]
    predictions = match_predictions(
        claims, [prediction_of(row, has_evidence) for row in answers.rows]
    )
    ids = [claim.id for claim in claims]
    if has_evidence:
        return Tallied(ids, tally_claims(claims, predictions), pages, score_tallies)
    is_right = [(c.label == p.predicted_label, 1) for c, p in zip(claims, predictions, strict=True)]
    return Tallied(ids, np.array(is_right), pages, lambda n: {"label_accuracy": n[0] / n[1]})


def scifact(files: Files) -> Tallied:
    """Tally a SciFact submission against the gold claims."""
    gold, answers = (read_scifact(path, files.columns) for path in files[:2])
    files.columns.check_found()
    predicted = in_gold_order(
        [f"id {name}" for name, _ in gold], [(f"id {name}", a) for name, a in answers]
    )
    tallies = np.array(
        [tally_abstracts(one, p) for (_, one), p in zip(gold, predicted, strict=True)]
    )
    groups = [min(one, default=name) for name, one in gold]
    return Tallied([name for name, _ in gold], tallies, groups, score_abstracts)


def _joined(
    files: Files,
    gold: ScoredRows,
    answers: ScoredRows,
    key: Callable[[Row], str] | None,
    first: int | None,
) -> list[tuple[Row, Row]]:
    """Pair each gold row with its prediction: by a run's ids, by `key`, or by position.

    With `first`, a run's ids are the gold rows' numbers, counted from `first`.
    """
    if answers.evaluation or gold.evaluation:
        by_number = first is not None and not gold.evaluation
        ids = [
            str(n) if by_number else row.identifier("id")
            for n, row in enumerate(gold.rows, first or 0)
        ]
        kept, keyed = _answered(ids, answers), [(row.identifier("id"), row) for row in answers.rows]
        return list(
            zip(
                (gold.rows[n] for n in kept),
                in_gold_order([ids[n] for n in kept], keyed),
                strict=True,
            )
        )
    if key and not files.by_position:
        keyed = list(zip(numbered(map(key, answers.rows)), answers.rows, strict=True))
        return list(
            zip(gold.rows, in_gold_order(numbered(map(key, gold.rows)), keyed), strict=True)
        )
    if not files.by_position:
        raise StudyError(
            f"{files.predictions} has only labels, or no column that the gold has too. If its rows "
            "are in the gold's order, add --by-position"
        )
    if len(gold.rows) != len(answers.rows):
        raise StudyError(
            f"the gold has {len(gold.rows):,} rows, and the predictions {len(answers.rows):,}"
        )
    return list(zip(gold.rows, answers.rows, strict=True))


def _answer_column(row: Row) -> str:
    return next((name for name in ANSWER if name in row), ANSWER[0])


def _topics(pairs: Sequence[Pair]) -> list[str]:
    """Return each pair's bootstrap group: its topic, or its claim if a topic exceeds 25%."""
    topic = topics(pairs)
    linked = [str(topic[pair.claim]) for pair in pairs]
    is_fine = np.unique(linked, return_counts=True)[1].max() <= len(pairs) / 4
    return linked if is_fine else [pair.claim for pair in pairs]


def _headline_and_body(row: Row) -> str:
    headline = " ".join(nfc(row.text("Headline")).split())
    return f'"{headline}" with Body ID {row.identifier("Body ID")}'


def fnc(files: Files) -> Tallied:
    """Tally FNC-1 stance predictions. A pair that was refused counts as `unrelated`."""
    gold, answers = files.read(["Headline", "Body ID", "Stance"], ["|".join(ANSWER)], "fnc")
    both = _joined(
        files, gold, answers, _headline_and_body if "Headline" in answers.rows[0] else None, 0
    )
    if gold.evaluation:
        truth, groups = (
            [r.choice("label", Stance) for r, _ in both],
            [str(r.get("group")) for r, _ in both],
        )
    else:
        rows = [stance_row(row) for row, _ in both]
        truth, groups = [row.stance for row in rows], _topics([Pair("", *row) for row in rows])
    column = _answer_column(answers.rows[0])
    predicted = [
        Stance.UNRELATED if r.get(column) == REFUSED else r.choice(column, Stance) for _, r in both
    ]
    tallies = tally_labels(truth, predicted, STANCES)
    points = dict(zip(("fnc_points", "fnc_max_points"), fnc_points(tallies.sum(0)), strict=True))
    score = partial(score_confusion, metrics=FNC_METRICS)
    return Tallied([row.place for row, _ in both], tallies, groups, score, points, of_labels=True)


def _evidence_digest(row: Row) -> int:
    """Return a number that stands for a row's evidence, however it is spaced, or if it is empty."""
    try:
        return hash(" ".join(evidence_text(row).split())) % 10**9
    except StudyError:  # `classify` answers such a row too, by refusing it
        return 0


def _for_joining(row: Row) -> Row:
    """Keep only what scoring a pair needs, so that the files' long texts are not held in memory."""
    kept = dict.fromkeys(map(sys.intern, row.written))  # an error still lists all the columns
    kept |= {
        row.names[name]: row.written[row.names[name]] for name in OF_PAIRS if name in row.names
    }
    if "evidence" in row:
        kept[row.names["evidence"]] = _evidence_digest(row)
    return UserRow(row.place, kept, row.names)


def pairs(files: Files) -> Tallied:
    """Tally the predicted labels of any claim-evidence pairs, with their confusion matrix."""
    gold, answers = files.read(["label"], ["|".join(ANSWER)], shorten=_for_joining)
    shared = {
        name
        for name in ("id", "claim", "evidence")
        if name in gold.rows[0] and name in answers.rows[0]
    }

    def key(row: Row) -> str:
        if "id" in shared:
            return f"id {row.identifier('id')}"
        evidence = row.get("evidence") if "evidence" in shared else 0
        return f'"{" ".join(row.text("claim").split())}" with evidence {evidence}'

    is_ours = answers.evaluation in DOMAIN_LABELS  # a user's pairs are numbered in a run
    both = _joined(
        files, gold, answers, key if shared - {"evidence"} else None, None if is_ours else 1
    )
    mapped = {spelling(name): to for name, to in files.labels.items()}
    if gold.evaluation:  # the study has said what its own two-label sets mean
        mapped.pop(spelling(NOT_SUPPORTED), None)
    truth, predicted = _in_one_scheme(both, _answer_column(answers.rows[0]), mapped)
    ours = list(map(str, KNOWN_LABELS))
    labels = sorted({*truth, *predicted}, key=lambda name: ([*ours, name].index(name), name))
    tallies, first = tally_labels(truth, predicted, labels), gold.rows[0]
    column = "group" if gold.evaluation else next((c for c in ("topic", "claim") if c in first), "")
    groups = [str(row.get(column) or f"row {number}") for number, (row, _) in enumerate(both)]
    counts = zip(labels, tallies.sum(0).astype(int).tolist(), strict=True)
    confusion = {name: dict(zip(labels, row, strict=True)) for name, row in counts if any(row)}
    if gold.evaluation:
        tallies *= np.array([row.get("weight") for row, _ in both])[:, None, None]
    places = [row.place for row, _ in both]
    return Tallied(
        places, tallies, groups, score_confusion, {"confusion": confusion}, of_labels=True
    )


def _in_one_scheme(
    both: Sequence[tuple[Row, Row]], column: str, mapped: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the gold and predicted labels, with the predictions in the gold's scheme.

    The rules are the study's own: stances become FEVER's labels if a file has those, and where the
    gold has NOT SUPPORTED, so do REFUTES and NOT ENOUGH INFO. `mapped` is `--labels`, by spelling.
    """
    ours = {spelling(label): str(label) for label in (*KNOWN_LABELS, REFUSED)}
    names = {name: ours.get(spelling(to), spelling(to)) for name, to in mapped.items()}

    @cache
    def meaning(label: str) -> str:
        name = spelling(label)
        return names.get(name, ours.get(name, name))

    # A ClassLabel is read by its name, unless --labels or the other file has plain numbers.
    values = {
        (str(value), isinstance(value, ClassNumber))
        for gold, answer in both
        for value in (gold.get("label"), answer.get(column))
    }
    as_written = [*names, *(spelling(value) for value, has_name in values if not has_name)]
    numbers = {value for value, _ in values} if any(map(str.isdecimal, as_written)) else set()
    truth = [meaning(label_text(row, "label", numbers)) for row, _ in both]
    predicted = [meaning(label_text(row, column, numbers)) for _, row in both]
    in_gold, used = set(truth), {*truth, *predicted}
    # Files that use none of our labels may have any of their own, such as "not supported".
    is_foreign = used.isdisjoint((*LABELS, *STANCES))
    allowed = {*in_gold, REFUSED} if is_foreign else {*ours.values()}
    for rows, labels in zip(both, zip(truth, predicted, strict=True), strict=True):
        for row, label in zip(rows, labels, strict=True):
            if label not in allowed:
                choices = sorted(in_gold) if is_foreign else KNOWN_LABELS
                hint = ",".join(f"{name}=LABEL" for name in sorted(used - allowed)[:10])
                raise row.error(
                    f'label "{label}" is not one of {", ".join(choices)}; say what it means with '
                    f'--labels "{hint}", where LABEL is one of those'
                )
    scheme = {label: label for label in used}
    if not used.isdisjoint((*LABELS, NOT_SUPPORTED)):
        scheme |= {stance: meaning(to) for stance, to in FEVER_LABEL.items()}
    gold_labels = {scheme[label] for label in in_gold}
    if NOT_SUPPORTED in gold_labels:
        scheme = {
            a: NOT_SUPPORTED if b in (Label.REFUTES, Label.NEI) else b for a, b in scheme.items()
        }
    elif NOT_SUPPORTED in predicted and gold_labels != {Label.SUPPORTS}:
        raise both[predicted.index(NOT_SUPPORTED)][1].error(
            f'the gold has finer labels than "{NOT_SUPPORTED}". To score on two labels, add '
            f'--labels "{Label.REFUTES}={NOT_SUPPORTED},{Label.NEI}={NOT_SUPPORTED}"'
        )
    return [scheme[label] for label in truth], [scheme[label] for label in predicted]


def tally(arguments: Namespace, *sides: tuple[Path, str | None]) -> list[Tallied]:
    """Tally predictions for the task and the options of `fvstudy score`, reading the gold once.

    Each side is a path, with the system to read if that is a run.
    """
    if arguments.labels and arguments.task != "pairs":
        raise StudyError("--labels is for `score pairs`; the other tasks have their own labels")
    if arguments.by_position and arguments.task not in ("fnc", "pairs"):
        raise StudyError(f"`score {arguments.task}` joins by id, and takes no --by-position")
    columns = Columns(parse_map(arguments.columns, "--columns"), COLUMNS[arguments.task])
    labels, parsed = parse_map(arguments.labels, "--labels"), dict[Hashable, Any]()
    options = arguments.eval, arguments.by_position, labels, parsed
    task = {"fever": fever, "fnc": fnc, "pairs": pairs, "scifact": scifact}[arguments.task]
    return [task(Files(arguments.gold, path, columns, system, *options)) for path, system in sides]


def score(arguments: Namespace) -> int:
    """Run `fvstudy score`: print the metrics and their intervals, as a table or as JSON."""
    (tallied,) = tally(arguments, (arguments.predictions, arguments.system))
    scores = tallied.with_intervals()
    print(json.dumps(scores) if arguments.json else _as_table(scores))
    return 0


def _as_table(scores: dict[str, Any]) -> str:
    names = [name for name in scores if not name.endswith(("_low", "_high", "confusion"))]
    width, lines = max(16, *(len(name) + 2 for name in names)), []
    for name in names:
        lines.append(f"{name:<{width}}{scores[name]:.6f}")
        if f"{name}_low" in scores:
            lines[-1] += f"  (95%: {scores[f'{name}_low']:.3f} to {scores[f'{name}_high']:.3f})"
    if "confusion" in scores:
        table = pd.DataFrame(scores["confusion"]).T.rename_axis(index="gold", columns="predicted")
        lines += ["", table.to_string()]
    return "\n".join(lines)
