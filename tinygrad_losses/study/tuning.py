"""Picking a learning rate by what is later compared: speed first, and then accuracy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .conditions import typical_steps
from .settings import Settings

NEARLY_AS_FAST = 1.25


@dataclass(frozen=True)
class Tuning:
    """The `rate` that was picked, whether `by_speed`, and what each rate of the grid scored."""

    rate: float
    by_speed: bool
    typical_steps: np.ndarray
    validation_accuracy: np.ndarray


def tune(steps: np.ndarray, validation: np.ndarray, settings: Settings) -> Tuning:
    """Of the fastest rates, the most accurate. The arrays have a row of trials for each rate.

    Accuracy alone cannot separate rates that all end well. Speed cannot when most trials never
    reach the target, and then it is left out.
    """
    typical, accuracy = typical_steps(steps, settings.steps), validation.mean(axis=1)
    by_speed = bool(np.isfinite(np.median(steps, axis=1)).any())
    fast = (typical <= NEARLY_AS_FAST * typical.min()) | (not by_speed)
    nearness = -np.abs(np.log(np.divide(settings.grid, settings.shared_rate)))  # settles a tie
    best = np.lexsort([nearness, -typical, accuracy.round(9), fast])[-1]
    return Tuning(float(settings.grid[best]), by_speed, typical, accuracy)
