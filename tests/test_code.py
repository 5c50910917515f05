"""Which stages of the `cpu` profile an edit makes stale."""

import ast
import shutil

import nbformat
import pytest

from fvstudy.errors import StudyError
from fvstudy.pipeline.code import function_code, notebook_code
from fvstudy.pipeline.stages import read_stages, stage_notebooks
from fvstudy.study import Study
from tests.files import write_files
from tests.helpers import ROOT
from tests.installed import editing


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    for name in ("fvstudy", "notebooks"):
        ignored = shutil.ignore_patterns("template", "__pycache__", "sample")
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    return folder


@pytest.fixture(scope="module")
def stages():
    return read_stages(Study(ROOT / "profiles/cpu/params.yaml"))


def code_files(root, has_own_claims=False):
    notebooks = stage_notebooks(root)
    return {path.name: notebook_code(root, path, has_own_claims) for path in notebooks}


@pytest.fixture(scope="module")
def stale_after(root, stages):
    """The kinds of stage whose own code an edit changes, leaving out the scores and the report."""
    before = code_files(root)
    scoring = {name for name in before if name.endswith("_results.ipynb") or name[0] == "9"}

    def stale(path, old, new):
        with editing(root / path, old, new):
            after = code_files(root)
        changed = {name for name in before if before[name] != after[name]} - scoring
        return {
            name.partition("@")[0]
            for name, stage in stages.items()
            if stage.notebook and stage.notebook.name in changed
        }

    return stale


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        # These two run `classify` as a user does, and it reads evidence that is HTML or Markdown.
        ("fvstudy/files/markup.py", '"script", ', "", {"kept", "untrained"}),
        ("fvstudy/files/word.py", "import mammoth", "import mammoth, zlib as mammoth", set()),
        (
            "fvstudy/dqn/agent.py",
            "updates += 1",
            "updates += 2",
            {"dqn", "dqn_authors", "dqn_elsewhere"},
        ),
        ("fvstudy/models/hub.py", 'BASE_NLI = "', 'BASE_NLI = "x', {"mix", "kept", "untrained"}),
        (
            "fvstudy/distill/masking.py",
            '"gmbh", ',
            "",
            # The paper's classifiers are among them, as a student can mask its own input.
            {"mask", "more_pairs", "selected", "classify", "kept", "untrained"}
            | {
                "sweep",
                "classifier",
                "budget",
                "variant",
                "answer",
                "answer_budget",
                "answer_variant",
            },
        ),
        ("notebooks/15_beam_search.ipynb", "0.003", "0.004", {"beam"}),
        ("notebooks/26_teacher_student.ipynb", '"# ', '"# The ', set()),
    ],
)
def test_an_edit_makes_stale_the_stages_that_reach_it(stale_after, path, old, new, stale):
    assert stale_after(path, old, new) == stale


def test_no_docstring_comment_or_layout_of_the_library_counts(root, tmp_path):
    shutil.copytree(root / "notebooks", tmp_path / "notebooks")
    for path in root.glob("fvstudy/**/*.py"):
        tree = ast.parse(path.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
                kept = node.body[1:] if ast.get_docstring(node) else node.body
                node.body = [ast.Expr(ast.Constant("Other words.")), *kept]
        write_files(tmp_path, {str(path.relative_to(root)): f"# A note\n{ast.unparse(tree)}"})
    assert code_files(tmp_path) == code_files(root)


def test_the_index_depends_on_the_html_reader_where_it_reads_a_users_corpus(root):
    assert "fvstudy.files.markup:UNSEEN" in code_files(root, has_own_claims=True)["02_index.ipynb"]


LIBRARY = {
    "lib/__init__.py": "if TYPE_CHECKING:\n    from lib.a import f",
    "lib/a.py": """
from math import floor as rounded
from lib import b
SCALE, SHIFT = 2, 3
TABLE = {}
TABLE["key"] = 4
UNUSED = 5
def f(x, power=6):
    from lib.c import late
    return rounded(b.g(x) * SCALE) + late() + f(x - 1)
""",
    "lib/b.py": "def g(x): return x + 7",
    "lib/c.py": "def late(): return 8\ndef other(): return 9",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "counts"),
    [
        ("a", "floor", "ceil", True),
        ("a", "2, 3", "2.0, 3", True),
        ("a", "= 4", "= 0", True),
        ("a", "= 5", "= 0", False),
        ("a", "=6", "=None", True),
        ("b", "7", "0", True),
        ("c", "8", "0", True),
        ("c", "9", "0", False),
    ],
)
def test_each_way_to_reach_a_definition_is_followed(tmp_path, path, old, new, counts):
    write_files(tmp_path, LIBRARY)
    before = function_code(tmp_path, "lib", "f")
    with editing(tmp_path / f"lib/{path}.py", old, new):
        assert (function_code(tmp_path, "lib", "f") != before) == counts


