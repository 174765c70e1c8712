"""Operations that treat each element alone, so that each rule is g times a plain derivative."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import kernels
from .arrays import floating
from .op import Op, Rule, Value, define_op


class RealOp(Op):
    """A function of one real number, which takes integers as float64."""

    def __call__(self, *arguments: Value, **options: Any) -> Value:
        return super().__call__(*map(floating, arguments), **options)


def _real(name: str, forward: Callable[..., Any], rule: Rule) -> Op:
    return RealOp(name, forward, (rule,))


def _broadcasting(name: str, forward: Callable[..., Any], *rules: Rule | None) -> Op:
    return define_op(name, forward, *rules, broadcasts=True)


# Arithmetic

negate = define_op("negate", np.negative, Rule("-1", lambda g, y, x: -g))
add = _broadcasting(
    "add",
    np.add,
    Rule("1", lambda g, y, a, b: g),
    Rule("1", lambda g, y, a, b: g),
)
subtract = _broadcasting(
    "subtract",
    np.subtract,
    Rule("1", lambda g, y, a, b: g),
    Rule("-1", lambda g, y, a, b: -g),
)
multiply = _broadcasting(
    "multiply",
    np.multiply,
    Rule("b", lambda g, y, a, b: g * b),
    Rule("a", lambda g, y, a, b: g * a),
)
divide = _broadcasting(
    "divide",
    np.divide,
    Rule("1 / b", lambda g, y, a, b: g / b),
    Rule("-y / b", lambda g, y, a, b: -g * y / b),
)


def _power_by_base(g: Value, y: Value, a: Value, b: Value) -> Value:
    # a**0 is constant, but at a = 0 the formula would make its slope 0 * inf.
    if isinstance(b, int | float):
        return g * b * a ** (b - 1 if b else 0)
    return g * b * a ** where((a == 0) & (b == 0), 0, floating(b) - 1)


power = _broadcasting(
    "power",
    np.power,
    Rule("b * a**(b - 1)", _power_by_base),
    # 0**b is constant too, so there log(1) stands in for log(0).
    Rule("y * log(a)", lambda g, y, a, b: g * y * log(a + (a == 0))),
)

# Smooth functions

exp = _real("exp", np.exp, Rule("y", lambda g, y, x: g * y))
expm1 = _real("expm1", np.expm1, Rule("exp(x)", lambda g, y, x: g * exp(x)))
log: Op = _real("log", np.log, Rule("1 / x", lambda g, y, x: g / x))
log1p = _real("log1p", np.log1p, Rule("1 / (1 + x)", lambda g, y, x: g / (1 + x)))
sqrt = _real("sqrt", np.sqrt, Rule("1 / (2 * y)", lambda g, y, x: g / (2 * y)))
square = _real("square", np.square, Rule("2 * x", lambda g, y, x: g * (2 * x)))
tanh = _real("tanh", np.tanh, Rule("1 - y**2", lambda g, y, x: g * (1 - y**2)))
sigmoid: Op = _real(
    "sigmoid",
    kernels.sigmoid,
    # 1 - y rounds to 0 once x passes 37; sigmoid(-x) is the same number, exactly.
    Rule("y * (1 - y)", lambda g, y, x: g * y * sigmoid(-x)),
)
softplus = _real(
    "softplus", lambda x: np.logaddexp(0, x), Rule("sigmoid(x)", lambda g, y, x: g * sigmoid(x))
)

# Comparisons, which have no derivative. They are operations so that a compiled step repeats them.

sign = define_op("sign", np.sign, None)
less = _broadcasting("less", np.less, None, None)
less_equal = _broadcasting("less_equal", np.less_equal, None, None)
greater = _broadcasting("greater", np.greater, None, None)
greater_equal = _broadcasting("greater_equal", np.greater_equal, None, None)
equal = _broadcasting("equal", np.equal, None, None)
not_equal = _broadcasting("not_equal", np.not_equal, None, None)
both = _broadcasting("and", np.bitwise_and, None, None)
either = _broadcasting("or", np.bitwise_or, None, None)
invert = define_op("not", np.invert, None)

# Functions with a kink. At the kink itself they follow PyTorch.

abs = define_op("abs", np.abs, Rule("sign(x)", lambda g, y, x: g * sign(x)))
relu = define_op(
    "relu", lambda x: np.maximum(x, 0), Rule("x > 0", lambda g, y, x: where(x > 0, g, 0))
)
where: Op = _broadcasting(
    "where",
    np.where,
    None,
    Rule("mask", lambda g, y, mask, a, b: where(mask, g, 0)),
    Rule("1 - mask", lambda g, y, mask, a, b: where(mask, 0, g)),
)


def _if_larger(g: Value, a: Value, b: Value) -> Value:
    """All of g where a is larger than b, and half of it at a tie."""
    return where(a == b, g / 2, where(a < b, 0, g))


maximum = _broadcasting(
    "maximum",
    np.maximum,
    Rule("a > b", lambda g, y, a, b: _if_larger(g, a, b)),
    Rule("b > a", lambda g, y, a, b: _if_larger(g, b, a)),
)
minimum = _broadcasting(
    "minimum",
    np.minimum,
    Rule("a < b", lambda g, y, a, b: _if_larger(g, b, a)),
    Rule("b < a", lambda g, y, a, b: _if_larger(g, a, b)),
)
clip_op = _broadcasting(
    "clip",
    lambda x, low, high: np.minimum(np.maximum(x, low), high),
    Rule("low <= x <= high", lambda g, y, x, low, high: where(y == x, g, 0)),
    Rule("x < low", lambda g, y, x, low, high: where((x < low) & (low < high), g, 0)),
    Rule("x > high", lambda g, y, x, low, high: where((y != x) & (y == high), g, 0)),
)


def clip(x: Value, min: Value = None, max: Value = None) -> Value:
    """`x` held between two bounds; None is no bound."""
    return clip_op(x, -np.inf if min is None else min, np.inf if max is None else max)


# Products in which 0 times an infinite logarithm is 0. Done in two steps, that would be NaN.

weigh = _broadcasting(
    "weigh",
    kernels.weigh,
    Rule("x", lambda g, y, p, x: g * x),
    Rule("p", lambda g, y, p, x: g * p),
)


def _ratio(a: Value, b: Value) -> Value:
    """a / b, where 0 / 0 is 0."""
    return a / where((a == 0) & (b == 0), 1, b)


xlogy = _broadcasting(
    "xlogy",
    kernels.xlogy,
    Rule("log(b)", lambda g, y, a, b: g * log(b)),
    Rule("a / b", lambda g, y, a, b: g * _ratio(a, b)),
)
xlog1py = _broadcasting(
    "xlog1py",
    kernels.xlog1py,
    Rule("log(1 + b)", lambda g, y, a, b: g * log1p(b)),
    Rule("a / (1 + b)", lambda g, y, a, b: g * _ratio(a, 1 + b)),
)
