"""A graph keeps the values that it saw, whatever is later written to the arrays they came from.

A read-only array never changes, so graphs share it. A tensor's array is read-only until `.data`
lends it out; from then on a graph needs a copy, as it does of the user's own arrays.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .graph import Node


def sealed(result: Any) -> np.ndarray:
    """A new array, made read-only. A view of memory that may still change is copied first."""
    array = np.asarray(result)
    if array.base is not None and array.flags.writeable:
        array = array.copy()
    array.setflags(write=False)
    return array


def lent(x: Node) -> np.ndarray:
    """A tensor's array, made free to be changed."""
    if not x.value.flags.writeable:
        x.value = x.value.copy()
    return x.value


def overwrite(x: Node, values: np.ndarray) -> None:
    """`x.data[...] = values`, without lending the array out if it has not been."""
    out = x.value if x.value.flags.writeable else np.empty_like(x.value)
    out[...] = values
    if out is not x.value:
        x.value = sealed(out)


def subtract(x: Node, change: np.ndarray) -> None:
    """`x.data -= change`, without lending the array out if it has not been."""
    out = x.value if x.value.flags.writeable else np.empty_like(x.value)
    np.subtract(x.value, change, out=out)
    if out is not x.value:
        x.value = sealed(out)


def snapshot(x: Node) -> np.ndarray:
    """A tensor's present values, read-only. One copy serves for as long as they stay the same."""
    if not x.value.flags.writeable:
        return x.value
    last: np.ndarray | None = vars(x).get("_snapshot")
    if last is None or not same(last, x.value):
        last = vars(x)["_snapshot"] = sealed(x.value.copy())
    return last


def kept(inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """An operation's inputs and their values, both safe from later writes."""
    safe = [sealed(x.copy()) if isinstance(x, np.ndarray) else x for x in inputs]
    return safe, [snapshot(x) if isinstance(x, Node) else x for x in safe]


def same(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two arrays are equal to the last bit, so that NaN equals NaN and 0 is not -0."""
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    # Arrays that differ mostly do so from the start, which spares reading the rest.
    return a is b or (a.flat[:8].tobytes() == b.flat[:8].tobytes() and a.tobytes() == b.tobytes())
