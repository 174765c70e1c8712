"""Slopes measured by finite differences, each with a bound on its own error."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

EPSILON = float(np.finfo(np.float64).eps)
STEPS = 10.0 ** np.arange(-7, -1)  # relative to the input


@np.errstate(all="ignore")
def slope(
    f: Callable[[float], np.ndarray], x: float, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The derivative of each output of `f` at `x`, and its error: inf where nothing worked.

    `noise` is the rounding error in the outputs. A short step magnifies it and a long step
    bends with the curve, so several are tried, and each output keeps its best.
    """
    centre = f(x)
    best, least_error = np.zeros_like(centre), np.full_like(centre, np.inf)
    scales = [abs(x), 1.0] if 0 < abs(x) < 0.1 else [max(abs(x), 1.0)]
    for h in np.sort(np.outer(scales, STEPS), axis=None):
        far_left, left, right, far_right = (f(x + n * h) - centre for n in (-2, -1, 1, 2))
        near, far = (right - left) / (2 * h), (far_right - far_left) / (4 * h)
        estimate = (4 * near - far) / 3  # Richardson: the terms in h² cancel
        # Right slope less left slope is 0 + h * f'' on a curve, but stays put at a kink.
        kink = np.abs(2 * (right + left) / h - (far_right + far_left) / (2 * h))
        # An output that did not move may have been rounded away against a 1, as in log(1 + x).
        rounding = np.where((left == 0) & (right == 0), noise + EPSILON, noise) / h
        error = np.abs(near - far) / 3 + kink + rounding
        # A long step can leap over a narrow feature, so it must agree with the shorter ones.
        better = (error < least_error) & (np.abs(estimate - best) <= 10 * least_error)
        best, least_error = np.where(better, estimate, best), np.where(better, error, least_error)
    return best, least_error
