"""Scores, intervals, verdicts and tables, on runs whose answers are known."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from markupsafe import escape

from fvstudy.data.records import (
    LABELS,
    STANCES,
    Attention,
    Cause,
    ClaimError,
    GoldClaim,
    GoldPair,
    PairPrediction,
)
from fvstudy.errors import StudyError
from fvstudy.pipeline.checked import Checked
from fvstudy.report.comparisons import (
    OTHER_PEOPLES,
    OVER_LEX,
    TRANSFER_CLAIMS,
    Comparison,
    PaperClaim,
)
from fvstudy.report.evaluation import (
    mean_over_sets,
    on_shared_pairs,
    score_claims,
    score_pairs,
    score_run,
)
from fvstudy.report.findings import (
    checker_findings,
    compare,
    judge,
    main_agent,
    paper_verdicts,
)
from fvstudy.report.intervals import interval_rows
from fvstudy.report.page import render_part
from fvstudy.report.provenance import read_results
from fvstudy.report.published import published_effect
from fvstudy.report.results import ResultRow, Results, confusion_metric, save_results
from fvstudy.report.tables import format_score, table_by_metric, table_by_set, to_latex
from fvstudy.report.transfer import (
    main_budget,
    still_learning,
    teacher_obstacle,
    transfer_verdicts,
    variants_of,
)
from fvstudy.runs import ATTENTION, ERRORS, FIVE, GOLD, RENAMED, Run, System, budget_name
from fvstudy.storage import MANIFEST
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT, case
from tests.notebook import defined_in

EVALUATE, MAIN_PAGE, DQN, DISTILLATION = map(
    defined_in, ["90_evaluate", "91_report", "19_dqn_results", "29_distillation_results"]
)
evidence_comparisons = EVALUATE.evidence_comparisons
transfer_comparisons = EVALUATE.transfer_comparisons
T, F, N = LABELS


def stored(folder, system, tables, seed=0, study="transfer", source="fever", **described):
    run = Run(
        folder / f"{system}{source}{seed}",
        study,
        source,
        seed,
        {system: System("A toy.", **described)},
    )
    run.save({(system, *key): records for key, records in tables.items()})
    return Run.open(run.folder)


def agreeing(pairs, right):
    return [PairPrediction(p.id, "agree" if int(p.id) < right else "discuss") for p in pairs]


def gold_pairs(count, groups=None):
    return [GoldPair(str(i), "agree", str(i % (groups or count))) for i in range(count)]


def on_fnc(run, pairs, whole=()):
    details = {"labels": {"fnc": list(STANCES)}, "data": {"fnc": "toy"}}
    gold = Run(run.folder.with_name("gold"), "transfer", "", 0, details=details)
    gold.save({("", "fnc", GOLD): pairs, ("", "fnc-all", GOLD): whole})
    return score_pairs(run, next(iter(run.systems)), "fnc", gold)


def results_of(scored, folder, comparisons):
    rows = [*(row for one in scored for row in one.rows), *interval_rows(scored, comparisons)]
    runs = [Run.open(manifest.parent) for manifest in folder.glob(f"*/{MANIFEST}")]
    save_results(rows, runs, folder)
    return Results.read(folder)


@pytest.mark.parametrize(
    ("right", "verdict"), [(80, "is above"), (51, "cannot be told from"), (20, "is below")]
)
def test_a_finding_follows_the_interval_of_the_difference(tmp_path, right, verdict):
    pairs = gold_pairs(100)
    scored = []
    for system, count in (("ts", right), ("lex", 50)):
        run = stored(tmp_path, system, {("fnc",): agreeing(pairs, count)[::-1]})
        scored.append(on_fnc(run, pairs))
    comparison = Comparison("ts", "lex", "accuracy")
    finding = compare(results_of(scored, tmp_path, [comparison]), comparison)
    assert finding.headline == f"ts {verdict} lex on accuracy:"
    assert finding.detail.startswith(f"{right}.0% against 50.0% ({right - 50:+}.0 points")


def test_a_finding_rounds_a_score_as_a_table_does(tmp_path):
    pairs, comparison = gold_pairs(4000), Comparison("ts", "lex", "accuracy")
    scored = [
        on_fnc(stored(tmp_path, system, {("fnc",): agreeing(pairs, right)}), pairs)
        for system, right in {"ts": 2958, "lex": 3010}.items()
    ]
    results = results_of(scored, tmp_path, [comparison])
    in_table = format_score(results.where(system="ts"), "accuracy").split()[0]
    assert compare(results, comparison).detail.startswith(f"{in_table}%")


def test_a_table_shows_the_mean_and_spread_of_seeds_and_warns_of_the_subset(tmp_path):
    cases = [case(T, 2, [0], claim_id="1"), case(N, 2, claim_id="2")]
    scored = []
    for seed, label in enumerate([T, F]):
        answers = [cases[0].predict(label, [0]), cases[1].predict(N, [0])]
        run = stored(tmp_path, "T-A", {("test",): answers}, seed, "evidence")
        scored.append(
            next(
                score_claims(
                    run,
                    "T-A",
                    "test",
                    [GoldClaim.of(c.claim, "Page") for c in cases],
                    "fever-subset",
                )
            )
        )
    results = results_of(scored, tmp_path, [])
    assert (results.size("fever"), results.size("f1")) == (2, 1)
    assert results.values(confusion_metric(T, F)).tolist() == [0, 1]
    table = table_by_metric(results, "title", ["label_accuracy"])
    assert table.cells.loc["T-A"].item() == "75.0 ± 35.4\n0.0 to 100.0"  # two seeds say little
    assert "seeds: 0, 1" in table.note
    assert "not comparable with published" in table.note


@pytest.mark.parametrize(
    ("baselines", "verdict"),
    [
        (["weak"], "reproduced"),
        (["weak", "close"], "not reproduced at this scale"),
        (["weak", "strong", "close"], "contradicted"),
        (["weak", "absent"], "not tested"),
    ],
)
def test_a_claim_of_the_paper_is_as_good_as_its_worst_comparison(tmp_path, baselines, verdict):
    names = {"weak": "delex-oa-ner", "close": "delex-oa-ner+ss", "strong": "lex", "absent": "none"}
    counts = {"delex-figer": 50, "delex-oa-ner": 20, "delex-oa-ner+ss": 49, "lex": 20}
    pairs = gold_pairs(100)
    scored = [
        on_fnc(stored(tmp_path, system, {("fnc",): agreeing(pairs, count)}), pairs)
        for system, count in counts.items()
    ]
    comparisons = [
        Comparison(*("delex-figer", names[one])[:: -1 if one == "strong" else 1], "accuracy")
        for one in baselines
    ]
    results = results_of(scored, tmp_path, comparisons)
    assert judge(results, PaperClaim("claim", comparisons)).verdict == verdict


@pytest.mark.parametrize(
    ("lost", "verdict", "reason"),
    [
        (0, "not reproduced at this scale", "allows either answer"),  # and excludes the paper's
        (7, "not reproduced at this scale", "other side, but not after the correction"),
        (30, "contradicted", "other side, even after the correction"),
    ],
)
def test_only_an_interval_on_the_other_side_after_the_correction_contradicts(
    tmp_path, lost, verdict, reason
):
    pairs = gold_pairs(1000)
    scored = [
        on_fnc(stored(tmp_path, system, {("fnc",): agreeing(pairs, right)}), pairs)
        for system, right in {"ts-figer": 500 - lost, "lex": 500}.items()
    ]
    found = judge(results_of(scored, tmp_path, [OVER_LEX]), PaperClaim("claim", [OVER_LEX]))
    assert (found.verdict, reason in found.reason) == (verdict, True)
    assert found.differences[::2] == ("ts-figer minus lex, accuracy:", "paper +4.2")


def test_no_published_difference_is_taken_from_the_rows_that_are_not_bert():
    effects = [
        published_effect(Comparison("lex", masked, "accuracy"), "fever", "fnc")
        for masked in ("delex-figer/budget-20", "delex-oa-ner", "delex-oa-ner+ss")
    ]
    assert effects == [pytest.approx(0.1466), None, None]


@pytest.mark.parametrize(("size", "verdict"), [(1, "not tested"), (2, "reproduced")])
def test_context_modules_are_compared_only_on_several_sentences(tmp_path, size, verdict):
    cases, scored = [case(T, 4, range(size), claim_id=str(n)) for n in range(20)], []
    for system, start in {"T-A": 0, "T-T": 0, "BiLSTM-A": 2, "BiLSTM-T": 2}.items():
        answers = [one.predict(T, range(start, start + size)) for one in cases]
        run = stored(tmp_path, system, {("test",): answers}, study="evidence")
        scored += score_claims(run, system, "test", [GoldClaim.of(c.claim) for c in cases], "toy")
    found = paper_verdicts(results_of(scored, tmp_path, evidence_comparisons({}, "T-A")))
    assert [one.verdict for one in found if "Transformer" in one.claim] == [verdict]
    assert [one.verdict for one in found if "KGAT" in one.reason] == ["not tested"] * 3


def test_a_budget_curve_is_in_order_and_ends_against_the_best_sentence(tmp_path):
    cases, scored = [case(T, 2, [0], claim_id=str(n)) for n in range(40)], []
    gold = [GoldClaim.of(one.claim) for one in cases]
    rights = {"top-1": 20, budget_name("T-A", 1000.0): 40, budget_name("T-A", 90): 10}
    for system, right in rights.items():
        answers = [one.predict(T, [int(n >= right)]) for n, one in enumerate(cases)]
        run = stored(tmp_path, system.replace("/", "-"), {}, study="evidence")
        run = replace(run, systems={system: System("A toy.")})
        run.save({(system, "test"): answers})
        scored += score_claims(Run.open(run.folder), system, "test", gold, "toy")
    systems = dict.fromkeys(rights, System("A toy."))
    results = results_of(scored, tmp_path, evidence_comparisons(systems, "T-A"))
    findings, panels = DQN.longer_dqn(results)
    curves, baseline = panels["FEVER: evidence F1, %"]
    assert [(n, point.value) for n, point in curves["T-A"].items()] == [(90, 0.25), (1000, 1)]
    assert baseline.value == 0.5
    headline = "On FEVER, T-A/budget-1000 is above top-1 on evidence F1:"
    assert findings[0].headline == headline


def test_each_classifier_has_a_curve_over_its_own_budgets(tmp_path):
    pairs, scored, systems = gold_pairs(100), [], {}
    rights = {"lex": {10: 50, 20: 60, 40: 90}, "ts-figer": {10: 30, 20: 80}}
    for parent, curve in rights.items():
        for budget, right in curve.items():
            name, system = parent, System("A toy.", "paper")
            if budget > 10:
                name, system = budget_name(parent, budget), System("A toy.", "ablation", parent)
            run = Run(tmp_path / f"{parent}{budget}", "transfer", "fever", 0, {name: system})
            run.save({(name, "fnc"): agreeing(pairs, right)})
            scored.append(on_fnc(Run.open(run.folder), pairs))
            systems[name] = system
    results = results_of(scored, tmp_path, transfer_comparisons(systems))

    ((title, (curves, _)),) = DISTILLATION.budget_panels(results, "accuracy", 10).items()
    assert title == "FEVER to FNC: accuracy, %"
    assert {s: {n: round(100 * p.value) for n, p in c.items()} for s, c in curves.items()} == rights
    (table,) = DISTILLATION.by_direction(results.main(), [("fever", "fnc"), ("fnc", "fever")])
    assert list(table.cells.index) == list(rights)


def with_budgets(folder, rights):
    """Results on FNC, from how many of 200 pairs each seed of each system gets right."""
    pairs, scored, systems = gold_pairs(200), [], {}
    for name, counts in rights.items():
        parent, is_longer, _ = name.partition("/")
        systems[name] = System("A toy.", *(("ablation", parent) if is_longer else ("paper",)))
        for seed, right in enumerate(counts):
            run = Run(folder / str(len(scored)), "transfer", "fever", seed, {name: systems[name]})
            run.save({(name, "fnc"): agreeing(pairs, right)})
            scored.append(on_fnc(run, pairs))
    return results_of(scored, folder, transfer_comparisons(systems))


def test_the_table_and_verdicts_are_of_the_longest_training_with_several_seeds(tmp_path):
    rights = {"lex": [100], "delex-figer": [40], "ts-figer": [40]}
    rights |= {"lex/budget-20": [100, 100], "ts-figer/budget-20": [160, 160]}
    rights |= {"lex/budget-40": [180, 180], "ts-figer/budget-40": [100]}
    results = with_budgets(tmp_path, rights)
    assert main_budget(results) == 20
    verdicts = {claim: own[0] for claim, own in transfer_verdicts(results).items()}
    assert verdicts["The student beats lex there"].verdict == "reproduced"
    shorter = verdicts["Masking alone is worse there than lex"]
    assert (shorter.verdict, "shorter" in shorter.differences[-1]) == ("reproduced", True)
    cells = MAIN_PAGE.transfer_table(results, 20).cells["FEVER to FNC"]
    assert list(cells.index) == ["lex/budget-20", "ts-figer/budget-20", "lex", "delex-figer"]
    assert cells["ts-figer/budget-20"].split("\n")[::2] == ["80.0 ± 0.0", "paper 73.14"]
    (gain,) = MAIN_PAGE.gains_over_lex(results, 20)
    assert gain.value == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("student", "headline", "counts"),
    [
        ([160], "For some systems.", "1 of 2 from Wikipedia.*1 of the gains and 1 of"),
        ([160, 160], "Yes.", "1 of 1 from Wikipedia.*1 of the gains and 0 of"),
        ([40, 40], "Not at our scale.", "0 of 1 from Wikipedia.*0 of the gains and 1 of"),
        ([80, 120], "Not by a margin that this run can measure.", "all within the noise"),
    ],
)
def test_a_system_of_one_seed_sways_the_opening_answer_only_if_none_has_more(
    tmp_path, student, headline, counts
):
    rights = {"lex": [100] * len(student), "delex-figer": [40], "ts-figer": student}
    gains = MAIN_PAGE.gains_over_lex(with_budgets(tmp_path, rights), None)
    answer = MAIN_PAGE.transfer_answer({"fever": gains}, "")
    assert answer.headline == headline
    assert re.search(counts, answer.detail)


@pytest.mark.parametrize(("weight", "verdict"), [(0.0875, "reproduced"), (18, "not tested")])
def test_a_student_with_another_weight_does_not_test_the_papers_teacher(tmp_path, weight, verdict):
    training = {"training": {"settings": {"classifier": {"supervised_weight": weight}}}}
    run = Run(tmp_path, "transfer", "fever", 0, {"ts-figer": System("A toy.")}, {}, training)
    results = with_budgets(tmp_path, {"lex": [100], "delex-figer": [40], "ts-figer": [160]})
    verdicts = transfer_verdicts(results, teacher_obstacle({"student": run}))
    assert verdicts["The student beats masking alone"][0].verdict == verdict
    assert verdicts["Masking alone is worse there than lex"][0].verdict == "reproduced"


def with_variants(folder, rights, weight=0.0875):
    """Results on FNC, and the variants: `bert`, with the authors' encoder, and `weight`."""
    pairs, scored, runs = gold_pairs(200), [], {}
    for name, counts in rights.items():
        parent, _, suffix = name.partition("/")
        is_variant = suffix in ("bert", "weight")
        model = "google-bert/bert-base-cased" if suffix == "bert" else "small"
        used = {"model": model, "supervised_weight": weight if is_variant else 18}
        training = {"training": {"settings": {"variants" if is_variant else "classifier": used}}}
        systems = {name: System("A toy.", *(("ablation", parent) if suffix else ("paper",)))}
        details = {"target": "fnc"} if is_variant else {}
        for seed, right in enumerate(counts):
            run = Run(
                folder / str(len(runs)), "transfer", "fever", seed, systems, details, training
            )
            run.save({(name, "fnc"): agreeing(pairs, right)}, [{"examples": 20 if suffix else 10}])
            runs[len(runs)] = run
            scored.append(on_fnc(run, pairs))
    variants, systems = variants_of(runs), EVALUATE.systems_of(runs)["transfer"]
    return results_of(scored, folder, transfer_comparisons(systems, variants)), variants


