"""The losses' arguments, made ready for use, with a clear word for each common mistake."""

from __future__ import annotations

import warnings

import numpy as np

from ..engine.about import Gives
from ..engine.graph import Node
from ..engine.hints import Like, T
from ..engine.op import Op
from ..engine.operands import floating, operand
from ..engine.ops.arrays import astype
from ..engine.tensor import Tensor
from . import checks
from .reduction import named


def matching(loss: str, prediction: Like[T], target: Like[T]) -> tuple[T, T]:
    """A prediction and a target of one shape. Either may also be a single number."""
    prediction, target = _not_empty(loss, prediction), _not_empty(loss, target)
    shapes = prediction.shape, target.shape
    if shapes[0] != shapes[1]:
        problem = f"{loss} got shapes {shapes[0]} and {shapes[1]}"
        if shapes[1] == shapes[0][:-1] and _gives(prediction) == "distribution":
            raise ValueError(f"{problem}; turn the labels into rows with one_hot(labels, classes)")
        if () not in shapes:
            pairs = zip(reversed(shapes[0]), reversed(shapes[1]), strict=False)
            if all(a == b or 1 in (a, b) for a, b in pairs):
                problem += f", which would broadcast to {np.broadcast_shapes(*shapes)}"
            raise ValueError(f"{problem}; reshape one of them so that they match")
    prediction = floating(prediction)
    return prediction, _as_target(prediction, target)


def classified(loss: str, scores: Like[T], target: Like[T]) -> tuple[T, T]:
    """Scores for each class, and a target that its shape shows to be labels or probabilities."""
    scores = floating(_not_empty(loss, scores))
    if scores.ndim == 0:
        raise ValueError(f"{loss} needs a score for each class along the last axis, not one number")
    target = numeric(target, scores.shape[-1])
    if target.shape == scores.shape[:-1]:
        labels = checks.labels(target, classes=scores.shape[-1])
        return scores, _in_place_of(target, labels)
    if target.shape != scores.shape:
        raise ValueError(
            f"{loss} got scores of shape {scores.shape} and a target of shape {target.shape}; give "
            f"labels of shape {scores.shape[:-1]} or probabilities of shape {scores.shape}"
        )
    what = "target probabilities"
    checks.distribution(target, what=what, axis=-1, dx=1, tolerance=checks.SUM_TOLERANCE)
    return scores, _as_target(scores, target)


def numeric(labels: Like[T], classes: int) -> T:
    """Labels that are numbers, not names."""
    if (
        not isinstance(labels, Node)
        and (given := np.asarray(labels)).size
        and given.dtype.kind in "USO"
    ):
        raise ValueError(
            f"label {given.item(0)!r} is not a number; labels are whole numbers from 0 to "
            f"{classes - 1} (np.unique(names, return_inverse=True) numbers them)"
        )
    return operand(labels)


def class_weights(weight: Like[T], logits: T) -> T:
    """One weight for each class, none of them negative."""
    weight = operand(weight)
    if weight.shape != logits.shape[-1:]:
        raise ValueError(
            f"weight has shape {weight.shape}; give one number for each of the "
            f"{logits.shape[-1]} classes"
        )
    checks.non_negative(weight, what="class weights")
    return like(logits, weight)


def like(prediction: T, x: T) -> T:
    """A constant in the prediction's dtype, so that a float32 model has a float32 loss."""
    if x.dtype == prediction.dtype or getattr(x, "requires_grad", False):
        return x
    return _in_place_of(x, astype(x, prediction.dtype))


def _in_place_of(x: T, converted: T) -> T:
    return named(x.name, converted) if isinstance(x, Node) and x.name else converted


def warn_if_squashed(kind: Gives, x: object, loss: str, remedy: str) -> None:
    """Warn, at the line that called the loss, if the graph shows that `x` is probabilities."""
    if (op := _maker(x)) and op.about.gives == kind:
        warnings.warn(
            f"{loss} was given the output of {op.name}, but does not take probabilities; {remedy}",
            stacklevel=3,
        )


def _as_target(prediction: T, target: T) -> T:
    """The target like the prediction, with a name for drawings to show."""
    target = like(prediction, target)
    if isinstance(prediction, Tensor) and not isinstance(target, Tensor):
        return Tensor(target, name="target")
    return target


def _maker(x: object) -> Op | None:
    """The operation that computed the elements of `x`, however they were rearranged since."""
    while isinstance(x, Node) and x.origin.inputs and x.origin.op.about.role == "moves":
        x = x.origin.inputs[0]
    return x.origin.op if isinstance(x, Node) else None


def _gives(x: object) -> Gives | None:
    return op.about.gives if (op := _maker(x)) else None


def _not_empty(loss: str, x: Like[T]) -> T:
    x = operand(x)
    if x.size == 0:
        raise ValueError(f"{loss} got an empty batch, of shape {x.shape}; give at least one sample")
    return x
