"""The evidence in sentences: each loss against the first, with its test, and what limits that."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from .._text import plural
from ..losses.table import title
from .conditions import Condition, median_steps, percent, steps
from .settings import RATES, STARTS
from .statistics import FEWEST_SEEDS, Lead
from .training import Results

FEWEST_STEPS = 20  # unless some loss reaches the target sooner


def findings(results: Results) -> list[str]:
    """The comparisons, and then whatever limits them."""
    if reason := why_too_small(results):
        return [reason, *_divergences(results)]
    sentences = []
    for start, rate in itertools.product(STARTS, RATES):
        first, *others = results.under(start, rate)
        where = f"{start.capitalize()} start, {rate} rate"
        sentences += [f"{where}: {comparison(first, other)}" for other in others]
    return [*sentences, *_caveats(results), *_divergences(results)]


def why_too_small(results: Results) -> str | None:
    """Why this study can show nothing, if it cannot."""
    settings = results.settings
    learned = any(np.isfinite(np.median(steps(c))) for c in results.outcomes)
    if settings.steps < FEWEST_STEPS and not learned:
        return (
            f"With {plural(settings.steps, 'step')} this study is too short to show anything: no "
            f"loss reached {percent(settings.target_accuracy)} training accuracy in most of its "
            "runs. Train for more steps."
        )
    if settings.seeds < FEWEST_SEEDS:
        return (
            f"With {plural(settings.seeds, 'seed')} this study is too small to show anything: it "
            f"takes at least {FEWEST_SEEDS} seeds to tell a difference from luck."
        )
    return None


def comparison(a: Condition, b: Condition) -> str:
    """What the paired runs of two losses show, about speed and about test accuracy."""
    a_over_b = Lead.of(a, b)
    quick, slow = (a, b) if a_over_b.sooner >= a_over_b.later else (b, a)
    good, poor = (a, b) if a_over_b.points >= 0 else (b, a)
    speed, accuracy = Lead.of(quick, slow), Lead.of(good, poor)
    first, second, ahead, behind = (title(c.loss) for c in (quick, slow, good, poor))
    pace = (
        f"{first} reached {percent(a.target_accuracy)} sooner in {speed.sooner} of {speed.seeds} "
        f"paired runs and {second} in {speed.later}; sign test p = {speed.p:.2g}; median steps "
        f"{median_steps(quick)} against {median_steps(slow)}"
    )
    if np.isinf([steps(a), steps(b)]).all():
        pace = "neither reached the target"
    low, high = accuracy.interval
    gap = f"{ahead} ahead by {accuracy.points:z.1f} points" if accuracy.points >= 0.05 else "level"
    gap += f"; 95% interval {low:z.1f} to {high:z.1f}"

    if not (speed.faster or accuracy.better):
        return (
            f"no clear difference between {first} and {second}, in speed ({pace}) or in test "
            f"accuracy ({gap})."
        )
    on_speed, on_accuracy = "Neither is clearly faster", "Neither is clearly better"
    if speed.faster:
        on_speed = f"{first} is {'' if speed.much_faster else 'slightly '}faster than {second}"
    if accuracy.better:
        on_accuracy = f"{ahead} {'' if accuracy.much_better else 'narrowly '}beats {behind}"
    parts = [f"{on_speed} ({pace}).", f"{on_accuracy} on test accuracy ({gap})."]
    return " ".join(parts if speed.faster else parts[::-1])


def _caveats(results: Results) -> Iterator[str]:
    settings = results.settings
    if all(np.isinf(steps(c)).all() for c in results.outcomes):
        noise = " Wrong labels count against it." if settings.label_noise else ""
        yield (
            f"No loss reached {percent(settings.target_accuracy)} training accuracy in "
            f"{plural(settings.steps, 'step')}, so lower the target to compare speed.{noise}"
        )
    for (start, loss), tuning in results.tuning.items():
        if tuning.rate in (settings.grid[0], settings.grid[-1]):
            yield (
                f"The tuned rate of {title(loss)} from the {start} start, {tuning.rate:g}, is at "
                "the edge of its grid, so a better one may lie beyond it."
            )


def _divergences(results: Results) -> Iterator[str]:
    for c in results.outcomes:
        if any(c.diverged):
            yield (
                f"At the {c.rate} rate, {title(c.loss)} from the {c.start} start diverged in "
                f"{sum(c.diverged)} of {plural(len(c.diverged), 'run')}. A run that diverges "
                "counts as 0% accurate."
            )
