"""Losses that compare a number with a number."""

from __future__ import annotations

from ..engine.hints import Like, T
from ..engine.ops.elementwise import abs, square, subtract
from . import arguments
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
