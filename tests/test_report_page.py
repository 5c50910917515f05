"""The report as its readers meet it: in a browser, in LaTeX, and with any colour vision."""

import re
from dataclasses import replace
from itertools import combinations

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from colorspacious import cspace_convert, deltaE
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from fvstudy.data.records import LABELS, Cause, Page
from fvstudy.dqn.postprocessing import Thresholds, margins
from fvstudy.pipeline.stages import cells_of, notebooks_in, stage_notebooks
from fvstudy.report import display, figures
from fvstudy.report.errors import write_browser
from fvstudy.report.notebooks import CHAPTERS, export_notebooks, join_results, list_pages
from fvstudy.report.page import Exports, _as_html, _as_text_in_markdown, render
from fvstudy.report.results import ResultRow, Results
from fvstudy.report.tables import ScoreTable, escape, to_latex
from fvstudy.runs import Run, System
from fvstudy.search.index import PageIndex, build_index
from tests.browser import DESKTOP, PHONE, as_cloned, chromium, faults
from tests.files import write_files
from tests.helpers import ROOT, case
from tests.notebook import defined_in

DQN_RESULTS, MAIN_PAGE = defined_in("19_dqn_results"), defined_in("91_report")
PROFILES = ["quick", "cpu"]
VISIONS = ["protanomaly", "deuteranomaly", "tritanomaly"]
APART = 10  # in CAM02-UCS, where about 1 can just be noticed


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def saved(path, *cells):
    nbformat.write(new_notebook(cells=list(cells)), path)
    return path


def code(source, printed=None, tags=()):
    outputs = [new_output("stream", text=printed)] if printed else []
    return new_code_cell(source, outputs=outputs, metadata={"tags": list(tags)})


@pytest.mark.parametrize("profile", PROFILES)
def test_a_committed_report_is_whole_in_a_new_clone_on_any_screen(browser, tmp_path, profile):
    report = as_cloned(ROOT, profile, tmp_path)
    for page in (report / "index.html", report / "appendix.html"):
        assert faults(browser, page, PHONE) == faults(browser, page, DESKTOP) == []


@pytest.mark.parametrize("profile", PROFILES)
def test_the_main_page_is_short_and_opens_on_both_answers_and_a_figure(browser, profile):
    page = browser.new_page(viewport={"width": DESKTOP, "height": 800})
    page.goto((ROOT / "reports" / profile / "index.html").as_uri())
    opening = page.locator(".opening")
    assert opening.bounding_box()["y"] + opening.bounding_box()["height"] < 800
    assert (opening.locator("h3").count(), opening.locator("img").count()) == (2, 1)
    assert page.locator("table").count() <= 8
    assert len(re.findall("[A-Za-z][^ \n]*", page.inner_text("body"))) < 2300  # ten minutes


def test_text_stays_text_in_the_markdown_and_its_html():
    text = "a_b_ *c* [d](e) <i>f</i> | `g` ~~h~~ \\ &amp;\n# i"
    row = f"| x |\n|---|\n| {_as_text_in_markdown(text)} |"
    (cell,) = BeautifulSoup(_as_html(row), "html.parser").find_all("td")
    assert cell.contents == [text]


