import pandas as pd
import pytest

from fvstudy.data.records import LABELS, Loss, Pair, PairPrediction, Stage, Stance
from fvstudy.report.evaluation import score_evidence
from fvstudy.report.findings import compare, judge
from fvstudy.report.intervals import interval_rows
from fvstudy.report.leads import Lead
from fvstudy.report.results import Results, Row, confusion_metric, save_results
from fvstudy.report.tables import Cell, evidence_table
from fvstudy.report.transfer_findings import transfer_verdicts
from fvstudy.report.transfer_leads import PAPER_CLAIMS, transfer_leads
from fvstudy.report.transfer_scores import on_shared_pairs, score_transfer
from fvstudy.runs import FIVE, LOSSES, Run
from fvstudy.transfer.measures import LOOKS, Look
from tests.helpers import ROOT, case

T, F, N = LABELS


def stored(folder, system, evaluation, records, seed=0, study="transfer"):
    Run(folder / f"{system}{seed}", study, "fever", seed, {system: "dev"}).save(
        {(system, evaluation): records}
    )
    return Run.open(folder / f"{system}{seed}")


def results_of(scored, folder, leads):
    rows = [*(row for one in scored for row in one.rows), *interval_rows(scored, leads)]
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
    lead = Lead("ts", "lex", "accuracy")
    finding = compare(results_of(scored, tmp_path, [lead]), lead)
    assert finding.headline == f"ts {verdict} lex on accuracy:"
    assert finding.detail.startswith(f"{right}.0% against 50.0% ({right - 50:+}.0 points")


def test_a_table_shows_the_mean_and_spread_of_seeds_and_warns_of_the_subset(tmp_path):
    cases = [case(T, 2, [0], claim_id="1"), case(N, 2, claim_id="2")]
    scored = []
    for seed, label in enumerate([T, F]):
        answers = [cases[0].predict(label, [0]), cases[1].predict(N, [0])]
        run = stored(tmp_path, "T-A", "test", answers, seed, "evidence")
        scored.append(score_evidence(run, "T-A", "test", cases, "fever-subset"))
    results = results_of(scored, tmp_path, [])
    assert (results.size("fever"), results.size("f1")) == (2, 1)
    assert results.values(confusion_metric(T, F)).tolist() == [0, 1]
    table = evidence_table(results, "test", "title")
    assert table.rows["T-A"][0] == Cell("75.0 ± 35.4", "50.0 to 100.0")  # the seeds alone differ
    assert "seeds: 0, 1" in table.note
    assert "not comparable with published" in table.note


@pytest.mark.parametrize(
    ("rivals", "verdict"),
    [
        (["weak"], "holds"),
        (["weak", "close"], "cannot tell at this size"),
        (["weak", "strong", "close"], "does not hold"),
        (["weak", "absent"], "not tested"),
        ([], "not tested"),
    ],
)
def test_a_claim_of_the_paper_is_as_good_as_its_worst_lead(tmp_path, rivals, verdict):
    pairs = [Pair(str(i), "c", "e", Stance.AGREE, group=str(i)) for i in range(100)]
    scored = []
    for system, count in {"own": 50, "weak": 20, "close": 49, "strong": 80}.items():
        guesses = [PairPrediction(p.id, "agree" if int(p.id) < count else "discuss") for p in pairs]
        run = stored(tmp_path, system, "fnc", guesses)
        scored.append(score_transfer(run, system, "fnc", pairs, "toy"))
    leads = [Lead("own", rival, "accuracy") for rival in rivals]
    assert judge(results_of(scored, tmp_path, leads), "claim", leads).verdict == verdict


def test_test_multi_is_cut_from_test_with_its_five_sentences_and_losses(tmp_path):
    single, multi = case(T, 3, [0], claim_id="1"), case(T, 3, [0, 1], claim_id="2")
    run = Run(tmp_path / "run", "evidence", "fever", 0, {"own": "dev"})
    run.save(
        {
            ("own", "test"): [single.predict(T, [0]), multi.predict(T, [0])],
            (f"own/{FIVE}", "test"): [single.predict(F, [0]), multi.predict(T, [0, 1, 2])],
            (f"own/{LOSSES}", "test"): [Loss("1", None), Loss("2", Stage.STOPPING)],
        }
    )
    rows = score_evidence(run, "own", "test-multi", [multi], "toy").rows
    values = {row.metric: row.value for row in rows}
    assert [values[name] for name in ("fever", "fever_at_5", "lost/stopping")] == [0, 1, 1]
    assert {row.n for row in rows} == {1}


