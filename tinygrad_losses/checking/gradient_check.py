"""`gradcheck`: the backward pass against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from .._text import plural, printable
from ..engine.backprop import backpropagate
from ..engine.graph import Node, history
from ..engine.guards.rules import is_ours
from ..engine.hints import Like
from ..engine.modes import recording, setting
from ..engine.op import routes
from ..engine.operands import as_array
from ..engine.tensor import Tensor
from . import differences
from .agreement import disagreement

MOST_ELEMENTS = 3000  # of the inputs together, and of the output
TOLERANCE = 1e-6  # relative, on top of the measurement's own error
MEASURABLE = 1e-4  # the error allowed in a measurement, relative to its input's largest slope


@dataclass(frozen=True)
class Verdict:
    """True only if `status` is "passed". `message` says what was found."""

    status: Literal["passed", "failed", "inconclusive"]
    message: str

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        return f"gradcheck {self.status}: {self.message}"


def gradcheck(f: Callable[..., Tensor], *inputs: Like[Tensor]) -> Verdict:
    """Compare every derivative of `f(*inputs)` with finite differences, in float64.

    The verdict is "inconclusive" at a kink, or where the gradient is too small to measure.
    Labels, masks and indices are held fixed. So is a Tensor that does not require gradients,
    if another input does.

    >>> import tinygrad_losses as tl
    >>> gradcheck(tl.softmax, [1.0, 2.0]).status, gradcheck(tl.abs, 0.0).status
    ('passed', 'inconclusive')
    """
    if not inputs:
        raise TypeError("gradcheck needs a point to check at, as in gradcheck(f, [1.0, 2.0])")
    with setting(recording, True):
        point = _point(f, inputs)
        verdict = _compare(f, point)
        output = f(*point)
        blame = [_blame(output)] if verdict.status == "failed" else []
    return Verdict(verdict.status, " ".join([verdict.message, *blame, *_misleading(output)]))


def _point(f: Callable[..., Any], inputs: Sequence[Any]) -> list[Any]:
    """Copies of the inputs. Those that are to be checked are float64 and require gradients."""
    chosen = any(isinstance(x, Node) and x.requires_grad for x in inputs)
    point, whole = [], []
    for position, x in enumerate(inputs):
        array, name = (x.value, x.name) if isinstance(x, Node) else (as_array(x), None)
        varies = not (chosen and isinstance(x, Node) and not x.requires_grad)
        real = array.dtype.kind == "f"
        point.append(Tensor(array, varies and real, name, np.float64 if real else None))
        if varies and array.dtype.kind in "iu":
            whole.append(position)
    # Whole numbers are checked if f can be differentiated by them, and otherwise are labels.
    for position in whole:
        trial = point.copy()
        x = trial[position] = Tensor(point[position], True, point[position].name)
        alone = not any(other.requires_grad for other in point) and position == whole[-1]
        try:
            if alone or x in set(history(_evaluate(f, trial))):
                point = trial
        except (IndexError, TypeError):
            continue
    return point


def _evaluate(f: Callable[..., Any], point: list[Any]) -> Node:
    output = f(*point)
    if not isinstance(output, Node):
        raise TypeError(
            f"the function returned {type(output).__name__}; it must return one Tensor, "
            "computed from its arguments by tensor operations"
        )
    return output


@np.errstate(all="ignore")
def _compare(f: Callable[..., Any], point: list[Any]) -> Verdict:
    checked = {i: x for i, x in enumerate(point) if isinstance(x, Node) and x.requires_grad}
    output = _evaluate(f, point)
    if max(output.size, sum(x.size for x in checked.values())) > MOST_ELEMENTS:
        raise ValueError(
            f"gradcheck takes up to {MOST_ELEMENTS:,} elements in and as many out; a rule that is "
            "right for a small array is right for a large one, so check a small one"
        )
    if not np.isfinite(output.value).all():
        return Verdict("inconclusive", "the function is not finite here; check another point.")

    # Starting from -2 as well as from 1 exposes a rule that forgets to multiply by g.
    (jacobians, noise), (scaled, _) = (_by_the_rules(output, checked, seed) for seed in (1, -2))
    connected, doubts, count = set(history(output)), [], 0
    for position, x in checked.items():
        measured, error = _by_differences(f, point, position, noise)
        if not measured.size or (np.isnan(error).any() and len(checked) > 1):
            continue  # f refuses to have this one moved: it is a target
        error = np.nan_to_num(error, nan=np.inf, posinf=np.inf)
        describe = partial(_describe, position, x, output)
        for seed, claimed in [(1, jacobians[position]), (-2, scaled[position])]:
            if (at := _worst(claimed / seed, measured, error)) is not None:
                start = "" if seed == 1 else f" from g = {seed}"
                return Verdict(
                    "failed",
                    f"{describe(at)}, the backward pass{start} gives {claimed.flat[at]:.8g}, "
                    f"but finite differences give {seed * measured.flat[at]:.8g}.",
                )
        if x in connected and error.max() > MEASURABLE * np.abs(measured).max():
            doubts.append(f"{describe(error.argmax())}, {_why_unsure(error.max())}")
        count += measured.size * (x in connected)
    if doubts or not count:
        return Verdict("inconclusive", doubts[0] if doubts else "there is no derivative to check.")
    return Verdict("passed", f"finite differences confirm {plural(count, 'derivative')}.")


def _worst(claimed: np.ndarray, measured: np.ndarray, error: np.ndarray) -> np.intp | None:
    """The position of the derivative that misses its measurement by most, if any does."""
    excess = np.abs(claimed - measured) - 10 * error - TOLERANCE * np.abs(measured)
    # An inf or a NaN is wrong only where the slope is known to be finite.
    known = error < MEASURABLE * max(np.abs(measured).max(), 1)
    excess = np.where(np.isfinite(claimed), excess, np.where(known, np.inf, 0))
    return excess.argmax() if excess.max() > 0 else None


def _by_the_rules(
    output: Node, inputs: dict[int, Node], seed: float
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """`seed` times the Jacobian for each input, and the rounding error to expect in each output."""
    jacobians = {position: np.zeros((output.size, x.size)) for position, x in inputs.items()}
    noise = np.zeros(output.size)
    for row in range(output.size):
        start = np.zeros(output.shape)
        start.flat[row] = seed
        gradients = backpropagate(output, start)
        for position, x in inputs.items():
            jacobians[position][row] = np.ravel(gradients.get(x, 0))
        # Every value on the way is rounded, and its gradient says how much that matters.
        for node, g in gradients.items():
            rounding = np.spacing(np.abs(node.value)) if node.dtype.kind == "f" else 0
            noise[row] += 2 * np.nan_to_num(np.abs(g) * rounding, posinf=0).sum()
    return jacobians, noise


def _by_differences(
    f: Callable[..., Any], point: list[Any], position: int, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The Jacobian for one input and its errors, which are NaN where f refuses every step."""
    x, refused = point[position], set[int]()

    def moved(element: int, value: float) -> np.ndarray:
        other = Tensor(x.value, requires_grad=True)
        other.data.flat[element] = value
        try:
            result = _evaluate(f, [*point[:position], other, *point[position + 1 :]]).value
        except ValueError:  # outside f's domain, like a probability above 1
            refused.add(element)
            return np.full(noise.size, np.nan)
        return result.astype(float).ravel() if result.size == noise.size else noise * np.nan

    measured, error = np.zeros((2, noise.size, x.size))
    for i, value in enumerate(x.value.flat):
        measured[:, i], error[:, i] = differences.slope(partial(moved, i), value, noise)
        if i in refused and np.isinf(error[:, i]).all():
            error[:, i] = np.nan
    return measured, error