def test_the_error_browser_filters_and_shows_a_users_text_as_it_is(browser, tmp_path):
    text = "</script><img src=x> is a tag."
    build_index([Page("Page", {0: text, 1: "One.", 2: "Two."})], tmp_path / "index")
    right, wrong = LABELS[:2]
    given = {"right": (right, [0]), "label": (wrong, [0]), "stopping": (right, [0, 1])}
    given |= {"selection": (right, [1]), "retrieval": (right, [1])}
    cases = [case(right, 2, [2 if name == "retrieval" else 0], claim_id=name) for name in given]
    cases = [replace(c, claim=replace(c.claim, text="The lighthouse was lit.")) for c in cases]
    answers = {
        ("<b>toy", "test"): [one.predict(*given[one.claim.id]) for one in cases],
        ("sure", "test"): [one.predict(right, [0]) for one in cases],
    }
    run = Run(tmp_path / "run", "evidence", "fever", 0, {s: System("A toy.") for s, _ in answers})
    run.save(answers)
    path = tmp_path / "notebooks/errors.html"
    write_files(tmp_path, dict.fromkeys(["index.html", "notebooks/index.html"], "<p>A page."))
    write_browser(path, cases, PageIndex(tmp_path / "index"), [run], "toy")
    assert faults(browser, path, PHONE) == []
    (page := browser.new_page()).goto(path.as_uri())
    assert page.inner_text("#count") == "4 of 5 claims"
    assert (text in page.inner_text("main"), page.locator("img, b").count()) == (True, 0)
    for cause in Cause:
        page.select_option("#cause", cause)
        assert page.locator("article > .note").all_inner_texts() == [
            f"Claim {cause}: lost at {cause}"
        ]
    for field, value in {"#cause": "any", "#outcome": "right", "#system": "sure"}.items():
        page.select_option(field, value)
    assert page.inner_text("#count") == "4 of 5 claims"
    shown = page.inner_text("main")
    page.get_by_role("link", name="Back to the report").click()
    page.wait_for_url("**/index.html")
    page.go_back()
    assert (page.input_value("#system"), page.inner_text("main")) == ("sure", shown)
    for words, count in {"lit  Lighthouse": 4, "lighthouse absent": 0}.items():
        page.fill("#words", words)
        assert page.inner_text("#count") == f"{count} of 5 claims"


def test_the_browser_finds_each_kind_of_fault(browser, tmp_path):
    (tmp_path / "wide.svg").write_bytes(figures.figure_files(Figure(figsize=(9, 2)))["svg"])
    (tmp_path / "index.html").write_text(
        '<a href="gone.html">a</a> <a href="#nowhere">b</a> <img src="gone.svg" alt="c">'
        '<img src="wide.svg" alt="d" width="300"> <p style="width: 30em; font-size: 9px">e</p>'
        '<p style="width: 400px">f</p>'
    )
    kinds = [fault.split(":")[0] for fault in faults(browser, tmp_path / "index.html", PHONE)]
    assert kinds == [
        "not loaded", "the page scrolls sideways", "text under 11 pixels", "no figure", "shrunk",
        "broken link", "broken link",
    ]  # fmt: skip


def test_a_link_leads_to_the_reports_own_notebook_or_else_the_samples_and_back(browser, tmp_path):
    report, page = tmp_path / "reports/cpu", browser.new_page()
    write_files(tmp_path, {"reports/cpu/index.html": "<p>The report."})
    write_files(tmp_path, {"docs/index.html": (ROOT / "docs/index.html").read_text()})
    render("executed.html", report / "executed.html")

    def export(folder, profile, *runs):
        cell = new_markdown_cell('## Case study <a id="case-study"></a>')
        paths = [saved(tmp_path / f"{run}.ipynb", cell) for run in runs]
        export_notebooks({path: path for path in paths}, paths, folder, profile)
        list_pages(folder)

    def follow(anchor, destination):
        page.goto("about:blank")
        page.goto(f"{(report / 'executed.html').as_uri()}#{anchor}", wait_until="commit")
        page.wait_for_url(f"**/{destination}")
        return page.inner_text("body")

    assert "git does not keep them" in follow("errors", "executed.html#errors")
    export(tmp_path / "docs/notebooks", "sample", "14_dqn@T-A-0", "90_evaluate")
    export(report / "notebooks", "cpu", "90_evaluate")  # as after `fvstudy rescore` in a clone
    follow("case-study", "cpu/notebooks/90_evaluate.html#case-study")
    assert page.inner_text(":target").startswith("Case study")
    for folder, profile, run in (("docs", "sample", "T-A-0"), ("cpu", "cpu", "T-T-0")):
        text = follow("14_dqn@T-A-0", f"{folder}/notebooks/14_dqn@{run}.html")
        assert f"This is the run 14_dqn@{run} of the {profile} profile" in text
        page.get_by_role("link", name="Back to the report").click()
        page.wait_for_url("**/reports/cpu/index.html")
        export(report / "notebooks", "cpu", "14_dqn@T-T-0")


