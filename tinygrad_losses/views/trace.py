"""One backward pass, overheard: every step that it took, and a name for everything in it."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..compiler.spelling import INFIX, slice_text
from ..engine.arrays import index_op
from ..engine.backprop import backpropagate, history, on_arrays, seed_for
from ..engine.op import Node, Op, Rule, Value
from ..engine.softmax import softmax_op
from ..text import Names, printable
from .notation import number

LONGEST_NAME = 40


@dataclass(frozen=True, eq=False)
class Step:
    """One use of the chain rule, from the result of the operation `op` back to one `input`.

    `upstream` is the result's gradient, `formula` the local derivative, and `contribution`
    what this step adds to the input's gradient.
    """

    op: str
    input: Node
    formula: str
    upstream: np.ndarray
    contribution: np.ndarray

    # The rest is internal: what the views need to know of the step's place in the graph.
    output: Node = field(repr=False)
    position: int = field(repr=False)
    rule: Rule = field(repr=False)
    stretched: np.ndarray = field(repr=False)  # the contribution, before broadcasting is undone

    @np.errstate(all="ignore")
    def apply(self, g: Value) -> np.ndarray:
        """What the same rule makes of another upstream gradient."""
        return np.asarray(on_arrays(self.rule, np.asarray(g, self.upstream.dtype), self.output))


class Trace:
    """The graph behind `output` and, if that is a number that needs gradients, its backward pass.

    `nodes` are in the order of the forward pass, each leaf just before its first use. `steps`
    are in the order of the backward pass.
    """

    def __init__(self, output: Node) -> None:
        self.output = output
        self.operations = [node for node in history(output) if node.inputs]
        mentions = (x for node in self.operations for x in (*node.inputs, node))
        self.nodes = list(dict.fromkeys(x for x in (*mentions, output) if isinstance(x, Node)))
        self.steps: list[Step] = []
        self.gradients: dict[Node, np.ndarray] = {}
        if output.requires_grad and output.size == 1:
            gradients = backpropagate(output, seed_for(output), listen=self._listen)
            self.gradients = {node: np.asarray(g) for node, g in gradients.items()}

        # A leaf may have been updated since; what counts is the value that was used.
        self.values = {n: n.result if n.inputs else n.value.copy() for n in self.nodes}
        for node in reversed(self.operations):
            for x, seen in zip(node.inputs, node.seen, strict=True):
                if isinstance(x, Node) and not x.inputs:
                    self.values[x] = seen
        self._name_everything()

    def _listen(self, node: Node, position: int, *gradients: Value) -> None:
        op, (upstream, stretched, contribution) = op_of(node), map(np.array, gradients)
        x, rule = node.inputs[position], op.rules[position]
        assert rule is not None
        step = op.name, x, rule.formula, upstream, contribution
        self.steps.append(Step(*step, node, position, rule, stretched))

    def _name_everything(self) -> None:
        """Users' names come first. Each tensor and each constant array gets one of its own."""
        names = Names()
        self.names = {n: names.new(_shortened(n.name)) for n in self.nodes if n.name}
        self.constants: dict[tuple[Node, int], str] = {}
        for node in self.nodes:
            for position, x in enumerate(node.inputs):
                if isinstance(x, np.ndarray):
                    symbol = symbols(node).get(position, "")
                    role = names.new(symbol) if len(symbol) > 1 else names.numbered("c")
                    self.constants[node, position] = role
            if node in self.names:
                continue
            if node is self.output and self.gradients:
                self.names[node] = names.new("loss")
            elif node.op is softmax_op or node.dtype == bool:
                self.names[node] = names.new("mask" if node.dtype == bool else "q")
            else:
                self.names[node] = names.numbered("t" if node.inputs else "x")

    def input_name(self, node: Node, position: int) -> str:
        """How one input of an operation is written."""
        x = node.inputs[position]
        if isinstance(x, Node):
            return self.names[x]
        if isinstance(x, np.ndarray):
            return self.constants[node, position]
        if isinstance(x, slice):
            return slice_text(x)
        return "..." if x is ... else "None" if x is None else number(x)

    def equation(self, node: Node) -> str:
        """How a tensor was made, as in "error = q - y"."""
        op = op_of(node)
        inputs = [self.input_name(node, position) for position in range(len(node.inputs))]
        if len(inputs) > 6:
            inputs[3:-1] = ["..."]
        if isinstance(op.forward, np.ufunc) and op.forward in INFIX:
            expression = f" {INFIX[op.forward]} ".join(map(_bracketed, inputs))
        elif op.forward is np.negative:
            expression = f"-{inputs[0]}"
        elif op.forward is index_op.forward:
            expression = f"{inputs[0]}[{', '.join(inputs[1:])}]"
        else:
            expression = f"{printable(op.name)}({', '.join(inputs + settings(node))})"
        return f"{self.names[node]} = {expression}"

    def formula(self, step: Step) -> str:
        """A step's formula with this graph's names in it. `g` stays: the incoming gradient."""
        meanings = {
            symbol: self.names[step.output] if i < 0 else self.input_name(step.output, i)
            for i, symbol in symbols(step.output, step.rule).items()
        }
        return re.sub(
            r"(?<![\w.])\w+\b(?!\()",
            lambda word: _bracketed(meanings.get(word[0], word[0])),
            printable(step.formula),
        )


def op_of(node: Node) -> Op:
    """The operation that made a tensor which is known to be no leaf."""
    assert node.op is not None
    return node.op


def settings(node: Node) -> list[str]:
    """The options of an operation that are worth showing, such as "axis=0"."""
    given: dict[str, Any] = dict(node.options)
    shown = (name for name, value in given.items() if value is not None and value is not False)
    return [_shortened(f"{name}={given[name]}") for name in shown]


def symbols(node: Node, rule: Rule | None = None) -> dict[int, str]:
    """What a rule calls each input, by position, and the output, as -1."""
    rule = rule or next(filter(None, op_of(node).rules))
    parameters = inspect.signature(rule.function).parameters.values()
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return dict(zip(range(-1, len(node.inputs)), names[1:], strict=False))


def _bracketed(name: str) -> str:
    return f"({name})" if name.startswith("-") else name


def _shortened(name: object) -> str:
    text = printable(name)
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 3]}..."
