"""The commands' rows of the table of speeds. Each way is a new process, so its start counts."""

import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fvstudy.benchmark import plain as plain_way
from fvstudy.benchmark.inputs import Inputs, Ways, same_labels, same_masks
from fvstudy.benchmark.plain import read
from fvstudy.data.records import STANCE_OF, Label, Pair
from fvstudy.data.sources import fnc_files
from fvstudy.distill.settings import MaskSettings
from fvstudy.errors import StudyError
from fvstudy.extensions.defaults import READER, SELECTOR
from fvstudy.models.hub import LARGE_NLI
from fvstudy.search.index import DATABASE
from fvstudy.tools.adapt import hold_out
from fvstudy.tools.index import index_corpus

OURS = "-c", "import sys; from fvstudy.cli import main; sys.exit(main())"
PLAIN = "-m", plain_way.__name__
SCORES = "fever", "label_accuracy", "precision", "recall", "f1"  # in the plain way's order
CORPUS = 5000  # abstracts in which claims are verified


def _run(*arguments: object, folder: str | None = None) -> str:
    """Run Python with some arguments, and return what it prints."""
    words = [sys.executable, *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        raise StudyError(f"{' '.join(words[3:])} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def _ways(
    size: str, precision: str, ours: list[Any], plain: list[Any], likeness: Callable[..., str]
) -> Ways:
    both = partial(_run, *OURS, *ours), partial(_run, *PLAIN, *plain)
    return Ways(size, {precision: both[0]}, both[1], likeness)


def _same_scores(ours: dict[str, float], printed: str) -> str:
    plain = dict(zip(SCORES, json.loads(printed)["scores"], strict=True))
    equal = [np.isclose(ours[name], plain[name]) for name in SCORES if name in ours]
    return f"{sum(equal)} of {len(equal)} scores equal"


def _same_labels(outs: tuple[str, str], *_: str) -> str:
    ours, plain = ([row["predicted_label"] for row in read(out)] for out in outs)
    return same_labels(ours, plain)


def score(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to score FEVER predictions, with intervals."""
    gold = inputs.gold(claims)
    files = inputs.file(gold), inputs.predictions(gold, 0)
    return _ways(
        f"{len(gold):,} claims", "", ["score", "fever", *files, "--json"], ["score", *files],
        lambda ours, plain: _same_scores(json.loads(ours), plain),
    )  # fmt: skip


def compare(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to compare two files of FEVER predictions, with paired intervals."""
    gold = inputs.gold(claims)
    file, sides = inputs.file(gold), [inputs.predictions(gold, seed) for seed in (0, 1)]

    def likeness(ours: str, plain: str) -> str:
        return _same_scores({row["metric"]: row["difference"] for row in json.loads(ours)}, plain)

    ours = ["compare", *sides, "--gold", file, "--task", "fever", "--json"]
    return _ways(f"{len(gold):,} claims", "", ours, ["compare", file, *sides], likeness)


def export(inputs: Inputs, profile: str) -> Ways:
    """Return the ways to write FNC-1's test set, in a study that has drawn it before."""
    study, outs = inputs.path(), (inputs.path(".jsonl"), inputs.path(".jsonl"))
    is_sample = profile == "sample"
    files = fnc_files(
        Path(plain_way.__file__).parents[1] / "data/sample" if is_sample else inputs.data
    )
    data = [] if is_sample else ["--data", inputs.data]
    asked = "export", "--eval", "fnc", "--profile", profile, *data, "-o", outs[0]
    _run(*OURS, "init", study)
    (ours := partial(_run, *OURS, *asked, folder=study))()

    def likeness(*_: str) -> str:
        ours, plain = (Counter((r["label"], *r["claim"].split()) for r in read(o)) for o in outs)
        return f"{(ours & plain).total():,} of {ours.total():,} equal"

    plain = partial(_run, *PLAIN, "export", files.test_stances, files.test_bodies, outs[1])
    return Ways(f"{len(read(outs[0])):,} pairs", {"": ours}, plain, likeness)


def same_sentences(ours: str, plain: str) -> str:
    """Describe how many of the sentences of a plain index ours has too."""
    with closing(sqlite3.connect(Path(ours, DATABASE))) as database:
        passages = [json.loads(lines) for (lines,) in database.execute("SELECT lines FROM pages")]
    found = {line for passage in passages for line in passage.values()}
    lines = [line for page in read(Path(plain, "pages.jsonl")) for line in page["lines"]]
    return f"{np.mean([' '.join(line.split()) in found for line in lines]):.0%} of sentences equal"


def _indexing(inputs: Inputs, corpus: str, size: str) -> Ways:
    ours, plain = inputs.path(), inputs.path()
    return _ways(
        size, "", ["index", corpus, "-o", ours], ["index", corpus, plain],
        lambda *_: same_sentences(ours, plain),
    )  # fmt: skip


def index(inputs: Inputs, abstracts: int) -> Ways:
    """Return the ways to index a table of texts."""
    rows = inputs.abstracts(abstracts)
    return _indexing(inputs, inputs.file(rows), f"{len(rows):,} abstracts")


def index_pdfs(inputs: Inputs, pages: int) -> Ways:
    """Return the ways to index PDFs. The plain way takes their text with no layout."""
    return _indexing(inputs, inputs.pdfs(pages), f"{pages:,} pages")


def both_indexes(inputs: Inputs) -> tuple[str, str]:
    """Return our index and the plain one of the corpus for `verify`, and make them if need be."""
    ours, plain = inputs.scratch / "our-index", inputs.scratch / "plain-index"
    if not ours.exists():
        index_corpus(corpus := inputs.file(inputs.abstracts(CORPUS)), ours)
        plain_way.index(corpus, str(plain))
    return str(ours), str(plain)


def verify(inputs: Inputs, claims: int) -> Ways:
    """Return the ways to verify claims against an index, with the pretrained models."""
    rows, (our_index, plain_index) = inputs.claims(claims), both_indexes(inputs)
    file, outs = inputs.file(rows), (inputs.path(".jsonl"), inputs.path(".jsonl"))
    models = map(inputs.model, (SELECTOR.model, READER))
    return _ways(
        f"{len(rows):,} claims", inputs.runtime.precision,
        ["verify", file, "--corpus", our_index, "-o", outs[0]],
        ["verify", file, plain_index, outs[1], *models, *inputs.place],
        partial(_same_labels, outs),
    )  # fmt: skip


def classify(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to label pairs, with the pretrained cascade."""
    rows, outs = inputs.pairs(pairs), (inputs.path(".jsonl"), inputs.path(".jsonl"))
    file, models = inputs.file(rows), map(inputs.model, (READER, LARGE_NLI))
    return _ways(
        f"{len(rows):,} pairs", inputs.runtime.precision,
        ["classify", file, "--labels", "fever", "-o", outs[0]],
        ["classify", file, outs[1], *models, *inputs.place],
        partial(_same_labels, outs),
    )  # fmt: skip


def adapt(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to tune the reader for one epoch, with the same pairs held out."""
    rows = inputs.pairs(pairs)
    records = [
        Pair(str(at), r["claim"], r["evidence"], STANCE_OF[Label(r["label"])], group=r["topic"])
        for at, r in enumerate(rows)
    ]
    train, dev = ([rows[int(pair.id)] for pair in part] for part in hold_out(records, 0))
    files = inputs.file(train), inputs.file(dev), inputs.path()

    def likeness(*printed: str) -> str:
        ours, plain = (re.findall(r"(?m)^accuracy +\S+ +(\S+)", text)[0] for text in printed)
        return f"accuracy {float(ours):.0%} and {float(plain):.0%} on {len(dev)} held out"

    return _ways(
        f"{len(rows):,} pairs", "bf16" if inputs.runtime.precision == "bf16" else "fp32",
        ["adapt", inputs.file(rows), "--examples", len(train), "-o", inputs.path()],
        ["adapt", *files, len(train), inputs.model(READER), *inputs.place], likeness,
    )  # fmt: skip


def delex(inputs: Inputs, pairs: int) -> Ways:
    """Return the ways to mask the names in pairs."""
    rows, outs = inputs.pairs(pairs), (inputs.path(".jsonl"), inputs.path(".jsonl"))
    file, model = inputs.file(rows), inputs.model(MaskSettings().ner_model)
    return _ways(
        f"{len(rows):,} pairs", inputs.runtime.precision, ["delex", file, "-o", outs[0]],
        ["delex", file, outs[1], model, *inputs.place],
        lambda *_: same_masks(rows, *map(read, outs)),
    )  # fmt: skip
