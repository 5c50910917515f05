"""`fvstudy compare`, on studies whose answers are known."""

import json
import re
import shutil

import pandas as pd
import pytest

from fvstudy.cli import main
from fvstudy.data.records import LABELS, NOT_SUPPORTED, GoldClaim, GoldPair, PairPrediction
from fvstudy.report.comparisons import OTHER_PEOPLES
from fvstudy.report.evaluation import score_run
from fvstudy.report.intervals import interval_rows
from fvstudy.report.results import save_results
from fvstudy.runs import GOLD, Run, System
from tests.files import write_files
from tests.helpers import claim, write_jsonl
from tests.installed import shell
from tests.test_scoring import answer

T, F, N = LABELS
PIPELINE = "stages:\n  all:\n    cmd: none\n    outs: [runs/gold, runs/toy, runs/more]\n"
COMMIT = "git -c user.name=a -c user.email=a@example.org commit --quiet --all --message run"


def toy_run(folder, right, claims=200, seed=0):
    run = Run(folder, "evidence", "fever", seed, dict.fromkeys(right, System("A toy.")))
    run.save(
        {
            (system, test): [answer(str(n), T if n < count else F, 0) for n in range(claims)]
            for system, count in right.items()
            for test in ("dev", "test")
        }
    )
    return run


def lay_out(root, right, claims=200, settings=""):
    """A study in which each system has the right label for its first `right[system]` claims."""
    settings = f"profile: sample\nroot: .\n{settings}"
    write_files(root, {"params.yaml": settings, "dvc.yaml": PIPELINE})
    (root / "profiles").mkdir(exist_ok=True)
    gold = [GoldClaim.of(claim(T, [0], claim_id=str(n)), f"page {n}") for n in range(claims)]
    Run(root / "runs/gold/claims", "evidence", "", 0, details={"data": "toy"}).save(
        {("", test, GOLD): gold for test in ("dev", "test")}
    )
    Run(root / "runs/gold/pairs", "transfer", "", 0).save({})
    run = toy_run(root / "runs/toy", right, claims)
    scored = list(score_run(run, Run.open(root / "runs/gold/claims"), None))
    rows = [*(row for one in scored for row in one.rows), *interval_rows(scored, [])]
    save_results(rows, [run], root / "reports/sample")
    return root / "reports/sample/results.csv"


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """The rows on one metric, or the message."""
    monkeypatch.chdir(tmp_path)

    def run(*words, metric="label_accuracy"):
        status, (out, err) = main(["compare", *map(str, words), "--json"]), capsys.readouterr()
        return err if status else [r for r in json.loads(out) if r["metric"] == metric]

    return run


@pytest.fixture
def two(tmp_path):
    """Ten more claims are right in the second, and none is lost."""
    return (
        lay_out(tmp_path / "a", {"same": 50, "my_agent": 100}),
        lay_out(tmp_path / "b", {"same": 50, "my_agent": 110}),
    )


def test_two_results_in_their_studies_are_paired_and_show_only_what_changed(compare, two):
    (row,) = compare(*two)
    assert (row["system"], row["eval"], row["n"], row["paired"]) == ("my_agent", "dev", 200, True)
    assert (row["a"], row["b"], row["difference"]) == pytest.approx((0.5, 0.55, 0.05))
    assert (row["low"], row["high"]) == pytest.approx((0.02, 0.08), abs=0.006)


@pytest.mark.parametrize("separator", ",;")
def test_a_results_file_on_its_own_gets_the_wider_interval_and_says_so(compare, two, separator):
    pd.read_csv(two[0], dtype=str).to_csv("before.csv", sep=separator, index=False)
    (row,) = compare("before.csv", two[1])
    assert (row["difference"], row["paired"]) == (pytest.approx(0.05), False)
    assert (row["low"], row["high"]) == pytest.approx((-0.048, 0.148), abs=0.01)


