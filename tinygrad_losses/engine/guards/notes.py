"""What the guards remember about a tensor. Copies and pickles of the tensor leave it behind."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graph import Node


@dataclass(slots=True, eq=False)
class Pass:
    """One backward pass. It holds no tensor, so it keeps no graph alive."""

    strays: list[tuple[int, ...]]  # the shapes of the leaves that no optimiser holds
    trains: bool = False  # whether it reached any other


@dataclass(slots=True)
class Notes:
    """The notes on one tensor."""

    reached_by: Pass | None = None
    value_then: np.ndarray | None = None  # its values at that pass
    mixed: bool = False  # whether .grad sums gradients that were taken at different values
    optimised: bool = False
    reads: int = 0  # of .data, since its optimiser's last step
    steps_bypassed: int = 0  # in a row, in which it was read but got no gradient
    updates: int = 0  # how many `w = w - change` led to it
    cut_by: str = ""  # why it has no graph, though it came from a tensor that has one


def notes(x: Node) -> Notes:
    """The tensor's notes, made when they are first needed."""
    found: Notes | None = getattr(x, "_notes", None)
    if found is None:
        found = vars(x)["_notes"] = Notes()
    return found


def cut_by(x: object) -> str:
    """What cut a tensor off from the graph that it came from, if anything did."""
    return notes(x).cut_by if isinstance(x, Node) and hasattr(x, "_notes") else ""
