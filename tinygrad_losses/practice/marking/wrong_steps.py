"""Steps done wrongly on purpose.

Each one calls the engine's own operation or rule, and spoils what goes in or what comes out.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.backprop import match_input
from ...engine.derivatives import apply_rule
from ...engine.graph import Origin
from ...engine.op import Op
from ...engine.ops.elementwise import sigmoid
from ...engine.ops.softmax import softmax_op
from ...views.replay import contribution
from .attempts import as_printed, result_of

Forward = Callable[[Origin], np.ndarray]
Backward = Callable[[Origin, int, np.ndarray], np.ndarray]  # from g, to the input's share of it


def _at(origin: Origin, position: int, x: Any, op: Op | None = None) -> Origin:
    """The call as it would be with `x` for one input, and perhaps with another operation."""
    seen = [x if i == position else old for i, old in enumerate(origin.seen)]
    origin = replace(origin, op=op or origin.op, seen=seen)
    return replace(origin, result=result_of(origin))


# Forward


def result_times(factor: float) -> Forward:
    return lambda origin: factor * result_of(origin)


def input_times(position: int, factor: float | np.ndarray) -> Forward:
    return lambda origin: _at(origin, position, factor * origin.seen[position]).result


def without_exp(origin: Origin) -> np.ndarray:
    """x / sum(x) for a softmax."""
    shares = origin.seen[0] / origin.seen[0].sum(axis=-1, keepdims=True)
    return np.asarray(shares if origin.op is softmax_op else np.log(shares))


def result_across(origin: Origin) -> np.ndarray:
    return _at(origin, 0, origin.seen[0].T).result.T


# Factors


def times(factor: float) -> Backward:
    return lambda origin, position, g: factor * contribution(origin, position, g)


def local_alone(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return contribution(origin, position, np.ones_like(g))


def swapped(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    own = apply_rule(replace(origin, seen=origin.seen[::-1]), position, g)
    return match_input(origin, position, own)


def beside(other: np.ndarray) -> Backward:
    """With another number for a product's other factor."""
    return lambda origin, position, g: contribution(_at(origin, 1 - position, other), position, g)


# Shapes


def transposed(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return contribution(origin, position, g).T


def untransposed(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    seen = [x if i == position else x.T for i, x in enumerate(origin.seen)]
    return contribution(replace(origin, seen=seen), position, g)


def first_copy(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    stretched, shape = apply_rule(origin, position, g), origin.seen[position].shape
    return np.asarray(stretched[(0,) * (stretched.ndim - len(shape)) + tuple(map(slice, shape))])


def summed_across(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """Along each row where it should be down each column, or the reverse."""
    x = origin.seen[position]
    sums = apply_rule(origin, position, g).sum(axis=0 if x.shape[-1] == 1 else 1)
    return np.asarray(sums.reshape(x.shape) if sums.size == x.size else sums)


def across(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    turned = replace(origin, seen=[origin.seen[0].T], result=origin.result.T)
    return contribution(as_printed(turned), position, g.T).T


def from_result_across(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """The right rule, q - p, with a q that was taken down the columns."""
    return contribution(replace(origin, result=result_across(origin)), position, g)


# Functions


def skipped(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return match_input(origin, position, g)


def twice(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return contribution(origin, position, apply_rule(origin, position, g))


def at_input(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """As in 1 - x**2 for the slope of tanh."""
    return contribution(as_printed(replace(origin, result=origin.seen[position])), position, g)


def at_output(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """As in 1 - tanh(y)**2."""
    return contribution(_at(origin, position, origin.result), position, g)


def diagonal(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """What each class's gradient sends to its own logit: a softmax of it against all the rest."""
    q = softmax_op(origin.seen[0])
    pairs = _at(origin, 0, np.log(np.stack([q, 1 - q], axis=-1)))
    return apply_rule(pairs, 0, np.stack([g, np.zeros_like(g)], axis=-1))[..., 0]


def then_softmax(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return apply_rule(_at(origin, 0, origin.seen[0], softmax_op), 0, apply_rule(origin, 0, g))


def then_diagonal(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return diagonal(_at(origin, 0, origin.seen[0], softmax_op), 0, apply_rule(origin, 0, g))


def then_sigmoid(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return apply_rule(_at(origin, 0, origin.seen[0], sigmoid), 0, apply_rule(origin, 0, g))


# Targets


def without_target(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """The slope of a misfit at the prediction, in place of prediction - target."""
    difference = origin.inputs[0].origin
    ((prediction, _),) = difference.routes()
    return contribution(_at(origin, 0, input_times(1 - prediction, 0)(difference)), position, g)


def without_label(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """q for q - p. Cross-entropy sends -p to log q, and so -p / q to q."""
    q = 1 if origin.op.about.gives == "log distribution" else origin.result
    return np.asarray(contribution(origin, position, g) - q * np.minimum(g, 0))


def plus_g(sign: int) -> Backward:
    """sigmoid(z) for sigmoid(z) - 1. The sign is -1 at a step that leads to -z."""
    return lambda origin, position, g: np.asarray(contribution(origin, position, g) + sign * g)