def test_an_experiment_a_commit_and_the_workspace(compare, tmp_path):
    lay_out(tmp_path, {"agent": 100})
    for command in ("git init", "git add .", COMMIT, "git tag base"):
        shell(tmp_path, command)
    lay_out(tmp_path, {"agent": 110})
    for command in (COMMIT, "git update-ref refs/exps/ab/cd/charged HEAD", "git reset base"):
        shell(tmp_path, command)
    lay_out(tmp_path, {"agent": 90})
    assert compare("HEAD", "charged")[0]["difference"] == pytest.approx(0.05)
    assert compare("charged", "workspace", "--eval", "test")[0]["difference"] == pytest.approx(-0.1)
    assert compare("HEAD", "base") == []
    assert '"chraged" is no file, run, experiment or git revision' in compare("HEAD", "chraged")


def test_a_study_that_has_run_only_some_stages_is_compared(compare, tmp_path):
    lay_out(tmp_path, {"agent": 100})
    for unmade in ("reports", "runs/gold/pairs"):
        shutil.rmtree(unmade)
    for command in ("git init", "git add .", COMMIT):
        shell(tmp_path, command)
    toy_run(tmp_path / "runs/toy", {"agent": 110})
    assert compare("HEAD", "workspace")[0]["difference"] == pytest.approx(0.05)
    assert "no side has scores of a system on dve" in compare("HEAD", "HEAD", "--eval", "dve")


def test_a_seed_that_was_not_run_again_does_not_halve_the_change(compare, two, tmp_path):
    for side in "ab":
        toy_run(tmp_path / side / "runs/more", {"my_agent": 80}, seed=1)
    assert compare(*two)[0]["difference"] == pytest.approx(0.05)
    toy_run(tmp_path / "b/runs/more", {"my_agent": 82}, seed=1)
    assert compare(*two)[0]["difference"] == pytest.approx(0.03)


def test_only_the_metrics_that_are_asked_for_are_shown(compare, two):
    shutil.copy(two[0], "before.csv")
    for sides in (two, ("before.csv", two[1]), ("a/runs/toy", "b/runs/toy")):
        asked = *sides, "--system", "my_agent", "--metric"
        assert compare(*asked, "recall") == []
        assert len(compare(*asked, "recall", metric="recall")) == 1
        assert '"recal" is not one of' in compare(*asked, "recal")


def test_two_systems_of_one_study(compare, two):
    (row,) = compare(two[0], two[0], "--system", "same", "--system", "my_agent")
    assert (row["system"], row["difference"]) == ("same to my_agent", 0.25)
    assert "do not both have scores of absent on dev" in compare(*two, "--system", "absent")


def test_a_system_that_only_one_side_has_is_listed(compare, tmp_path, capsys):
    a = lay_out(tmp_path / "a", {"same": 50, "old": 20})
    b = lay_out(tmp_path / "b", {"same": 50, "new": 120})
    for before in (a, shutil.copy(a, "before.csv")):
        rows = [(row["system"], row["a"], row["b"], row["low"]) for row in compare(before, b)]
        assert rows == [("old", 0.1, None, None), ("new", None, 0.6, None)]
    main(["compare", str(a), str(b)])
    of_a, of_b = capsys.readouterr().out.split("Only B")
    assert re.search(r"old +fever +dev +label_accuracy +200 +10.0", of_a)
    assert re.search(r"new +fever +dev +label_accuracy +200 +60.0", of_b)


@pytest.fixture
def public(tmp_path):
    """A study with the six sets. On the k-th, `ours` has 2k of the 20 false claims right."""
    lay_out(tmp_path, {"agent": 1})
    truth = [T] * 20 + [NOT_SUPPORTED] * 20
    details = {"labels": (T, NOT_SUPPORTED), "data": "toy"}
    details = {key: dict.fromkeys(OTHER_PEOPLES, value) for key, value in details.items()}
    gold = [GoldPair(str(n), label, str(n)) for n, label in enumerate(truth)]
    Run(tmp_path / "runs/gold/pairs", "transfer", "", 0, details=details).save(
        {("", name, GOLD): gold for name in OTHER_PEOPLES}
    )
    shutil.rmtree(tmp_path / "runs/toy")
    for system, train, step in (("base", "fever", 0), ("ours", "mix", 2)):
        answers = {
            (system, name): [
                PairPrediction(str(n), NOT_SUPPORTED if 20 <= n < 20 + step * k else T)
                for n in range(40)
            ]
            for k, name in enumerate(OTHER_PEOPLES)
        }
        folder = tmp_path / "runs/toy" / system
        Run(folder, "transfer", train, 0, {system: System("A toy.")}).save(answers)


