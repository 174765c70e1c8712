"""Running a loss function and its backward pass on tensors, so that both become one graph."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.backprop import backpropagate, history, seed_for
from ..engine.derivatives import on_tensors
from ..engine.op import Node, Rule, Value, recording, setting, tape
from ..engine.tensor import Tensor, TraceError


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
    gradients: dict[Tensor, Node]  # of the parameters that the loss depends on


def trace(
    loss_function: Callable[..., Value], params: Sequence[Tensor], arrays: Sequence[np.ndarray]
) -> Traced:
    """Record `loss_function(*arrays)` and the engine's own backward pass through it."""
    names = _argument_names(loss_function, len(arrays))
    arguments = [Tensor(array, name=name) for array, name in zip(arrays, names, strict=True)]
    forward: list[Node] = []
    with setting(tape, forward), setting(recording, True):
        loss = loss_function(*arguments)
    seed = Tensor(seed_for(loss))
    if any(node.inputs and node.birth < _first_birth(forward) for node in history(loss, *forward)):
        raise TraceError(
            "the loss function uses a tensor that was computed outside it, which would go stale; "
            "compute it inside the function, or detach() it outside"
        )

    backward: list[Application] = []
    recent: list[Node] = []

    def apply(rule: Rule, g: Value, node: Node) -> Value:
        result = on_tensors(rule, g, node)
        return result if result is None or isinstance(result, Node) else Tensor(result)

    def listen(node: Node, position: int, *_: Value) -> None:
        assert node.op is not None
        rule = node.op.rules[position]
        assert rule is not None
        description = f"{node.op.name}: {rule.formula}"
        backward.append(Application(description, node.inputs[position], recent.copy()))
        recent.clear()

    with setting(tape, recent), setting(recording, False):
        gradients = backpropagate(loss, seed, apply, listen)
    reached = {p: gradients[p] for p in params if p in gradients}
    return Traced(arguments, forward, loss, seed, backward, reached)


def _first_birth(nodes: list[Node]) -> float:
    return nodes[0].birth if nodes else np.inf


def _argument_names(function: Callable[..., Value], count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return (names + ["array"] * count)[:count]
