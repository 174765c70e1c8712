"""Diagnosis: where a gradient vanishes or explodes, and where an inf or a NaN begins."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from .._text import number, printable
from ..engine.graph import Node
from . import nonfinite
from .notation import largest
from .trace import Step, Trace

VANISHING, EXPLODING = 1e-2, 1e3  # the gain of one step
GRADUAL = 1e3  # the factor lost or gained over many steps, besides the worst one
DELIBERATE = 1e6  # a constant factor up to this is taken to be meant, like a weight decay
MOST_FINDINGS = 5


@dataclass(frozen=True)
class Finding:
    """A `sentence` about the operation that made `node`, and a short `mark` for the drawing."""

    node: Node
    mark: str
    sentence: str


@dataclass(frozen=True)
class _Route:
    """What has happened to a gradient on the way that brings a tensor most of it."""

    steps: int = 0
    decades: float = 0.0  # log10 of the product of the gains
    weakest: tuple[float, Step | None] = (1.0, None)
    strongest: tuple[float, Step | None] = (1.0, None)
    broken: Step | None = None  # the step since which it has been inf or NaN
    branched: bool = False  # whether it came through a `where`
    scored: bool = False  # whether it came through something that measures a misfit

    def then(self, step: Step) -> _Route:
        if not np.isfinite(step.contribution).all():
            return replace(self, broken=self.broken or step)
        gain = 1.0 if self.broken else _gain(step)
        role, inputs = step.output.origin.op.about.role, step.output.origin.inputs
        squares = role == "scales" and inputs[0] is inputs[1]
        return _Route(
            self.steps + 1,
            self.decades + (math.log10(gain) if gain else 0),
            (gain, step) if gain < self.weakest[0] else self.weakest,
            (gain, step) if gain > self.strongest[0] else self.strongest,
            branched=self.branched or role == "branches",
            scored=self.scored or squares or role == "misfit",
        )


@np.errstate(all="ignore")
def diagnose(trace: Trace) -> list[Finding]:
    """What is wrong with a graph, at most one finding for an operation."""
    found: dict[Node, Finding] = {}
    if forward := nonfinite.first_going_forward(trace):
        node, kind, sentence = forward
        found[node] = Finding(node, f"first {kind}", sentence)
    if not (trace.steps and np.isfinite(trace.values[trace.output])):
        return list(found.values())  # the gradients of inf or NaN mean nothing

    # Only what reaches a leaf matters: log(q) may blow a gradient up for softmax to shrink it.
    for leaf, route in _routes_to_leaves(trace).items():
        if step := route.broken:
            known = forward[2] if forward and forward[0] is step.output else ""
            kind, sentence = nonfinite.going_back(trace, step, route.branched, known)
            found[step.output] = Finding(step.output, f"first {kind}", sentence)
        elif finding := _change_of_size(trace, leaf, route):
            found.setdefault(finding.node, finding)
    return list(found.values())[:MOST_FINDINGS]


def _routes_to_leaves(trace: Trace) -> dict[Node, _Route]:
    routes, shares = {trace.output: _Route()}, dict[Node, float]()
    for step in trace.steps:
        share = largest(step.contribution)
        share = math.inf if math.isnan(share) else share
        if share > shares.get(step.input, -1):
            routes[step.input], shares[step.input] = routes[step.output].then(step), share
    return {node: route for node, route in routes.items() if not node.origin.inputs}


def _gain(step: Step) -> float:
    """The factor by which a step's local derivative scales the largest entry of a gradient.

    Terms that merely cancel, as at a minimum, or pile up, as over a batch, do so only for this
    one gradient. So a random one is tried too, and the milder of the two factors counts.
    """
    if (
        step.output.origin.op.about.role in ("shares", "branches")
        or not largest(step.upstream)
        or not step.stretched.size
    ):
        return 1.0
    g = np.random.default_rng(0).normal(size=step.upstream.shape)
    actual = largest(step.stretched) / largest(step.upstream)
    return sorted([actual, largest(step.apply(g)) / largest(g), 1.0])[1]


def _change_of_size(trace: Trace, leaf: Node, route: _Route) -> Finding | None:
    gradient = trace.gradients[leaf]
    # A tiny gradient is no fault when the misfit is as tiny: there is little left to learn.
    left_to_learn = min(largest(trace.values[trace.output]), 1) if route.scored else 1
    vanishes, size = bool(np.abs(gradient).sum() < 0.1 * left_to_learn), largest(gradient)
    gain, step = route.weakest if vanishes else route.strongest
    if step is None or not (vanishes or size >= EXPLODING):
        return None

    verb, change = ("vanishes", "shrinks") if vanishes else ("explodes", "grows")
    place = f"{printable(step.op)} ({trace.equation(step.output)})"
    advice = step.output.origin.op.about.flat if vanishes else "Rescale the inputs or the weights."
    before, after = largest(step.upstream), largest(step.stretched)
    if _is_abrupt(step, gain) and not after:
        sentence = f"The gradient vanishes at {place}: none of it gets through. {advice}"
        return Finding(step.output, "gradient stops", sentence.strip())
    if _is_abrupt(step, gain):
        factor = _factor(before / after if vanishes else after / before)
        sentence = (
            f"The gradient {verb} at {place}: it {change} by a factor of {factor}, its largest "
            f"entry going from {number(before, 3)} to {number(after, 3)}. {advice}"
        )
        return Finding(step.output, f"gradient {change} {factor}×", sentence.strip())
    if (-1 if vanishes else 1) * (route.decades - math.log10(gain)) < math.log10(GRADUAL):
        return None
    factor = f"by a factor of {_factor(1 / size if vanishes else size)}" if size else "to 0"
    sentence = (
        f"The gradient {verb} gradually: over the {route.steps:,} steps back to "
        f"{trace.names[leaf]} it {change} {factor}, most of all at {place}. Factors multiply "
        "along a chain, so shorten it or bring each one nearer to 1."
    )
    return Finding(step.output, f"gradient {verb} along this chain", sentence)


def _is_abrupt(step: Step, gain: float) -> bool:
    other = step.output.origin.inputs[step.position - 1]
    if step.output.origin.op.about.role == "scales" and not getattr(other, "requires_grad", False):
        return not 1 / DELIBERATE < gain < DELIBERATE
    return not VANISHING < gain < EXPLODING


def _factor(x: float) -> str:
    return f"{float(f'{x:.3g}'):,g}" if x < 1e5 else number(x, 3)
