"""Finds the code that decides a stage's result, so that an edit reruns only what it can change.

That is a notebook's code cells, and each function, class and constant of the library that they
reach. All are read as syntax trees without docstrings, so prose, comments and layout do not count.
"""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache, partial
from os.path import isfile
from pathlib import Path
from typing import Any

from fvstudy.errors import StudyError
from fvstudy.storage import load_json

# The tag of a cell that runs only where a user's claims take FEVER's place.
OWN_CLAIMS_TAG = "own-claims"
ALL_NAMES = "*"
UNNAMED = ""  # stands for a module's statements that define no name, and so always count
Reference = tuple[str, str]  # a module, and a name in it
_MAGIC = re.compile(r"(?m)^(\s*)([%!].*)")
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def _is_docstring(node: Any) -> bool:
    is_literal = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_literal and isinstance(node.value.value, str)


def _spell(node: Any) -> str:
    """Write a syntax tree as text. Unlike `ast.dump`, this is the same in every Python version."""
    if isinstance(node, list):
        return f"[{','.join(_spell(item) for item in node if not _is_docstring(item))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    parts = (
        f"{name}={_spell(part)}" for name, part in ast.iter_fields(node) if part not in ([], None)
    )
    return f"{type(node).__name__}({','.join(parts)})"


def digest_of(statements: list[ast.stmt]) -> str:
    """Return a short hash of the statements' syntax trees."""
    return hashlib.sha256(_spell(statements).encode()).hexdigest()[:16]


def cell_statements(source: str) -> list[ast.stmt]:
    """Parse a code cell. IPython's magics, and a cell that is not valid Python, count as text."""
    for code in (source, _MAGIC.sub(lambda line: f"{line[1]}magic({line[2]!r})", source)):
        try:
            return ast.parse(code).body
        except SyntaxError:
            continue
    return ast.parse(f"text({source!r})").body


def _bindings(statement: ast.stmt) -> Iterator[tuple[str, ast.stmt]]:
    """Yield each name that a module's statement defines, with the code that defines it."""
    match statement:
        case ast.Import(names):
            for alias in names:
                yield alias.asname or alias.name.partition(".")[0], ast.Import([alias])
        case ast.ImportFrom(module, names, level) if names[0].name != ALL_NAMES:
            for alias in names:
                yield alias.asname or alias.name, ast.ImportFrom(module, [alias], level)
        case ast.If(ast.Name("TYPE_CHECKING"), body):
            for inner in body:
                yield from _bindings(inner)
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield name, statement
        case ast.Assign([ast.Tuple(names)]) if all(isinstance(name, ast.Name) for name in names):
            yield from ((ast.unparse(name), statement) for name in names)
        case _ if not _is_docstring(statement):
            yield statement.name if isinstance(statement, _DEFINITIONS) else UNNAMED, statement


def _references(nodes: list[ast.AST], module: str | None) -> Iterator[Reference]:
    """Yield what `nodes` import, and the names of their own `module` that they may use."""
    for node in nodes:
        match node:
            case ast.Name(name) if module:
                yield module, name
            case ast.Import(names):
                yield from ((alias.name, ALL_NAMES) for alias in names)
            case ast.ImportFrom(str(source), names):
                for alias in names:
                    yield source, alias.name
                    yield f"{source}.{alias.name}", ALL_NAMES  # in case it is a module


class _Definition:
    """The statements that define one name of a module, or those of a cell, which has no module."""

    def __init__(self, module: str | None) -> None:
        self.module, self.statements = module, list[ast.stmt]()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.statements)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.statements for node in ast.walk(statement)]

    @cached_property
    def references(self) -> set[Reference]:
        return set(_references(self.nodes, self.module))


@lru_cache(maxsize=4096)  # a notebook is read once for each of its systems
def _cell(source: str) -> _Definition:
    cell = _Definition(None)
    cell.statements += cell_statements(source)
    return cell