@pytest.mark.parametrize("profile", ["sample", "cpu"])
def test_committed_results_have_the_documented_columns(profile):
    rows = pd.read_csv(ROOT / "reports" / profile / "results.csv")
    assert tuple(rows.columns) == Row._fields
    assert rows.notna().all(axis=None)


def agreeing(pairs, right):
    return [PairPrediction(p.id, "agree" if int(p.id) < right else "discuss") for p in pairs]


def test_a_system_that_answers_more_pairs_is_scored_on_all_and_compared_on_the_shared(tmp_path):
    whole = [Pair(str(i), "c", "e", Stance.AGREE, group=str(i % 20)) for i in range(100)]
    runs = {"ours": agreeing(whole, 50), "lex": agreeing(whole[:50], 25)}
    scored = [
        score_transfer(
            stored(tmp_path, system, "fnc", own), system, "fnc", whole[:50], "toy", whole
        )
        for system, own in runs.items()
    ]
    results = results_of(scored, tmp_path, [lead := Lead("ours", "lex", "accuracy")])
    ours = results.where(system="ours")
    assert (ours.mean("accuracy"), ours.size("accuracy")) == (0.5, 100)
    assert (ours.mean("accuracy_minus_lex"), ours.size("accuracy_minus_lex")) == (0.5, 50)
    assert compare(results, lead).detail.startswith("100.0% against 50.0%")
    (beside,) = on_shared_pairs(scored)
    assert (beside.rows[0].system, beside.rows[0].value) == ("ours/same-pairs", 1)


def test_the_probes_are_means_over_the_renamed_pairs(tmp_path):
    pairs = [Pair(str(i), "c", "e", Stance.AGREE, group=str(i)) for i in range(10)]
    run = Run(tmp_path / "run", "transfer", "fever", 0, {"lex": "dev"})
    run.save(
        {
            ("lex", "fnc"): agreeing(pairs, 10),
            ("lex", "fnc-renamed"): agreeing(pairs[:4], 3)[::-1],
            (f"lex/{LOOKS}", "fnc"): [Look(str(i), i / 10, 0, 0) for i in range(4)],
        }
    )
    found = {r.metric: (r.value, r.n) for r in score_transfer(run, "lex", "fnc", pairs, "toy").rows}
    assert found["changed"] == (0.25, 4)
    assert found["entity_attention"] == pytest.approx((0.15, 4))
    assert found["accuracy"] == (1, 10)


def test_the_transfer_papers_claims_are_judged_in_their_own_cells(tmp_path):
    pairs = [Pair(str(i), "c", "e", Stance.AGREE, group=str(i)) for i in range(1000)]
    right = {("lex", "fnc"): 900, ("ts-figer", "fnc"): 880}
    right |= {("lex", "fever"): 600, ("ts-figer", "fever"): 500}
    scored = []
    for (system, source), count in right.items():
        run = Run(tmp_path / system / source, "transfer", source, 0, {system: "dev"})
        run.save({(system, "fnc"): agreeing(pairs, count)})
        scored.append(score_transfer(run, system, "fnc", pairs, "toy"))
    verdicts = transfer_verdicts(results_of(scored, tmp_path, transfer_leads(["lex", "ts-figer"])))

    def on_fnc(start):
        (claim,) = (claim for claim in PAPER_CLAIMS if claim.text.startswith(start))
        return verdicts[claim.text][claim.in_domain].verdict

    assert on_fnc("A lexical model is worse") == "holds"
    assert on_fnc("Across domains the student") == "does not hold"
    assert on_fnc("In its own domain") == "holds"  # below lex, but within the slack
    assert on_fnc("The student attends") == "not tested"  # as with runs of an earlier release
