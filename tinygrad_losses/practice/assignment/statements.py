"""Reading a student's file or notebook, and picking out the statements that its engine needs."""

from __future__ import annotations

import ast
import json
import re
import symtable
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

SUFFIXES = (".py", ".ipynb")
_MAGIC = re.compile(r"^([ \t]*)(?:%%?[A-Za-z]|![A-Za-z./]).*", re.MULTILINE)
_STARTS = re.compile(r"\n(?=(?!else\b|elif\b|except\b|finally\b)[\w@])")


class Statement(NamedTuple):
    """One statement at the top level, in a file or in a notebook's cell, which is its `place`."""

    place: str
    node: ast.stmt | SyntaxError
    defines: str = ""  # the class, even if it has a syntax error
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()  # global names, however deep in it they stand


def statements_in(path: Path) -> list[Statement]:
    """A ValueError means that a notebook is damaged."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if path.suffix.lower() != ".ipynb":
        return [*_parsed(text, str(path))]
    try:
        cells = [
            "".join(x["source"]) for x in json.loads(text)["cells"] if x["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError):
        raise ValueError("it is not a notebook that can be read") from None
    return [x for n, cell in enumerate(cells, 1) for x in _parsed(cell, f"{path}, cell {n}")]


def _parsed(text: str, place: str) -> Iterator[Statement]:
    """A syntax error spoils only the statement that it is in."""
    pieces, line = [text], 0
    for whole in (text, _MAGIC.sub(r"\1pass", text)):
        try:
            return (yield from [_statement(node, place) for node in ast.parse(whole).body])
        except (SyntaxError, ValueError):
            pieces = _STARTS.split(whole)
    for piece in pieces:
        try:
            yield from [_statement(node, place) for node in ast.parse("\n" * line + piece).body]
        except (SyntaxError, ValueError) as error:
            name = re.match(r"\s*class\s+(\w+)", piece)
            problem = error if isinstance(error, SyntaxError) else SyntaxError(str(error))
            yield Statement(place, problem, name[1] if name else "")
        line += piece.count("\n") + 1


def _statement(node: ast.stmt, place: str) -> Statement:
    def uses(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (
            x.get_name() for x in table.get_symbols() if x.is_global() and x.is_referenced()
        )
        for child in table.get_children():
            yield from uses(child)

    table = symtable.symtable(ast.unparse(node), place, "exec")
    binds = (x.get_name() for x in table.get_symbols() if x.is_assigned() or x.is_imported())
    name = node.name if isinstance(node, ast.ClassDef) else ""
    return Statement(place, node, name, frozenset(binds), frozenset(uses(table)))


def engines_in(statements: list[Statement]) -> list[str]:
    """The class called Value, or else those with a `+`. Any with a backward pass go first."""
    methods: dict[str, set[str]] = {}
    for _, node, name, *_ in statements:
        if name == "Value":
            return [name]
        if isinstance(node, ast.ClassDef):
            own = {x.name for x in node.body if isinstance(x, ast.FunctionDef)}
            methods[name] = own.union(*(methods.get(ast.unparse(x), ()) for x in node.bases))
    adding = [name for name in methods if "__add__" in methods[name]]
    bases = {
        ast.unparse(b) for x in statements if isinstance(x.node, ast.ClassDef) for b in x.node.bases
    }
    whole = [name for name in adding if "backward" in methods[name]] or adding
    # A subclass is a kind of node, unless it is what brings the backward pass.
    found = [name for name in whole if name in bases][:1] or whole
    return found or ["Value"] * any("Value" in x.binds for x in statements)


def needed(statements: list[Statement], names: set[str]) -> list[Statement]:
    """Those that make these names, or what those use, or that change any of them."""
    names, chosen = names | {"sys"}, set[int]()  # sys, for its path and its limit on recursion
    functions = {x.node.name for x in statements if isinstance(x.node, ast.FunctionDef)}
    while True:
        new = {
            i for i, x in enumerate(statements)
            if i not in chosen
            if x.binds & names or x.defines in names or _changes(x, names, functions)
        }  # fmt: skip
        if not new:
            return [x for i, x in enumerate(statements) if i in chosen or _is_harmless(x)]
        chosen |= new
        names = names.union(*(statements[i].uses for i in new))


def _changes(statement: Statement, names: set[str], functions: set[str]) -> bool:
    """As `Value.exp = f`, `@register def ...`, `setattr(Value, ...)` and `OPS.append(...)` may."""
    node = statement.node
    if isinstance(node, SyntaxError):
        return False
    if isinstance(node, ast.ImportFrom):
        return node.names[0].name == "*"
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        head = [*node.decorator_list, *getattr(node, "bases", ())]
        head += [node.args] if head and isinstance(node, ast.FunctionDef) else []
        return any(getattr(x, "id", "") in names for part in head for x in ast.walk(part))
    for x in ast.walk(node):
        if isinstance(x, ast.Attribute | ast.Subscript) and isinstance(x.ctx, ast.Store):
            changed = [x.value]
        elif isinstance(x, ast.Expr) and isinstance(call := x.value, ast.Call):
            is_own = getattr(call.func, "id", "") in {*functions, "setattr"}
            changed = call.args if is_own else [call.func] * isinstance(call.func, ast.Attribute)
        else:
            continue
        if names & {re.split(r"[.\[]", ast.unparse(part))[0] for part in changed}:
            return True
    return False


def _is_harmless(statement: Statement) -> bool:
    """Defining a function runs none of it, and shows up a `backward` outside the class."""
    return isinstance(statement.node, ast.FunctionDef) and not statement.node.decorator_list