def _uses(output: Node) -> list[tuple[Node, int]]:
    """Each tensor and input whose rule the backward pass uses, in its order."""
    nodes = (node for node in reversed(history(output)) if node.requires_grad)
    return [(node, i) for node in nodes for i, _ in routes(node.origin.op, node.origin.inputs)]


def _misleading(output: Node) -> list[str]:
    """A sentence for each of the user's rules whose formula and function disagree."""
    own = (use for use in _uses(output) if not is_ours(use[0].origin.rule(use[1]).function))
    return list(dict.fromkeys(filter(None, (disagreement(node.origin, i) for node, i in own))))


def _blame(output: Node) -> str:
    """Check each rule of the backward pass alone, at the values that its operation saw."""
    for node, position in _uses(output):
        alone = list(node.origin.seen)
        alone[position] = Tensor(alone[position], requires_grad=True)
        small = max(node.size, alone[position].size) <= MOST_ELEMENTS
        if (
            small
            and _compare(partial(node.origin.op, **node.origin.options), alone).status == "failed"
        ):
            return (
                f"The rule of {printable(node.origin.op.name)} for its input {position} is wrong."
            )
    return (
        "No rule fails by itself. The graph may be cut, by .data, detach() or a rule of None; "
        "for an inf or a NaN, see explain(loss).findings."
    )


def _describe(position: int, x: Node, output: Node, at: np.intp) -> str:
    row, column = divmod(int(at), x.size)
    text = f"for input {position}" + (f" ({printable(x.name)})" if x.name else "")
    for word, index, shape in [("element", column, x.shape), ("output", row, output.shape)]:
        if shape:
            text += f", {word} {[int(i) for i in np.unravel_index(index, shape)]}"
    return text


def _why_unsure(error: float) -> str:
    if error > 1e-7:
        return "the function has a kink, a jump or an edge; check a little way off."
    return "the gradient is too small to measure; check where the function is less flat."
