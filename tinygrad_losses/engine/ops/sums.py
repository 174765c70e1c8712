"""Summing and broadcasting. Each is the other's derivative.

Every term of a sum has a slope of 1, so each gets a copy of the sum's gradient. And an element
that was copied affects the output through every copy, so its gradient is the sum of theirs.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..hints import Axis, Like, T
from ..op import Rule, define_op
from ..operands import operand, takes_axis

broadcast_op = define_op(
    "broadcast_to",
    lambda x, shape: np.full(shape, x),
    Rule("1", lambda g, y, x, shape: g),
    broadcasts=True,  # so the backward pass does the summing
    numpy="np.full(shape, x)",
    means="repeats an array to fill a shape",
)


def sum_rule(g: T, y: T, x: T, axis: Axis, keepdims: bool) -> T:
    """A copy of g for each term of the sum."""
    return broadcast_op(aligned(g, x, axis), shape=x.shape)


sum_op = define_op(
    "sum",
    lambda x, axis, keepdims: x.sum(axis, keepdims=keepdims),
    Rule("1", sum_rule),
    numpy="x.sum(axis=axis, keepdims=keepdims)",
)


@takes_axis
def sum(x: Like[T], axis: Axis = None, keepdims: bool = False) -> T:
    """The sum along `axis`, or of everything."""
    return sum_op(operand(x), axis=axis, keepdims=keepdims)


def aligned(g: T, x: T, axis: Axis) -> T:
    """`g`, with the axes that were summed out of `x` put back at length 1, where it needs them."""
    return g if g.ndim in (0, x.ndim) else g.reshape(kept_shape(x, axis))


def kept_shape(x: T, axis: Axis) -> tuple[int, ...]:
    """The shape of `x` summed with keepdims=True: (2, 3) along axis 1 gives (2, 1)."""
    axes = reduced_axes(x, axis)
    return tuple(1 if i in axes else length for i, length in enumerate(x.shape))


def reduced_axes(x: T, axis: Axis) -> tuple[int, ...]:
    """The axes of `x` that `axis` means, counted from 0."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