@pytest.mark.parametrize(
    ("bert", "weight", "verdict", "compared"),
    [
        ({}, 0.0875, "reproduced", "ts-figer/weight minus lex,"),
        ({}, 0.5, "not tested", "ts-figer minus lex,"),
        ({"lex/bert": [180] * 2, "ts-figer/bert": [40] * 2}, 0.0875, "contradicted", "lex/bert"),
        ({"lex/bert": [180] * 2, "ts-figer/bert": [40]}, 0.0875, "reproduced", "ts-figer/weight"),
        ({"ts-figer/bert": [40] * 2}, 0.0875, "reproduced", "ts-figer/weight"),
    ],
)
def test_a_verdict_is_by_the_closest_variant_with_several_seeds_and_baselines_trained_alike(
    tmp_path, bert, weight, verdict, compared
):
    rights = {"lex": [190] * 2, "ts-figer": [100] * 2, "ts-figer/weight": [160] * 2}
    rights |= {"lex/budget-20": [100] * 2, "ts-figer/budget-20": [100] * 2}
    results, variants = with_variants(tmp_path, rights | bert, weight)
    found = transfer_verdicts(results, "Another weight.", variants)["The student beats lex there"]
    assert (found[0].verdict, compared in found[0].differences[0]) == (verdict, True)
    assert found[0].differences[-1] == "paper +4.2"
    assert found[1].verdict == "not tested"


