"""The backward pass: the chain rule, applied from the output back to the leaves.

This is the only backward loop. Run on arrays it is `Tensor.backward`; run on tensors it
records a graph of its own, for higher derivatives and the compiler; with a listener it feeds
the drawing and the explanation.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from . import arrays
from .op import Node, Op, Rule, Value, as_array, operand

Apply = Callable[[Rule, Value, Node], Value]
# Hears (tensor, position of the input, upstream gradient, the rule's result, contribution).
Listener = Callable[[Node, int, Value, Value, Value], None]


def history(*outputs: Node) -> list[Node]:
    """The outputs and every tensor that they came from, each after its own inputs."""
    found, waiting = dict.fromkeys(outputs), list(outputs)
    while waiting:  # a loop, since recursion would overflow the stack on a long chain
        for x in waiting.pop().inputs:
            if isinstance(x, Node) and x not in found:
                found[x] = None
                waiting.append(x)
    return sorted(found, key=attrgetter("birth"))


def on_arrays(rule: Rule, g: Value, node: Node) -> Value:
    """Apply a rule to the values that the forward pass saw."""
    result = rule.function(g, node.result, *node.seen, **node.options)
    return result.value if isinstance(result, Node) else result


@np.errstate(all="ignore")
def backpropagate(
    output: Node, seed: Value, apply: Apply = on_arrays, listen: Listener | None = None
) -> dict[Node, Value]:
    """The gradient of every tensor that needs one, given the gradient `seed` of `output`.

    No tensor is changed, so a pass that fails leaves nothing half done.
    """
    gradients = {output: seed}
    # Latest first: by a tensor's turn, all its uses have sent back their contributions.
    for node in reversed(history(output)):
        if not node.inputs or node not in gradients:
            continue
        assert node.op is not None
        upstream = gradients[node]
        for position, rule in enumerate(node.op.rules):
            x = node.inputs[position]
            if rule is None or not (isinstance(x, Node) and x.requires_grad):
                continue
            result = apply(rule, upstream, node)
            contribution = _fit(result, node.seen[position], node.op)
            # A tensor that was used twice affects the output by both routes, so they add.
            gradients[x] = gradients[x] + contribution if x in gradients else contribution
            if listen is not None:
                listen(node, position, upstream, result, contribution)
    return gradients


def _fit(gradient: Value, x: np.ndarray, op: Op) -> Value:
    """Give a rule's result the shape and dtype of its input, or say that the rule is wrong."""
    if gradient is None:
        raise TypeError(f"a rule of {op.name} returned None; it must return the gradient")
    gradient = operand(gradient)
    if gradient.shape != x.shape:
        if not (op.broadcasts and arrays.stretches(x.shape, gradient.shape)):
            raise ValueError(
                f"a rule of {op.name} returned shape {gradient.shape} for an input of shape "
                f"{x.shape}; they must match (if {op.name} broadcasts its inputs, "
                "pass broadcasts=True to define_op)"
            )
        gradient = _unbroadcast(gradient, x.shape)
    if gradient.dtype != x.dtype and x.dtype.kind == "f":
        gradient = arrays.cast(gradient, dtype=x.dtype)
    return gradient


def _unbroadcast(gradient: Value, shape: tuple[int, ...]) -> Value:
    """Broadcasting uses each element many times, so its gradient is the sum over the copies."""
    for _ in range(gradient.ndim - len(shape)):
        gradient = gradient.sum(axis=0)
    if gradient.shape != shape:
        stretched = tuple(axis for axis, length in enumerate(shape) if length == 1)
        gradient = gradient.sum(axis=stretched, keepdims=True)
    return gradient


def seed_for(output: Node, gradient: Value = None) -> np.ndarray:
    """The gradient that a backward pass starts from: d output / d output = 1, unless given."""
    if not (isinstance(output, Node) and output.requires_grad):
        raise RuntimeError(
            "nothing here requires gradients; create the inputs with "
            "Tensor(..., requires_grad=True) and compute the result outside no_grad()"
        )
    if gradient is None:
        if output.size != 1:
            raise ValueError(
                f"the backward pass starts from one number, but this tensor has shape "
                f"{output.shape}; take its .sum() or .mean(), or call backward(gradient)"
            )
        return np.ones(output.shape, output.dtype)
    seed = as_array(gradient).astype(output.dtype)
    if seed.shape != output.shape:
        raise ValueError(f"gradient has shape {seed.shape}; it needs the tensor's, {output.shape}")
    return seed
