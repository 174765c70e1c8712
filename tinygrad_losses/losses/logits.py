"""Finding the logits behind a probability, from which a loss can be computed exactly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import events
from ..engine.derivatives import as_seen
from ..engine.graph import Node, identical
from ..engine.ops.arrays import cast_op, clone
from ..engine.ops.elementwise import log, log1p, sigmoid, where
from ..engine.tensor import Tensor


def logits_of(h: Any) -> Any:
    """The x for which h = sigmoid(x), if the graph shows one, though h was moved or cast."""
    logits, moved, waiting = dict[Node, Tensor](), set[Node](), [h]
    while waiting:
        if not isinstance(part := waiting.pop(), Node):
            return None
        if part in moved:
            continue
        if sources := _moved_from(part):
            moved.add(part)
            waiting += sources
        elif (x := _own_logits(part)) is None:
            return None
        else:
            logits[part] = x
    dtype, *others = {x.dtype for x in logits.values()}
    if others or {part.dtype for part in (*moved, *logits)} - {dtype, h.dtype}:
        return None  # h was rounded in a way that x does not tell
    for part in sorted(moved, key=lambda part: part.origin.creation_index):
        logits[part] = _same_move(part, logits, dtype)
    return logits[h]


def _moved_from(h: Node) -> Sequence[Any]:
    """The tensors whose elements make up h."""
    op, inputs = h.origin.op, h.origin.inputs
    if h.is_leaf or not identical(h.value, h.origin.result):
        return []
    if op is where:
        return [x for x in inputs[1:] if isinstance(x, Node)]
    if op.about.role == "joins":
        return inputs
    return inputs[:1] if op.about.role == "moves" or op in (clone, cast_op) else []


def _same_move(h: Node, logits: dict[Node, Tensor], dtype: np.dtype[Any]) -> Tensor:
    """Do to the logits what was done to the probabilities. They keep their own dtype."""
    origin = h.origin
    seen = map(as_seen, origin.inputs, origin.seen)
    inputs: list[Any] = [logits.get(x, x) if isinstance(x, Node) else x for x in seen]
    if origin.op is where:  # a fixed probability, which fills in for masked ones, has a logit too
        inputs[1:] = (p if isinstance(p, Node) else _logit(p).astype(dtype) for p in inputs[1:])
    x: Tensor = inputs[0] if origin.op is cast_op else origin.op(*inputs, **origin.options)
    return x


def _logit(p: Any) -> Any:
    return log(p) - log1p(np.negative(p, dtype=float))


def _own_logits(h: Node) -> Any:
    if h.origin.op is sigmoid and not h.is_leaf and identical(h.value, h.origin.result):
        return as_seen(h.origin.inputs[0], h.origin.seen[0])
    x = None if h.requires_grad else getattr(h, "_logits", None)
    if x is None or not identical(np.asarray(sigmoid(x), h.dtype), h.value):  # after h.data[0] = 1
        return None
    for listener in events.value_read:
        listener(h)
    return Tensor(x)