@pytest.mark.parametrize(
    "sides", ["workspace workspace --system base --system ours", "runs/toy/base runs/toy/ours"]
)
def test_the_mean_over_six_sets_is_compared(compare, public, sides):
    (row,) = compare(*sides.split(), "--eval", "six-sets", metric="balanced_accuracy")
    assert (row["system"], row["n"], row["a"], row["b"]) == ("base to ours", 240, 0.5, 0.625)
    assert 0 < row["low"] < 0.125 < row["high"]


def test_a_three_label_outsider_is_scored_by_our_rule_on_a_two_label_set(compare, public, tmp_path):
    labels = [T] * 20 + [F] * 4 + [N] * 4 + [T] * 12
    rows = ({"id": n, "predicted_label": label} for n, label in enumerate(labels))
    theirs = write_jsonl(tmp_path / "theirs.jsonl", *rows)
    (row,) = compare(theirs, "runs/toy/ours", "--eval", "wice", metric="balanced_accuracy")
    assert (row["a"], row["low"], row["high"]) == (0.7, 0, 0)
    assert "Give --eval one of scifact" in compare(theirs, "runs/toy/ours", "--eval", "six-sets")


def test_four_stances_are_not_compared_with_three_labels(compare, tmp_path):
    files = {"g": ("label", "discuss"), "a": ("predicted_label", "unrelated"), "b": ("label", N)}
    gold, a, b = (
        write_jsonl(tmp_path / f"{name}.jsonl", {"id": 1, column: label})
        for name, (column, label) in files.items()
    )
    given = a, b, "--task", "pairs", "--gold", gold
    hint = compare(*given).split("--labels ")[1].strip('"\n')
    (row,) = compare(*given, "--labels", hint, metric="accuracy")
    assert (row["a"], row["b"]) == (1, 1)


def test_other_claims_are_not_paired(compare, two, tmp_path):
    other = lay_out(tmp_path / "c", {"my_agent": 100}, claims=150)
    assert "drew different rows for dev" in compare(two[0], other)


def outside(path, right, claims=200):
    rows = [{"id": n, "predicted_label": T if n < right else N} for n in range(claims)]
    return write_jsonl(path, *reversed(rows))


def test_an_outside_systems_file_against_a_run(compare, two, tmp_path):
    theirs = outside(tmp_path / "theirs.jsonl", 90)
    (row,) = compare(theirs, "a/runs/toy", "--system", "my_agent")
    assert (row["system"], row["eval"]) == ("theirs to my_agent", "test")
    assert (row["difference"], row["low"]) == pytest.approx((0.05, 0.02), abs=0.006)
    assert "the other must too" in compare(theirs, two[0])
    assert "give --task and --gold" in compare(theirs, theirs)


def test_only_the_rows_that_both_answer_count(compare, two, tmp_path):
    rows = [{"id": n, "claim": "x", "label": T, "evidence": [[["Page", 0]]]} for n in range(400)]
    gold, theirs = write_jsonl(tmp_path / "g.jsonl", *rows), outside(tmp_path / "t.jsonl", 200, 400)
    shutil.rmtree("a/runs/gold")
    (row,) = compare(theirs, "a/runs/toy", "--system", "my_agent", "--gold", gold)
    assert (row["n"], row["a"], row["b"]) == (200, 1, 0.5)


def test_the_latex_row(two, capsys):
    assert main(["compare", *map(str, two)]) == 0
    printed = capsys.readouterr().out
    assert f"B ({two[1]}) minus A ({two[0]})" in printed
    assert r"my\_agent & fever & dev & label accuracy & 50.0 & 55.0 & $+5.0$ & $[+2." in printed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rows: rows.drop(columns="metric"), 'no table of results, with a "metric"'),
        (lambda rows: rows[:0], "no table of results"),
        (lambda rows: rows.assign(metric=""), '"metric"'),
        (lambda rows: rows.assign(metric="Accuracy"), "share none of the metrics"),
    ],
)
def test_a_damaged_results_file_is_not_taken_for_the_same_scores(compare, two, damage, cause):
    damage(pd.read_csv(two[0], dtype=str)).to_csv("before.csv", index=False)
    assert cause in compare("before.csv", two[1])
