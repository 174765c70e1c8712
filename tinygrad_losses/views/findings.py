"""Diagnosis: where a gradient vanishes or explodes, and where an inf or a NaN begins."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..engine import elementwise, reductions
from ..engine.op import Node
from ..text import printable
from . import nonfinite
from .notation import largest, number
from .trace import Heard, Trace, op_of

VANISHING, EXPLODING = 1e-2, 1e3  # the gain of one step
GRADUAL = 1e3  # the factor lost or gained over many steps, besides the worst one
DELIBERATE = 1e6  # a constant factor up to this is taken to be meant, like a weight decay
MOST_FINDINGS = 5

_SCALING = (elementwise.multiply, elementwise.divide)
# Averaging and choosing between branches shrink a gradient by design.
_BY_DESIGN = (reductions.mean_op, elementwise.where, elementwise.maximum, elementwise.minimum)
_WHY_FLAT = {
    "softmax": "A confident softmax is flat, whether it is right or wrong. Cross-entropy on the "
    "logits avoids this, since its logarithm cancels the small factor.",
    "sigmoid": "A sigmoid is flat far from 0. Keep its input small or, if it is the output, use "
    "binary_cross_entropy_with_logits.",
    "tanh": "tanh is flat far from 0. Standardise the inputs, or start from smaller weights.",
    "relu": "relu is flat below 0, and no input that matters is above it.",
    "clip": "clip is flat outside its bounds.",
}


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
    weakest: tuple[float, Heard | None] = (1.0, None)
    strongest: tuple[float, Heard | None] = (1.0, None)
    broken: Heard | None = None  # the first step to give inf or NaN
    branched: bool = False  # whether a `where` came before that

    def then(self, step: Heard) -> _Route:
        if self.broken is not None:
            return self
        if not np.isfinite(step.contribution).all():
            return replace(self, broken=step)
        gain = _gain(step)
        return _Route(
            self.steps + 1,
            self.decades + (math.log10(gain) if gain else 0),
            (gain, step) if gain < self.weakest[0] else self.weakest,
            (gain, step) if gain > self.strongest[0] else self.strongest,
            branched=self.branched or step.output.op is elementwise.where,
        )


@np.errstate(all="ignore")
def diagnose(trace: Trace) -> list[Finding]:
    """What is wrong with a graph, at most one finding for an operation."""
    found: dict[Node, Finding] = {}
    if forward := nonfinite.first_going_forward(trace):
        node, kind, sentence = forward
        found[node] = Finding(node, f"first {kind}", sentence)
    if trace.steps and np.isfinite(trace.values[trace.output]):  # or gradients mean nothing
        for finding in _on_the_way_back(trace):
            earlier = found.setdefault(finding.node, finding)
            if forward and earlier.sentence == forward[2]:
                found[finding.node] = replace(earlier, sentence=f"{forward[2]} {finding.sentence}")
    return list(found.values())[:MOST_FINDINGS]


def _on_the_way_back(trace: Trace) -> Iterator[Finding]:
    routes, shares = {trace.output: _Route()}, dict[Node, float]()
    for step in trace.steps:
        share = float(np.nan_to_num(largest(step.contribution), nan=np.inf, posinf=np.inf))
        if share > shares.get(step.input, -1):
            routes[step.input], shares[step.input] = routes[step.output].then(step), share

    # Only what reaches a leaf matters: log(q) may blow a gradient up for softmax to shrink it.
    for leaf, route in routes.items():
        if leaf.inputs:
            continue
        gradient = trace.gradients[leaf]
        # A tiny gradient is no fault when the loss is as tiny: there is little left to learn.
        stalled = np.abs(gradient).sum() < 0.1 * min(largest(trace.values[trace.output]), 1)
        if route.broken is not None:
            kind, sentence = nonfinite.going_back(trace, route.broken, route.branched)
            yield Finding(route.broken.output, f"{kind} gradient", sentence)
        elif stalled:
            yield from _change_of_size(trace, leaf, route, vanishes=True)
        elif largest(gradient) >= EXPLODING:
            yield from _change_of_size(trace, leaf, route, vanishes=False)


def _gain(step: Heard) -> float:
    """The factor by which a step's local derivative scales the largest entry of a gradient.

    Terms that merely cancel, as at a minimum, or pile up, as over a batch, do so only for this
    one gradient. So a random one is tried too, and the milder of the two factors counts.
    """
    if step.output.op in _BY_DESIGN or not largest(step.upstream) or not step.stretched.size:
        return 1.0
    g = np.random.default_rng(0).normal(size=step.upstream.shape)
    actual = largest(step.stretched) / largest(step.upstream)
    return sorted([actual, largest(step.apply(g)) / largest(g), 1.0])[1]


def _change_of_size(trace: Trace, leaf: Node, route: _Route, vanishes: bool) -> Iterator[Finding]:
    gain, step = route.weakest if vanishes else route.strongest
    if step is None:
        return
    verb, change = ("vanishes", "shrinks") if vanishes else ("explodes", "grows")
    other = step.output.inputs[step.position - 1]
    by_constant = step.output.op in _SCALING and not getattr(other, "requires_grad", False)
    meant = by_constant and 1 / DELIBERATE < gain < DELIBERATE
    place = f"{printable(op_of(step.output).name)} ({trace.equation(step.output)})"
    advice = _WHY_FLAT.get(step.op, "") if vanishes else "Rescale the inputs or the weights."
    before, after = largest(step.upstream), largest(step.stretched)

    if after == 0:
        sentence = f"The gradient vanishes at {place}: none of it gets through. {advice}"
        yield Finding(step.output, "gradient stops", sentence.strip())
    elif not (VANISHING < gain < EXPLODING or meant):
        factor = _factor(before / after if vanishes else after / before)
        sentence = (
            f"The gradient {verb} at {place}: it {change} by a factor of {factor}, its largest "
            f"entry going from {number(before, 3)} to {number(after, 3)}. {advice}"
        )
        yield Finding(step.output, f"gradient {change} {factor}×", sentence.strip())
    elif (-1 if vanishes else 1) * (route.decades - math.log10(gain)) >= math.log10(GRADUAL):
        size = np.float64(largest(trace.gradients[leaf]))
        factor = f"by a factor of {_factor(1 / size if vanishes else size)}" if size else "to 0"
        sentence = (
            f"The gradient {verb} gradually: over the {route.steps:,} steps back to "
            f"{trace.names[leaf]} it {change} {factor}, most of all at {place}. Factors multiply "
            "along a chain, so shorten it or bring each one nearer to 1."
        )
        yield Finding(step.output, f"gradient {verb} along this chain", sentence)


def _factor(x: float | np.float64) -> str:
    return f"{float(f'{x:.3g}'):,g}" if x < 1e5 else number(x, 3)
