"""The gradient of a large tensor that is read a little at a time, as by a loop over it.

Each `x[i]` sends back zeros, but for one place. Writing out and adding all those zeros would take
time that grows with the square of the length, so the pieces are listed, and placed all at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

SMALL = 256  # elements: up to here, zeros cost less than keeping a list
FEW = 4  # pieces, which are as soon added one by one


class Pieces:
    """A gradient that is not yet written out. Only the backward loop holds one."""

    __array_ufunc__ = None  # `array + pieces` is left to us

    def __init__(self, g: Any, key: tuple[Any, ...], shape: tuple[int, ...]) -> None:
        self.shape, self.dtype = shape, g.dtype
        self.before_placing: Callable[[], None] = lambda: None  # for the compiler's comments
        self._pieces, self._rest = [(g, key)], None

    def __add__(self, other: Any) -> Pieces:
        if isinstance(other, Pieces):
            self._pieces += other._pieces
        else:
            self._rest = other if self._rest is None else self._rest + other
        return self

    __radd__ = __add__

    def placed(self) -> Any:
        """The gradient itself. It is made by operations, and so can be differentiated."""
        from .ops.arrays import concatenate, index, reshape, scatter  # whose rules make pieces

        self.before_placing()
        if len(self._pieces) <= FEW:
            parts = [scatter(g, key, self.shape) for g, key in self._pieces]
        else:
            positions = np.arange(math.prod(self.shape)).reshape(self.shape)
            values = concatenate(g.reshape(-1) for g, _ in self._pieces)
            places = concatenate(index(positions, key).reshape(-1) for _, key in self._pieces)
            parts = [reshape(scatter(values, (places,), (positions.size,)), self.shape)]
        return sum(parts[1:] + [self._rest] * (self._rest is not None), start=parts[0])


def whole(gradient: Any) -> Any:
    """A gradient, written out if it was in pieces."""
    return gradient.placed() if type(gradient) is Pieces else gradient
