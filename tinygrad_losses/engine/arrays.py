"""Operations that move elements about. Each rule moves the gradient back where they came from."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import kernels
from .op import Op, Rule, Value, define_op, operand

Shape = int | Sequence[int]

cast = define_op(
    "cast", lambda x, dtype: np.array(x, dtype), Rule("1", lambda g, y, x, dtype: g)
)  # the backward pass restores the input's dtype
detach = define_op("detach", lambda x: x.copy(), None)


def floating(x: Value) -> Value:
    """`x` with integers made float64. In uint8, 1 - 3 is 254 and exp(12) is inf."""
    x = operand(x)
    return x if x.dtype.kind == "f" else cast(x, dtype=np.dtype(np.float64))


# Shapes

reshape_op = define_op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    Rule("g, reshaped back", lambda g, y, x, shape: reshape(g, x.shape)),
)
transpose_op = define_op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    Rule("g, transposed back", lambda g, y, x, axes: transpose(g, np.argsort(axes).tolist())),
)
broadcast_op = define_op(
    "broadcast_to",
    lambda x, shape: np.full(shape, x),
    Rule("1", lambda g, y, x, shape: g),
    broadcasts=True,
)


def reshape(x: Value, shape: Shape) -> Value:
    """The same elements in another shape; one length may be -1."""
    return reshape_op(operand(x), shape=_as_tuple(shape))


def transpose(x: Value, axes: Sequence[int] | None = None) -> Value:
    """`x` with its axes in the given order, or reversed."""
    x = operand(x)
    order = range(x.ndim)[::-1] if axes is None else axes
    return transpose_op(x, axes=normalize_axis_tuple(order, x.ndim))


def broadcast_to(x: Value, shape: Shape) -> Value:
    """`x` repeated to fill `shape`."""
    x, shape = operand(x), _as_tuple(shape)
    if not stretches(x.shape, shape):
        raise ValueError(f"shape {x.shape} cannot be broadcast to {shape}")
    return broadcast_op(x, shape=shape)


def stretches(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    """Whether broadcasting can turn the first shape into the second."""
    if len(small) > len(large):
        return False
    end = large[len(large) - len(small) :]
    return small == end or all(a in (1, b) for a, b in zip(small, end, strict=True))


def _as_tuple(shape: Any) -> tuple[int, ...]:
    return tuple(shape) if isinstance(shape, Iterable) else (shape,)


# Indexing. The parts of an index are inputs, so that the graph keeps the ones that it used.
# These operations take any number of inputs, and get that many rules when they are called.

index_op = define_op(
    "index",
    lambda x, *key: x[key],
    Rule("g at the index", lambda g, y, x, *key: scatter(g, key, x.shape)),
)
scatter_op = define_op(
    "scatter", kernels.scatter, Rule("g from the index", lambda g, y, x, *key, shape: g[key])
)
pick = define_op(
    "pick",
    kernels.pick,
    Rule("one_hot(label)", lambda g, y, x, label: place(g, label, classes=x.shape[-1])),
    None,
)
place: Op = define_op(
    "place",
    kernels.place,
    Rule("g from the label", lambda g, y, x, label, classes: pick(g, label)),
    None,
)


# The forward functions whose results are their input's own elements.
REARRANGING = (reshape_op.forward, transpose_op.forward, index_op.forward)


def index(x: Value, key: Any) -> Value:
    """x[key], with NumPy's slices, integer arrays and masks."""
    parts = key if isinstance(key, tuple) else (key,)
    # NumPy makes floats of an empty list, except as an index.
    parts = tuple(np.empty(0, int) if isinstance(p, list) and not p else p for p in parts)
    return replace(index_op, rules=index_op.rules + (None,) * len(parts))(x, *parts)


def scatter(x: Value, key: tuple[Any, ...], shape: tuple[int, ...]) -> Value:
    """The reverse of indexing: zeros of `shape`, with `x` added at `key`."""
    return replace(scatter_op, rules=scatter_op.rules + (None,) * len(key))(x, *key, shape=shape)


# Joining

concatenate_op = define_op("concatenate", lambda *xs, axis: np.concatenate(xs, axis), None)
stack_op = define_op("stack", lambda *xs, axis: np.stack(xs, axis), None)


def concatenate(tensors: Iterable[Value], axis: int = 0) -> Value:
    """The tensors end to end along an existing axis."""
    parts = _parts(tensors)
    axis = normalize_axis_index(axis, min(part.ndim for part in parts))
    ends = itertools.accumulate((part.shape[axis] for part in parts), initial=0)
    rules = tuple(_share(axis, slice(*span)) for span in itertools.pairwise(ends))
    return replace(concatenate_op, rules=rules)(*parts, axis=axis)


def stack(tensors: Iterable[Value], axis: int = 0) -> Value:
    """The tensors side by side along a new axis."""
    parts = _parts(tensors)
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    rules = tuple(_share(axis, i) for i in range(len(parts)))
    return replace(stack_op, rules=rules)(*parts, axis=axis)


def _parts(tensors: Iterable[Value]) -> list[Value]:
    parts = [operand(tensor) for tensor in tensors]
    if not parts:
        raise ValueError("there is nothing to join; give at least one tensor")
    return parts


def _share(axis: int, position: int | slice) -> Rule:
    key = (slice(None),) * axis + (position,)
    return Rule("its own part of g", lambda g, y, *parts, axis: g[key])
