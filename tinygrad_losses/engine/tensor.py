"""`Tensor`: an array that remembers how it was made, and can send a gradient back that way."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from . import guards, memory, modes
from .backprop import backpropagate, seed_for
from .graph import Node
from .hints import Like
from .manners import Manners, start


class Tensor(Manners):
    """An array for which `backward` can compute gradients.

    Its operators and methods (in manners.py) are NumPy's, and each calls an operation.

    >>> x = Tensor([1, 2, 3], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4., 6.])
    """

    def __init__(
        self,
        data: Like[Tensor],
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        guards.check_flag(data, requires_grad)
        self.value, self.origin = start(data, requires_grad, dtype)
        self.requires_grad, self.name = requires_grad, name

    def backward(self, gradient: Like[Tensor] | None = None) -> None:
        """Set `.grad` of every tensor on the way here. Leaves add to the gradient they had."""
        modes.refuse_in_trace("calling backward()")
        store(backpropagate(self, seed_for(self, gradient)))

    def zero_grad(self) -> None:
        """Forget the gradient: `.grad` becomes None."""
        self.grad = None

    def named(self, name: str) -> Self:
        """Set the name that drawings, explanations and compiled source show; return the tensor."""
        self.name = name
        return self

    @property
    def data(self) -> np.ndarray:
        """The values, as an array that is free to be changed: graphs keep what they saw."""
        modes.refuse_in_trace("reading a tensor's value")
        guards.note_read(self)
        return memory.lent(self)

    @data.setter
    def data(self, data: Like[Tensor]) -> None:
        if data is not self.value:  # `w.data -= x` hands back the same array
            modes.refuse_in_trace("setting a tensor's value")
            self.value, _ = start(data, self.requires_grad)


def store(gradients: Mapping[Node, np.ndarray]) -> None:
    """Put a pass's gradients into `.grad`: all of them or, if a sum fails, none."""
    guards.check_pass(gradients)
    totals = memory.unshared(gradients.values())  # rules may hand one array to several tensors
    for i, x in enumerate(gradients):
        if x.grad is not None and x.is_leaf:
            totals[i] = added(x.grad, totals[i])
    for x, total in zip(gradients, totals, strict=True):
        x.grad = total


@np.errstate(all="ignore")
def added(earlier: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """What `.grad` becomes."""
    return np.asarray(earlier + gradient)
