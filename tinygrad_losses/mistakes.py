"""The losses' arguments, made ready for use, with a clear word for each common mistake."""

from __future__ import annotations

import warnings

import numpy as np

from . import checks
from .engine.arrays import REARRANGING, cast, floating
from .engine.op import Node, Op, Value, operand
from .engine.softmax import softmax_op
from .engine.tensor import Tensor


def matching(loss: str, prediction: Value, target: Value) -> tuple[Value, Value]:
    """A prediction and a target of one shape. Either may also be a single number."""
    prediction, target = _not_empty(loss, prediction), _not_empty(loss, target)
    shapes = prediction.shape, target.shape
    if shapes[0] != shapes[1]:
        problem = f"{loss} got shapes {shapes[0]} and {shapes[1]}"
        if shapes[1] == shapes[0][:-1] and _made_by(softmax_op, prediction):
            raise ValueError(f"{problem}; turn the labels into rows with one_hot(labels, classes)")
        if () not in shapes:
            pairs = zip(reversed(shapes[0]), reversed(shapes[1]), strict=False)
            if all(a == b or 1 in (a, b) for a, b in pairs):
                problem += f", which would broadcast to {np.broadcast_shapes(*shapes)}"
            raise ValueError(f"{problem}; reshape one of them so that they match")
    prediction = floating(prediction)
    return prediction, _as_target(prediction, target)


def classified(loss: str, scores: Value, target: Value) -> tuple[Value, Value]:
    """Scores for each class, and a target that its shape shows to be labels or probabilities."""
    scores = floating(_not_empty(loss, scores))
    if scores.ndim == 0:
        raise ValueError(f"{loss} needs a score for each class along the last axis, not one number")
    target = numeric(target, scores.shape[-1])
    if target.shape == scores.shape[:-1]:
        labels = checks.labels(target, classes=scores.shape[-1])
        if isinstance(target, Node):
            labels.name = target.name
        return scores, labels
    if target.shape != scores.shape:
        raise ValueError(
            f"{loss} got scores of shape {scores.shape} and a target of shape {target.shape}; give "
            f"labels of shape {scores.shape[:-1]} or probabilities of shape {scores.shape}"
        )
    what = "target probabilities"
    checks.distribution(target, what=what, axis=-1, dx=1, tolerance=checks.SUM_TOLERANCE)
    return scores, _as_target(scores, target)


def numeric(labels: Value, classes: int) -> Value:
    """Labels that are numbers, not names."""
    if isinstance(labels, Node):
        return labels
    labels = np.asarray(labels)
    if labels.dtype.kind in "USO" and labels.size:
        raise ValueError(
            f"label {labels.item(0)!r} is not a number; labels are whole numbers from 0 to "
            f"{classes - 1} (np.unique(names, return_inverse=True) numbers them)"
        )
    return operand(labels)


def class_weights(weight: Value, logits: Value) -> Value:
    """One weight for each class, none of them negative."""
    weight = operand(weight)
    if weight.shape != logits.shape[-1:]:
        raise ValueError(
            f"weight has shape {weight.shape}; give one number for each of the "
            f"{logits.shape[-1]} classes"
        )
    checks.non_negative(weight, what="class weights")
    return like(logits, weight)


def like(prediction: Value, x: Value) -> Value:
    """A constant in the prediction's dtype, so that a float32 model has a float32 loss."""
    if x.dtype == prediction.dtype or getattr(x, "requires_grad", False):
        return x
    converted = cast(x, dtype=prediction.dtype)
    if isinstance(x, Node):
        converted.name = x.name
    return converted


def warn_if_made_by(op: Op, x: Value, loss: str, remedy: str) -> None:
    """Warn, at the line that called the loss, if the graph shows that `x` came out of `op`."""
    if _made_by(op, x):
        warnings.warn(
            f"{loss} was given the output of {op.name}, but does not take probabilities; {remedy}",
            stacklevel=3,
        )


def _as_target(prediction: Value, target: Value) -> Value:
    """The target like the prediction, with a name for drawings to show."""
    target = like(prediction, target)
    in_graph = isinstance(prediction, Node) and not isinstance(target, Node)
    return Tensor(target, name="target") if in_graph else target


def _made_by(op: Op, x: Value) -> bool:
    while isinstance(x, Node) and x.op is not None:
        if not (x.inputs and x.op.forward in REARRANGING):
            return x.op is op
        x = x.inputs[0]
    return False


def _not_empty(loss: str, x: Value) -> Value:
    x = operand(x)
    if x.size == 0:
        raise ValueError(f"{loss} got an empty batch, of shape {x.shape}; give at least one sample")
    return x
