"""The chain rule written out: in a graph's own symbols, and then with its numbers."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np

from .._text import Names
from ..engine.graph import Node
from ..formulas import operations
from ..formulas.evaluation import simplified
from ..formulas.tree import Formula, array, call, literal, operator, replaced, symbol
from . import local, notation
from .folding import Folding
from .trace import Step

LARGEST_RULE, MOST_NUMBERS = 60, 30  # nodes of a formula; elements of the arrays put into one
_REDUCTIONS = {"sum", "mean", "max", "min", "prod", "logsumexp", "pick"}


class Chain:
    """Formulas for the gradients of a folded trace."""

    def __init__(self, folding: Folding) -> None:
        self.folding, trace = folding, folding.trace
        self._trace, self._nodes = trace, {name: node for node, name in trace.names.items()}
        self.values = {trace.names[node]: trace.values[node] for node in folding.shown}
        self.values |= {name: node.origin.seen[i] for (node, i), name in trace.constants.items()}
        self._letters: dict[Node, str] = {}
        self._unused = Names([*(trace.names[x] for x in folding.shown), *trace.constants.values()])

    def gradient(self, node: Node) -> Formula:
        """∂loss/∂node."""
        return self.slope(self._trace.output, node)

    def slope(self, y: Node, x: Node) -> Formula:
        """∂y/∂x."""
        return Formula(
            "derivative", None, (symbol(self._trace.names[y]), symbol(self._trace.names[x]))
        )

    def through(self, step: Step, g: Formula) -> Formula:
        """What one step makes of the gradient `g`, before any broadcasting is undone."""
        y, inputs = self.folding.written(step.output), self.folding.inputs(step.output)
        formula = operations.derivative(step.output.origin, step.position, y, inputs, g)
        if operations.mentions_gradient(step.rule) and formula.kind != "words":
            return simplified(formula)
        return simplified(
            operator("@" if local.slopes(step) is None else "*", g, simplified(formula))
        )

    def term(self, user: Node, x: Node) -> Formula:
        """What `x` gets from one shown tensor that uses it, through the steps folded between."""
        start = literal(1) if user is self._trace.output else self.gradient(user)
        gradients = {user: start}
        for step in self.folding.steps[user]:
            g = gradients[step.output]
            if step.upstream.size > 1 and not self.is_array(g) and local.slopes(step) is None:
                g = operator("*", g, call("ones", *map(literal, step.upstream.shape)))
            part = self.through(step, g)
            if step.stretched.size != step.contribution.size:
                copies = literal(step.stretched.size // max(step.contribution.size, 1))
                part = (
                    call("sum_of_copies", part)
                    if self.is_array(part)
                    else operator("*", copies, part)
                )
            total = added([gradients[step.input], part]) if step.input in gradients else part
            if sum(1 for _ in total.walk()) > LARGEST_RULE:
                return operator("@", self.gradient(user), self.slope(user, x))
            gradients[step.input] = total
        return gradients[x]

    def abbreviate(
        self, rule: Formula, users: Iterable[Node]
    ) -> tuple[Formula, list[tuple[Formula, Formula]]]:
        """The rule with a letter for each folded result that it repeats, and their equations."""
        equations = []
        for node in dict.fromkeys(s.output for user in users for s in self.folding.steps[user]):
            expression = simplified(self.folding.written(node))
            if expression.parts and sum(part == expression for part in rule.walk()) > 1:
                if node not in self._letters:
                    is_softmax = node.origin.op.about.gives == "distribution"
                    self._letters[node] = self._unused.new("q" if is_softmax else "u")
                    self.values[self._letters[node]] = self._trace.values[node]
                rule = replaced(rule, expression, letter := symbol(self._letters[node]))
                equations.append((letter, expression))
        return rule, equations

    def is_array(self, formula: Formula) -> bool:
        """Whether a formula stands for more than one number."""
        kind, head, parts = formula
        if kind == "derivative":
            return self.is_array(parts[1])
        if kind == "call" and head in _REDUCTIONS and len(parts) == 1:
            return False
        if kind == "symbol":
            return np.ndim(self.values.get(head, 0)) > 0
        makes_one = kind == "call" and head in ("ones", "one_hot", "scatter")
        return kind == "array" or makes_one or any(map(self.is_array, parts))

    def typeset(self, formula: Formula) -> Formula:
        """The formula, with ⊙ wherever two arrays are multiplied element by element."""
        parts = tuple(map(self.typeset, formula.parts))
        if formula.kind == "operator" and formula.head == "*" and all(map(self.is_array, parts)):
            return operator("⊙", *parts)
        return formula._replace(parts=parts)

    def with_numbers(self, formula: Formula) -> Formula | None:
        """The formula with values for its symbols and gradients, if they are few enough to read."""
        used: list[np.ndarray] = []

        def filled(part: Formula) -> Formula:
            if (
                part.kind == "derivative"
                and part.parts[0].head == self._trace.names[self._trace.output]
            ):
                used.append(self._trace.gradients[self._nodes[part.parts[1].head]])
            elif part.kind == "symbol" and part.head in self.values:
                used.append(self.values[part.head])
            elif part.kind == "derivative":
                raise LookupError
            else:
                return part._replace(parts=tuple(map(filled, part.parts)))
            return array(used[-1])

        try:
            result = filled(formula)
        except LookupError:
            return None
        readable = all(map(notation.fits, used)) and sum(a.size for a in used) <= MOST_NUMBERS
        return result if used and readable else None


def added(terms: Iterable[Formula]) -> Formula:
    """The terms with + between them."""
    return functools.reduce(lambda a, b: operator("+", a, b), terms)
