"""A trace as a worked solution: numbered passages of formulas, in no format yet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from .._text import number, printable
from ..engine.graph import Node
from ..formulas import operations
from ..formulas.tree import Formula, array, call, literal, parse, sign, symbol
from . import local, notation
from .chain import Chain, added
from .documents import Passage, Piece, Row
from .findings import Finding, diagnose
from .folding import Folding
from .glossary import Glossary
from .trace import Step

T = TypeVar("T")
LONGEST = 100  # passages in either pass; of more, only the two ends are shown
IS = sign("=")


@dataclass(eq=False)
class Frame(Passage):
    """A passage on how some `nodes` are computed or, if it has `steps`, on their gradient."""

    nodes: list[Node] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


class Solution:
    """The `forward` and `backward` frames of a folded trace, and its `findings`."""

    def __init__(self, folding: Folding) -> None:
        self.folding, self.findings = folding, diagnose(folding.trace)
        self._trace, self._chain = folding.trace, Chain(folding)
        self._arrivals: dict[Node, list[Step]] = defaultdict(list)
        for step in self._trace.steps:
            self._arrivals[step.input].append(step)

    def passes(self) -> dict[str, list[Frame]]:
        """Both passes, numbered through, with each finding and definition in its place."""
        made = [node for node in self.folding.shown if not node.is_leaf]
        forward = [self.givens(), *_ends(made, self.making, "tensors are left out")]
        if self.folding.detail == "all":
            back = _ends(
                self._trace.steps, self._step_back, "steps are left out; .steps has them all"
            )
        else:
            back = _ends(self.folding.backwards(), self.gradient_of, "steps are left out")
        backward = [self.start(), *back, self._conclusion()]
        for finding in self.findings:
            self._place(finding, forward, backward)
        glossary = Glossary(self._trace)
        for position, frame in enumerate([*forward, *backward], start=1):
            frame.title = f"Step {position}: {frame.title}"
            glossary.define_in(frame)
        return {"Forward pass": forward, "Backward pass": backward}

    def _place(self, finding: Finding, forward: list[Frame], backward: list[Frame]) -> None:
        owner = self.folding.owner[finding.node]
        frames = [f for f in forward if any(node is owner for node in f.nodes)]
        if finding.step:
            reached = (f for f in backward for s in f.steps if s is finding.step)
            nearby = (f for f in backward for s in f.steps if self.folding.owner[s.output] is owner)
            frames = [*reached, *nearby]
        (frames or backward[-1:])[0].rows.append(Row("finding", (finding.sentence,)))

    # Forward

    def givens(self) -> Frame:
        """The inputs and the constants."""
        trace, leaves = self._trace, [node for node in self.folding.shown if node.is_leaf]
        given = [(trace.names[x], "input" if x.requires_grad else "constant") for x in leaves]
        given += [(name, "constant") for name in dict.fromkeys(trace.constants.values())]
        values, rows = self._chain.values, []
        for role in ("input", "constant"):
            names = [name for name, its_role in given if its_role == role]
            lines = [(symbol(name), IS, array(values[name])) for name in names[: LONGEST // 5]]
            if len(names) > len(lines):
                lines.append((f"and {len(names) - len(lines):,} more",))  # type: ignore[arg-type]
            rows += [Row("" if i else f"{role}s", line) for i, line in enumerate(_packed(lines))]
        return Frame("what is given", rows, leaves)

    def making(self, node: Node) -> Frame:
        """How one tensor is computed."""
        name, formula = self._trace.names[node], self._chain.typeset(self.folding.expression[node])
        rows = [Row("formula", (symbol(name), IS, formula)), *self._with_numbers(formula)]
        rows.append(Row("value", (symbol(name), IS, array(self._trace.values[node]))))
        return Frame(f"compute {name}", rows, [node])

    def _with_numbers(self, formula: Formula) -> list[Row]:
        filled = self._chain.with_numbers(formula)
        return [Row("numbers", (IS, filled))] if filled and filled.parts else []

    # Backward

    def start(self) -> Frame:
        """Where the backward pass begins."""
        loss, gradient = self._trace.names[self._trace.output], self._chain.gradient
        meaning = (
            f"is the gradient of {loss} itself. A tensor's gradient says how fast {loss} "
            "changes with each of its elements."
        )
        method = (
            "Each step multiplies a result's gradient by the local derivative of its operation."
        )
        rows = [
            Row("start", (gradient(self._trace.output), IS, literal(1), meaning)),
            Row("then", (method,)),
        ]
        return Frame("the chain rule", rows, [self._trace.output])

    def _step_back(self, step: Step) -> Frame:
        chain, trace, x = self._chain, self._trace, step.input
        siblings, name = self._arrivals[x], trace.names[x]
        rule = chain.typeset(chain.through(step, chain.gradient(step.output)))
        summed = step.stretched.shape != step.contribution.shape
        left: Piece = chain.gradient(x) if len(siblings) == 1 else "this part"
        rows = [self._equation(step.output), *_in_general(step, trace.formula(step))]
        rows += [
            Row("rule", ("each copy" if summed else left, IS, rule)),
            *self._numbers(step, rule),
        ]
        if summed:
            shapes = f"from {step.contribution.shape} to {step.stretched.shape}"
            text = f"{name} was stretched {shapes}, so its copies' gradients are summed."
            rows.append(Row("broadcast", (text,)))
        rows.append(Row("result", (left, IS, array(step.contribution))))
        if len(siblings) > 1 and step is siblings[-1]:
            parts = _sum([s.contribution for s in siblings])
            rows.append(
                Row("sum", (f"{name} was used {len(siblings):,} times, so its parts add up.",))
            )
            rows.append(Row("", (chain.gradient(x), IS, *parts, array(trace.gradients[x]))))
        title = f"back through {printable(step.op)} to {name}"
        return Frame(title, rows + self._remark(step), [x], [step])

    def _numbers(self, step: Step, rule: Formula) -> list[Row]:
        """The rule with its numbers. For arrays, the local derivative is worked out first."""
        g = array(step.upstream)
        incoming = [Row("numbers", (self._chain.gradient(step.output), IS, g))]
        if not (notation.fits(step.upstream) and rule.kind != "derivative"):
            return incoming
        if operations.mentions_gradient(step.rule) or not step.stretched.ndim:
            return self._with_numbers(rule) or incoming
        if (slopes := local.slopes(step)) is not None:
            same = slopes.size and (slopes == slopes.flat[0]).all() and g.kind == "array"
            slope = array(slopes.flat[0] if same else slopes)
            return [
                Row(
                    "numbers",
                    (
                        IS,
                        g,
                        sign("⊙" if g.kind == slope.kind == "array" else "*"),
                        _bracketed(slope),
                    ),
                )
            ]
        if (jacobian := local.jacobian(step)) is not None:
            return [Row("numbers", (IS, array(step.upstream.ravel()), sign("@"), array(jacobian)))]
        return incoming

    def gradient_of(self, x: Node) -> Frame:
        """One shown tensor's gradient, from those of all the shown tensors that use it."""
        chain, flows = self._chain, self.folding.flows[x]
        users, gradient = list(flows)[:6], chain.gradient(x)
        rows = [self._equation(user, "" if i else "used in") for i, user in enumerate(users)]
        if len(users) == len(flows):
            rule, letters = chain.abbreviate(added(chain.term(y, x) for y in users), users)
            rows.append(Row("rule", (gradient, IS, rule := chain.typeset(rule))))
            rows += [Row("with", (letter, IS, chain.typeset(value))) for letter, value in letters]
            rows += self._with_numbers(rule)
        else:
            rows.append(
                Row("", (f"and in {len(flows) - len(users):,} more. All their parts add up.",))
            )
        parts = _sum(list(flows.values())) if len(flows) > 1 else ()
        rows.append(Row("result", (gradient, IS, *parts, array(self._trace.gradients[x]))))
        steps = self._arrivals[x]
        rows += self._remark(steps[0]) if len(steps) == 1 else []
        return Frame(f"the gradient of {self._trace.names[x]}", rows, [x], steps)

    def _equation(self, node: Node, label: str = "operation") -> Row:
        formula = self._chain.typeset(self.folding.expression[node])
        return Row(label, (symbol(self._trace.names[node]), IS, formula))

    def _conclusion(self) -> Frame:
        trace = self._trace
        leaves = [node for node in trace.nodes if node in trace.gradients and node.is_leaf]
        lines = [(self._chain.gradient(x), IS, array(trace.gradients[x])) for x in leaves[:LONGEST]]
        rows = [Row("" if i else "result", line) for i, line in enumerate(_packed(lines))]
        if len(leaves) > LONGEST:
            rows.append(Row("", (f"and {len(leaves) - LONGEST:,} more",)))
        return Frame("the gradients", rows)

    @np.errstate(all="ignore")
    def _remark(self, step: Step) -> list[Row]:
        """The famous q - y, pointed out where the numbers show it."""
        origin, g = step.output.origin, step.upstream
        if origin.op.about.gives != "log distribution" or not g.size or (g > 0).any():
            return []
        weights = -g.sum(axis=-1, keepdims=True)
        q, y, weight = np.exp(origin.result), -g / weights, weights.flat[0]
        if not np.allclose(step.contribution, weight * (q - y), rtol=1e-4, atol=1e-6 * weight):
            return []
        scaled = "q - y" if np.isclose(weight, 1) else f"{number(weight)} * (q - y)"
        softmax = call("softmax", self.folding.written(step.input))
        return [
            Row("notice", (f"this is {scaled}, the prediction less the target:",)),
            Row("", (symbol("q"), IS, softmax, IS, array(q))),
            Row("", (symbol("y"), IS, array(y))),
        ]


