"""What the listeners remember about a tensor. Copies and pickles of the tensor leave it behind."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..engine.graph import Node


@dataclass(slots=True, eq=False)
class Pass:
    """One backward pass. It holds no tensor, so it keeps no graph alive."""

    strays: list[tuple[int, ...]]  # the shapes of the leaves that no optimiser holds
    trains: bool = False  # whether it reached any that an optimiser does hold


@dataclass(slots=True)
class Notes:
    """The notes on one tensor."""

    optimized: bool = False  # whether an optimiser holds it
    reached_by: Pass | None = None  # the latest pass that gave it a gradient
    value_then: np.ndarray | None = None  # its values at that pass
    stepped: bool = False  # whether an optimiser has stepped since that pass
    idle_after: Pass | None = None  # the latest pass, when a step last found no gradient at all
    uncleared: int = 0  # updates in a row after which its .grad was left as it was
    grad_size: float = 0.0  # the norm of that .grad, when last seen
    rate: float = 0.0  # what the latest of those updates multiplied .grad by
    bypasses: int = 0  # passes that met its .data as a constant, and never the tensor
    chain: int = 0  # how many `w = w - change` led to it


def notes(x: Node) -> Notes:
    """The tensor's notes, made when they are first needed."""
    found: Notes | None = getattr(x, "_notes", None)
    if found is None:
        found = x._notes = Notes()  # type: ignore[attr-defined]
    return found
