"""The backward pass: the chain rule, applied from the output back to the leaves.

This is the only backward loop. Handed another `step`, it also gives higher derivatives, the
compiler's source, and the working that drawings and explanations show.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import guards
from .graph import Node, Origin, history
from .hints import T
from .operands import as_array
from .pieces import whole


def on_arrays(node: Node, position: int, g: np.ndarray) -> Any:
    """One use of the chain rule: what `g`, the gradient of `node`, adds to that of an input."""
    return fitted(node.origin, position, _applied(node.origin, position, g))


@np.errstate(all="ignore")
def backpropagate(
    output: Node, seed: T, step: Callable[[Node, int, Any], Any] = on_arrays
) -> dict[Node, T]:
    """The gradient of every tensor that needs one, given the gradient `seed` of `output`.

    No tensor is changed, so a pass that fails leaves nothing half done.
    """
    gradients = {output: seed}
    # Latest first: by a tensor's turn, all its uses have sent back their contributions.
    for node in reversed(history(output)):
        if node in gradients:
            g = gradients[node] = whole(gradients[node])  # indexing sends it back in pieces
            for position, x in enumerate(node.origin.inputs):
                if getattr(x, "requires_grad", False) and node.origin.op.rules[position]:
                    contribution = step(node, position, g)
                    # A tensor that was used twice affects the output by both routes: they add.
                    gradients[x] = gradients[x] + contribution if x in gradients else contribution
    return gradients


def by_the_rule(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """Apply one input's rule to the values that the forward pass saw."""
    return np.asarray(whole(_applied(origin, position, g)))


def _applied(origin: Origin, position: int, g: np.ndarray) -> Any:
    op: Any = origin.op
    inputs = origin.seen[op.read_by_rules]
    result = op.rules[position].function(g, origin.result, *inputs, **origin.options)
    return result if type(result) is np.ndarray else guards.returned(op, result)


def fitted(origin: Origin, position: int, gradient: T) -> T:
    """A rule's result, with the shape and dtype of the input that it is for."""
    x = origin.seen[position]
    if gradient.shape != x.shape:
        guards.check_broadcast(origin.op, x.shape, gradient.shape)
        gradient = unbroadcast(gradient, x.shape)
    if gradient.dtype != x.dtype and x.dtype.kind == "f":
        return gradient.astype(x.dtype)
    return gradient


def unbroadcast(gradient: T, shape: tuple[int, ...]) -> T:
    """Broadcasting uses each element many times, so its gradient is the sum over the copies."""
    for _ in range(gradient.ndim - len(shape)):
        gradient = gradient.sum(axis=0)
    if gradient.shape != shape:
        stretched = tuple(axis for axis, length in enumerate(shape) if length == 1)
        gradient = gradient.sum(axis=stretched, keepdims=True)
    return gradient


def seed_for(output: Node, gradient: object = None) -> np.ndarray:
    """The gradient that a backward pass starts from: d output / d output = 1, unless given."""
    seed = None if gradient is None else as_array(gradient)
    guards.check_start(output, seed)
    return np.array(1 if seed is None else seed, output.dtype, ndmin=output.ndim)
