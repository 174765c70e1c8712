"""An operation is a record: a name, a NumPy function, and one derivative rule per input.

Called on plain arrays, an operation just computes. Called on a tensor, it also records the call.
So a rule, which is itself written with operations, serves for derivatives of every order.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from . import errors, events
from .about import About, Description
from .graph import Node, Origin, read_only, snapshot
from .hints import Like, T
from .isolation import isolated
from .modes import recording, tape
from .operands import split_inputs

_clock = itertools.count(1)

# inf and NaN are results like any other, and `explain` says where they came from. So NumPy runs in
# a context with its warnings off. Copying that costs much less than `with np.errstate(...)` does.
SILENT = Context()
SILENT.run(np.seterr, all="ignore")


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
        if len(arguments) != len(self.rules):
            raise errors.wrong_count(self.name, len(arguments), len(self.rules))
        inputs, tensors = split_inputs(arguments, self.about.real)
        run = SILENT.copy().run
        if not tensors:
            return run(self.forward, *inputs, **options)  # type: ignore[no-any-return]

        y: Any = object.__new__(type(tensors[0][1]))  # an empty Tensor, to be filled in
        routes = []
        for position, x in tensors:
            if x.requires_grad and self.rules[position]:
                routes.append((position, x))
        y.requires_grad = bool(routes) and recording.get()
        trace = tape.get()  # a list while `compile` traces, which needs every operation
        if y.requires_grad or trace is not None:
            seen = _keep(inputs, options)
            y.value = read_only(np.asarray(run(self.forward, *seen, **options)))
            y.origin = Origin(self, options, inputs, tensors, routes, seen, y.value, next(_clock))
        else:  # no gradient will come back this way, so the inputs need not be kept
            values = [x.value if isinstance(x, Node) else x for x in inputs]
            y.value, y.origin = np.asarray(run(self.forward, *values, **options)), self.unrecorded
        if trace is not None:
            trace.append(y)
        if not y.requires_grad and recording.get():
            errors.note_cut(y, tensors)
        for listener in events.computed:
            listener(y, arguments)
        return y  # type: ignore[no-any-return]

    @cached_property
    def unrecorded(self) -> Origin:
        """The origin of a result that keeps no inputs."""
        return Origin(self, {}, (), (), (), (), np.empty(0), creation_index=0)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"


def _keep(inputs: list[Any], options: dict[str, Any]) -> list[Any]:
    """The inputs' values, safe from later writes. Arrays in either argument give way to copies."""
    seen = inputs.copy()
    for position, x in enumerate(inputs):
        if isinstance(x, Node):
            seen[position] = snapshot(x)
        elif isinstance(x, np.ndarray):
            seen[position] = inputs[position] = read_only(x.copy())
    for name, option in options.items():
        if isinstance(option, np.ndarray):
            options[name] = read_only(option.copy())
    return seen


GIVEN = Op("given", np.asarray, ()).unrecorded  # the origin of a tensor that the user made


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
        raise errors.no_rules(name)
    # A user's functions get copies of their arrays, so that they are free to write into them.
    safe = (Rule(rule.formula, isolated(rule.function)) if rule else None for rule in rules)
    op = Op(name, isolated(forward), tuple(safe), broadcasts, About(**about))
    vars(op)["__doc__"] = op.about.docstring(name, [str(rule.formula) for rule in rules if rule])
    return op
