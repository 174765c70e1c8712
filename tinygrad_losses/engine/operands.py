"""Sorting what an operation is given into tensors, arrays and plain numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .graph import Node
from .hints import Like, T

if TYPE_CHECKING:
    from .op import Op

# Numbers stay unwrapped so that float32 * 2.0 is float32; the rest are parts of an index.
PLAIN = frozenset({int, float, bool, slice, type(None), type(...)})


def admitted(op: Op, arguments: Sequence[Any]) -> list[Any]:
    """An operation's arguments, each made a tensor, an array or a plain number."""
    if len(arguments) != len(op.rules):
        raise TypeError(
            f"{op.name} got {len(arguments)} input(s) but has {len(op.rules)} rule(s); "
            "an operation has one rule for each input"
        )
    if op.about.real:
        return [floating(x) for x in arguments]
    return [x if isinstance(x, Node) or type(x) in PLAIN else operand(x) for x in arguments]


def values_of(inputs: Sequence[Any]) -> list[Any]:
    """The inputs, with each tensor's array in its place."""
    return [x.value if isinstance(x, Node) else x for x in inputs]


def first_tensor(inputs: Sequence[Any]) -> Node | None:
    """The first input that is a tensor, if there is one."""
    for x in inputs:
        if isinstance(x, Node):
            return x
    return None


def as_array(x: object) -> np.ndarray:
    """`x` as an array of real numbers."""
    array = np.asarray(x)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"expected real numbers, got {type(x).__name__} of dtype {array.dtype}")
    return array


def operand(x: Like[T]) -> T:
    """`x` as something that has a shape: a tensor stays one, and the rest become arrays."""
    shaped: Any = x if isinstance(x, Node) else as_array(x)
    return cast("T", shaped)


def floating(x: Like[T]) -> T:
    """`x` with integers made float64. In uint8, 1 - 3 is 254 and exp(12) is inf."""
    y = operand(x)
    return y if y.dtype.kind == "f" else y.astype(np.float64)
