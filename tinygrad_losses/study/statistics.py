"""How sure a difference between paired runs is."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

SIGNIFICANCE = 0.05


def t_interval(gaps: np.ndarray, significance: float = SIGNIFICANCE) -> tuple[float, float]:
    """Student's interval for the mean, which misses it with this chance."""
    if (freedom := len(gaps) - 1) == 0:
        return -math.inf, math.inf
    # With t = √ν tan θ, Student's density becomes cos^(ν − 1) θ, which is easy to integrate.
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    t = math.sqrt(freedom) * math.tan(np.interp((1 - significance) * mass[-1], mass, edges[1:]))
    half = t * gaps.std(ddof=1) / math.sqrt(len(gaps))
    return float(gaps.mean() - half), float(gaps.mean() + half)


def is_clearly_positive(gaps: np.ndarray) -> bool:
    """A one-sided t test."""
    return t_interval(gaps, 2 * SIGNIFICANCE)[0] > 1e-12


def beats_guessing(accuracies: np.ndarray, baseline: float, rows: int, significance: float) -> bool:
    """Whether some runs' mean accuracy is above what luck could add to the baseline.

    All the runs draw on the same rows, whose chance patterns no number of seeds averages away.
    So the luck of the table counts, as that of as many guesses, besides the luck of the seeds.
    """
    variance = baseline * (1 - baseline) / rows + accuracies.var() / len(accuracies)
    margin = NormalDist().inv_cdf(1 - significance) * math.sqrt(variance)
    return bool(accuracies.mean() > baseline + margin)