@pytest.mark.parametrize("profile", PROFILES)
def test_each_table_of_a_page_links_latex_with_its_own_numbers(profile):
    folder = ROOT / "reports" / profile
    main, appendix = ((folder / f"{name}.html").read_text() for name in ("index", "appendix"))
    of_scores = r'(?s)<table>((?:(?!</table>).)*)</table></div>\s*<p[^\n]*href="([^"]*)">LaTeX'
    tables = re.findall(of_scores, main + appendix)
    assert len(re.findall(of_scores, appendix)) == appendix.count("<table>")
    assert len(tables) == len(list(folder.glob("tables/*.tex"))) > appendix.count("<table>")
    for table, link in tables:
        body = (folder / link).read_text().split("midrule")[1].split("bottomrule")[0]
        assert sorted(re.findall(r"\d+\.\d+", body)) == sorted(re.findall(r"\d+\.\d+", table))


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("R&D 5% $1 #2 a_b {c}", r"R\&D 5\% \$1 \#2 a\_b \{c\}"),
        (r"\input~^", r"\textbackslash{}input\textasciitilde{}\textasciicircum{}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("[x]*", "{[}x{]}{*}"),
        ("top-5 a---b\n\né", "top-5 a-{}-{}-b  é"),
    ],
)
def test_text_stays_text_in_latex(text, latex):
    assert escape(text) == latex


def test_every_part_of_a_latex_table_is_escaped():
    cells = pd.DataFrame({"F#1": {"a_b": "5.0 ± 0.1\n4% to 6%", "c": "n/a"}}).rename_axis("system")
    lines = to_latex(ScoreTable("R&D", cells, "n = 1."), "own").splitlines()
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"system & F\#1 \\",
        r"\midrule",
        r"a\_b & \begin{tabular}[t]{@{}r@{}}"
        r"5.0 $\pm$ 0.1\\{\scriptsize 4\% to 6\%}\end{tabular} \\",
        r"c & n/a \\",
    ]
    assert r"\caption{R\&D. n = 1. Shares are in percent, above their 95\% intervals.}" in lines
    assert "".join(lines).count("{") == "".join(lines).count("}")


def curves(systems):
    rows = [(x, 1 / x, n / 20, f"system {n}") for n in range(systems) for x in (1, 2)]
    table = pd.DataFrame(rows, columns=["epoch", "loss", "dev_score", "system"])
    return figures.learning_curves({"title": (table, "score")})


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_figure_has_the_same_bytes_on_another_day(monkeypatch, suffix, start):
    files = []
    for day in (1, 2):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86400 * day))  # matplotlib's clock
        files.append(figures.figure_files(curves(2))[suffix])
    assert files[0] == files[1]
    assert files[0].startswith(start)


def as_seen(colours, vision):
    space = {"name": "sRGB1+CVD", "cvd_type": vision, "severity": 100}
    return cspace_convert([to_rgb(colour) for colour in colours], space, "sRGB1").clip(0, 1)


def least_distance(colours):
    seen = (as_seen(colours, vision) for vision in VISIONS)
    return min(deltaE(*pair) for shades in seen for pair in combinations(shades, 2))


def test_the_palette_stays_apart_for_the_colour_blind_as_matplotlibs_does_not():
    assert least_distance([*figures.PALETTE, "white"]) > APART
    assert least_distance(["tab:orange", "tab:green"]) < APART


