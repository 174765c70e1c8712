"""`Tensor`: an array that remembers how it was made, and can send a gradient back that way."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import errors, events
from .backprop import backpropagate, seed_for
from .graph import Node, read_only, writable
from .hints import Like
from .modes import refuse_in_trace, tape
from .op import GIVEN
from .operands import as_array, floating
from .operators import Operators
from .ops import sums
from .ops.arithmetic import add, divide, multiply, subtract


class Tensor(Operators):
    """An array for which `backward` can compute gradients.

    Each operator and method calls an operation, as the five below do. The rest are in `Operators`.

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
        if not isinstance(requires_grad, bool):
            errors.check_flag(requires_grad)
        for listener in events.tensor_given:
            listener(data, requires_grad)
        self.requires_grad, self.name = requires_grad, name
        if tape.get() is not None and isinstance(data, Tensor) and not data.requires_grad:
            # While `compile` traces, the copy is an operation, and so is redone for each batch.
            twin = data.astype(dtype or data.dtype)
            self.value, self.origin = twin.value, twin.origin
        else:
            self.value, self.origin = _own_copy(data, requires_grad, dtype), GIVEN

    def __add__(self, other: Like[Tensor]) -> Tensor:
        return add(self, other)

    def __sub__(self, other: Like[Tensor]) -> Tensor:
        return subtract(self, other)

    def __mul__(self, other: Like[Tensor]) -> Tensor:
        return multiply(self, other)

    def __truediv__(self, other: Like[Tensor]) -> Tensor:
        return divide(self, other)

    def sum(self, *arguments: Any, **options: Any) -> Tensor:
        """The sum along `axis`, or of everything."""
        return sums.sum(self, *arguments, **options)

    def backward(self, gradient: Like[Tensor] | None = None) -> None:
        """Set `.grad` of every tensor on the way here. Leaves add to the gradient they had."""
        if tape.get() is not None:
            raise errors.in_trace("calling backward()")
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
        refuse_in_trace("reading a tensor's value")
        for listener in events.data_read:
            listener(self)
        return writable(self)

    @data.setter
    def data(self, data: Like[Tensor]) -> None:
        if data is not self.value:  # `w.data -= x` hands back the same array
            refuse_in_trace("setting a tensor's value")
            self.value = _own_copy(data, self.requires_grad)


def _own_copy(data: object, requires_grad: bool, dtype: DTypeLike | None = None) -> np.ndarray:
    array = np.array(as_array(data), dtype)
    return read_only(floating(array) if requires_grad else array)  # a gradient needs fractions


def store(gradients: Mapping[Node, np.ndarray]) -> None:
    """Put a pass's gradients into `.grad`: all of them or, if a sum fails, none."""
    for listener in events.gradients_found:
        listener(gradients)
    totals, taken = {}, set()
    for x, g in gradients.items():
        if x.grad is not None and x.is_leaf:
            g = np.asarray(add(x.grad, g))
        # Users change `.grad` in place, so each must be an array of its own. But `add` hands one
        # g to both its inputs, `reshape` hands on a view of it, and a sum may be a bare number.
        elif id(g) in taken or g.base is not None or not g.flags.writeable:
            g = np.array(g)
        totals[x] = g
        taken.add(id(g))
    for x, total in totals.items():
        x.grad = total
