"""How every loss ends: a mean or a sum, and names for the drawing."""

from __future__ import annotations

from typing import Literal

from ..engine.graph import Node
from ..engine.hints import T
from ..engine.ops.reductions import mean
from ..engine.ops.sums import sum

Reduction = Literal["mean", "sum", "none"]


def reduced(name: str, losses: T, reduction: Reduction) -> T:
    """The mean or the sum of the losses, or all of them, under this name."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', but is {reduction!r}")
    if reduction != "none" and losses.ndim > 0:
        if isinstance(losses, Node) and losses.name is None:
            losses.name = WorkingName("losses")
        losses = mean(losses) if reduction == "mean" else sum(losses)
    return called(name, losses)


class WorkingName(str):
    """The name of a step inside a loss. A folded drawing takes that step for an unnamed one."""


def named(name: str, x: T) -> T:
    """`x`, under a working name."""
    return called(WorkingName(name), x)


def called(name: str, x: T) -> T:
    """`x`, which takes the name if it is a tensor."""
    if isinstance(x, Node):
        x.name = name
    return x
