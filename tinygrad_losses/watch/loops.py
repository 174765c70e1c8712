"""Mistakes in training loops: gradients that are stale, doubled, cleared or never computed."""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..engine.graph import Node, identical, snapshot
from .notes import Notes, Pass, notes
from .warning import warn

LONGEST_CHAIN = 5  # of updates that stay in the graph
LONGEST_INNER_LOOP = 30  # with `grad`, where a short chain may be meant, as in meta-learning

_NOT_ZEROED = (
    "the parameters were updated, but their gradients were not cleared. backward() adds to .grad, "
    "so each update repeats all the earlier ones. Call zero_grad() before each backward()."
)
_STALE = (
    "backward() went through a graph that was built before the parameters were last updated, so "
    "it repeats old gradients. Compute the loss anew inside the loop. Keep a running total with "
    "`total += loss.item()`, and detach() whatever else is carried from step to step."
)
_ENDLESS = (
    "each update, as in `w = w - lr * w.grad`, makes a new tensor that remembers the last, so the "
    "graph grows and every step is slower. Update in place: `w.data -= lr * w.grad`, and then "
    "`w.zero_grad()`."
)
_CLEARED = (
    "step() changed nothing, because the gradients were cleared after the last backward(). The "
    "order is zero_grad(), backward(), step()."
)
_NO_BACKWARD = (
    "step() changed nothing, because no parameter has a gradient. Call loss.backward() before "
    "step(), on a loss that was computed from this optimiser's parameters. If the model was made "
    "anew, make the optimiser anew too."
)
_REBUILT = (
    "the last backward() reached tensors that no optimiser holds, and missed parameters of this "
    "one, so part of the model never trains. If the model or a layer was made anew, make the "
    "optimiser anew too, after it."
)


class _Latest(threading.local):
    done = Pass([])


_latest = _Latest()


def check_pass(gradients: Mapping[Node, np.ndarray]) -> None:
    """Look over a backward pass, before its gradients are stored."""
    done = _latest.done = Pass([])
    revisited = [x for x in gradients if x.grad is not None]
    if revisited and _repeats_old_gradients(gradients, revisited):
        return  # one mistake, one warning
    for x in revisited:
        if x.is_leaf:
            _check_uncleared(x, gradients)
    for x in gradients:
        if not x.origin.inputs:
            note = notes(x)
            note.reached_by, note.value_then, note.stepped = done, snapshot(x), False
            if x.grad is None:
                note.uncleared = 0
            if note.optimized:
                done.trains = True
            elif not hasattr(x, "_is_input"):
                done.strays.append(x.shape)


def _check_uncleared(leaf: Node, gradients: Mapping[Node, np.ndarray]) -> None:
    """Count the updates that a gradient has outlived. It is a mistake only once it is used."""
    note, size = notes(leaf), _size(leaf.grad)
    if size == 0 or size < note.grad_size:  # cleared, or made to fade as in `w.grad *= 0.9`
        note.uncleared = 0
    elif (note.stepped or not note.optimized) and _moved_since_its_pass(leaf):
        note.uncleared += 1
        if not note.optimized and note.uncleared <= 2:  # an optimiser's are judged at its step
            earlier_rate, note.rate = note.rate, _rate(leaf, note)
            # Unless all the leaves are like it, this may be a target network, or an input whose
            # gradients are summed along a path.
            is_used = math.isclose(note.rate, earlier_rate, rel_tol=1e-2)
            if note.uncleared == 2 and (is_used or not any(map(_is_cleared_or_still, gradients))):
                warn(_NOT_ZEROED)
    note.grad_size = _size(leaf.grad + gradients[leaf]) if note.uncleared else 0.0


@np.errstate(all="ignore")
def _rate(leaf: Node, note: Notes) -> float:
    """The r for which the latest update was `leaf -= r * leaf.grad`, or NaN if there is none."""
    change, gradient = np.ravel(note.value_then - leaf.value), np.ravel(leaf.grad)  # type: ignore[arg-type]
    rate = float(change @ gradient / (gradient @ gradient))
    return rate if _size(change - rate * gradient) <= 1e-2 * _size(change) else math.nan


