"""Which wrong answers earn their marks, since they only carry on an earlier error.

Zeros, copies and another sheet's key follow from one another too. What tells work from these is
that it brings in the sheet's own numbers, and does so soundly.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .attempts import Key, Method, Numbers, rework
from .judging import SHARE, Judge
from .rounding import Rounding
from .significant_figures import figures_in, within


class FollowThrough:
    """For some `entries`, of which these are `wrong`, and those are `explained` by a usual slip.

    `earning` are the wrong ones that earn their marks. Those `withheld` follow too, but from work
    that does not use the sheet's numbers. `leads` is what each blank should hold, given the others.
    """

    def __init__(
        self, judge: Judge, entries: Numbers, wrong: set[Key], explained: set[Key]
    ) -> None:
        self._judge, self._entries, self._wrong = judge, entries, wrong & entries.keys()
        kept = max([judge.figures, *map(figures_in, entries.values())])
        own = Rounding(judge.trace, kept, entries)
        self.leads = own.exact
        steps = self._steps_that_use_the_sheet()
        back = {key for key in steps if key[0] == "gradient"}
        zeros = {
            key for key in self._wrong
            if key[0] == "gradient" and (abs(entries[key]) <= judge.rounding.noise[key]).all()
        }  # fmt: skip
        if not (explained - zeros or back - wrong):
            explained = set()  # a slip may give nothing but zeros, and so may knowing nothing
        follows = explained | {
            key for key in self._wrong - explained
            if np.isfinite(own.exact[key]).all() and not judge.misses(key, entries[key], own).any()
        }  # fmt: skip
        errors = self._wrong - follows
        if errors & zeros:  # from which nothing follows
            later = set(judge.trace.afterwards)
            follows = {(kind, x) for kind, x in follows if kind == "value" and x not in later}
        sound = {key for key in steps if key not in errors or self._is_mostly_right(key)}

        def is_work(keys: set[Key]) -> bool:
            return 2 * len(keys & sound) >= len(keys)

        self.uses_the_givens = is_work(steps) or bool(steps - back and is_work(steps - back))
        counts = {"value": self.uses_the_givens, "gradient": self.uses_the_givens and is_work(back)}
        self.earning = {key for key in follows if key in steps or counts[key[0]]}
        self.withheld = follows - self.earning

    def _steps_that_use_the_sheet(self) -> set[Key]:
        """The entries that would have to change if the givens and the right values did."""
        trace, nudge = self._judge.trace, _Nudge()
        ours = {x for x in trace.nodes if x.is_leaf and x.dtype.kind == "f"}
        ours |= {x for kind, x in self._entries.keys() - self._wrong if kind == "value"}

        def write(key: Key, x: np.ndarray) -> np.ndarray:
            (kind, node), x = key, self._entries.get(key, x)
            if kind == "gradient" or node not in ours:
                return x
            return nudge.moved(x) if node.requires_grad else np.asarray(nudge.constant(x))

        moved = rework(trace, nudge, write)
        return {
            key for key in self._entries
            if not within(moved[key], self.leads[key], 1e-7 * np.abs(self.leads[key])).all()
        }  # fmt: skip

    @np.errstate(all="ignore")
    def _is_mostly_right(self, key: Key) -> bool:
        """Whether most of an array is right, or is but for one factor, such as a softmax's sum."""
        lead = self.leads[key]
        factors = (self._entries[key] / lead)[lead != 0].ravel()[:100]
        agree = within(factors[:, None], factors, SHARE * np.abs(factors)) & (factors != 0)
        if agree.sum(axis=0).max(initial=0) <= max(factors.size / 2, 1):
            return False
        # But that is also what the softmax of another sheet's logits, which are round, looks like.
        halves = 2 * np.log(factors / factors[0])
        is_round = np.rint(halves).any() and within(halves, np.rint(halves), 0.04).all()
        return not (is_round and key[0] == "value" and key[1].origin.op.about.gives)


class _Nudge(Method):
    """Moves each array a little, and each of its elements by another amount."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def moved(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x + 1e-4 * self._rng.uniform(1, 2, x.shape) * (np.abs(x) + (x == 0)))

    def constant(self, x: Any) -> Any:
        """Single numbers, labels and target probabilities stay, since many sheets share them."""
        if not (isinstance(x, np.ndarray) and x.dtype.kind == "f"):
            return x
        is_target = (x >= 0).all() and np.allclose(np.atleast_1d(x).sum(axis=-1), 1)
        return x if is_target else self.moved(x)