@lru_cache(maxsize=256)
def _parse(module: str, path: Path, source: bytes) -> dict[str, _Definition]:
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise StudyError(f"{path}, line {error.lineno}: {error.msg}") from None
    definitions: dict[str, _Definition] = {}
    for statement in statements:
        for name, code in _bindings(statement):
            definitions.setdefault(name, _Definition(module)).statements.append(code)
    return definitions


def _definitions_in(root: Path, module: str) -> dict[str, _Definition]:
    """Return a module's definitions by name. One that is not under `root` has none."""
    # Most names that are asked for are no module, and pathlib takes long to say so.
    place = f"{root}/{module.replace('.', '/')}"
    path = next(map(Path, filter(isfile, (f"{place}/__init__.py", f"{place}.py"))), None)
    return _parse(module, path, path.read_bytes()) if path else {}


def _reached(root: Path, references: Iterable[Reference]) -> str:
    """Return a line for each definition that `references` lead to, with its digest."""
    definitions_in = cache(partial(_definitions_in, root))
    digests, waiting = dict[str, str](), list(references)
    while waiting:
        module, wanted = waiting.pop()
        definitions = definitions_in(module)
        for name in definitions if wanted == ALL_NAMES else (wanted, UNNAMED):
            if name in definitions and (key := f"{module}:{name}") not in digests:
                digests[key] = definitions[name].digest
                waiting += definitions[name].references
    return "".join(f"{key} {digest}\n" for key, digest in sorted(digests.items()))


def _is_for_other_values(cell: list[ast.stmt], parameters: Mapping[str, str]) -> bool:
    """Return whether a cell is just an `if` on one of the parameters, and its test fails."""
    match cell:
        case [ast.If(ast.Compare(ast.Name(name), [test], [wanted]), _, [])] if name in parameters:
            match test, wanted:
                case ast.Eq(), ast.Constant(str(value)):
                    return parameters[name] != value
                case ast.In(), ast.Tuple(items) | ast.List(items) | ast.Set(items):
                    values = [item.value for item in items if isinstance(item, ast.Constant)]
                    return len(values) == len(items) and parameters[name] not in map(str, values)
    return False


def _custom_lines(cells: list[_Definition], custom: Mapping[str, Any]) -> str:
    """Return a line for each `custom` setting that the cells may read, with its value."""
    uses, names = 0, []
    for node in (node for cell in cells for node in cell.nodes):
        match node:
            case ast.Attribute(attr="custom"):
                uses += 1
            case ast.Call(ast.Attribute(attr="custom"), [ast.Constant(str(name))]):
                names.append(name)
    read = names if uses == len(names) else custom  # a computed name may be any
    return "".join(f"custom.{name} {custom.get(name)!a}\n" for name in sorted(set(read)))


def notebook_code(
    root: Path,
    notebook: Path,
    has_own_claims: bool = False,
    parameters: Mapping[str, str] = {},
    custom: Mapping[str, Any] = {},
) -> str:
    """Return a line for each code cell, each definition that it reaches, and its `custom` settings.

    Given a stage's `parameters`, a cell such as `if agent == "T-A+dueling": ...` counts only where
    it runs. So one system's cell makes no other system stale.
    """
    cells = [
        (code, cell["metadata"].get("tags", ()))
        for cell in load_json(notebook)["cells"]
        if cell["cell_type"] == "code" and (code := _cell("".join(cell["source"]))).statements
    ]
    assigned = {
        node.id
        for node in (n for code, tags in cells if "parameters" not in tags for n in code.nodes)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    fixed = {name: value for name, value in parameters.items() if name not in assigned}
    cells = [
        (code, tags) for code, tags in cells if not _is_for_other_values(code.statements, fixed)
    ]
    references = [
        reference
        for code, tags in cells
        if has_own_claims or OWN_CLAIMS_TAG not in tags
        for reference in code.references
    ]
    lines = "".join(f"cell {code.digest}\n" for code, _ in cells)
    return lines + _reached(root, references) + _custom_lines([code for code, _ in cells], custom)


def function_code(root: Path, module: str, name: str) -> str:
    """Return the same lines for one function of the library."""
    return _reached(root, [(module, name)])