def _in_general(step: Step, particular: str) -> list[Row]:
    """A rule in its own symbols, as in "for y = log(x), dy/dx = 1 / x", where that helps."""
    origin, formula = step.output.origin, parse(printable(step.formula))
    names = operations.input_symbols(origin.op, step.rule)
    if particular == printable(step.formula) or not all(map(str.isidentifier, names)):
        return []
    (g, y), x = operations.ends(step.rule), symbol([*names[step.position :], "x"][0])
    symbols, written = [*map(symbol, names)], origin.op.about.written
    made = symbol(y), IS, parse(written) if written else call(printable(step.op), *symbols)
    if operations.mentions_gradient(step.rule):
        return [
            Row("in general", ("if", *made, "has gradient", symbol(g), "then", x, "gets", formula))
        ]
    return [
        Row("in general", (*made, "has", Formula("derivative", None, (symbol(y), x)), IS, formula))
    ]


def _sum(parts: list[np.ndarray]) -> tuple[Piece, ...]:
    """The terms written out as "a + b =", if they are short."""
    short = all(p.ndim < 2 and notation.fits(p) for p in parts) and sum(p.size for p in parts) <= 12
    return (added(map(array, parts)), IS) if short else ()


def _bracketed(x: Formula) -> Formula:
    return Formula("brackets", None, (x,)) if x.kind == "number" and x.head < 0 else x


def _packed(lines: list[tuple[Formula, Formula, Formula]]) -> list[tuple[Piece, ...]]:
    """Equations of single numbers go three to a line."""
    packed: list[tuple[Piece, ...]] = []
    room = 0
    for line in lines:
        small = isinstance(line[-1], Formula) and line[-1].kind == "number"
        if small and room:
            packed[-1], room = (*packed[-1], sign(";"), *line), room - 1
        else:
            packed.append(line)
            room = 2 * small
    return packed


def _ends(items: list[T], frame: Callable[[T], Frame], gap: str) -> list[Frame]:
    """A frame for each item or, of too many, for the first and the last."""
    if len(items) <= LONGEST:
        return [*map(frame, items)]
    kept = LONGEST // 5
    between = Frame(f"{len(items) - 2 * kept:,} {gap}")
    return [*map(frame, items[:kept]), between, *map(frame, items[-kept:])]
