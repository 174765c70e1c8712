"""Whether a loss is bad: how far it falls if one tensor is moved, further than a gradient sees."""

from __future__ import annotations

import numpy as np

from ..engine.graph import Node
from .trace import Trace

FIRST_DISTANCE, MOST_TRIALS = 1 / 16, 30


def headroom(trace: Trace, x: Node, direction: np.ndarray) -> float:
    """How far the loss falls along a direction before it rises. At a minimum that is 0."""
    start = lowest = trace.values[trace.output].item()
    near, far = 0.0, np.inf  # the loss has not risen at the one, and has at the other
    for _ in range(MOST_TRIALS):
        distance = min(4 * near or FIRST_DISTANCE, (near + far) / 2)
        loss = _loss_with(trace, x, trace.values[x] + distance * direction)
        if -np.inf < loss <= lowest:
            near, lowest = distance, loss
        else:
            far = distance
        if start - lowest >= 1 or not near:  # that is bad enough, or this is a minimum
            break
    return float(start - lowest)


def _loss_with(trace: Trace, x: Node, value: np.ndarray) -> float:
    """The forward pass again, from another value of `x`."""
    changed = {x: np.asarray(value, x.dtype)}
    for node in trace.operations:
        origin = node.origin
        if node.requires_grad and any(tensor in changed for _, tensor in origin.tensors):
            inputs = list(origin.seen)
            for position, tensor in origin.tensors:
                inputs[position] = changed.get(tensor, inputs[position])
            try:
                changed[node] = np.asarray(origin.op.forward(*inputs, **origin.options))
            except Exception:  # a user's operation may refuse a value that it never met
                return np.nan
    return float(changed[trace.output].item())
