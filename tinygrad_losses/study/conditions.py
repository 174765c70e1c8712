"""The runs of one loss under one condition, and the table that sums them up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..losses.table import title


@dataclass(frozen=True, eq=False)
class Condition:
    """One loss, start and learning rate, with an entry for each seed in the sequences.

    `rate` says how the learning rate was chosen. Each entry of `train_accuracy` is a curve:
    the accuracy before the first step, and after each.
    """

    start: str
    rate: str
    loss: str
    learning_rate: float
    train_accuracy: Sequence[Sequence[float] | np.ndarray]
    test_accuracy: Sequence[float]
    target_accuracy: float = 0.95
    diverged: Sequence[bool] = ()

    @property
    def steps_to_target(self) -> list[int | None]:
        """The steps that each run took to reach the target accuracy; None if it never did."""
        return [int(n) if np.isfinite(n) else None for n in steps(self)]


def steps_to(target: float, curves: np.ndarray) -> np.ndarray:
    """Each curve's steps to a target. Never is infinite: leaving it out would flatter a loss."""
    reached = curves >= target
    return np.where(reached.any(axis=-1), reached.argmax(axis=-1), np.inf)


def steps(condition: Condition) -> np.ndarray:
    return steps_to(condition.target_accuracy, np.asarray(condition.train_accuracy))


def typical_steps(steps: np.ndarray, budget: int) -> np.ndarray:
    """The geometric mean over the last axis, with never as twice the budget.

    Unlike the median it feels every run, and unlike the mean it is not ruled by the slowest.
    """
    return np.asarray(np.expm1(np.log1p(np.minimum(steps, 2 * budget)).mean(axis=-1)))


def median_steps(condition: Condition) -> str:
    """The median steps to the target, or "never" if half of the runs did not get there."""
    median = np.median(steps(condition))
    return f"{median:g}" if np.isfinite(median) else "never"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def cells(conditions: Iterable[Condition]) -> list[list[str]]:
    """A row of headings, and a row for each condition."""
    listed = list(conditions)
    rows = [["Start", "Loss", "Rate", f"Median steps to {percent(listed[0].target_accuracy)}",
             "Never", "Test accuracy", "Diverged"]]  # fmt: skip
    for c in listed:
        runs = len(c.test_accuracy)
        rows.append([
            c.start, title(c.loss), f"{c.rate} {c.learning_rate:g}", median_steps(c),
            f"{c.steps_to_target.count(None)} of {runs}", f"{np.mean(c.test_accuracy):.1%}",
            f"{sum(c.diverged)} of {runs}",
        ])  # fmt: skip
    return rows if any(any(c.diverged) for c in listed) else [row[:-1] for row in rows]


def table(conditions: Iterable[Condition]) -> str:
    """Each condition's median steps to the target, runs that never got there and test accuracy."""
    columns = []
    for position, column in enumerate(zip(*cells(conditions), strict=True)):
        width, align = max(map(len, column)), str.ljust if position < 3 else str.rjust
        columns.append([align(cell, width) for cell in (column[0], "-" * width, *column[1:])])
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))
