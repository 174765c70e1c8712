"""A graph worked again as a student might: with their numbers, their rounding, or a slip."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..checking.agreement import readings
from ..engine.backprop import apply_rule, backpropagate, match_input
from ..engine.graph import Node, Origin, read_only
from ..engine.modes import recording, setting
from ..engine.tensor import Tensor
from ..views.trace import Trace

FIGURES = 3
TRIALS, DEVIATIONS = 24, 4  # simulated students; how far from them an answer may lie

Kind = Literal["value", "gradient"]
Numbers = dict[tuple[Kind, Node], np.ndarray]
WrongStep = Callable[[Origin, int, np.ndarray], np.ndarray]  # from g, to the contribution


@dataclass
class Attempt:
    """Both passes, which go on from the `given` numbers and take the `wrong` steps."""

    trace: Trace
    given: Numbers = field(default_factory=dict)
    wrong: Mapping[tuple[Node, int], WrongStep] = field(default_factory=dict)

    @cached_property
    def exact(self) -> Numbers:
        """Each value and gradient, as computed from the numbers before it."""
        return self._work(None)

    @cached_property
    def tolerance(self) -> Numbers:
        """How far rounding to three figures at every step may carry each of them."""
        rng, squares = np.random.default_rng(0), dict.fromkeys(self.exact, np.zeros(()))
        with np.errstate(all="ignore"):
            for _ in range(TRIALS):
                for key, x in self._work(rng).items():
                    if x.shape == self.exact[key].shape:
                        squares[key] = (
                            squares[key]
                            + np.nan_to_num(x - self.exact[key], posinf=0, neginf=0) ** 2
                        )
            return {
                key: DEVIATIONS * np.sqrt(squares[key] / TRIALS) + 1.001 * half_unit(x) + _dust(x)
                for key, x in self.exact.items()
            }

    def agrees(self, key: tuple[Kind, Node], answer: np.ndarray) -> bool:
        """Whether an answer is this attempt's, to three figures."""
        expected = self.exact[key]
        if answer.shape != expected.shape:
            return False
        return close(answer, expected, 0) or close(answer, expected, self.tolerance[key])

    @cached_property
    def _running_sums(self) -> dict[Node, list[np.ndarray]]:
        """A student who adds up a tensor's routes rounds after each one."""
        sums: dict[Node, list[np.ndarray]] = defaultdict(list)
        for step in self.trace.steps:
            sums[step.input].append(sum(sums[step.input][-1:], step.contribution))
        return sums

    @np.errstate(all="ignore")
    def _work(self, rng: np.random.Generator | None) -> Numbers:
        numbers: Numbers = {}
        if rng is None and not any(kind == "value" for kind, _ in self.given):
            twins = {node: node for node in self.trace.nodes}
            numbers |= {("value", x): value.astype(float) for x, value in self.trace.values.items()}
        else:
            twins = self._forward(rng, numbers)
        originals = {twin: node for node, twin in twins.items()}

        def summed(node: Node, g: np.ndarray) -> np.ndarray:
            for total in self._running_sums[node][1:9] if rng and np.shape(g) == node.shape else ():
                g = g + (_rounded(total, rng) - total)
            return g

        def step(twin: Node, position: int, g: np.ndarray) -> np.ndarray:
            node, origin = originals[twin], twin.origin
            g = self.given.get(("gradient", node), summed(node, g))
            try:
                if wrong := self.wrong.get((node, position)):
                    return _rounded(wrong(origin, position, g), rng)
                local = _by_the_book(origin, position, g, ("value", node) in self.given)
                # A student rounds the local derivative, and then its product with g.
                local = _rounded(local, rng) + _lost_to_cancellation(origin, g, rng)
                return _rounded(match_input(origin, position, local), rng)
            except (
                ValueError,
                IndexError,
            ):  # a slip has left g in a shape that the rule cannot use
                return np.full(np.shape(origin.seen[position]), np.nan)

        output = twins[self.trace.output]
        gradients = backpropagate(output, np.ones(output.shape), step)
        return numbers | {
            ("gradient", originals[x]): np.asarray(summed(originals[x], g), float)
            for x, g in gradients.items()
        }

    def _forward(self, rng: np.random.Generator | None, numbers: Numbers) -> dict[Node, Node]:
        """A copy of the graph, with this attempt's values in it."""
        twins: dict[Node, Any] = {}
        for node in self.trace.nodes:
            origin, twin = node.origin, Tensor(self.trace.values[node], bool(node.requires_grad))
            if not node.is_leaf:
                with setting(recording, True):
                    inputs = (twins[x] if isinstance(x, Node) else x for x in origin.inputs)
                    twin = origin.op(*inputs, **origin.options)
            numbers["value", node] = twin.value.astype(float)
            if twin.dtype.kind == "f":
                twin.value = read_only(
                    np.array(self.given.get(("value", node), _rounded(twin.value, rng)))
                )
                if not twin.is_leaf:
                    twin.origin.result = twin.value
            twins[node] = twin
        return twins


def half_unit(x: np.ndarray) -> np.ndarray:
    """Half a unit in each number's third figure."""
    usual = np.isfinite(x) & (x != 0)
    size = np.abs(np.where(usual, x, 1).astype(float))
    return np.where(usual, 0.5 * 10 ** (np.floor(np.log10(size)) - FIGURES + 1), 0)


@np.errstate(all="ignore")
def close(a: np.ndarray, b: np.ndarray, tolerance: np.ndarray | float) -> bool:
    """Whether two arrays of one shape agree, to a tolerance besides a computer's own rounding."""
    near = np.abs(a - b) <= tolerance + 1e-5 * np.abs(np.nan_to_num(b, posinf=0, neginf=0)) + _dust(
        b
    )
    return bool((near | (a == b) | (np.isnan(a) & np.isnan(b))).all())


def _dust(x: np.ndarray) -> float:
    """What is left of a 0 after cancellation."""
    return 1e-12 * float(np.abs(x[np.isfinite(x)]).max(initial=0))


def _rounded(x: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """`x` with a random rounding error, in each number that has more than three figures."""
    if rng is None:
        return x
    unit = 2 * half_unit(x := np.asarray(x))
    inexact = np.abs(x / unit - np.round(x / unit)) > 1e-12
    return np.where(inexact, x + unit * rng.uniform(-0.5, 0.5, x.shape), x)


def _lost_to_cancellation(
    origin: Origin, g: np.ndarray, rng: np.random.Generator | None
) -> np.ndarray | float:
    """Our rules keep 1 - q exact. By hand, it is known only to q's last figure."""
    gives = origin.op.about.gives
    if rng is None or gives is None:
        return 0.0
    q = np.exp(origin.result) if gives == "log distribution" else origin.result
    weight = np.abs(g) if gives == "probability" else np.abs(g).sum(axis=-1, keepdims=True)
    return np.asarray(weight * (_rounded(q, rng) - q + np.spacing(q)))


def _by_the_book(origin: Origin, position: int, g: np.ndarray, own_value: bool) -> np.ndarray:
    """A student who got y wrong puts that y into the printed formula, which the rule may not do."""
    exact = apply_rule(origin, position, g)
    printed = readings(origin, position, g) if own_value and origin.op.about.gives else ()
    one_row = origin.op.about.gives == "probability" or origin.result.ndim == 1
    return [exact, *(r for r in printed if one_row and r.shape == exact.shape)][-1]
