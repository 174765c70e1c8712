"""Which wrong answers earn their marks, since they only carry on an earlier error.

Zeros, copies and another sheet's key follow from one another too. What tells work from these is
that it brings in the sheet's own numbers, and does so soundly.
"""

from __future__ import annotations

from itertools import takewhile
from typing import Any

import numpy as np

from ...engine.ops.softmax import softmax_op
from .attempts import Key, Method, Numbers, rework
from .judging import SHARE, Judge
from .rounding import Rounding
from .significant_figures import figures_in, within

NOT_THIS_SHEET = "it follows from your answers, but too few of those use the numbers given"
ONLY_ZEROS = "it follows, but only from a gradient of 0, which shows no work"


class FollowThrough:
    """For some `entries`, of which these are `wrong`, and those are `explained` by a usual slip.

    `leads` is what each blank should hold, given the entries before it. The wrong entries that
    follow are either `earning`, or `withheld` for a reason.
    """

    def __init__(self, judge: Judge, entries: Numbers, wrong: set[Key], explained: set[Key]):
        self._judge, self._entries, self._wrong = judge, entries, wrong & entries.keys()
        self._own = Rounding(
            judge.trace, max([judge.figures, *map(figures_in, entries.values())]), entries
        )
        self.leads = self._own.exact
        self._tests = self._steps_that_use_the_sheet()
        self._gradients = [key for key in entries if key[0] == "gradient"]
        self._zeros = {
            x for x in self._gradients if (abs(entries[x]) <= judge.rounding.noise[x]).all()
        }

        knows_a_gradient = not self._wrong.issuperset(self._tests.intersection(self._gradients))
        if explained <= self._zeros and not knows_a_gradient:
            explained = set()  # a slip may give nothing but zeros, and so may knowing nothing
        follows = explained | {*filter(self._follows, self._wrong - explained)}
        self._errors = self._wrong - follows
        self._sound = {x for x in self._tests if x not in self._errors or self._is_mostly_right(x)}
        forward = self._tests.difference(self._gradients)
        self.uses_the_givens = self._is_work(self._tests) or bool(
            forward and self._is_work(forward)
        )
        self.withheld = {key: reason for key in follows if (reason := self._objection(key))}
        self.earning = follows - self.withheld.keys()

    def _follows(self, key: Key) -> bool:
        is_defined = bool(np.isfinite(self.leads[key]).all())
        return is_defined and not self._judge.misses(key, self._entries[key], self._own).any()

    def _is_work(self, tests: set[Key]) -> bool:
        return 2 * len(tests & self._sound) >= len(tests)

    def _objection(self, key: Key) -> str:
        """Why an entry that follows earns nothing, if it does not."""
        if self._errors & self._zeros:
            is_no_step = key[1] in {*self._judge.trace.afterwards} and self._zeros == {
                *self._gradients
            }
            if key in self._zeros or is_no_step:
                return ONLY_ZEROS
        if key in self._tests:
            return ""
        if not self.uses_the_givens:
            return NOT_THIS_SHEET
        # An error in the backward pass must be carried on soundly in that pass.
        before_any = {*takewhile(lambda x: x not in self._errors, self._gradients)}
        is_carried = self._is_work(self._tests.intersection(self._gradients))
        return "" if key[0] == "value" or key in before_any or is_carried else NOT_THIS_SHEET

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
        factors = (self._entries[key] / lead)[lead != 0].ravel()[:100]  # each meets every other
        agree = within(factors[:, None], factors, SHARE * np.abs(factors)) & (factors != 0)
        if agree.sum(axis=0).max(initial=0) <= max(factors.size / 2, 1):
            return False
        if key[0] != "value" or key[1].origin.op is not softmax_op:
            return True
        # Another sheet's softmax can look like that too. But its logits differ by whole halves.
        shifts = np.log(factors / factors[0])
        halves = np.rint(2 * shifts) / 2
        return not (halves.any() and within(shifts, halves, SHARE).all())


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
