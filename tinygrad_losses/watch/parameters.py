"""A parameter that is not a leaf, and so would be left out of training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..engine.graph import Node
from ..engine.operands import unwrapped
from .warning import warn


def note_inputs(inputs: Sequence[Any]) -> None:
    """What a module makes of its inputs is an activation, never a parameter."""
    for x in inputs:
        if getattr(x, "requires_grad", False) and x.is_leaf:
            vars(unwrapped(x))["_is_input"] = True  # unlike its notes, this holds for a copy too


def check_members(members: Mapping[str, Node]) -> None:
    """Warn of an attribute that is one leaf in disguise, if the module does not hold that leaf."""
    held = set(members.values())
    for path, member in members.items():
        if member.requires_grad and not member.is_leaf and _disguises_a_leaf(member, held):
            warn(
                f"{path} was computed from a tensor that requires gradients, so it is no leaf, and "
                "parameters() and state_dict() leave it out. Do the arithmetic first, as in "
                "Tensor(values * 0.5, requires_grad=True), and update it with `w.data -= ...`."
            )


def _disguises_a_leaf(member: Node, held: set[Node]) -> bool:
    x = member
    while not x.is_leaf:
        sources = {n for n in x.origin.inputs if isinstance(n, Node) and n.requires_grad}
        if len(sources) != 1 or (x := sources.pop()).size != member.size:
            return False
    return x not in held and "_is_input" not in vars(x)
