"""Softmax and its logarithm, with rules that stay exact when the prediction is confident.

Each formula is the textbook Jacobian. Each function is the same product with g, rearranged
so that it never subtracts two numbers that are both nearly 1.
"""

from __future__ import annotations

import numpy as np

from . import kernels
from .arrays import floating, pick, reshape, transpose
from .elementwise import exp, expm1, where
from .op import Op, Rule, Value, define_op
from .reductions import Axis, argmax, count, kept_shape, reduced_axes, row_sum


def _softmax_rule(g: Value, y: Value, x: Value) -> Value:
    # A class of probability 0 sends nothing back, even if its own gradient is infinite.
    g = where(y == 0, 0, g)
    # y sums to 1, so a shift of g changes nothing. This shift makes the likeliest class's
    # entry 0, which would otherwise cancel against the sum below.
    g = g - pick(g, argmax(y, axis=-1))[..., None]
    return y * (g - row_sum(g * y))


def _log_softmax_rule(g: Value, y: Value, x: Value) -> Value:
    # g - q * sum(g), with each class's own share, g * (1 - q), computed by expm1.
    return exp(y) * (g - row_sum(g)) - g * expm1(y)


def _logsumexp_rule(g: Value, y: Value, x: Value) -> Value:
    # A row that is all -inf has no softmax, and no small change to it changes the result.
    empty = (y == -np.inf)[..., None]
    return where(empty, 0, g[..., None] * softmax_op(where(empty, 0, x)))


softmax_op = define_op("softmax", kernels.softmax, Rule("diag(y) - outer(y, y)", _softmax_rule))
log_softmax_op = define_op(
    "log_softmax", kernels.log_softmax, Rule("I - softmax(x)", _log_softmax_rule)
)
logsumexp_op = define_op("logsumexp", kernels.logsumexp, Rule("softmax(x)", _logsumexp_rule))


def softmax(x: Value, axis: Axis = -1) -> Value:
    """exp(x) / sum(exp(x)): scores turned into probabilities.

    >>> softmax([1000.0, 1000.0])
    array([0.5, 0.5])
    """
    return _along(softmax_op, floating(x), axis)


def log_softmax(x: Value, axis: Axis = -1) -> Value:
    """log(softmax(x)), finite even where the probability itself rounds to 0."""
    return _along(log_softmax_op, floating(x), axis)


def logsumexp(x: Value, axis: Axis = None, keepdims: bool = False) -> Value:
    """log(sum(exp(x))), a smooth maximum."""
    x = floating(x)
    y = logsumexp_op(_as_rows(x, axis)[0])
    return reshape(y, kept_shape(x, axis)) if keepdims else y


def _along(op: Op, x: Value, axis: Axis) -> Value:
    """Apply an operation on rows along any axes."""
    rows, order = _as_rows(x, axis)
    if rows is x:
        return op(x)
    y = reshape(op(rows), [x.shape[i] for i in order])
    return transpose(y, np.argsort(order).tolist())


def _as_rows(x: Value, axis: Axis) -> tuple[Value, tuple[int, ...]]:
    """`x` with the given axes moved last and merged, and the order that this put its axes in."""
    axes = reduced_axes(x, axis)
    if 0 in (x.shape[i] for i in axes):
        raise ValueError(f"a softmax needs at least one class, but got shape {x.shape}")
    others = tuple(i for i in range(x.ndim) if i not in axes)
    if axes != (x.ndim - 1,):
        shape = (*(x.shape[i] for i in others), count(x, axis))
        x = reshape(transpose(x, others + axes), shape)
    return x, others + axes