@pytest.mark.parametrize(
    ("student", "plain", "named", "verdict"),
    [
        ([0.3, 0.5], [0.8, 0.8], [("ts-figer", "fever", 10, 0)], "not reproduced at this scale"),
        ([0.3, 0.5], [0.4, 0.8], [], "contradicted"),
        ([0.5, 0.5], [0.8, 0.6], [], "contradicted"),
    ],
)
def test_a_student_that_ends_learning_faster_than_lex_contradicts_nothing(
    tmp_path, student, plain, named, verdict
):
    runs = {}
    curves = [("ts-figer", "fever", student), ("lex", "fever", plain), ("lex", "fnc", [0, 1])]
    for at, (system, source, scores) in enumerate(curves):
        runs[at] = Run(tmp_path / "curves" / str(at), "transfer", source, 0, {system: System("")})
        curve = [{"examples": n, "dev_score": s} for n, s in zip((50, 100), scores, strict=True)]
        runs[at].save({}, curve)
    results = with_budgets(tmp_path, {"lex": [100], "delex-figer": [160], "ts-figer": [40]})
    unfinished = still_learning(results, runs)
    assert unfinished == named
    verdicts = transfer_verdicts(results, unfinished=unfinished)
    found = verdicts["The student beats lex there"][0]
    assert (found.verdict, "still learning" in found.differences[-1]) == (verdict, bool(named))
    assert verdicts["Masking alone is worse there than lex"][0].verdict == "contradicted"


