import pandas as pd
import pytest

from fvstudy.data.records import LABELS, Pair, PairPrediction, Stance
from fvstudy.report.evaluation import interval_rows, score_evidence, score_transfer
from fvstudy.report.findings import compare
from fvstudy.report.results import Results, Row, confusion_metric, save_results
from fvstudy.report.tables import Cell, evidence_table
from fvstudy.runs import Run
from tests.helpers import ROOT, case

T, F, N = LABELS


def stored(folder, system, evaluation, records, seed=0, study="transfer"):
    Run(folder / f"{system}{seed}", study, "fever", seed, {system: "dev"}).save(
        {(system, evaluation): records}
    )
    return Run.open(folder / f"{system}{seed}")


def results_of(scored, folder, rivals):
    rows = [*(row for one in scored for row in one.rows), *interval_rows(scored, rivals)]
    save_results(rows, folder / "results.csv")
    return Results.read(folder / "results.csv")


@pytest.mark.parametrize(
    ("right", "verdict"), [(80, "is above"), (51, "cannot be told from"), (20, "is below")]
)
def test_a_finding_follows_the_interval_of_the_lead(tmp_path, right, verdict):
    pairs = [Pair(str(i), "c", "e", Stance.AGREE, group=str(i)) for i in range(100)]
    scored = []
    for system, count in (("ts", right), ("lex", 50)):
        guesses = [PairPrediction(p.id, "agree" if int(p.id) < count else "discuss") for p in pairs]
        run = stored(tmp_path, system, "fnc", guesses[::-1])
        scored.append(score_transfer(run, system, "fnc", pairs, "toy"))
    finding = compare(results_of(scored, tmp_path, {"ts": ["lex"]}), "ts", "lex", "accuracy")
    assert finding.headline == f"ts {verdict} lex on accuracy:"
    assert finding.detail.startswith(f"{right}.0% against 50.0% ({right - 50:+}.0 points")


def test_a_table_shows_the_mean_and_spread_of_seeds_and_warns_of_the_subset(tmp_path):
    cases = [case(T, 2, [0], claim_id="1"), case(N, 2, claim_id="2")]
    scored = []
    for seed, label in enumerate([T, F]):
        answers = [cases[0].predict(label, [0]), cases[1].predict(N, [0])]
        run = stored(tmp_path, "T-A", "test", answers, seed, "evidence")
        scored.append(score_evidence(run, "T-A", "test", cases, "fever-subset"))
    results = results_of(scored, tmp_path, {})
    assert (results.size("fever"), results.size("f1")) == (2, 1)
    assert results.values(confusion_metric(T, F)).tolist() == [0, 1]
    table = evidence_table(results, "test")
    assert table.rows["T-A"][0] == Cell("75.0 ± 35.4", "75.0 to 75.0")
    assert "seeds: 0, 1" in table.note
    assert "not comparable with published" in table.note


@pytest.mark.parametrize("profile", ["sample", "cpu"])
def test_committed_results_have_the_documented_columns(profile):
    rows = pd.read_csv(ROOT / "reports" / profile / "results.csv")
    assert tuple(rows.columns) == Row._fields
    assert rows.notna().all(axis=None)
