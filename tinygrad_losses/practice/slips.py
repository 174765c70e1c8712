"""The usual slips, each as a step of the backward pass done wrongly on purpose.

Each one calls the operation's own rule, and spoils what goes in or what comes out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._text import number
from ..engine.backprop import apply_rule, match_input
from ..engine.graph import Node, Origin
from ..engine.ops.arrays import reverse_op
from ..engine.ops.reductions import MATRIX_PRODUCTS
from ..formulas.tree import parse
from ..views.trace import Step, Trace
from .attempts import WrongStep

LESSONS = {
    "sign": "A minus sign was lost or gained. In a - b the slope by b is -1, and a gradient points "
    "uphill: the minus of a descent step is not part of it.",
    "scale": "A constant factor is missing or extra. The slope of a square has a 2, a mean gives "
    "each of its n terms 1/n, and a sum gives each of them 1.",
    "lost route": "A tensor that is used more than once affects the loss by every route. Its "
    "gradient is the sum of them all: add each one, and overwrite none.",
    "transpose": "Going back through y = a @ b, a gets g @ b.T and b gets a.T @ g. A gradient has "
    "its tensor's shape, but with square matrices the shapes cannot warn you.",
    "unsummed broadcast": "Broadcasting uses one element in many places, as a bias is used for "
    "every sample. Each place sends a gradient back, so sum over the copies.",
    "diagonal softmax": "Each output of a softmax depends on every input, through the shared "
    "denominator. The Jacobian's diagonal is not enough: its other entries count too.",
    "forgot upstream": "That is the local derivative alone. The chain rule multiplies it by the "
    "gradient that arrives from the loss.",
}


@dataclass(frozen=True)
class Slip:
    """One `kind` of slip, made in some steps, and `what` happens to them, as in "left out"."""

    kind: str
    wrong: dict[tuple[Node, int], WrongStep]
    what: str
    invited: bool = False  # whether the step's own formula has the minus or the factor in question


def possible_slips(trace: Trace) -> Iterator[Slip]:
    """Every slip that this graph gives occasion for."""
    leaving, arriving = defaultdict(list), defaultdict(list)
    plain = {trace.output: True}  # whether a gradient is only a constant, like 1 / n
    for step in trace.steps:
        leaving[step.output].append(step)
        arriving[step.input].append(step)
        constant = plain[step.output] and not parse(trace.formula(step)).symbols()
        plain[step.input] = plain.get(step.input, True) and constant

    for node, steps in leaving.items():
        # A slip may spoil an operation's step to one input, or its steps to all of them.
        alone = [[step] for step in steps]
        for group in [*alone, steps] if len(steps) > 1 else alone:
            formula = parse(trace.formula(group[0]))
            numbers = [abs(part.head) for part in formula.walk() if part.kind == "number"]
            negative = trace.formula(group[0]).startswith("-")
            yield _slip("sign", group, _times(-1), "taken with its sign reversed", negative)
            for factor in sorted(_factors(group[0])):
                size = max(factor, 1 / factor)
                what = f"{number(size)} times too {'large' if factor > 1 else 'small'}"
                yield _slip(
                    "scale", group, _times(factor), f"taken with its result {what}", size in numbers
                )
            if not plain[node]:  # to forget a constant is to get the scale or the sign wrong
                yield _slip(
                    "forgot upstream", group, _local_alone, "taken without the incoming gradient"
                )
    for step in trace.steps:
        yield from _of_shape(step)
    for steps in (steps for steps in arriving.values() if len(steps) > 1):
        others = ([s for s in steps if s is not step] for step in steps if len(steps) > 2)
        for lost in [*([step] for step in steps), *others]:
            yield _slip("lost route", lost, _times(0), "left out")


def _slip(kind: str, steps: list[Step], wrong: WrongStep, what: str, invited: bool = False) -> Slip:
    return Slip(kind, {(step.output, step.position): wrong for step in steps}, what, invited)


def _factors(step: Step) -> set[float]:
    """2, and whichever counts and constants this step has to get right."""
    origin, sizes = step.output.origin, {2.0}
    x, y = step.contribution, step.upstream
    if x.size != y.size or origin.op in MATRIX_PRODUCTS:
        sizes |= {*x.shape, *y.shape, max(x.size, y.size) / max(min(x.size, y.size), 1)}
    if origin.op.about.role in ("scales", "misfit"):
        sizes |= {abs(c) for c in origin.inputs if isinstance(c, int | float) and np.isfinite(c)}
    return {factor for size in sizes if size for factor in (size, 1 / size)} - {1}


def _of_shape(step: Step) -> Iterator[Slip]:
    origin = step.output.origin
    if step.stretched.shape != step.contribution.shape:
        yield _slip(
            "unsummed broadcast", [step], apply_rule, "taken without summing over the copies"
        )
        yield _slip("unsummed broadcast", [step], _first_copy, "taken for the first copy alone")
    if origin.op.about.gives in ("distribution", "log distribution"):
        yield _slip(
            "diagonal softmax", [step], _diagonal, "taken with the Jacobian's diagonal alone"
        )
    if origin.op in MATRIX_PRODUCTS or origin.op is reverse_op:
        if step.contribution.ndim == 2:
            yield _slip(
                "transpose", [step], lambda *at: _right(*at).T, "taken with its result transposed"
            )
        other = np.shape(origin.seen[step.position - 1])
        if len(origin.seen) == len(other) == 2 and other[0] == other[1]:
            yield _slip("transpose", [step], _untransposed, "taken without its transpose")


def _right(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return match_input(origin, position, apply_rule(origin, position, g))


def _times(factor: float) -> WrongStep:
    return lambda origin, position, g: factor * _right(origin, position, g)


def _local_alone(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    return _right(origin, position, np.ones_like(g))


def _untransposed(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    seen = [x if i == position else x.T for i, x in enumerate(origin.seen)]
    return _right(replace(origin, seen=seen), position, g)


def _first_copy(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    stretched, shape = apply_rule(origin, position, g), origin.seen[position].shape
    return np.asarray(stretched[(0,) * (stretched.ndim - len(shape)) + tuple(map(slice, shape))])


def _diagonal(origin: Origin, position: int, g: np.ndarray) -> np.ndarray:
    """What each class's own gradient sends to its own logit."""
    classes = np.arange(g.shape[-1])
    own = (apply_rule(origin, position, g * (classes == k))[..., k] for k in classes)
    return np.stack([*own], axis=-1)
