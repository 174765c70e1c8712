"""The losses. Each is a few visible operations, so that its graph reads like its formula.

Classes lie along the last axis, and any axes before it index samples. Every loss takes
`reduction="mean"`, `"sum"` or `"none"`.
"""

from __future__ import annotations

import operator
from typing import Literal

import numpy as np

from . import checks, mistakes
from .engine.arrays import pick, place
from .engine.elementwise import (
    abs,
    divide,
    multiply,
    sigmoid,
    softplus,
    square,
    subtract,
    weigh,
    xlog1py,
    xlogy,
)
from .engine.op import Node, Value
from .engine.reductions import mean, sum
from .engine.softmax import log_softmax_op, softmax_op

Reduction = Literal["mean", "sum", "none"]


def mae_loss(prediction: Value, target: Value, reduction: Reduction = "mean") -> Value:
    """Mean absolute error, or L1: |prediction - target|, averaged over all elements."""
    prediction, target = mistakes.matching("mae_loss", prediction, target)
    error = _named("error", subtract(prediction, target))
    return _reduce("MAE", _named("absolute_error", abs(error)), reduction)


def mse_loss(prediction: Value, target: Value, reduction: Reduction = "mean") -> Value:
    """Mean squared error, or L2: (prediction - target)², averaged over all elements.

    >>> float(mse_loss([1.0, 2.0], [1.0, 4.0]))
    2.0
    """
    prediction, target = mistakes.matching("mse_loss", prediction, target)
    error = _named("error", subtract(prediction, target))
    return _reduce("MSE", _named("squared_error", square(error)), reduction)


def cross_entropy(
    logits: Value,
    target: Value,
    weight: Value = None,
    label_smoothing: float = 0.0,
    reduction: Reduction = "mean",
) -> Value:
    """-Σ p log q, where q = softmax(logits). Its gradient on the logits is q - p.

    The target p is class labels or rows of probabilities. `weight` has one factor for each
    class, and makes the mean a weighted one. `label_smoothing` spreads that share of each
    target evenly over the classes.

    >>> float(cross_entropy([40.0, 0.0], 0))
    4.248354255291589e-18
    """
    mistakes.warn_if_made_by(softmax_op, logits, "cross_entropy", "pass the logits themselves")
    logits, target = mistakes.classified("cross_entropy", logits, target)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must lie between 0 and 1, but is {label_smoothing}")
    log_q = _named("log_q", log_softmax_op(logits))
    if weight is None and not label_smoothing:
        return _reduce("CE", _surprise(log_q, target), reduction)

    classes, smoothing = logits.shape[-1], float(label_smoothing)
    p = target if target.shape == logits.shape else mistakes.like(logits, one_hot(target, classes))
    smoothed = p * (1 - smoothing) + smoothing / classes if smoothing else p
    if weight is None:
        return _reduce("CE", _surprise(log_q, smoothed), reduction)
    weight = mistakes.class_weights(weight, logits)
    losses = _surprise(log_q, multiply(smoothed, weight))
    if reduction == "mean":
        return _named("CE", divide(sum(losses), sum(multiply(p, weight))))
    return _reduce("CE", losses, reduction)


def kl_loss(logits: Value, target: Value, reduction: Reduction = "mean") -> Value:
    """KL(p ‖ q) = Σ p log p - Σ p log q for each sample, where q = softmax(logits).

    That is the cross-entropy less the entropy of the target p, which is 0 for a label.
    """
    mistakes.warn_if_made_by(softmax_op, logits, "kl_loss", "pass the logits themselves")
    logits, target = mistakes.classified("kl_loss", logits, target)
    losses = _surprise(_named("log_q", log_softmax_op(logits)), target)
    if target.shape == logits.shape:
        entropy = _named("entropy", -sum(xlogy(target, target), axis=-1))
        losses = subtract(_named("CE", losses), entropy)
    return _reduce("KL", losses, reduction)


def nll_loss(log_probabilities: Value, labels: Value, reduction: Reduction = "mean") -> Value:
    """Negative log-likelihood: -log q[label]. After `log_softmax`, this is cross-entropy."""
    mistakes.warn_if_made_by(
        softmax_op, log_probabilities, "nll_loss", "use log_softmax in its place"
    )
    log_q, labels = mistakes.classified("nll_loss", log_probabilities, labels)
    return _reduce("NLL", _surprise(log_q, labels), reduction)


def binary_cross_entropy(
    probabilities: Value, target: Value, reduction: Reduction = "mean"
) -> Value:
    """-[y log h + (1 - y) log(1 - h)], for predicted probabilities h and targets y."""
    h, y = mistakes.matching("binary_cross_entropy", probabilities, target)
    advice = "for logits, use binary_cross_entropy_with_logits"
    checks.probability(h, what="binary_cross_entropy's probabilities", advice=advice)
    _check_binary(y)
    log_likelihood = _named("log_likelihood", xlogy(y, h) + xlog1py(1 - y, -h))
    return _reduce("BCE", -log_likelihood, reduction)


def binary_cross_entropy_with_logits(
    logits: Value, target: Value, reduction: Reduction = "mean"
) -> Value:
    """Binary cross-entropy of h = sigmoid(logits). Its gradient on the logits is h - y.

    -log h is softplus(-logits) and -log(1 - h) is softplus(logits), so h is never rounded.
    """
    loss = "binary_cross_entropy_with_logits"
    mistakes.warn_if_made_by(sigmoid, logits, loss, "pass the logits themselves")
    x, y = mistakes.matching(loss, logits, target)
    _check_binary(y)
    if_one, if_zero = _named("loss_if_1", softplus(-x)), _named("loss_if_0", softplus(x))
    return _reduce("BCE", weigh(y, if_one) + weigh(1 - y, if_zero), reduction)


def one_hot(labels: Value, classes: int) -> Value:
    """One row for each label, with 1 at the label and 0 elsewhere.

    >>> one_hot([2, 0], 3)
    array([[0., 0., 1.],
           [1., 0., 0.]])
    """
    classes = operator.index(classes)
    if classes < 1:
        raise ValueError(f"one_hot needs at least one class, but got {classes}")
    labels = checks.labels(mistakes.numeric(labels, classes), classes=classes)
    return _named("one_hot", place(np.float64(1), labels, classes=classes))


def _check_binary(target: Value) -> None:
    checks.probability(target, what="binary targets", advice="code the two classes as 0 and 1")


def _surprise(log_q: Value, target: Value) -> Value:
    """-Σ p log q for each sample. A label leaves one term of the sum, so that one is picked."""
    if target.shape == log_q.shape:
        return -sum(_named("p_log_q", weigh(target, log_q)), axis=-1)
    return -_named("log_q_true", pick(log_q, target))


def _reduce(name: str, losses: Value, reduction: Reduction) -> Value:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', but is {reduction!r}")
    if reduction != "none" and losses.ndim > 0:
        if isinstance(losses, Node) and losses.name is None:
            losses.name = "losses"
        losses = mean(losses) if reduction == "mean" else sum(losses)
    return _named(name, losses)


def _named(name: str, x: Value) -> Value:
    if isinstance(x, Node):
        x.name = name
    return x
