"""How sure a difference between paired runs is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .conditions import Condition, steps, typical_steps

SIGNIFICANCE = 0.05
FEWEST_SEEDS = 6  # with fewer, not even winning every run is significant
# The grid of rates is coarse, so a smaller lead may be only where its rates happen to lie.
MUCH_FASTER, MUCH_SOONER, MUCH_BETTER = 1.5, 4, 1.5  # a factor in steps; steps; points of accuracy


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven from a fair coin. Ties are left out.

    >>> sign_test(6, 0)
    0.03125
    """
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << wins + losses))


def t_interval(gaps: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the mean."""
    if (freedom := len(gaps) - 1) == 0:
        return -math.inf, math.inf
    # With t = √ν tan θ, Student's density becomes cos^(ν − 1) θ, which is easy to integrate.
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    t = math.sqrt(freedom) * math.tan(np.interp((1 - SIGNIFICANCE) * mass[-1], mass, edges[1:]))
    half = t * gaps.std(ddof=1) / math.sqrt(len(gaps))
    return float(gaps.mean() - half), float(gaps.mean() + half)


@dataclass(frozen=True)
class Lead:
    """How far one loss is ahead of another, seed by seed. It may be behind."""

    sooner: int  # runs
    later: int
    p: float
    typical: tuple[float, float]  # typical ones: its own, and the other's
    points: float  # of test accuracy
    interval: tuple[float, float]
    seeds: int

    @classmethod
    def of(cls, a: Condition, b: Condition) -> Lead:
        sooner, later = int((steps(a) < steps(b)).sum()), int((steps(b) < steps(a)).sum())
        gaps = 100 * np.subtract(a.test_accuracy, b.test_accuracy)
        budget, p = len(a.train_accuracy[0]) - 1, sign_test(sooner, later)
        typical = typical_steps(steps(a), budget).item(), typical_steps(steps(b), budget).item()
        return cls(sooner, later, p, typical, float(gaps.mean()), t_interval(gaps), len(gaps))

    @property
    def factor(self) -> float:
        return (1 + self.typical[1]) / (1 + self.typical[0])

    @property
    def faster(self) -> bool:
        return self.sooner > self.later and self.p < SIGNIFICANCE

    @property
    def better(self) -> bool:
        return round(self.interval[0], 1) > 0 and self.seeds >= FEWEST_SEEDS

    @property
    def much_faster(self) -> bool:
        saved = self.typical[1] - self.typical[0]
        return self.faster and self.factor >= MUCH_FASTER and saved >= MUCH_SOONER

    @property
    def much_better(self) -> bool:
        return self.better and self.points >= MUCH_BETTER
