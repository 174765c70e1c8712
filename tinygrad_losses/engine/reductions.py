"""Operations that combine many elements into one: sums, extremes and matrix products."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import kernels
from .arrays import broadcast_op, floating, reshape
from .elementwise import where
from .op import Op, Rule, Value, define_op, operand

Axis = int | tuple[int, ...] | None


def reduced_axes(x: Value, axis: Axis) -> tuple[int, ...]:
    """The axes of `x` that `axis` means, counted from 0."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def kept_shape(x: Value, axis: Axis) -> tuple[int, ...]:
    """The shape of `x` reduced with keepdims=True."""
    axes = reduced_axes(x, axis)
    return tuple(1 if i in axes else length for i, length in enumerate(x.shape))


def count(x: Value, axis: Axis) -> int:
    """How many elements of `x` go into each result."""
    return int(x.size) if axis is None else math.prod(x.shape[i] for i in reduced_axes(x, axis))


def _aligned(g: Value, x: Value, axis: Axis) -> Value:
    """A reduced array, shaped to broadcast against the `x` that it was reduced from."""
    return g if g.ndim in (0, x.ndim) else reshape(g, kept_shape(x, axis))


def _sum_rule(g: Value, y: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    return broadcast_op(_aligned(g, x, axis), shape=x.shape)


def _mean_rule(g: Value, y: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    return _sum_rule(g / count(x, axis), y, x, axis, keepdims)


def _extreme_rule(g: Value, y: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    winners = x == _aligned(y, x, axis)  # ties share the gradient equally
    return where(winners, _aligned(g, x, axis) / sum(winners, axis, keepdims=True), 0)


sum_op = define_op("sum", lambda x, **along: x.sum(**along), Rule("1", _sum_rule))
mean_op = define_op(
    "mean",
    lambda x, axis, keepdims: x.sum(axis, keepdims=keepdims) / count(x, axis),
    Rule("1 / n", _mean_rule),
)
max_op = define_op("max", lambda x, **along: x.max(**along), Rule("x == y", _extreme_rule))
min_op = define_op("min", lambda x, **along: x.min(**along), Rule("x == y", _extreme_rule))
argmax_op = define_op("argmax", lambda x, **along: x.argmax(**along), None)
row_sum = define_op(
    "row_sum", kernels.row_sum, Rule("1", lambda g, y, x: broadcast_op(g, shape=x.shape))
)


def sum(x: Value, axis: Axis = None, keepdims: bool = False) -> Value:
    """The sum along `axis`, or of everything."""
    return sum_op(operand(x), axis=axis, keepdims=keepdims)


def mean(x: Value, axis: Axis = None, keepdims: bool = False) -> Value:
    """The mean along `axis`, or of everything."""
    return mean_op(floating(x), axis=axis, keepdims=keepdims)


def max(x: Value, axis: Axis = None, keepdims: bool = False) -> Value:
    """The largest element along `axis`, or of everything."""
    return max_op(operand(x), axis=axis, keepdims=keepdims)


def min(x: Value, axis: Axis = None, keepdims: bool = False) -> Value:
    """The smallest element along `axis`, or of everything."""
    return min_op(operand(x), axis=axis, keepdims=keepdims)


def argmax(x: Value, axis: int | None = None, keepdims: bool = False) -> Value:
    """The position of the first largest element. It has no gradient."""
    return argmax_op(operand(x), axis=axis, keepdims=keepdims)


def _matmul(by_a: Rule, by_b: Rule) -> Op:
    return define_op("matmul", np.matmul, by_a, by_b, broadcasts=True)


# Order matters in a product of matrices, so these formulas show where g stands.
matrix_matrix = _matmul(
    Rule("g @ b.T", lambda g, y, a, b: g @ b.mT),
    Rule("a.T @ g", lambda g, y, a, b: a.mT @ g),
)
matrix_vector = _matmul(
    Rule("outer(g, b)", lambda g, y, a, b: g[..., None] * b),
    Rule("a.T @ g", lambda g, y, a, b: a.mT @ g if a.ndim == 2 else sum(a * g[..., None], -2)),
)
vector_matrix = _matmul(
    Rule("b @ g", lambda g, y, a, b: b @ g if b.ndim == 2 else sum(b * g[..., None, :], -1)),
    Rule("outer(a, g)", lambda g, y, a, b: a[:, None] * g[..., None, :]),
)
vector_vector = _matmul(
    Rule("b", lambda g, y, a, b: g * b),
    Rule("a", lambda g, y, a, b: g * a),
)


def matmul(a: Value, b: Value) -> Value:
    """a @ b, for vectors, matrices and batches of matrices."""
    a, b = operand(a), operand(b)
    left, right = a.shape, b.shape
    if not (left and right) or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise ValueError(
            f"matmul got shapes {left} and {right}; the first needs as many columns as the "
            "second has rows (for a product of elements, use *)"
        )
    if len(left) > 1:
        return matrix_matrix(a, b) if len(right) > 1 else matrix_vector(a, b)
    return vector_matrix(a, b) if len(right) > 1 else vector_vector(a, b)