def _is_cleared_or_still(x: Node) -> bool:
    is_known = x.is_leaf and notes(x).reached_by is not None
    return is_known and (_size(x.grad) == 0 or not _moved_since_its_pass(x))


@np.errstate(all="ignore")
def _size(gradient: np.ndarray | None) -> float:
    return 0.0 if gradient is None else float(np.linalg.norm(np.asarray(gradient, float)))


def _repeats_old_gradients(reached: Iterable[Node], revisited: list[Node]) -> bool:
    """Look over a pass that meets tensors of an earlier one."""
    for node in revisited:
        for position, x in node.origin.routes():
            is_updated = x.is_leaf and _moved_since_its_pass(x)
            if is_updated and not identical(x.value, node.origin.seen[position]):
                warn(_STALE)
                return True
    for x in reached:
        if x.grad is None and _is_update(x) and x.origin.inputs[0].grad is not None:
            _count_update(x, LONGEST_CHAIN)
    return False


def check_grad(inputs: Sequence[Node]) -> None:
    """Look over the tensors that `grad` is asked about."""
    for x in filter(_is_update, inputs):
        _count_update(x, LONGEST_INNER_LOOP)


def _is_update(x: Node) -> bool:
    """Whether x is an earlier tensor, plus or minus something that has no gradient."""
    if x.is_leaf or x.origin.op.about.role != "sums":
        return False
    earlier, change = x.origin.inputs
    moves = getattr(earlier, "requires_grad", False) and earlier.shape == x.shape
    return moves and not (isinstance(change, int) or getattr(change, "requires_grad", False))


def _count_update(x: Node, most: int) -> None:
    notes(x).chain = notes(x.origin.inputs[0]).chain + 1
    if notes(x).chain == most:
        warn(_ENDLESS)


def note_optimized(params: Sequence[Node]) -> None:
    """An optimiser has taken these parameters."""
    for parameter in params:
        notes(parameter).optimized = True


def check_step(params: Sequence[Node]) -> None:
    """Look over the gradients that an optimiser is about to use."""
    done, missed = _latest.done, []
    for parameter in params:
        if parameter.requires_grad:
            note = notes(parameter)
            note.stepped = True
            if parameter.grad is None or note.reached_by is not done:
                missed.append(parameter)
            if note.uncleared and parameter.grad is not None:
                note.grad_size = _size(parameter.grad)  # it may have been clipped since the pass
                if note.uncleared >= 2:  # after one update, fading cannot yet be told from this
                    warn(_NOT_ZEROED)
    if missed:
        _check_missed(missed, params, done)


def _check_missed(missed: list[Node], params: Sequence[Node], done: Pass) -> None:
    """Say why parameters have no gradient from the latest pass, unless they are merely unused."""
    # A gradient that was set by hand, or by a pass since the last update, is as good as any.
    idle = [p for p in missed if p.grad is None or _moved_since_its_pass(p)]
    unreached = Counter(p.shape for p in idle if notes(p).reached_by is not done)
    all_idle, strays = len(idle) == sum(p.requires_grad for p in params), Counter(done.strays)
    if all_idle and unreached.total() < len(idle):
        warn(_CLEARED)
    # A new layer has the shapes of the one that it replaced. A teacher has others too.
    elif strays & unreached and (all_idle or strays <= unreached):
        warn(_REBUILT)
    elif all_idle and all(p.grad is None for p in idle):
        # Another optimiser's pass excuses one idle step, as when two heads take turns.
        if not done.trains or notes(idle[0]).idle_after is done:
            warn(_NO_BACKWARD)
        notes(idle[0]).idle_after = done


def _moved_since_its_pass(parameter: Node) -> bool:
    then = notes(parameter).value_then
    return then is not None and not identical(parameter.value, then)
