"""A graph keeps the values that it saw, whatever is later written to the arrays they came from.

A read-only array never changes, so graphs share it. A tensor's array is read-only until `.data`
lends it out; from then on a graph needs a copy, as it does of the user's own arrays.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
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


def take_back(x: Node) -> None:
    """End a loan if nobody holds the array any more, so that graphs need not look for changes."""
    if x.value.flags.writeable and x.value.base is None:
        loan, x.value = weakref.ref(x.value), snapshot(x)
        if (still_held := loan()) is not None:
            x.value = still_held


def overwrite(x: Node, values: np.ndarray) -> None:
    """`x.data[...] = values`, without lending the array out if it has not been."""
    out = x.value if x.value.flags.writeable else np.empty_like(x.value)
    out[...] = values
    if out is not x.value:
        x.value = sealed(out)


def subtract(x: Node, change: np.ndarray) -> None:
    """`x.data -= change`, without lending the array out. It uses `change` up."""
    if x.value.flags.writeable:
        np.subtract(x.value, change, x.value)
        take_back(x)
    else:
        old = x.value
        fits = change.dtype is old.dtype and change.shape == old.shape
        x.value = np.subtract(old, change, change if fits else np.empty_like(old))
        x.value.setflags(write=False)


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
    safe, seen = [], []
    for x in inputs:
        if isinstance(x, np.ndarray):
            x = sealed(x.copy())
        safe.append(x)
        seen.append(snapshot(x) if isinstance(x, Node) else x)
    return safe, seen


def unshared(arrays: Iterable[Any]) -> list[np.ndarray]:
    """Arrays that are free to be changed, one by one. Only those that are not yet are copied."""
    own: dict[int, np.ndarray] = {}
    for x in arrays:
        if type(x) is not np.ndarray or x.base is not None or id(x) in own or not x.flags.writeable:
            x = np.array(x)
        own[id(x)] = x
    return list(own.values())


def same(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two arrays are equal to the last bit, so that NaN equals NaN and 0 is not -0."""
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    # Arrays that differ mostly do so from the start, which spares reading the rest.
    return a is b or (a.flat[:8].tobytes() == b.flat[:8].tobytes() and a.tobytes() == b.tobytes())
