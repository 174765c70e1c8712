"""Writing a traced step as a NumPy function that a person could have written."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..engine.backprop import history
from ..engine.op import Node, Value
from ..engine.tensor import Tensor
from ..text import Names, printable
from . import spelling
from .tracing import Traced

LONGEST_INLINE = 60  # characters; a longer expression gets a line of its own
LARGEST_LITERAL = 20  # elements; a larger constant becomes an argument
COMMENT_COLUMN = 52


class Source:
    """The `text` of one step, and what running it needs besides the step's own arguments.

    `tensors` are its further arguments. `functions` are users' operations, by the names that
    the text calls them.
    """

    def __init__(self, traced: Traced) -> None:
        self.tensors: list[Node] = []
        self.functions: dict[str, Callable[..., Any]] = {}
        self._names = Names(["np", "step", *spelling.HELPERS, *keyword.kwlist, *dir(builtins)])
        self._code: dict[Node, str] = {}  # a variable, or an expression that is used only once
        self._constants: dict[tuple[Any, ...], str] = {}
        self._helpers: set[str] = set()
        self._lines: list[str] = []

        # Only what the loss, a gradient or a check depends on is written: there is no dead code.
        guards = [n for n in traced.forward if n.op in checks.ALL or spelling.shape_may_vary(n)]
        roots = [*guards, traced.loss, *traced.gradients.values()]
        nodes = history(*roots)
        self._uses = Counter(x for node in nodes for x in node.inputs if isinstance(x, Node))
        self._uses.update([traced.loss, *traced.gradients.values()])
        self._live = set(nodes)

        for argument in traced.arguments:
            self._code[argument] = self._name(argument.name, "array")
        known = {*traced.arguments, traced.seed}
        for leaf in dict.fromkeys([*traced.gradients, *(n for n in nodes if not n.inputs)]):
            if leaf not in known:
                self._add_argument(leaf)
        in_backward = {node for application in traced.backward for node in application.nodes}
        self._write_forward(traced, [n for n in nodes if n.inputs and n not in in_backward])
        self._write_backward(traced)
        self.text = self._assemble(traced)

    def _write_forward(self, traced: Traced, nodes: list[Node]) -> None:
        self._lines.append("# Forward")
        # A tensor whose gradient gets a line needs a name, for that line to be d_ of it.
        needs_name = {a.x for a in traced.backward if a.nodes and a.nodes[-1] in self._live}
        for node in nodes:
            varies = spelling.shape_may_vary(node)
            if node.op in checks.ALL and not self._uses[node]:
                self._line(self._expression(node))
            elif node.name is not None or node in needs_name or node is traced.loss or varies:
                self._assign(node, self._variable_for(node, traced.loss))
            else:
                self._inline(node)
            if varies:
                self._line(f"if {self._code[node]}.shape != {node.shape}:")
                self._line("    return None", "the code below is for that shape: trace again")

    def _write_backward(self, traced: Traced) -> None:
        self._lines += [
            "",
            "# Backward. d_v is the gradient of the loss with respect to v. In each rule, x (or a",
            "# and b) is the operation's input, y its output, and g the gradient of that output.",
        ]
        gradient_name = functools.cache(lambda x: self._name(f"d_{self._code[x]}", "d"))
        if traced.seed in self._live:
            self._code[traced.seed] = gradient_name(traced.loss)
            one = spelling.literal(traced.seed.value)
            self._line(f"{self._code[traced.seed]} = {one}", "the loss with respect to itself")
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
            name, code = gradient_name(parameter), self._code[gradient]
            if name != code or not spelling.is_new_array(gradient):
                rule = rules.get(parameter, "the loss itself")
                self._line(f"{name} = np.array({code})", f"{rule}; an array of its own")
            results.append(name)
        self._lines += ["", f"return {self._code[traced.loss]}, [{', '.join(results)}]"]

    def _assemble(self, traced: Traced) -> str:
        arguments = [*traced.arguments, *self.tensors]
        notes = [f"{self._code[x]}: {x.dtype} {x.shape}" for x in arguments]
        notes += [f"{name}: your own function, not printed here" for name in self.functions]
        body = ['"""The loss and its gradients.', "", *notes, '"""', *self._lines]
        step = f"def step({', '.join(self._code[x] for x in arguments)}):\n"
        step += "".join(f"    {line}".rstrip() + "\n" for line in body)
        helpers = [inspect.getsource(f) for n, f in spelling.HELPERS.items() if n in self._helpers]
        return "\n\n".join(["import numpy as np\n", step, *helpers])

    # Statements

    def _line(self, code: str, comment: str = "") -> None:
        padded = f"{code:<{COMMENT_COLUMN}}  # {printable(comment)}"
        self._lines.append(padded if comment else code)

    def _assign(self, node: Node, variable: str, comment: str = "") -> None:
        self._line(f"{variable} = {self._expression(node)}", comment)
        self._code[node] = variable

    def _inline(self, node: Node, comment: str = "") -> None:
        """Leave a short expression that is used once to be written where it is used."""
        expression = self._expression(node)
        if self._uses[node] == 1 and len(expression) <= LONGEST_INLINE:
            self._code[node] = expression
        else:
            self._assign(node, self._name(None, "t"), comment)

    # Expressions

    def _expression(self, node: Node) -> str:
        assert node.op is not None
        inputs = [f"({self._operand(x)})" for x in node.inputs]
        code = spelling.spell(node, inputs)
        if code is None:
            code = f"np.asarray({self._function(node)}({', '.join(inputs)}))"
        elif node.op.forward in spelling.HELPERS.values():
            self._need(node.op.forward.__name__)
        return ast.unparse(ast.parse(code))  # drops the brackets that are not needed

    def _operand(self, x: Value) -> str:
        if isinstance(x, Node):
            return self._code[x]
        if not isinstance(x, np.ndarray) or 0 < x.size <= LARGEST_LITERAL:
            return spelling.literal(x)
        key = x.shape, x.dtype, x.tobytes()
        if key not in self._constants:
            self._constants[key] = self._add_argument(Tensor(x))
        return self._constants[key]

    def _function(self, node: Node) -> str:
        assert node.op is not None
        function = node.op.forward
        if node.options:
            function = functools.partial(function, **node.options)
        known = (name for name, other in self.functions.items() if other is function)
        name = next(known, None) or self._name(node.op.name, "operation")
        self.functions[name] = function
        return name

    def _need(self, helper: str) -> None:
        self._helpers.add(helper)
        for name in spelling.HELPERS[helper].__code__.co_names:
            if name in spelling.HELPERS and name not in self._helpers:
                self._need(name)

    # Names

    def _add_argument(self, tensor: Node) -> str:
        self.tensors.append(tensor)
        self._code[tensor] = self._name(tensor.name, "p" if tensor.requires_grad else "constant")
        return self._code[tensor]

    def _variable_for(self, node: Node, loss: Node) -> str:
        x = node.inputs[0]
        converts = isinstance(x, Node) and not x.requires_grad and self._uses[x] == 1
        if converts and node.name is not None and self._code[x] == node.name:
            return node.name  # as in `labels = check_labels(labels)`
        return self._name(node.name or ("loss" if node is loss else None), "t")

    def _name(self, wanted: object, otherwise: str) -> str:
        """A new identifier. Whatever of a user's name could be code is gone from it."""
        # Python reads identifiers in NFKC form, in which two different names may be one.
        text = unicodedata.normalize("NFKC", "" if wanted is None else str(wanted))
        name = re.sub(r"\W+", "_", text).strip("_")
        return self._names.new(name) if name.isidentifier() else self._names.numbered(otherwise)
