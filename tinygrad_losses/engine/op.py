"""An operation is a record: a name, a NumPy function, and one derivative rule per input.

Called on plain arrays, an operation just computes. Called on a tensor, it also remembers. So a
rule, which is itself written with operations, serves for derivatives of every order.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from . import guards, memory, modes
from .about import About, Description
from .graph import Origin
from .hints import Like, T
from .operands import admitted


@dataclass(frozen=True)
class Rule:
    """How the gradient `g` of an operation's output `y` becomes the gradient of one input.

    `function(g, y, *inputs)` computes that. `formula` is the local derivative, for people,
    in the names of the function's parameters.
    """

    formula: str
    function: Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """An operation. A rule of None marks an input that has no derivative, such as a label."""

    name: str
    forward: Callable[..., Any]
    rules: tuple[Rule | None, ...]
    broadcasts: bool = False
    about: About = About()  # noqa: RUF009 (it is frozen)

    def __call__(self, *arguments: Like[T], **options: Any) -> T:
        inputs, values, tensor = admitted(self, arguments)
        # inf and NaN are results, not warnings; `explain` says where they came from.
        result: T = modes.quiet().run(self.forward, *values, **options)
        return result if tensor is None else remember(result, type(tensor), self, inputs, options)

    @cached_property
    def unrecorded(self) -> Origin:
        """The origin of a result that keeps no inputs, since no gradient will pass through it."""
        return Origin(self, {}, (), (), np.empty(0), birth=0)

    @cached_property
    def read_by_rules(self) -> slice:
        """The inputs that a rule is handed. A join's rules need none, and it may have thousands."""
        return slice(0 if self.about.role == "joins" else None)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"


def remember(
    result: Any, kind: type[Any], op: Op, inputs: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """The result as a tensor that knows how it was made."""
    node, tape = object.__new__(kind), modes.tape.get()
    node.requires_grad = modes.recording.get() and needs_gradient(op, inputs)
    if node.requires_grad or tape is not None:
        inputs_then, seen = memory.kept(inputs)
        node.value = memory.sealed(result)
        node.origin = Origin(op, options, inputs_then, seen, node.value)
    else:
        node.value, node.origin = np.asarray(result), op.unrecorded
    if tape is not None:  # `compile` is listening
        tape.append(node)
    guards.watch(node, inputs)
    return node


def needs_gradient(op: Op, inputs: Sequence[Any]) -> bool:
    """Whether a gradient would flow back to any of the inputs."""
    for x, rule in zip(inputs, op.rules):  # noqa: B905, SIM110 (this loop is the hottest)
        if rule and getattr(x, "requires_grad", False):
            return True
    return False


def define_op(
    name: str,
    forward: Callable[..., Any],
    *rules: Rule | None,
    broadcasts: bool = False,
    **about: Unpack[Description],
) -> Op:
    """Make a differentiable operation from a NumPy function and one `Rule` for each input.

    With `broadcasts=True` a rule may return a gradient of the output's shape, and the
    backward pass sums it down to the input's. `written`, `flat` and `domain` tell drawings and
    findings how it is written, where it is flat and where it is undefined.

    >>> import tinygrad_losses as tl
    >>> cube = tl.define_op("cube", lambda x: x**3, Rule("3 * x**2", lambda g, y, x: g * 3 * x**2))
    >>> x = tl.Tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    array(12.)
    """
    if not rules or not all(rule is None or isinstance(rule, Rule) for rule in rules):
        raise TypeError(
            f"{name} needs one rule for each input: Rule(formula, function), "
            "or None for an input that has no derivative"
        )
    isolated = (rule and Rule(rule.formula, guards.isolated(rule.function)) for rule in rules)
    op = Op(name, guards.isolated(forward), tuple(isolated), broadcasts, About(**about))
    vars(op)["__doc__"] = op.about.docstring(name, [str(rule.formula) for rule in rules if rule])
    return op


GIVEN = Op("given", np.asarray, ()).unrecorded  # the origin of a tensor that the user made
