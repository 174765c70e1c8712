"""A trace as a worked solution: short passages of labelled lines, in no format yet."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .._text import number, printable
from ..engine.graph import Node
from ..formulas import operations
from . import local, notation
from .trace import Step, Trace

T = TypeVar("T")
LONGEST = 100  # passages in either pass; of more, only the two ends are shown


@dataclass
class Passage:
    """A `title` and `rows` of (label, lines), about the making of `node` or a `step` back."""

    title: str
    rows: list[tuple[str, list[str]]] = field(default_factory=list)
    node: Node | None = None
    step: Step | None = None


def forward(trace: Trace) -> list[Passage]:
    """A passage for each tensor, in the order of the computation."""
    passages = []
    for node in _ends(trace.nodes):
        if isinstance(node, int):
            passages.append(Passage(f"... {node:,} tensors are left out ..."))
            continue
        rows = [
            ("constant", _equals(trace.constants[node, i], x))
            for i, x in enumerate(node.origin.inputs[:6])
            if isinstance(x, np.ndarray)
        ]
        rows.append(("value", _shown(trace.values[node])))
        role = "an input" if node.requires_grad else "a constant"
        title = trace.equation(node) if node.origin.inputs else f"{trace.names[node]} is {role}"
        passages.append(Passage(title, rows, node))
    return passages


def backward(trace: Trace) -> list[Passage]:
    """A passage for each use of the chain rule."""
    arrivals: dict[Node, list[Step]] = defaultdict(list)
    numbers = {step: n for n, step in enumerate(trace.steps, start=1)}
    for step in trace.steps:
        arrivals[step.input].append(step)
    start = [f"{_derivative(trace, trace.output)} = 1"]
    method = ["each step multiplies the incoming gradient, g, by a local derivative"]
    passages = [Passage("The chain rule", [("start", start), ("then", method)], trace.output)]
    for item in _ends(trace.steps):
        if isinstance(item, int):
            passages.append(Passage(f"... {item:,} steps are left out; .steps has them all ..."))
            continue
        step, siblings = item, arrivals[item.input]
        name, gradient = trace.names[step.input], _derivative(trace, step.input)
        rows = [("incoming", _equals(f"g = {_derivative(trace, step.output)}", step.upstream))]
        rows += _product(trace, step)
        if step.stretched.shape != step.contribution.shape:
            shapes = f"from {step.contribution.shape} to {step.stretched.shape}"
            text = f"{name} was stretched {shapes}, so its copies' gradients are summed"
            rows += [("product", _shown(step.stretched)), ("broadcast", [text])]
        whole = gradient if len(siblings) == 1 else f"one part of {gradient}"
        rows.append(("result", _equals(whole, step.contribution)))
        if len(siblings) > 1 and step is siblings[-1]:
            rows.append(("sum", _sum(trace, siblings, numbers)))
        rows += _remark(trace, step)
        title = f"Step {numbers[step]}: back through {printable(step.op)} to {name}"
        rows.insert(0, ("operation", [trace.equation(step.output)]))
        passages.append(Passage(title, rows, step.output, step))
    return [*passages, _conclusion(trace)]


def _conclusion(trace: Trace) -> Passage:
    """The gradient of every input."""
    leaves = [node for node in trace.nodes if node in trace.gradients and not node.origin.inputs]
    lines: list[str] = []
    for leaf in _ends(leaves):
        if isinstance(leaf, int):
            lines.append(f"... {leaf:,} inputs are left out ...")
        else:
            lines += _equals(_derivative(trace, leaf), trace.gradients[leaf])
    return Passage("The gradients", [("result", lines)])


def _derivative(trace: Trace, node: Node) -> str:
    return f"d {trace.names[trace.output]} / d {trace.names[node]}"


def _product(trace: Trace, step: Step) -> list[tuple[str, list[str]]]:
    """The local derivative, and how it meets the incoming gradient."""
    formula = trace.formula(step)
    rule = [] if formula == printable(step.formula) else [("rule", [_in_general(step)])]
    if operations.mentions_gradient(step.rule):
        return [*rule, ("local", [formula])]
    if (slopes := local.slopes(step)) is not None:
        each = ", element by element" if step.upstream.size > 1 else ""
        is_number = re.fullmatch(r"\(?-?[\d.]+\)?", formula)
        numbers = [formula] if is_number else _equals(formula, slopes)
        return [*rule, ("local", numbers), ("chain", [f"g * local{each}"])]
    if (jacobian := local.jacobian(step)) is None:
        return [*rule, ("local", [formula]), ("chain", ["g @ local, a Jacobian too large to show"])]
    rows = [notation.lines(row)[0] for row in jacobian]
    weighed = zip(step.upstream.flat, rows, strict=True)
    terms = [f"{number(g)} * {row}" for g, row in weighed if g]
    table = notation.lines(jacobian) if notation.fits(jacobian) else rows
    return [
        *rule,
        ("local", [f"{formula} =", *(f"  {row}" for row in table)]),
        ("chain", ["g @ local: weigh each row by its entry of g, and add", *_added(terms)]),
    ]


def _in_general(step: Step) -> str:
    """A rule in its own symbols, as in "for y = log(x), dy/dx is 1 / x"."""
    names, (_, y) = (
        operations.input_symbols(step.output.origin.op, step.rule),
        operations.ends(step.rule),
    )
    x = "".join(names[step.position : step.position + 1]) or "x"
    gives = f"{x} gets" if operations.mentions_gradient(step.rule) else f"d{y}/d{x} is"
    return printable(f"for {y} = {step.op}({', '.join(names)}), {gives} {step.formula}")


def _sum(trace: Trace, parts: list[Step], numbers: dict[Step, int]) -> list[str]:
    x = parts[0].input
    lines = [f"{trace.names[x]} was used {len(parts):,} times, so its parts add up"]
    if len(parts) <= 6 and len(_shown(parts[0].contribution)) == 1:
        lines += _added([f"{_shown(p.contribution)[0]}  (step {numbers[p]})" for p in parts])
    return lines + _equals(_derivative(trace, x), trace.gradients[x])


@np.errstate(all="ignore")
def _remark(trace: Trace, step: Step) -> list[tuple[str, list[str]]]:
    """The famous q - y, pointed out where the numbers show it."""
    if (
        step.output.origin.op.about.gives != "log distribution"
        or not step.upstream.size
        or (step.upstream > 0).any()
    ):
        return []
    weights = -step.upstream.sum(axis=-1, keepdims=True)
    q, y, weight = np.exp(step.output.origin.result), -step.upstream / weights, weights.flat[0]
    if not np.allclose(step.contribution, weight * (q - y), rtol=1e-4, atol=1e-6 * weight):
        return []
    scaled = "q - y" if np.isclose(weight, 1) else f"{number(weight)} * (q - y)"
    return [("notice", [
        f"this is {scaled}, the prediction less the target",
        *_equals(f"q = softmax({trace.names[step.input]})", q),
        *_equals("y", y),
    ])]  # fmt: skip


def _added(terms: list[str]) -> list[str]:
    return [f"{'+' if i else ' '} {term}" for i, term in enumerate(terms)]


def _shown(array: np.ndarray) -> list[str]:
    array = np.asarray(array)
    if notation.fits(array):
        return notation.lines(array)
    size = number(notation.norm(array))
    return [f"shape {array.shape}, {notation.summary(array)}, norm {size}"]


def _equals(left: str, array: np.ndarray) -> list[str]:
    lines = _shown(array)
    if len(lines) > 1:
        return [f"{left} =", *(f"  {line}" for line in lines)]
    sign = " =" if notation.fits(np.asarray(array)) else ":"
    return [f"{left}{sign} {lines[0]}"]


def _ends(items: list[T]) -> list[T | int]:
    """All the items or, of too many, the first and the last with the number between them."""
    if len(items) <= LONGEST:
        return [*items]
    kept = LONGEST // 5
    return [*items[:kept], len(items) - 2 * kept, *items[-kept:]]