def test_the_gain_on_dev_is_from_the_sources_choice_to_the_targets(tmp_path):
    rights = {"lex/bert": [100, 100], "lex/bert/target-chosen": [120, 140]}
    results, _ = with_variants(tmp_path, rights)
    curves = pd.DataFrame(
        [(0, 0.9, 0.5), (0, 0.9, 0.6), (0, 0.1, 0.7), (1, 0.1, 0.3), (1, 0.9, 0.4)],
        columns=["seed", "dev_score", "target_score"],
    )
    (row,) = DISTILLATION.choice_table(results, curves.assign(system="lex/bert"), "").cells.values
    assert [cell.split()[0] for cell in row] == ["50.0", "65.0", "+15.0", "+5.0"]


def study_with(folder, *entries):
    """Score toy runs. An entry is a system's name and description, its source, seed and answers."""
    sets = ["fnc", "fnc-dev", *OTHER_PEOPLES]
    details = {"labels": dict.fromkeys(sets, STANCES), "data": dict.fromkeys(sets, "toy")}
    gold, pairs, runs = Run(folder / "gold", "transfer", "", 0, details=details), gold_pairs(50), {}
    gold.save({("", name, GOLD): pairs for name in sets})
    for at, (name, system, source, seed, rights) in enumerate(entries):
        runs[at] = Run(folder / str(at), "transfer", source, seed, {name: system})
        runs[at].save({(name, test): agreeing(pairs, right) for test, right in rights.items()})
    scored = [one for run in runs.values() for one in score_run(run, None, gold)]
    systems = EVALUATE.systems_of(runs)
    comparisons = EVALUATE.users_comparisons(systems) + transfer_comparisons(systems["transfer"])
    return results_of([*scored, *mean_over_sets(scored)], folder, comparisons)


