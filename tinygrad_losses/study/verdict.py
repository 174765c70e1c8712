"""The answer in plain words: which loss won, from which start, by how much, and why."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._text import listed, plural
from ..losses.table import title
from .conditions import Condition, median_steps, percent, steps, typical_steps
from .findings import why_too_small
from .mistakes import Mistakes
from .settings import STARTS
from .statistics import MUCH_FASTER, Lead
from .training import Results

MUCH_WEAKER = 10  # times, of a gradient
_FROM = {
    "ordinary": "from an ordinary start",
    "saturated": "from a saturated start (a stress test, in which large weights make the untrained "
    "network overconfident)",
}


class Standing:
    """Under one start and rate: who leads in speed and in accuracy, and who is well behind."""

    def __init__(self, results: Results, start: str, rate: str) -> None:
        self.conditions = field = results.under(start, rate)
        budget = results.settings.steps
        self.fastest = min(field, key=lambda c: typical_steps(steps(c), budget).item())
        self.best = max(field, key=_accuracy)
        self.slower = [c for c in field if Lead.of(self.fastest, c).much_faster]
        self.worse = [c for c in field if Lead.of(self.best, c).much_better]
        self.losers = [c for c in field if c in self.slower or c in self.worse]
        self.winners = [c for c in field if c not in self.losers] if self.losers else []


def verdict(results: Results, mistakes: Mistakes) -> list[str]:
    """A short paragraph for each start. Every number, and every choice of words, is computed."""
    if reason := why_too_small(results):
        return [reason]
    if len(results.losses) == 1:
        return [f"Only {title(*results.losses)} was trained, so there is nothing to compare."]
    tuned = {start: Standing(results, start, "tuned") for start in STARTS}
    paragraphs: list[str] = []
    for start in list(STARTS)[:: -1 if tuned["saturated"].losers else 1]:  # a win comes first
        standing, first = tuned[start], not paragraphs
        how = ", with each at its tuned learning rate (the best in trial runs)" if first else ""
        sentences = [
            f"{_outcome(standing)} {_FROM[start]}{how}.",
            *_margins(standing),
            *_reason(standing, start, results, mistakes),
            *_at_one_rate(Standing(results, start, "shared"), standing),
        ]
        paragraphs.append(" ".join(sentences))
    return [*paragraphs, " ".join(_limits(results))]


def _outcome(standing: Standing) -> str:
    winners, losers = standing.winners, standing.losers
    if not losers:
        return "No loss won by a clear margin"
    if not winners:
        return "No loss won on both speed and accuracy"
    won = f"beat {_names(losers)}" if len(winners) == 1 else "did best"
    if not standing.slower:
        won += " in accuracy"
    if not standing.worse:
        won += " in training speed"
    return f"{_names(winners)} {won}"


def _margins(standing: Standing) -> Iterator[str]:
    """The numbers of those who are behind or, in a tie, of all."""
    fastest, best = standing.fastest, standing.best
    tied = [] if standing.losers else standing.conditions
    if (behind := standing.slower or tied) and np.isfinite(steps(fastest)).any():
        paces = (_pace(c, first=c is fastest) for c in dict.fromkeys([fastest, *behind]))
        yield f"To reach {percent(best.target_accuracy)} training accuracy, {'; '.join(paces)}."
    shown = dict.fromkeys([best, *standing.winners[:1], *standing.losers, *tied])
    shares = (f"{_accuracy(c):.1%} with {title(c.loss)}" for c in shown)
    yield f"Mean accuracy on unseen samples was {listed(shares)}."


def _pace(c: Condition, first: bool) -> str:
    median, never = median_steps(c), c.steps_to_target.count(None)
    failed = f"never got there in {never} of {len(c.test_accuracy)} runs"
    if median == "never":
        return f"{title(c.loss)} {failed}"
    took = f"a median of {median} {'step' if median == '1' else 'steps'}" if first else median
    return f"{title(c.loss)} took {took}" + (f", and {failed}" if never else "")


def _reason(standing: Standing, start: str, results: Results, mistakes: Mistakes) -> Iterator[str]:
    """What the gradients of confident mistakes explain, where they explain anything."""
    if not (standing.winners and mistakes.pull):
        return
    pull, winner = mistakes.pull, standing.winners[0].loss
    ignoring = [c.loss for c in standing.losers if MUCH_WEAKER * pull[c.loss] < pull[winner]]
    heeding = [c.loss for c in standing.worse if pull[c.loss] > MUCH_WEAKER * pull[winner]]
    if start == "saturated" and ignoring:
        weak, strong, effect = ignoring, winner, "the worst mistakes are hardly corrected"
    elif results.settings.label_noise and heeding:
        weak, strong, effect = [winner], heeding[0], "a wrong label does less harm"
    else:
        return
    factor = pull[strong] / max(*(pull[name] for name in weak), 1e-300)
    times = f"about {float(f'{factor:.1g}'):,.0f}" if factor < 1e9 else "over a billion"
    yield (
        f"The likely reason: where the untrained network is sure and the label disagrees, the "
        f"gradient of {listed(map(title, weak))} is {times} times smaller than that of "
        f"{title(strong)}{', or more' if len(weak) > 1 else ''}, so {effect}."
    )


def _at_one_rate(shared: Standing, tuned: Standing) -> Iterator[str]:
    """A lead in speed that tuning takes away."""
    fastest, at_own_rate = shared.fastest, {c.loss: c for c in tuned.conditions}
    caught_up = [
        c
        for c in shared.slower
        if Lead.of(at_own_rate[fastest.loss], at_own_rate[c.loss]).factor - 1
        < min(Lead.of(fastest, c).factor / 2 - 0.5, MUCH_FASTER - 1)
    ]
    if caught_up:
        yield (
            f"At one rate for all, {title(fastest.loss)} was faster than {_names(caught_up)}, but "
            "tuning takes most or all of that lead away."
        )


def _limits(results: Results) -> Iterator[str]:
    settings, data = results.settings, results.data
    if all(np.isinf(steps(c)).all() for c in results.outcomes):
        target = percent(settings.target_accuracy)
        yield f"No run reached {target} training accuracy, so speed was not compared."
    noise = f", with about {percent(settings.label_noise)} of the training labels made wrong"
    yield (
        f"This holds for one small network, trained by {settings.optimizer_name} for "
        f"{plural(settings.steps, 'step')} on {data.name}{noise if settings.label_noise else ''}; "
        "other data or another optimiser may change it."
    )


def _accuracy(c: Condition) -> float:
    return float(np.mean(c.test_accuracy))


def _names(conditions: list[Condition]) -> str:
    return listed(title(c.loss) for c in conditions)
