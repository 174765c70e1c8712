"""The graph: each tensor notes how it was made, and those notes are all there is to it."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .op import Op, Rule


@dataclass(slots=True, eq=False)
class Origin:
    """One call of an operation: result = op(*inputs, **options)."""

    op: Op
    options: Mapping[str, Any]
    inputs: Sequence[Any]
    seen: Sequence[Any]  # the inputs' values at the time, whatever happens to them later
    result: np.ndarray
    birth: int = field(default_factory=itertools.count(1).__next__)  # later than its inputs'

    def rule(self, position: int) -> Rule:
        """The rule for an input that has a derivative."""
        rule = self.op.rules[position]
        assert rule is not None
        return rule


class Node:
    """What the graph knows of a tensor. `Tensor` extends it, so operations need not import that."""

    value: np.ndarray
    origin: Origin  # a leaf's has no inputs
    requires_grad: bool = False
    grad: np.ndarray | None = None
    name: str | None = None

    @property
    def is_leaf(self) -> bool:
        """Whether the graph ends here: the tensor was given, or its making was not recorded."""
        return not self.origin.inputs

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self.value.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self.value.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.value.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the elements."""
        return self.value.dtype


def history(*outputs: Node) -> list[Node]:
    """The outputs and every tensor that they came from, each after its own inputs."""
    found, waiting = dict.fromkeys(outputs), list(outputs)
    while waiting:  # a loop, since recursion would overflow the stack on a long chain
        for x in waiting.pop().origin.inputs:
            if isinstance(x, Node) and x not in found:
                found[x] = None
                waiting.append(x)
    return sorted(found, key=attrgetter("origin.birth"))
