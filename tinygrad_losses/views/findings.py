"""Diagnosis: where a gradient vanishes or explodes, and where an inf or a NaN begins."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._text import number, printable
from ..engine.graph import Node
from . import nonfinite
from .gains import EXPLODING, VANISHING, Link, Route, routes_to_leaves
from .notation import largest
from .trace import Step, Trace

GRADUAL = 1e3  # the factor lost or gained over many steps, besides the worst one
DELIBERATE = 1e6  # a constant factor up to this is taken to be meant, like a weight decay
MOST_FINDINGS = 5


@dataclass(frozen=True)
class Finding:
    """A `sentence` about the operation that made `node`, and a short `mark` for the drawing."""

    node: Node
    mark: str
    sentence: str
    step: Step | None = None  # of the backward pass, if that is where it happens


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
    for leaf, route in routes_to_leaves(trace).items():
        if step := route.broken:
            known = forward[2] if forward and forward[0] is step.output else ""
            kind, sentence = nonfinite.going_back(trace, step, route.branched, known)
            found[step.output] = Finding(
                step.output, f"first {kind}", sentence, None if known else step
            )
        elif finding := _change_of_size(trace, leaf, route):
            found.setdefault(finding.node, finding)
    return list(found.values())[:MOST_FINDINGS]


def _change_of_size(trace: Trace, leaf: Node, route: Route) -> Finding | None:
    gradient = trace.gradients[leaf]
    # A tiny gradient is no fault when the misfit is as tiny: there is little left to learn.
    left_to_learn = min(largest(trace.values[trace.output]), 1) if route.misfits else 1
    vanishes, size = bool(np.abs(gradient).sum() < 0.1 * left_to_learn), largest(gradient)
    link = route.weakest if vanishes else route.strongest
    if link is None or not (vanishes or size >= EXPLODING):
        return None

    verb, change = ("vanishes", "shrinks") if vanishes else ("explodes", "grows")
    before, after = largest(trace.gradients[link.top]), largest(trace.gradients[link.bottom])
    if link.step:
        place = f"at {printable(link.step.op)} ({trace.equation(link.top)})"
        advice, after = link.top.origin.op.about.flat, largest(link.step.stretched)
    else:
        top, bottom = trace.equation(link.top), trace.names[link.bottom]
        place, advice = f"between {top} and {bottom}, over all its routes", ""
    step = link.step or next(s for s in trace.steps if s.output is link.top)
    advice = advice if vanishes else "Rescale the inputs or the weights."
    if _is_abrupt(link) and not after:
        sentence = f"The gradient vanishes {place}: none of it gets through. {advice}"
        return Finding(link.top, "gradient stops", sentence.strip(), step)
    if _is_abrupt(link):
        factor = _factor(before / after if vanishes else after / before)
        sentence = (
            f"The gradient {verb} {place}: it {change} by a factor of {factor}, its largest "
            f"entry going from {number(before, 3)} to {number(after, 3)}. {advice}"
        )
        return Finding(link.top, f"gradient {change} {factor}×", sentence.strip(), step)
    if (-1 if vanishes else 1) * (route.decades - math.log10(link.gain)) < math.log10(GRADUAL):
        return None
    factor = f"by a factor of {_factor(1 / size if vanishes else size)}" if size else "to 0"
    sentence = (
        f"The gradient {verb} gradually: over the {route.steps:,} steps back to "
        f"{trace.names[leaf]} it {change} {factor}, most of all {place}. Factors multiply "
        "along a chain, so shorten it or bring each one nearer to 1."
    )
    return Finding(link.top, f"gradient {verb} along this chain", sentence, step)


def _is_abrupt(link: Link) -> bool:
    origin = link.top.origin
    if link.step and origin.op.about.role == "scales":
        other = origin.inputs[link.step.position - 1]
        if not getattr(other, "requires_grad", False):
            return not 1 / DELIBERATE < link.gain < DELIBERATE
    return not VANISHING < link.gain < EXPLODING


def _factor(x: float) -> str:
    return f"{float(f'{x:.3g}'):,g}" if x < 1e5 else number(x, 3)
