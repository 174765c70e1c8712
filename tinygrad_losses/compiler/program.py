"""A traced step as a list of single NumPy operations: the form that the passes improve."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..formulas.printer import as_code
from ..formulas.tree import Formula, call, from_ast, literal, substituted, symbol
from . import spelling
from .tracing import Traced

Line = tuple[str, Formula]  # name = formula
_COMPUTED = ("operator", "call", "method", "attribute", "index")


class Program:
    """`lines` that lead from the arguments to the `results`: the loss, and then its gradients.

    `values` has what each name held in the trace, and so its shape and dtype in every call.
    The `constants` hold the same in every call. `pinned` lines check, draw or write, and so must
    run as they are. `tensors` are the step's further arguments.
    """

    def __init__(self, traced: Traced) -> None:
        self.lines: list[Line] = []
        self.values: dict[str, Any] = {"np": np}
        self.constants, self._numbers = {"np"}, itertools.count()
        self.pinned: set[str] = set()
        self._varying: set[str] = set()  # the names whose shapes other values could change
        nodes = traced.needed()
        given = {*traced.arguments, traced.seed}
        self.tensors = [x for x in nodes if x.is_leaf and x not in given]
        seen = {x: x.value for x in [*traced.arguments, *self.tensors]}
        for origin in (node.origin for node in nodes):  # the parameters have moved on since
            pairs = zip(origin.inputs, origin.seen, strict=True)
            seen.update((x, value) for x, value in pairs if isinstance(x, Node))
        names = {x: self._named(seen[x]) for x in [*traced.arguments, *self.tensors]}
        self._arguments = ", ".join(map(as_code, names.values()))
        names[traced.seed] = self.constant(traced.seed.value)
        for node in (node for node in nodes if not node.is_leaf):
            inputs = [
                names[x] if isinstance(x, Node) else self._given(x) for x in node.origin.inputs
            ]
            names[node] = self._operation(node, inputs)
        self.results = [names[x].head for x in [traced.loss, *traced.gradients.values()]]

    def constant(self, value: Any) -> Formula:
        """A name for a value that never changes."""
        self.constants.add((name := self._named(value)).head)
        return name

    def function(self) -> Callable[..., Any]:
        """The program, to be called. It returns None if a shape is not the one it was made for."""
        code = [f"def step({self._arguments}):"]
        for target, formula in self.lines:
            code.append(f"    {target} = {as_code(formula)}")
            if target in self._varying:
                kind = self.values[target].shape, self.values[target].dtype
                expected = as_code(self.constant(kind))
                code.append(f"    if ({target}.shape, {target}.dtype) != {expected}: return None")
        code.append(f"    return {self.results[0]}, [{', '.join(self.results[1:])}]")
        text = "\n".join(code)
        namespace = {
            name: self.values[name] for name in self.constants & {*re.findall(r"\w+", text)}
        }
        exec(compile(text, "<compiled step>", "exec"), namespace)
        step: Callable[..., Any] = namespace["step"]
        return step

    def add(self, formula: Formula, value: Any) -> Formula:
        """A new last line, and its name."""
        self.lines.append(((name := self._named(value)).head, formula))
        return name

    def _named(self, value: Any) -> Formula:
        self.values[name := f"v{next(self._numbers)}"] = value
        return symbol(name)

    def _given(self, x: Any) -> Formula:
        return self.constant(x) if isinstance(x, np.ndarray) else literal(x)

    def _operation(self, node: Node, inputs: list[Formula]) -> Formula:
        origin, helper = node.origin, spelling.helper_of(node.origin)
        formula, varies = spelling.spell(origin, inputs), spelling.shape_may_vary(node)
        if formula and not varies and not spelling.checks(node):
            return self._split(formula, vars(inspect.getmodule(helper)) if helper else {})
        # Running a user's function again could draw another number, so the trace's value serves.
        forward = functools.partial(origin.op.forward, **origin.options)
        called = call(self.constant(forward).head, *inputs)
        result = self.add(called if formula else call("np.asarray", called), origin.result)
        self.pinned.add(result.head)
        if varies:
            self._varying.add(result.head)
        return result

    def _split(self, formula: Formula, module: dict[str, Any]) -> Formula:
        """A line for each operation in a formula. `module` has the helpers that it may call."""
        formula = formula._replace(parts=tuple(self._split(part, module) for part in formula.parts))
        if formula.kind not in _COMPUTED:
            return formula
        if formula.kind == "call" and (helper := _helper(formula.head, module)):
            if body := _body(helper):
                return self._inlined(helper, body, formula.parts)
            formula = formula._replace(head=self.constant(helper).head)
        return self.add(formula, eval(as_code(formula), self.values))

    def _inlined(self, helper: Any, body: list[Line], arguments: tuple[Formula, ...]) -> Formula:
        """A helper's own lines, so that the passes see what it shares with others."""
        meanings = dict(zip(inspect.signature(helper).parameters, arguments, strict=False))
        meanings |= {x.head: x.parts[0] for x in arguments if x.kind == "keyword"}
        for target, formula in body:
            meanings[target] = self._split(substituted(formula, meanings), helper.__globals__)
            if target == "_":  # as in rows.put(...), after which `rows` is like no other array
                self.pinned |= {meanings[target].head, meanings[formula.parts[0].head].head}
        return meanings["return"]


def _helper(name: str, module: dict[str, Any]) -> Any:
    return None if "." in name else module.get(f"np_{name.removeprefix('np_')}")


@functools.cache
def _body(helper: Callable[..., Any]) -> list[Line] | None:
    """A helper's statements, if they are plain enough to be written out in its place."""
    (definition,) = ast.parse(inspect.getsource(helper)).body
    assert isinstance(definition, ast.FunctionDef)
    lines = []
    for statement in definition.body[bool(ast.get_docstring(definition)) :]:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                pass
            case ast.Return(value):
                name = "return"
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "put")) as value):
                name = "_"
            case _:
                return None
        assert value is not None
        lines.append((name, from_ast(value)))
    return lines
