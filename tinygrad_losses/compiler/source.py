"""Writing a traced step as a NumPy function that a person could have written."""

from __future__ import annotations

import builtins
import functools
import keyword
import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np

from .._text import Names, printable
from ..engine.graph import Node
from ..engine.tensor import Tensor
from ..formulas.printer import as_code
from ..formulas.tree import Formula, call, literal, symbol
from . import spelling
from .spelling import Function
from .tracing import Traced

LONGEST_INLINE = 60  # characters; a longer expression gets a line of its own
LARGEST_LITERAL = 20  # elements; a larger constant becomes an argument
COMMENT_COLUMN = 52


class Source:
    """The `text` of one step. It is for reading; what runs is the same step after the passes."""

    def __init__(self, traced: Traced) -> None:
        self._tensors: list[Node] = []
        self._functions: dict[str, Function] = {}
        self._code: dict[Node, Formula] = {}  # a variable, or an expression that is used only once
        self._constants: dict[tuple[Any, ...], Formula] = {}
        self._lines: list[str] = []

        nodes = traced.needed()
        self._uses = Counter(x for node in nodes for x in node.origin.inputs if isinstance(x, Node))
        self._uses.update([traced.loss, *traced.gradients.values()])
        self._live = set(nodes)
        helpers = filter(None, (spelling.helper_of(node.origin) for node in nodes))
        self._helpers = dict.fromkeys(f for h in helpers for f in spelling.with_its_helpers(h))
        taken = ["np", "step", *map(spelling.printed_name, self._helpers)]
        self._names = Names([*taken, *keyword.kwlist, *dir(builtins)])

        for argument in traced.arguments:
            self._code[argument] = self._name(argument.name, "array")
        known = {*traced.arguments, traced.seed}
        for leaf in dict.fromkeys([*traced.gradients, *(n for n in nodes if not n.origin.inputs)]):
            if leaf not in known:
                self._add_argument(leaf)
        in_backward = {node for application in traced.backward for node in application.nodes}
        self._write_forward(traced, [n for n in nodes if n.origin.inputs and n not in in_backward])
        self._write_backward(traced)
        self.text = self._assemble(traced)

    def _write_forward(self, traced: Traced, nodes: list[Node]) -> None:
        self._lines.append("# Forward")
        # A tensor whose gradient gets a line needs a name, for that line to be d_ of it.
        needs_name = {a.x for a in traced.backward if a.nodes and a.nodes[-1] in self._live}
        for node in nodes:
            varies = spelling.shape_may_vary(node)
            if spelling.checks(node) and not self._uses[node]:
                self._line(as_code(self._expression(node)))
            elif node.name is not None or node in needs_name or node is traced.loss or varies:
                self._assign(node, self._variable_for(node, traced.loss))
            else:
                self._inline(node)
            if varies:
                self._line(f"if {self._text(node)}.shape != {node.shape}:")
                self._line("    return None", "the code below is for that shape: trace again")

    def _write_backward(self, traced: Traced) -> None:
        self._lines += [
            "",
            "# Backward. d_v is the gradient of the loss with respect to v. In each rule, x (or a",
            "# and b) is the operation's input, y its output, and g the gradient of that output.",
        ]
        gradient_name = functools.cache(lambda x: self._name(f"d_{self._text(x)}", "d"))
        if traced.seed in self._live:
            self._code[traced.seed] = gradient_name(traced.loss)
            one = as_code(literal(traced.seed.value))
            self._line(f"{self._text(traced.seed)} = {one}", "the loss with respect to itself")
        rules = {}
        for application in traced.backward:
            rules[application.x] = application.rule
            for node in application.nodes:
                if node in self._live and node is application.nodes[-1]:
                    self._assign(node, gradient_name(application.x), application.rule)
                elif node in self._live:
                    self._inline(node, application.rule)

        results = []
        for parameter, gradient in traced.gradients.items():
            name, code = as_code(gradient_name(parameter)), self._text(gradient)
            if name != code or not spelling.is_new_array(gradient):
                rule = rules.get(parameter, "the loss itself")
                self._line(f"{name} = np.array({code})", f"{rule}; an array of its own")
            results.append(name)
        self._lines += ["", f"return {self._text(traced.loss)}, [{', '.join(results)}]"]

    def _assemble(self, traced: Traced) -> str:
        arguments = [*traced.arguments, *self._tensors]
        notes = [f"{self._text(x)}: {x.dtype} {x.shape}" for x in arguments]
        notes += [f"{name}: your own function, not printed here" for name in self._functions]
        body = ['"""The loss and its gradients.', "", *notes, '"""', *self._lines]
        step = f"def step({', '.join(map(self._text, arguments))}):\n"
        step += "".join(f"    {line}".rstrip() + "\n" for line in body)
        return "\n\n".join(["import numpy as np\n", step, *map(spelling.printed, self._helpers)])

    # Statements

    def _line(self, code: str, comment: str = "") -> None:
        padded = f"{code:<{COMMENT_COLUMN}}  # {printable(comment)}"
        self._lines.append(padded if comment else code)

    def _assign(self, node: Node, variable: Formula, comment: str = "") -> None:
        self._line(f"{as_code(variable)} = {as_code(self._expression(node))}", comment)
        self._code[node] = variable

    def _inline(self, node: Node, comment: str = "") -> None:
        """Leave a short expression that is used once to be written where it is used."""
        expression = self._expression(node)
        if self._uses[node] == 1 and len(as_code(expression)) <= LONGEST_INLINE:
            self._code[node] = expression
        else:
            self._assign(node, self._name(None, "t"), comment)

    # Expressions

    def _text(self, node: Node) -> str:
        return as_code(self._code[node])

    def _expression(self, node: Node) -> Formula:
        inputs = [self._operand(x) for x in node.origin.inputs]
        spelled = spelling.spell(node.origin, inputs)
        return spelled or call("np.asarray", call(self._function(node), *inputs))

    def _operand(self, x: Any) -> Formula:
        if isinstance(x, Node):
            return self._code[x]
        if not isinstance(x, np.ndarray) or 0 < x.size <= LARGEST_LITERAL:
            return literal(x)
        key = x.shape, x.dtype, x.tobytes()
        if key not in self._constants:
            self._constants[key] = self._add_argument(Tensor(x))
        return self._constants[key]

    def _function(self, node: Node) -> str:
        op, options = node.origin.op, node.origin.options
        function = functools.partial(op.forward, **options) if options else op.forward
        known = (name for name, other in self._functions.items() if other is function)
        name = next(known, None) or as_code(self._name(op.name, "operation"))
        self._functions[name] = function
        return name

    # Names

    def _add_argument(self, tensor: Node) -> Formula:
        self._tensors.append(tensor)
        self._code[tensor] = self._name(tensor.name, "p" if tensor.requires_grad else "constant")
        return self._code[tensor]

    def _variable_for(self, node: Node, loss: Node) -> Formula:
        x = node.origin.inputs[0]
        converts = isinstance(x, Node) and not x.requires_grad and self._uses[x] == 1
        if converts and node.name is not None and self._code[x] == symbol(node.name):
            return symbol(node.name)  # as in `labels = check_labels(labels)`
        return self._name(node.name or ("loss" if node is loss else None), "t")

    def _name(self, wanted: object, otherwise: str) -> Formula:
        """A new identifier. Whatever of a user's name could be code is gone from it."""
        # Python reads identifiers in NFKC form, in which two different names may be one.
        text = unicodedata.normalize("NFKC", "" if wanted is None else str(wanted))
        name = re.sub(r"\W+", "_", text).strip("_")
        return symbol(
            self._names.new(name) if name.isidentifier() else self._names.numbered(otherwise)
        )
