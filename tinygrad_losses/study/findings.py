"""Sentences that follow from the results: each loss against the first, seed by seed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .._text import plural
from ..losses.table import title
from .conditions import Condition, median_steps, percent, steps
from .settings import RATES, STARTS
from .training import Results

SIGNIFICANCE = 0.05
RESAMPLES = 4000
FEWEST_SEEDS = 6  # with fewer, not even winning every run is significant


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven from a fair coin. Ties are left out.

    >>> sign_test(6, 0)
    0.03125
    """
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << wins + losses))


def bootstrap(gaps: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean, from resampling the seeds."""
    means = np.random.default_rng(0).choice(gaps, (RESAMPLES, len(gaps))).mean(axis=1)
    low, high = np.quantile(means, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return float(low), float(high)


def findings(results: Results) -> list[str]:
    """The comparisons, and then whatever limits them."""
    sentences = []
    for start, rate in itertools.product(STARTS, RATES):
        first, *others = results.under(start, rate)
        where = f"{start.capitalize()} start, {rate} rate"
        sentences += [f"{where}: {comparison(first, other)}" for other in others]
    return sentences + list(_caveats(results))


def comparison(a: Condition, b: Condition) -> str:
    """What the paired runs of two losses show, about speed and about test accuracy."""
    runs = len(a.test_accuracy)
    if (steps(a) < steps(b)).sum() < (steps(b) < steps(a)).sum():
        a, b = b, a
    wins, losses = int((steps(a) < steps(b)).sum()), int((steps(b) < steps(a)).sum())
    p = sign_test(wins, losses)
    first, second = title(a.loss), title(b.loss)
    if np.isinf([steps(a), steps(b)]).all():
        speed = "neither reached the target"
    else:
        speed = (
            f"{first} reached {percent(a.target_accuracy)} sooner in {wins} of {runs} paired runs "
            f"and {second} in {losses}; sign test p = {p:.2g}; median steps {median_steps(a)} "
            f"against {median_steps(b)}"
        )

    gaps = 100 * np.subtract(a.test_accuracy, b.test_accuracy)
    ahead, behind = (first, second) if gaps.mean() >= 0 else (second, first)
    gaps = gaps if gaps.mean() >= 0 else -gaps
    low, high = bootstrap(gaps)
    lead = f"{ahead} ahead by {abs(gaps.mean()):.1f} points; 95% interval {low:z.1f} to {high:z.1f}"
    faster, better = p < SIGNIFICANCE, round(low, 1) > 0 and runs >= FEWEST_SEEDS

    if not (faster or better):
        return (
            f"no clear difference between {first} and {second}, in speed ({speed}) or in test "
            f"accuracy ({lead})."
        )
    on_speed = f"{first} is faster than {second}" if faster else "Neither is clearly faster"
    on_accuracy = f"{ahead} beats {behind} on" if better else "Neither is clearly better on"
    parts = [f"{on_speed} ({speed}).", f"{on_accuracy} test accuracy ({lead})."]
    return " ".join(parts if faster else parts[::-1])


def _caveats(results: Results) -> Iterator[str]:
    settings, conditions = results.settings, list(results.outcomes)
    target = f"{percent(settings.target_accuracy)} training accuracy"
    if all(np.isinf(steps(c)).all() for c in conditions):
        noise = " Wrong labels count against it." if settings.label_noise else ""
        budget = plural(settings.steps, "step")
        yield f"No loss reached {target} in {budget}, so lower the target to compare speed.{noise}"
    for c in conditions:
        who = f"{title(c.loss)} from the {c.start} start"
        if c.rate == "tuned" and c.learning_rate in (settings.grid[0], settings.grid[-1]):
            yield (
                f"The tuned rate of {who}, {c.learning_rate:g}, is at the edge of its grid, so a "
                "better one may lie beyond it."
            )
        if any(c.diverged):
            yield (
                f"At the {c.rate} rate, {who} diverged in {sum(c.diverged)} of {len(c.diverged)} "
                "runs, which count as 0% accurate."
            )
    if settings.seeds < FEWEST_SEEDS:
        yield f"With fewer than {FEWEST_SEEDS} seeds no difference can be clear; use more."