@pytest.mark.parametrize("vision", VISIONS)
def test_a_heat_map_darkens_steadily_for_the_colour_blind(vision):
    seen = as_seen(colormaps[figures.SHADES](np.linspace(0, 1, 11)), vision)
    assert (np.diff(cspace_convert(seen, "sRGB1", "CAM02-UCS")[:, 0]) < -3).all()


def q_values():
    q = np.random.default_rng(0).normal(size=(30, 3, 2))
    return DQN_RESULTS.q_values(q, margins(q, "peak"), [*LABELS] * 10, Thresholds(0, 0, 0))


def precision_recall():
    results = Results.read(ROOT / "reports/cpu")
    return DQN_RESULTS.precision_recall(results.where(study="evidence", eval="test"), "T-A")


@pytest.mark.parametrize("draw", [q_values, precision_recall, lambda: curves(12)])
def test_any_two_entries_of_a_legend_differ_in_shape_or_in_a_colour_that_all_can_tell(draw):
    figure = draw()
    (legend,) = filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)])
    looks = [(line.get_marker(), line.get_color()) for line in legend.legend_handles]
    assert len(looks) >= 3
    for (shape, colour), (other_shape, other_colour) in combinations(looks, 2):
        assert shape != other_shape or least_distance([colour, other_colour]) > APART


def test_the_plots_hold_each_systems_mean_on_its_own_dev_set():
    rows = [
        ("evidence", "T-A", "fever", "dev", "0", "f1", 0.2),
        ("evidence", "T-A", "fever", "dev", "1", "f1", 0.4),
        ("evidence", "T-A", "fever", "test", "0", "f1", 0.9),
        ("evidence", "T-A/raw", "fever", "dev", "0", "f1", 0.9),
        ("transfer", "lex", "fnc", "dev", "0", "macro_f1", 0.5),
        ("transfer", "ours", "fnc", "fnc-dev", "0", "macro_f1", 0.6),
        ("transfer", "ours", "fnc", "fever-dev", "0", "macro_f1", 0.9),
    ]
    table = pd.DataFrame(ResultRow(*row, 1, "toy", "dev") for row in rows)
    table["role"] = table["system"].map({"T-A/raw": "ablation"})
    evidence, transfer = MAIN_PAGE.dev_scores(Results(table)).values()
    assert evidence["f1"].to_dict() == {"T-A": 0.3}
    assert transfer["macro_f1"].to_dict() == {"lex from fnc": 0.5, "ours from fnc": 0.6}


def test_every_formula_shows_in_an_exported_notebook_with_no_network(browser, tmp_path):
    notebooks = stage_notebooks(ROOT)
    prose = [text for path in notebooks for kind, text in cells_of(path) if kind == "markdown"]
    path = saved(
        tmp_path / "all.ipynb", *map(new_markdown_cell, [*prose, "It costs `$5`, or `$6`."])
    )
    export_notebooks({path: path}, [path], tmp_path / "pages", "toy")
    with browser.new_context(offline=True) as context:
        (page := context.new_page()).goto((tmp_path / "pages/all.html").as_uri())
        heights = page.eval_on_selector_all(
            "math[display=block]", "all => all.map(m => m.clientHeight)"
        )
        text = page.inner_text("body")
    assert len(heights) == sum(cell.count("$$") for cell in prose) / 2 > 15
    assert min(heights) > 0
    assert (re.findall(r"\$.", text), "\\" in text) == (["$5", "$6"], False)