def test_a_users_systems_stand_beside_the_papers_with_paired_intervals(tmp_path):
    def everywhere(right):
        return dict.fromkeys(["fnc", "fnc-dev", *OTHER_PEOPLES], right)

    paper, outside = System("A toy.", "paper"), System("=1+1", "outside")
    results = study_with(
        tmp_path,
        *(("lex", paper, "fever", seed, everywhere(20 + seed)) for seed in range(3)),
        ("lex", paper, "fnc", 0, everywhere(30)),
        *(("majority", System("A toy."), source, 0, {"fnc": 10}) for source in ("fever", "fnc")),
        ("idea", System("A toy.", "custom", "lex"), "fever", 0, everywhere(41)),
        ("2017", outside, "outside", 0, {"fnc": 45}),
    )
    idea = results.where(system="idea")
    for test in ("fnc", "fnc-dev", "six-sets"):
        low, high = idea.where(eval=test).interval("balanced_accuracy_minus_lex")
        assert 0 < low < 0.4 < high
    (table,) = MAIN_PAGE.tables_of(results.where(system="2017"), "2017")
    assert table.cells.loc["FNC: accuracy"].str.split().str[0].to_dict() == {
        "n": "50",
        "score": "90.0",
        "minus majority": "+70.0",
        "minus lex/from-fever": "+48.0",
        "minus lex/from-fnc": "+30.0",
    }
    cells = MAIN_PAGE.transfer_table(results.side_by_side(), None).cells
    assert list(cells.index) == ["lex", "majority", "idea", "2017"]
    assert cells.loc["2017"].str.startswith("90.0").tolist() == [True, True]
    scores = EVALUATE.headline_scores(results, [])
    assert scores["idea"]["fever-to-six-sets"] == {"balanced_accuracy": 0.82}
    assert scores["2017"]["outside-to-fnc"]["accuracy"] == 0.9
    assert ",=1+1" not in (tmp_path / "systems.csv").read_text()


