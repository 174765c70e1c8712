"""Slips in training loops: gradients that are stale, doubled, cleared or never computed."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence

import numpy as np

from .. import memory, modes
from ..graph import Node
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
    "step(), on a loss that was computed from this optimiser's parameters."
)
_REBUILT = (
    "the last backward() reached tensors that no optimiser holds, and missed parameters of this "
    "one, so part of the model never trains. If the model or a layer was made anew, make the "
    "optimiser anew too, after it."
)
_BYPASSED = (
    "a parameter of shape {} is read through .data at every step, but gets no gradient, so it "
    "never trains. .data is a plain array, outside the graph. In forward, use the tensor itself."
)


class _Latest(threading.local):
    done = Pass([])


_latest = _Latest()


def check_pass(reached: Iterable[Node]) -> None:
    """Look over the tensors of a backward pass, before their gradients are stored."""
    done, leaves, revisited = Pass([]), [], []
    for x in reached:
        if not x.origin.inputs:
            leaves.append(x)
        elif x.grad is not None:
            revisited.append(x)
    if revisited and _check_old_graph(reached, revisited):
        leaves = []  # one slip, one warning
    for leaf in leaves:
        note = notes(leaf)
        note.mixed = leaf.grad is not None and _will_mix(leaf, note)
        note.reached_by, note.value_then = done, memory.snapshot(leaf)
        if note.optimised:
            done.trains = True
        else:
            done.strays.append(leaf.value.shape)
    _latest.done = done


def _will_mix(leaf: Node, note: Notes) -> bool:
    """Mixing is a slip only once the mixture is used: a GAN's critic has its own cleared first."""
    if note.value_then is None or not np.any(leaf.grad):
        return False
    moved = not memory.same(leaf.value, note.value_then)
    if moved and note.mixed and not note.optimised:
        warn(_NOT_ZEROED)
    return moved or note.mixed


def _check_old_graph(reached: Iterable[Node], revisited: list[Node]) -> bool:
    for node in revisited:
        for x, seen in zip(node.origin.inputs, node.origin.seen, strict=True):
            trained = isinstance(x, Node) and x.is_leaf and x.requires_grad
            if trained and _moved_since_its_pass(x) and not memory.same(x.value, seen):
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
    notes(x).updates = notes(x.origin.inputs[0]).updates + 1
    if notes(x).updates == most:
        warn(_ENDLESS)


def note_read(x: Node) -> None:
    """Count a use of `.data`."""
    if x.requires_grad and modes.recording.get():
        notes(x).reads += 1


def note_optimised(params: Sequence[Node]) -> None:
    """An optimiser has taken these parameters."""
    for parameter in params:
        notes(parameter).optimised = True


def check_step(params: Sequence[Node]) -> None:
    """Look over the gradients that an optimiser is about to use."""
    done, missed, reads = _latest.done, [], 0
    for parameter in params:
        if parameter.requires_grad:
            note = notes(parameter)
            if parameter.grad is None or note.reached_by is not done:
                missed.append(parameter)
                continue
            if note.mixed:
                warn(_NOT_ZEROED)
            reads, note.reads, note.steps_bypassed = reads or note.reads, 0, 0
    if missed:
        _check_missed(missed, params, done, reads)


def _check_missed(missed: list[Node], params: Sequence[Node], done: Pass, usual_reads: int) -> None:
    # A gradient that was set by hand, or by a pass since the last update, is as good as any.
    idle = [p for p in missed if p.grad is None or _moved_since_its_pass(p)]
    if any(p.grad is not None and notes(p).mixed for p in missed):
        warn(_NOT_ZEROED)
    unreached = [p for p in idle if notes(p).reached_by is not done]
    all_idle = len(idle) == sum(p.requires_grad for p in params)
    if all_idle and len(unreached) < len(idle):
        warn(_CLEARED)
    elif any(p.shape in done.strays for p in unreached):
        warn(_REBUILT)
    elif all_idle and not done.trains and all(p.grad is None for p in idle):
        warn(_NO_BACKWARD)
    for parameter in unreached:
        note = notes(parameter)
        # Logging reads every parameter alike. A forward pass reads this one more.
        bypassed = note.reads > usual_reads and note.reached_by is None and not all_idle
        note.reads, note.steps_bypassed = 0, (note.steps_bypassed + 1) * bypassed
        if note.steps_bypassed == 2:
            warn(_BYPASSED.format(parameter.shape))


def _moved_since_its_pass(parameter: Node) -> bool:
    then = notes(parameter).value_then
    return then is not None and not memory.same(parameter.value, then)
