"""An operation is a record: a name, a NumPy function, and one derivative rule per input.

Called on plain arrays, an operation just computes. Called on a tensor, it also writes into
its result how that result was made. Those notes are the whole graph.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

# A tensor, an array or a number. One function serves all three, so one rule serves every order.
Value: TypeAlias = Any
T = TypeVar("T")

recording = ContextVar("recording", default=True)
# While `compile` traces a function, every result is recorded and also listed here.
tape: ContextVar[list[Node] | None] = ContextVar("tape", default=None)
_clock = itertools.count(1)

# Numbers stay unwrapped so that float32 * 2.0 is float32; the rest are parts of an index.
PLAIN = frozenset({int, float, bool, slice, type(None), type(...)})


class Node:
    """What the graph knows of a tensor. `Tensor` extends it, so operations need not import that."""

    value: np.ndarray
    grad: np.ndarray | None = None
    requires_grad: bool = False
    name: str | None = None

    # How it was made. A leaf has no inputs.
    op: Op | None = None
    inputs: tuple[Value, ...] = ()
    options: Mapping[str, Any]
    seen: list[Any]  # the inputs' values at the time, whatever happens to them later
    result: np.ndarray  # its own value at the time
    birth: int = 0  # always later than the births of its inputs

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def size(self) -> int:
        return self.value.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype


@dataclass(frozen=True)
class Rule:
    """How the gradient `g` of an operation's output `y` becomes the gradient of one input.

    `function(g, y, *inputs)` computes that. `formula` is the local derivative, for people,
    in the names of the function's parameters.
    """

    formula: str
    function: Callable[..., Value]


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """An operation. A rule of None marks an input that has no derivative, such as a label."""

    name: str
    forward: Callable[..., Any]
    rules: tuple[Rule | None, ...]
    broadcasts: bool = False

    @np.errstate(all="ignore")  # inf and NaN are results; `explain` says where they came from
    def __call__(self, *arguments: Value, **options: Any) -> Value:
        if len(arguments) != len(self.rules):
            raise TypeError(
                f"{self.name} got {len(arguments)} input(s) but has {len(self.rules)} rule(s); "
                "an operation has one rule for each input"
            )
        tensor_type, requires_grad = None, False
        inputs, values = [*arguments], [*arguments]
        for i, x in enumerate(arguments):
            if isinstance(x, Node):
                tensor_type, values[i] = type(x), x.value
                requires_grad |= x.requires_grad and self.rules[i] is not None
            elif type(x) not in PLAIN:
                inputs[i] = values[i] = as_array(x)
        if tensor_type is None:
            return self.forward(*values, **options)

        node = object.__new__(tensor_type)
        node.op = self
        node.requires_grad = requires_grad and recording.get()
        trace = tape.get()
        if not node.requires_grad and trace is None:
            node.value = np.asarray(self.forward(*values, **options))
            return node

        # The graph must outlive any later write to the arrays that it saw. Its own results
        # are read-only, so they can be shared; everything else is copied.
        for i, x in enumerate(inputs):
            if isinstance(x, Node):
                values[i] = x.value if x.inputs and x.value is x.result else x.value.copy()
            elif isinstance(x, np.ndarray):
                inputs[i] = values[i] = x.copy()
        node.value = node.result = np.asarray(self.forward(*values, **options))
        node.result.setflags(write=False)
        node.inputs, node.seen, node.options = tuple(inputs), values, options
        node.birth = next(_clock)
        if trace is not None:
            trace.append(node)
        return node

    def __repr__(self) -> str:
        return f"<operation {self.name}>"


def define_op(
    name: str, forward: Callable[..., Any], *rules: Rule | None, broadcasts: bool = False
) -> Op:
    """Make a differentiable operation from a NumPy function and one `Rule` for each input.

    With `broadcasts=True` a rule may return a gradient of the output's shape, and the
    backward pass sums it down to the input's.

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
    return Op(name, forward, rules, broadcasts)


def as_array(x: Any) -> np.ndarray:
    """`x` as an array of real numbers."""
    array = np.asarray(x)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"expected real numbers, got {type(x).__name__} of dtype {array.dtype}")
    return array


def operand(x: Value) -> Value:
    """`x` as something that has a shape: a tensor stays one, and the rest become arrays."""
    return x if isinstance(x, Node) else as_array(x)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give `variable` this value inside a `with` block, in this thread only."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def no_grad() -> AbstractContextManager[None]:
    """Inside `with no_grad():` operations compute and record nothing."""
    return setting(recording, False)
