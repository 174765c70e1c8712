"""The backward pass: the chain rule, applied from the output back to the leaves.

This is the only backward loop. Handed another `step`, it also gives higher derivatives, the
compiler's source, and the working that drawings and explanations show.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import errors, events
from .graph import Node, Origin, topological_order
from .hints import T
from .operands import as_array, can_broadcast
from .ops.indexing import Sparse


def on_arrays(node: Node, position: int, g: np.ndarray) -> Any:
    """One use of the chain rule: what `g`, the gradient of `node`, adds to that of an input."""
    return match_input(node.origin, position, _call_rule(node.origin, position, g))


@np.errstate(all="ignore")
def backpropagate(
    output: Node, seed: T, step: Callable[[Node, int, Any], Any] = on_arrays
) -> dict[Node, T]:
    """The gradient of every tensor that needs one, given the gradient `seed` of `output`.

    No tensor is changed, so a pass that fails leaves nothing half done.
    """
    gradients = {output: seed}
    # Latest first: by a tensor's turn, all its uses have sent back their contributions.
    for node in reversed(topological_order(output)):
        if node not in gradients:  # such as a label
            continue
        if type(g := gradients[node]) is Sparse:
            g = gradients[node] = to_dense(g)
        for position, x in node.origin.differentiated:
            if x.requires_grad:  # it may have been frozen since
                contribution = step(node, position, g)
                # A tensor that was used twice affects the output by both routes, so they add.
                gradients[x] = _sum(gradients[x], contribution) if x in gradients else contribution
    return gradients


def seed_for(output: Node, gradient: object = None) -> np.ndarray:
    """The gradient that a backward pass starts from: d output / d output = 1, unless given."""
    if not (isinstance(output, Node) and output.requires_grad):
        raise errors.no_graph(output)
    if gradient is None and output.size != 1:
        raise errors.not_one_number(output.shape)
    seed = np.array(1.0, ndmin=output.ndim) if gradient is None else as_array(gradient)
    if seed.shape != output.shape:
        raise ValueError(f"gradient has shape {seed.shape}; it needs the tensor's, {output.shape}")
    for listener in events.backward_starts:
        listener(output)
    return seed.astype(output.dtype)


# Applying one rule


def apply_rule(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """What one input's rule makes of `g`, as an array that may still have the output's shape."""
    return np.asarray(to_dense(_call_rule(origin, position, g)))


def _call_rule(origin: Origin, position: int, g: np.ndarray) -> Any:
    # A join such as `stack` may have thousands of inputs, and its rules need none of them.
    inputs = () if origin.op.about.role == "joins" else origin.seen
    rule: Any = origin.op.rules[position]
    result = rule.function(g, origin.result, *inputs, **origin.options)
    return result if type(result) in (np.ndarray, Sparse) else as_gradient(origin, result)


def as_gradient(origin: Origin, result: object) -> np.ndarray:
    """A number, a list or a tensor that a rule returned, as a new array."""
    if result is None:
        raise TypeError(f"a rule of {origin.op.name} returned None; it must return the gradient")
    return np.array(result.value if isinstance(result, Node) else as_array(result))


def match_input(origin: Origin, position: int, gradient: T) -> T:
    """A rule's result, with the shape and dtype of the input that it is for."""
    x = origin.seen[position]
    if gradient.shape != x.shape:
        # Summing for an operation that does not broadcast would hide a wrong rule.
        if not (origin.op.broadcasts and can_broadcast(x.shape, gradient.shape)):
            raise errors.wrong_shape(origin.op.name, gradient.shape, x.shape)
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


# x[i] sends back a gradient that is 0 except at i. For a large x it is Sparse: it lists only the
# entries that are not 0, so that a loop over n elements does not add up n arrays of n zeros.


def _sum(total: Any, contribution: Any) -> Any:
    if type(contribution) is Sparse and type(total) is not Sparse:
        return contribution + total  # a sparse gradient can take in a dense one, not the reverse
    return total + contribution


def to_dense(gradient: Any) -> Any:
    """A gradient with all its zeros written out."""
    return gradient.to_dense() if type(gradient) is Sparse else gradient