@pytest.mark.parametrize(
    ("formula", "shown", "gone"),
    [
        ("1 + 1", ["New prose", "New comment <b>", "New docstring", "Only a comment"], ["Old"]),
        ("1 + 2", ["Old prose", "Old comment", "Old docstring"], ["New", "Only a comment"]),
    ],
)
def test_an_exported_notebook_has_its_sources_prose_unless_the_code_has_changed(
    tmp_path, formula, shown, gone
):
    executed = saved(
        tmp_path / "01_toy@a.ipynb",
        new_markdown_cell("Old prose"),
        code("name = None", tags=["parameters"]),
        code("name = 'injected'", tags=["injected-parameters"]),
        code('def f():\n    """Old docstring"""\nprint(1 + 1)  # Old comment', "its output"),
    )
    source = saved(
        tmp_path / "01_toy.ipynb",
        new_markdown_cell("New prose"),
        code("name = None", "saved in JupyterLab", tags=["parameters"]),
        code("# Only a comment", "saved in JupyterLab"),
        code(f'def f():\n    """New docstring"""\nprint({formula})  # New comment <b>'),
    )
    export_notebooks({executed: source}, [source], tmp_path / "pages", "toy")
    text = BeautifulSoup((tmp_path / "pages/01_toy@a.html").read_text(), "html.parser").body.text
    assert [part for part in [*shown, "injected", "its output"] if part not in text] == []
    assert [part for part in [*gone, "JupyterLab"] if part in text] == []


def test_the_table_of_contents_has_every_notebook_in_its_chapter_with_its_runs(browser, tmp_path):
    sources, dqn = notebooks_in(ROOT), ROOT / "notebooks/14_dqn.ipynb"
    executed = {saved(tmp_path / f"14_dqn@{run}.ipynb"): dqn for run in ("T-A-0", "T-T-1")}
    executed[tmp_path / "14_dqn@not-run.ipynb"] = dqn
    export_notebooks(executed, sources, tmp_path / "pages", "toy")
    (tmp_path / "index.html").write_text("<p>The report.")
    assert faults(browser, tmp_path / "pages/index.html", PHONE) == []
    page = BeautifulSoup((tmp_path / "pages/index.html").read_text(), "html.parser")
    entries = {entry.span.text: entry for entry in page.find_all("article")}
    assert len(page.find_all("article")) == len(sources)
    assert all(entry.p.text.endswith("?") for entry in entries.values())
    assert [link.text for link in entries["14"].select(".note a")] == ["T-A-0", "T-T-1"]
    chapters = [entries[n].find_previous("h2").text for n in ("01", "19", "29", "91", "31")]
    assert chapters == [one.text for one in page.find_all("h2")] == list(CHAPTERS.values())


def test_the_appendix_hides_code_drops_empty_sections_and_links_each_file(tmp_path, monkeypatch):
    def keep(data, raw, metadata):
        shown.outputs.append(new_output("display_data", data, metadata=metadata))

    shown = code("show_something()")
    monkeypatch.setattr(display, "display", keep)
    table = ScoreTable("<b>A table", pd.DataFrame({"F1": {"toy": "5.0\n4.0 to 6.0"}}))
    display.show_tables(table, table, topic="Toys", anchor="toys")
    display.show_figure(Figure(), "toy", "A figure")
    shown.outputs.append(new_output("stream", name="stderr", text="A warning"))
    path = saved(
        tmp_path / "19_toy_results.ipynb",
        code("teach()", "A lesson", tags=["notebook-only"]),
        new_markdown_cell('## Run <a id="run"></a>\n\nIts prose'),
        shown,
        new_markdown_cell("### Not run\n\nIts caveat"),
        code("show_nothing()"),
        new_markdown_cell("### Prose alone"),
        code("conclude()", "A finding", tags=["findings"]),
    )
    parts = join_results({path: path}, exports := Exports())
    page = BeautifulSoup(parts["chapters"], "html.parser")
    headings = [one.text for one in page.select("h2#run, h3, #toys h4, figure h4")]
    assert headings == ["Run", "<b>A table", "<b>A table", "A figure", "Prose alone"]
    assert re.findall("Its \\w+|show_|A lesson|A warning|A finding", page.text) == ["Its prose"]
    assert ("A finding" in parts["findings"], parts["own-data"]) == (True, "")
    exports.write(tmp_path)
    links = {link["href"] for link in page.find_all("a")}
    assert len(links) == 4
    assert all((tmp_path / link).is_file() for link in links)
    assert join_results({path: path}, Exports()) == parts
