"""Running a loss function and its backward pass on tensors, so that both become one graph."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.backprop import backpropagate, seed_for
from ..engine.derivatives import on_tensors
from ..engine.errors import TraceError
from ..engine.graph import Node, identical, topological_order
from ..engine.modes import recording, setting, tape
from ..engine.operands import unwrapped
from ..engine.ops.indexing import Sparse
from ..engine.tensor import Tensor
from . import spelling


@dataclass(frozen=True)
class Application:
    """One use of a rule: the operations that it ran, the last of which is `x`'s gradient so far."""

    rule: str
    x: Node
    nodes: list[Node]


@dataclass(frozen=True)
class Traced:
    """A forward and a backward pass, as the operations that they ran."""

    arguments: list[Tensor]
    forward: list[Node]
    loss: Node
    seed: Node
    backward: list[Application]
    gradients: dict[Tensor, Tensor]  # of the parameters that the loss depends on

    def leaves(self) -> list[Node]:
        """The tensors that the forward pass started from, besides its arguments."""
        given = set(self.arguments)
        return [
            x for x in topological_order(self.loss, *self.forward) if x.is_leaf and x not in given
        ]

    def needed(self) -> list[Node]:
        """Only what the loss, a gradient or a check depends on: there is no dead code."""
        pinned = filter(spelling.is_pinned, self.forward)
        return topological_order(*pinned, self.loss, *self.gradients.values())

    def values(self) -> dict[Node, np.ndarray]:
        """What each tensor held in the trace. The parameters have been updated since."""
        uses = (zip(x.origin.inputs, x.origin.seen, strict=True) for x in self.needed())
        return {x: seen for pairs in uses for x, seen in pairs if isinstance(x, Node)}

    def constants_differ(self, other: Traced) -> bool:
        """Whether two traces of one call took in different numbers."""
        ours, theirs = self._constants(), other._constants()
        return len(ours) != len(theirs) or not all(map(identical, ours, theirs))

    def _constants(self) -> list[np.ndarray]:
        return [
            np.asarray(seen)
            for origin in (node.origin for node in self.forward)
            for x, seen in zip(origin.inputs, origin.seen, strict=True)
            if isinstance(x, np.ndarray | float) or (isinstance(x, Node) and x.is_leaf)
        ]


def trace(
    loss_function: Callable[..., Tensor], params: Sequence[Tensor], arrays: Sequence[np.ndarray]
) -> Traced:
    """Record `loss_function(*arrays)` and the engine's own backward pass through it."""
    names = _argument_names(loss_function, len(arrays))
    arguments = [Tensor(array, name=name) for array, name in zip(arrays, names, strict=True)]
    forward: list[Node] = []
    with setting(tape, forward), setting(recording, True):
        loss = unwrapped(loss_function(*arguments))
    seed = Tensor(seed_for(loss))
    recorded = {x.origin for x in forward}  # a copy of a tensor shares its origin
    if any(not x.is_leaf and x.origin not in recorded for x in topological_order(loss, *forward)):
        raise TraceError(
            "the loss function uses a tensor that was computed outside it, which would go stale; "
            "compute it inside the function, or detach() it outside"
        )

    backward: list[Application] = []

    def begin(rule: str, x: Node) -> None:
        backward.append(Application(rule, x, []))
        tape.set(backward[-1].nodes)  # until the next step, so it also gets the loop's sum

    def step(node: Node, position: int, g: Tensor) -> Any:
        rule = f"{node.origin.op.name}: {node.origin.rule(position).formula}"
        begin(rule, x := node.origin.inputs[position])
        contribution: Any = on_tensors(node, position, g)
        if isinstance(contribution, Sparse):
            contribution.on_dense = lambda: begin(rule, x)
        return contribution

    with setting(tape, []), setting(recording, False):
        gradients = backpropagate(loss, seed, step)
    reached = {p: gradients[p] for p in params if p in gradients}
    return Traced(arguments, forward, loss, seed, backward, reached)


def _argument_names(function: Callable[..., Tensor], count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return (names + ["array"] * count)[:count]
