"""The losses' arguments, made ready for use, with a clear word for each common mistake."""

from __future__ import annotations

import numpy as np

from ..engine import events
from ..engine.graph import Node
from ..engine.hints import Like, T
from ..engine.operands import floating, operand
from ..engine.ops.arrays import astype
from ..engine.tensor import Tensor
from . import checks, diagnosis
from .reduction import called


def matching(loss: str, prediction: Like[T], target: Like[T]) -> tuple[T, T]:
    """A prediction and a target of one shape. Either may also be a single number."""
    prediction, target = _of_one_shape(loss, prediction, target)
    _announce(loss, prediction, target)
    return prediction, target


def _of_one_shape(loss: str, prediction: Like[T], target: Like[T]) -> tuple[T, T]:
    prediction, target = _not_empty(loss, prediction), _not_empty(loss, target)
    shapes = prediction.shape, target.shape
    if shapes[0] != shapes[1]:
        problem = f"{loss} got shapes {shapes[0]} and {shapes[1]}"
        if shapes[1] == shapes[0][:-1] and diagnosis.gives(prediction) == "distribution":
            raise ValueError(f"{problem}; turn the labels into rows with one_hot(labels, classes)")
        if () not in shapes:
            pairs = zip(reversed(shapes[0]), reversed(shapes[1]), strict=False)
            if all(a == b or 1 in (a, b) for a, b in pairs):
                problem += f", which would broadcast to {np.broadcast_shapes(*shapes)}"
            raise ValueError(f"{problem}; reshape one of them so that they match")
    prediction = floating(prediction)
    return prediction, _as_target(prediction, target)


def binary(loss: str, prediction: Like[T], target: Like[T]) -> tuple[T, T]:
    """A prediction and a target of one shape, where the target is a probability."""
    prediction, target = _of_one_shape(loss, prediction, target)
    try:
        checks.probability(target, what="binary targets", advice="code the two classes as 0 and 1")
    except ValueError as problem:
        raise diagnosis.explained(problem, prediction, target) from None
    _announce(loss, prediction, target)
    return prediction, target


def classified(loss: str, scores: Like[T], target: Like[T]) -> tuple[T, T]:
    """Scores for each class, and a target that its shape shows to be labels or probabilities."""
    scores = floating(_not_empty(loss, scores))
    if scores.ndim == 0:
        raise ValueError(f"{loss} needs a score for each class along the last axis, not one number")
    target = numeric(target, scores.shape[-1])
    try:
        checked = _target_for(loss, scores, target)
    except ValueError as problem:
        raise diagnosis.explained(problem, scores, target, classes=scores.shape[-1]) from None
    _announce(loss, scores, target)
    return scores, checked


def labelled(loss: str, scores: Like[T], labels: Like[T]) -> tuple[T, T]:
    """Scores for each class, and one label for each sample. A one-hot row counts as its label."""
    scores, labels = classified(loss, scores, labels)
    if labels.shape == scores.shape:
        labels = checks.one_hot(labels, loss=loss)
    return scores, labels


def _announce(loss: str, prediction: T, target: T) -> None:
    for listener in events.loss_called:
        listener(loss, prediction, target)


def _target_for(loss: str, scores: T, target: T) -> T:
    if target.shape == scores.shape[:-1]:
        labels = checks.labels(target, classes=scores.shape[-1])
        return _in_place_of(target, labels)
    if target.shape != scores.shape:
        raise ValueError(
            f"{loss} got scores of shape {scores.shape} and a target of shape {target.shape}; give "
            f"labels of shape {scores.shape[:-1]} or probabilities of shape {scores.shape}"
        )
    what = "target probabilities"
    checks.distribution(target, what=what, axis=-1, dx=1, tolerance=checks.SUM_TOLERANCE)
    return _as_target(scores, target)


def numeric(labels: Like[T], classes: int) -> T:
    """Labels that are numbers, not names."""
    try:
        return operand(labels)
    except TypeError:
        given = np.asarray(labels)
        if not (given.size and given.dtype.kind in "USO"):
            raise
        raise ValueError(
            f"label {given.item(0)!r} is not a number; labels are whole numbers from 0 to "
            f"{classes - 1} (np.unique(names, return_inverse=True) numbers them)"
        ) from None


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
    return called(x.name, converted) if isinstance(x, Node) and x.name else converted


def _as_target(prediction: T, target: T) -> T:
    return shown("target", like(prediction, target), prediction)


def shown(name: str, x: T, prediction: T) -> T:
    """A constant as a tensor of this name, if the prediction has a graph to show it in."""
    return (
        Tensor(x, name=name) if isinstance(prediction, Tensor) and not isinstance(x, Tensor) else x
    )


def _not_empty(loss: str, x: Like[T]) -> T:
    x = operand(x)
    if x.size == 0:
        raise ValueError(f"{loss} got an empty batch, of shape {x.shape}; give at least one sample")
    return x