def test_a_users_system_never_counts_as_the_papers(tmp_path):
    lex = ("lex", System("A toy.", "paper"), "fever", 0, {"fnc": 10})
    impostor = System("A toy.", "custom")
    results = study_with(tmp_path, lex, ("ts-figer", impostor, "fever", 0, {"fnc": 50}))
    assert transfer_verdicts(results)["The student beats lex there"][0].verdict == "not tested"
    assert "paper" not in MAIN_PAGE.transfer_table(results, None).cells.loc["ts-figer"].item()
    with pytest.raises(StudyError, match='"lex" is also the name of another system'):
        study_with(tmp_path, lex, ("lex", impostor, "fever", 1, {"fnc": 50}))
    agents = {"T-A/dueling": impostor, "T-T": lex[1]}
    runs = {f"agent/{s}": Run(tmp_path, "evidence", "", 0, {s: agents[s]}) for s in agents}
    assert main_agent(runs) == "T-T"


def test_test_multi_is_cut_from_test_with_its_five_sentences_and_losses(tmp_path):
    single, multi = case(T, 3, [0], claim_id="1"), case(T, 3, [0, 1], claim_id="2")
    tables = {
        ("test",): [single.predict(T, [0]), multi.predict(T, [0])],
        ("test", FIVE): [single.predict(F, [0]), multi.predict(T, [0, 1, 2])],
        ("test", ERRORS): [ClaimError("1", None), ClaimError("2", Cause.STOPPING)],
    }
    run = stored(tmp_path, "toy", tables, study="evidence")
    gold = [GoldClaim.of(single.claim), GoldClaim.of(replace(multi.claim, inferred=True))]
    cuts = {one.rows[0].eval: one.rows for one in score_claims(run, "toy", "test", gold, "toy")}
    sure = cuts["test-not-inferred"][0]
    assert (sure.eval, sure.metric, sure.value, sure.n) == ("test-not-inferred", "fever", 1, 1)
    rows = cuts["test-multi"]
    values = {row.metric: row.value for row in rows}
    assert [values[name] for name in ("fever", "fever_at_5", "lost/stopping")] == [0, 1, 1]
    assert {row.n for row in rows} == {1}