def code_of(folder, *cells):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, folder / "step.ipynb")
    return notebook_code(folder, folder / "step.ipynb")


def test_a_cell_counts_by_its_code_also_with_magics_or_a_typo(tmp_path):
    write_files(tmp_path, LIBRARY)
    assert code_of(tmp_path, "x = 1") == code_of(tmp_path, "# A note", "x = (1)  # another")
    cells = "x = 1", "%env A=1\nx = 1", "%env A=2\nx = 1", "x = = 1", "x = = 2"
    assert len({code_of(tmp_path, cell) for cell in cells}) == len(cells)
    for cell in ("%%time\nfrom lib.b import g", "import lib.b", "from lib.b import *"):
        assert "lib.b:g" in code_of(tmp_path, cell)


def test_a_typo_in_the_library_is_named_with_its_line(tmp_path):
    write_files(tmp_path, {"lib/b.py": "\ndef g(:"})
    with pytest.raises(StudyError, match=r"b\.py, line 2"):
        code_of(tmp_path, "from lib.b import g")


def code_for(folder, agent, *cells, **custom):
    code_of(folder, *cells)
    return notebook_code(folder, folder / "step.ipynb", False, {"agent": agent}, custom)


@pytest.mark.parametrize(
    ("cell", "counts"),
    [
        ('if agent == "mine":\n    from lib.b import g', False),
        ('if agent in ("mine", "yours"):\n    x = 2', False),
        ('if agent == "T-A":\n    x = 2', True),
        ('if agent in ("mine", "T-A"):\n    x = 2', True),
        ('if agent in ("mine", other):\n    x = 2', True),
        ('if agent in "T-A and mine":\n    x = 2', True),
        ('if agent != "mine":\n    x = 2', True),
        ('if seed == "mine":\n    x = 2', True),
        ('if agent == "mine":\n    x = 2\nelse:\n    x = 3', True),
        ('if agent == "mine":\n    x = 2\nx = 3', True),
    ],
)
def test_a_cell_counts_unless_it_is_only_for_other_systems(tmp_path, cell, counts):
    write_files(tmp_path, LIBRARY)
    before = code_for(tmp_path, "T-A", "x = 1")
    assert (code_for(tmp_path, "T-A", "x = 1", cell) != before) == counts


def test_a_cell_counts_where_the_notebook_changes_the_parameter(tmp_path):
    cells = 'agent = "mine"', 'if agent == "mine":\n    x = 2'
    assert code_for(tmp_path, "T-A", *cells) != code_for(tmp_path, "T-A", cells[0])


@pytest.mark.parametrize(
    ("cell", "counts"),
    [
        ('x = study.custom("steps")', True),
        ('x = study.custom("other")', False),
        ("x = study.custom(name)", True),
        ('read = study.custom\nx = read("steps")', True),
        ('if agent == "mine":\n    x = study.custom("steps")', False),
    ],
)
def test_a_custom_setting_counts_where_a_cell_may_read_it(tmp_path, cell, counts):
    assert len({code_for(tmp_path, "T-A", cell, steps=n, other=0) for n in (2, 3)}) == 1 + counts
