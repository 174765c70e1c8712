"""Losses that compare a number with a number."""

from __future__ import annotations

import numpy as np

from ..engine.hints import Like, T
from ..engine.modes import recording_constants
from ..engine.operands import can_broadcast, floating
from ..engine.ops import terms
from ..engine.ops.arithmetic import add, divide, subtract
from ..engine.ops.elementwise import abs, log, square
from . import arguments, checks
from .reduction import Reduction, named, reduced


def mae_loss(prediction: Like[T], target: Like[T], reduction: Reduction = "mean") -> T:
    """Mean absolute error, or L1: |prediction - target|, averaged over all elements."""
    prediction, target = arguments.matching("mae_loss", prediction, target)
    error = named("error", subtract(prediction, target))
    return reduced("MAE", named("absolute_error", abs(error)), reduction)


def mse_loss(prediction: Like[T], target: Like[T], reduction: Reduction = "mean") -> T:
    """Mean squared error, or L2: (prediction - target)², averaged over all elements.

    >>> float(mse_loss([1.0, 2.0], [1.0, 4.0]))
    2.0
    """
    prediction, target = arguments.matching("mse_loss", prediction, target)
    error = named("error", subtract(prediction, target))
    return reduced("MSE", named("squared_error", square(error)), reduction)


def huber_loss(
    prediction: Like[T], target: Like[T], delta: float = 1.0, reduction: Reduction = "mean"
) -> T:
    """error² / 2 up to |error| = delta, and a straight line beyond it.

    Its gradient is the error, held between -delta and delta.
    """
    if not delta > 0:
        raise ValueError(f"delta is where the loss turns straight and must be above 0, not {delta}")
    prediction, target = arguments.matching("huber_loss", prediction, target)
    error = named("error", subtract(prediction, target))
    return reduced("Huber", terms.huber(error, delta=float(delta)), reduction)


def gaussian_nll_loss(
    mean: Like[T], target: Like[T], variance: Like[T], reduction: Reduction = "mean"
) -> T:
    """-log of a normal density: [(mean - target)² / variance + log(2π variance)] / 2.

    The variance has the mean's shape, or one that broadcasts to it.
    """
    mean, target = arguments.matching("gaussian_nll_loss", mean, target)
    error = named("error", subtract(mean, target))
    variance = arguments.like(mean, floating(variance))
    if not can_broadcast(variance.shape, error.shape):
        raise ValueError(
            f"gaussian_nll_loss got a mean of shape {error.shape} and a variance of shape "
            f"{variance.shape}; give one variance for each mean, or one for all"
        )
    checks.positive(variance, what="variances")
    variance = arguments.shown("variance", variance, mean)
    misfit = named("misfit", divide(square(error), variance))
    with recording_constants():
        spread = named(
            "log_spread", log(terms.times_2_pi(np.array(np.pi, variance.dtype), variance))
        )
    return reduced("NLL", divide(add(misfit, spread), 2), reduction)