@pytest.mark.parametrize("profile", ["quick", "cpu"])
def test_committed_results_have_the_documented_columns(profile):
    rows = pd.read_csv(ROOT / "reports" / profile / "results.csv")
    assert tuple(rows.columns) == ResultRow._fields
    assert rows.notna().all(axis=None)


def test_a_system_that_answers_more_pairs_is_scored_on_all_and_compared_on_the_shared(tmp_path):
    whole = gold_pairs(100, 20)
    runs = (
        stored(tmp_path, "ours", {("fnc",): agreeing(whole, 50)}, test_sets={"fnc": "fnc-all"}),
        stored(tmp_path, "lex", {("fnc",): agreeing(whole[:50], 25)}),
    )
    scored = [on_fnc(run, whole[:50], whole) for run in runs]
    results = results_of(scored, tmp_path, [comparison := Comparison("ours", "lex", "accuracy")])
    ours = results.where(system="ours")
    assert (ours.mean("accuracy"), ours.size("accuracy")) == (0.5, 100)
    assert (ours.mean("accuracy_minus_lex"), ours.size("accuracy_minus_lex")) == (0.5, 50)
    assert compare(results, comparison).detail.startswith("100.0% against 50.0%")
    (beside,) = on_shared_pairs(scored)
    assert (beside.rows[0].system, beside.rows[0].value) == ("ours/same-pairs", 1)
    shown = results_of([*scored, beside], tmp_path, []).side_by_side()
    assert shown.distinct("system") == ["ours", "lex"]
    assert shown.where(metric="accuracy").distinct("n") == [50]


