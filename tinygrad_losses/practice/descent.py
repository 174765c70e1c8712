"""A step of descent as part of a graph, so that a sheet can ask for it after the gradients."""

from __future__ import annotations

import numpy as np

from ..engine.about import About
from ..engine.derivatives import grad
from ..engine.graph import Node
from ..engine.op import Op, Rule
from ..engine.tensor import Tensor
from ..views.trace import Trace

# d loss / d w, as a number that goes into later values. No sheet goes back through it.
_FIXED = Rule("0", lambda g, y, loss, w, value: 0 * g)
gradient_op = Op(
    "gradient", lambda loss, w, value: value, (_FIXED, _FIXED), about=About(role="differentiates")
)


def descended(w: Tensor, loss: Tensor, rate: Tensor) -> Tensor:
    """w - rate * d loss / d w."""
    gradient: Tensor = gradient_op(loss, w, value=np.asarray(grad(loss, [w])[0].data))
    return (w - rate * gradient).named(f"{w.name}_new")


def updates(trace: Trace) -> dict[Node, Node]:
    """Each weight that the step moves, with what it becomes."""
    weights = {x.origin.inputs[1] for x in trace.afterwards if x.origin.op is gradient_op}
    return {
        x.origin.inputs[0]: x
        for x in trace.afterwards
        if not x.is_leaf and x.origin.op is not gradient_op and x.origin.inputs[0] in weights
    }
