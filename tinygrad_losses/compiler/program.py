"""A step's source, split into single NumPy operations: the form that the passes improve."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..engine.graph import Node, read_only
from ..formulas.printer import as_code
from ..formulas.tree import Formula, from_ast, substituted, symbol
from .source import Line, Source, definition, statements

_COMPUTED = ("operator", "call", "method", "attribute", "index")


class Program:
    """`lines` that lead from the arguments to the `results`. Each name is assigned once.

    `values` has what each name held in the trace, and so its shape and dtype in every call.
    The `constants` hold the same in every call. `pinned` names check, draw or write, so their
    lines must run as they are.
    """

    @np.errstate(all="ignore")
    def __init__(self, source: Source, traced_values: dict[Node, np.ndarray]) -> None:
        self._source = source
        self._functions = {"np": np, **source.helpers, **source.own_functions}
        self.lines: list[Line] = []
        self.values: dict[str, Any] = dict(self._functions)
        self.values |= {name: traced_values.get(x, x.value) for name, x in source.arguments.items()}
        self.constants: set[str] = set()
        self.pinned: set[str] = set()
        meanings: dict[str, Formula] = {}
        for target, formula, _, pinned in [*source.forward, *source.backward]:
            formula = substituted(formula, meanings)
            if pinned is None:
                meanings[target] = self._split(formula)
            else:  # running it here could draw another number, so the trace's value serves
                meanings[target] = self._add(formula, pinned.origin.result, pinned)
                self.pinned.add(meanings[target].head)
        self.results = [meanings.get(name, symbol(name)).head for name in source.results]

    def constant(self, value: Any) -> Formula:
        """A name for a value that never changes."""
        self.constants.add((name := self._named(value)).head)
        return name

    def function(self) -> Callable[..., Any]:
        """The program, to be called. It returns None if a shape is not the one it was made for."""
        namespace = self._functions | {name: self.values[name] for name in self.constants}
        for name in self.constants.intersection(self.results):  # so that .grad gets a copy
            namespace[name] = read_only(np.array(namespace[name]))
        text = definition(self._source.arguments, statements(self.lines), self.results)
        exec(compile(text, "<compiled step>", "exec"), namespace)
        return cast("Callable[..., Any]", namespace["step"])

    def _add(self, formula: Formula, value: Any, pinned: Node | None = None) -> Formula:
        self.lines.append(Line((name := self._named(value)).head, formula, pinned=pinned))
        return name

    def _named(self, value: Any) -> Formula:
        self.values[name := self._source.names.numbered("v")] = value
        return symbol(name)

    def _split(self, formula: Formula) -> Formula:
        """A line for each operation in a formula. Returns the name of its result."""
        formula = formula._replace(parts=tuple(map(self._split, formula.parts)))
        if formula.kind not in _COMPUTED:
            return formula
        if formula.kind == "call" and "." not in formula.head:
            formula = formula._replace(head=formula.head.removeprefix("np_"))
            if body := _body(helper := self._source.helpers[formula.head]):
                return self._inlined(helper, body, formula.parts)
        return self._add(formula, eval(as_code(formula), self.values))

    def _inlined(self, helper: Any, body: list[Line], arguments: tuple[Formula, ...]) -> Formula:
        """A helper's own lines, so that the passes see what it shares with others."""
        meanings = dict(zip(inspect.signature(helper).parameters, arguments, strict=False))
        meanings |= {x.head: x.parts[0] for x in arguments if x.kind == "keyword"}
        for target, formula, *_ in body:
            meanings[target] = self._split(substituted(formula, meanings))
            if not target:  # as in rows.put(...), which writes into `rows`
                self.pinned |= {meanings[target].head, meanings[formula.parts[0].head].head}
        return meanings["return"]


@functools.cache
def _body(helper: Callable[..., Any]) -> list[Line] | None:
    """A helper's statements, if they are plain enough to be written out in its place."""
    (function,) = ast.parse(inspect.getsource(helper)).body
    assert isinstance(function, ast.FunctionDef)
    lines = []
    for statement in function.body[1:]:  # after its docstring
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                pass
            case ast.Return(value):
                name = "return"
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "put")) as value):
                name = ""
            case _:
                return None
        assert value is not None
        lines.append(Line(name, from_ast(value)))
    return lines