def test_the_probes_are_means_over_the_renamed_pairs(tmp_path):
    pairs = gold_pairs(10)
    tables = {
        ("fnc",): agreeing(pairs, 10),
        ("fnc", RENAMED): agreeing(pairs[:4], 3)[::-1],
        ("fnc", ATTENTION): [Attention(str(i), i / 10, 0, 0) for i in range(4)],
    }
    found = {r.metric: (r.value, r.n) for r in on_fnc(stored(tmp_path, "lex", tables), pairs).rows}
    assert found["changed"] == (0.25, 4)
    assert found["entity_attention"] == pytest.approx((0.15, 4))
    assert found["accuracy"] == (1, 10)


def test_the_transfer_papers_claims_are_judged_in_their_own_cells(tmp_path):
    pairs = gold_pairs(1000)
    right = {("lex", "fnc"): 900, ("ts-figer", "fnc"): 880}
    right |= {("lex", "fever"): 600, ("ts-figer", "fever"): 500}
    scored = []
    for (system, source), count in right.items():
        run = stored(tmp_path, system, {("fnc",): agreeing(pairs, count)}, source=source)
        scored.append(on_fnc(run, pairs))
    verdicts = transfer_verdicts(results_of(scored, tmp_path, transfer_comparisons({})))

    def verdicts_on(start):
        (claim,) = (claim.text for claim in TRANSFER_CLAIMS if claim.text.startswith(start))
        return [one.verdict for one in verdicts[claim]]  # trained on FEVER, and on FNC

    assert verdicts_on("In the other domain") == ["reproduced", "not tested"]
    assert verdicts_on("The student beats lex") == ["contradicted", "not tested"]
    assert verdicts_on("In its own domain") == ["not tested", "reproduced"]  # within the slack
    assert verdicts_on("It attends") == ["not tested"] * 2  # these runs lack the measure


def test_just_the_tables_that_show_a_run_that_is_behind_name_its_commit(tmp_path):
    stages = "".join(
        f"  {name}:\n    cmd: none\n    outs: [runs/{name}]\n" for name in ("old", "new")
    )
    write_files(
        tmp_path, {"params.yaml": "profile: cpu\nroot: .\n", "dvc.yaml": f"stages:\n{stages}"}
    )
    study, pairs, runs, scored = Study(tmp_path / "params.yaml"), gold_pairs(10), {}, []
    entries = {"old/0": ("ts", "fever"), "new/0": ("lex", "fever"), "new/1": ("ts", "fnc")}
    for name, (system, source) in entries.items():
        systems, provenance = {system: System("A toy.")}, {"commit": "abc1234" + "0" * 33}
        runs[name] = Run(study.runs / name, "transfer", source, 0, systems, {}, provenance)
        runs[name].save({(system, "fnc"): agreeing(pairs, 5)})
        scored.append(on_fnc(runs[name], pairs))
    save_results([row for one in scored for row in one.rows], runs.values(), study.report)

    def table(**wanted):
        return table_by_metric(read_results(study, runs).where(**wanted), "title", ["accuracy"])

    assert table(train="fever").behind == ""  # with no checked.json, as in a user's study
    Checked("f" * 40, "", ["old"]).save(study)
    note = "Behind today's code: ts (commit abc1234)."
    assert table(train="fever").behind.endswith(note)
    assert escape(note) in render_part("tables", [table(train="fever")], "")
    assert note in to_latex(table(train="fever"), "label")
    from_fever = read_results(study, runs).where(train="fever")
    assert table_by_set(from_fever, "title", "accuracy", ["fnc"]).behind.endswith(note)
    assert table(train="fnc").behind == table(system="lex").behind == ""


def test_the_classifiers_findings_lead_with_the_sets_that_it_never_trained_on():
    results = Results.read(ROOT / "reports/cpu")
    found = checker_findings(results, ["scifact", "healthver", "vitaminc", "covidfact"])
    assert [one.headline.partition(", kept")[0] for one in found[:4]] == [
        "On WiCE",
        "On Climate-FEVER",
        "On FEVER-Symmetric",
        "Over six sets, including the 4 that it trained on",
    ]
