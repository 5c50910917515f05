"""`fvstudy compare A B C...`, on studies whose answers are known."""

import json
import re
from pathlib import Path

import pdfplumber
import pytest

from fvstudy.cli import main
from fvstudy.study import Study
from fvstudy.tools.differences import Choice
from fvstudy.tools.sweep import plot, sweep_of
from tests.test_compare import lay_out


@pytest.fixture
def sides(tmp_path, monkeypatch):
    """Lay out a study for each of the settings, whose agent has that many claims right of 200."""
    monkeypatch.chdir(tmp_path)

    def lay(right):
        return [
            str(lay_out(Path(f"e{at}"), {"my_agent": count}, settings=settings))
            for at, (settings, count) in enumerate(right.items())
        ]

    return lay


def drawn(paths, **options):
    """The first panel's axes, and the points of each line in the legend."""
    studies = {path[:2]: Study(f"{path[:2]}/params.yaml") for path in paths}
    figure = plot(sweep_of(studies, Choice([], None), **options))
    labels = [text.get_text() for text in figure.legends[0].texts]
    points = (line.get_xydata().round(6).tolist() for line in figure.axes[0].lines)
    return figure.axes[-1], dict(zip(labels, points, strict=True))


RATES = {f"agent: {{rate: {rate}}}": n for rate, n in (("1e-04", 100), (0.001, 110), ("1e-05", 90))}


def test_each_row_has_the_setting_and_the_paired_difference_of_two_sided_use(sides, capsys):
    paths = sides(RATES)
    assert main(["compare", *paths, "--metric", "label_accuracy", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["settings"], row["score"]) for row in rows] == [
        ({"agent.rate": rate}, score) for rate, score in ((1e-4, 0.5), (1e-3, 0.55), (1e-5, 0.45))
    ]
    assert all(row["score_low"] < row["score"] < row["score_high"] for row in rows)
    main(["compare", paths[0], paths[2], "--metric", "label_accuracy", "--json"])
    (two_sided,) = json.loads(capsys.readouterr().out)
    assert all(rows[2][key] == two_sided[key] for key in ("difference", "low", "high"))
    assert rows[0]["difference"] is None
    assert not Path("dvc_plots").exists()


def test_the_table_is_printed_and_written_with_a_plot_of_a_columns_width(sides, capsys):
    assert main(["compare", *sides(RATES), "-o", "paper/rate-0.1.pdf"]) == 0
    assert re.search(r"0\.001 +55\.0 \(4.*\) +\+5\.0 \(\+2", capsys.readouterr().out)
    assert re.search(
        r"my\\_agent & 0\.001 & .*55\.0.*\+5\.0", Path("paper/rate-0.1.tex").read_text()
    )
    with pdfplumber.open("paper/rate-0.1.pdf") as pdf:
        assert pdf.pages[0].width == 3 * 72
        assert "agent.rate" in pdf.pages[0].extract_text()


def test_numbers_are_plotted_in_order_on_the_scale_that_suits_them(sides):
    axes, lines = drawn(sides(RATES))
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "agent.rate")
    assert lines == {"my_agent": [[1e-5, 45], [1e-4, 50], [1e-3, 55]]}
    assert len(axes.collections[0].get_segments()) == 3


def test_a_second_setting_makes_lines_and_a_side_without_the_first_is_level(sides):
    grid = {f"custom: {{a: {a}, b: {b}}}": 10 * a + b for a in (1, 2, 3) for b in (4, 6)}
    paths = sides({"custom: {}": 100, **grid})
    assert drawn(paths)[1] == {
        "my_agent, e0": [[0, 50], [1, 50]],
        "my_agent, b = 4": [[1, 7], [2, 12], [3, 17]],
        "my_agent, b = 6": [[1, 8], [2, 13], [3, 18]],
    }
    assert drawn(paths[1:], setting="custom.b")[1]["my_agent, a = 3"] == [[4, 17], [6, 18]]


def test_experiments_that_no_setting_tells_apart_are_plotted_by_name(sides):
    axes, lines = drawn(sides({"a: 1": 100, "a: 1 # other code": 110, "a: 2": 90}))
    assert [label.get_text() for label in axes.get_xticklabels()] == ["e0", "e1", "e2"]
    assert lines == {"my_agent": [[0, 50], [1, 55], [2, 45]]}


def test_a_run_that_an_experiment_only_inherited_is_marked_and_text_stays_text(sides, capsys):
    assert main(["compare", *sides({"a: one": 100, r"a: $\x$": 100, "a: 50%": 110})]) == 0
    assert re.search(r"e1/\S+ +\$\\x\$ .* same run", capsys.readouterr().out)
    assert r"50\%" in Path("dvc_plots/sweep.tex").read_text()
    assert r"$\x$" in Path("dvc_plots/sweep.svg").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--setting agent.rat", "do not differ in agent.rat, but in agent.rate"),
        ("--system my_agent --system other", "no experiment has scores of other on dev"),
        ("--metric f2", '"f2" is not one of'),
        ("e0/runs/toy", "e0/runs/toy has no settings"),
    ],
)
def test_a_mistake_is_named(sides, capsys, words, message):
    assert main(["compare", *sides(RATES), *words.split()]) == 1
    assert message in capsys.readouterr().err
