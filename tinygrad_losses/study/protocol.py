"""The experiment: tune each loss on some seeds, then measure it on others."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data import Dataset
from .conditions import Condition
from .contenders import Loss
from .settings import STARTS, TUNING_SEEDS, Settings
from .training import Outcome, Run, train

RATES = ("shared", "tuned")


@dataclass(frozen=True)
class Results:
    """Everything that was measured. Conditions are in the order of start, rate and loss."""

    data: Dataset
    settings: Settings
    losses: dict[str, Loss]
    tuning: dict[tuple[str, str], np.ndarray]  # by start and loss: a score for each rate
    outcomes: dict[Condition, list[Outcome]]

    def under(self, start: str, rate: str) -> list[Condition]:
        """The conditions that differ only in their loss."""
        return [c for c in self.outcomes if (c.start, c.rate) == (start, rate)]


def total_steps(settings: Settings, losses: int) -> int:
    runs = len(settings.grid) * TUNING_SEEDS + len(RATES) * settings.seeds
    return losses * len(STARTS) * runs * settings.steps


def measure(
    data: Dataset, settings: Settings, losses: dict[str, Loss], tick: Callable[[int], None]
) -> Results:
    """Run the whole protocol."""
    tuning = {}
    for start, (name, loss) in itertools.product(STARTS, losses.items()):
        trials = itertools.product(settings.grid, range(TUNING_SEEDS))
        runs = [Run(start, rate, seed, tuning=True) for rate, seed in trials]
        scores = [
            outcome.validation_accuracy for outcome in train(data, settings, loss, runs, tick)
        ]
        tuning[start, name] = np.reshape(scores, (-1, TUNING_SEEDS)).mean(axis=1)

    measured = {}
    for start, rate, (name, loss) in itertools.product(STARTS, RATES, losses.items()):
        best = settings.grid[tuning[start, name].argmax()]
        learning_rate = float(best if rate == "tuned" else settings.shared_rate)
        runs = [Run(start, learning_rate, seed) for seed in range(settings.seeds)]
        outcomes = train(data, settings, loss, runs, tick)
        condition = Condition(
            start, rate, name, learning_rate,
            train_accuracy=[outcome.train_accuracy for outcome in outcomes],
            test_accuracy=[outcome.test_accuracy for outcome in outcomes],
            target_accuracy=settings.target_accuracy,
            diverged=[outcome.diverged for outcome in outcomes],
        )  # fmt: skip
        measured[condition] = outcomes
    return Results(data, settings, losses, tuning, measured)
