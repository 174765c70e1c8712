"""Guards around the functions that users write for operations of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph import Node
from ..operands import as_array
from ..pieces import Pieces
from .warning import PACKAGE

if TYPE_CHECKING:
    from ..op import Op


def is_ours(function: object) -> bool:
    """Whether a function is NumPy's or this package's, and so never writes into an argument."""
    module = getattr(function, "__module__", None) or ""
    ours = module.startswith(f"{PACKAGE}.") and not isinstance(function, OnCopies)
    return ours or isinstance(function, np.ufunc)


def isolated(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's function, given copies: its `g *= 2` must not reach the tensors that share `g`."""
    return function if is_ours(function) else OnCopies(function)


class OnCopies:
    """A function that is called on copies of its arrays. Unlike a closure, it can be pickled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        result = self.__wrapped__(*map(_copied, arguments), **options)
        return _copied(result)  # it may be a buffer that the function uses again


def _copied(x: Any) -> Any:
    return x.copy() if isinstance(x, np.ndarray) else x


def returned(op: Op, result: Any) -> Any:
    """What a rule returned, as an array or as pieces of one."""
    if result is None:
        raise TypeError(f"a rule of {op.name} returned None; it must return the gradient")
    if isinstance(result, Pieces):
        return result
    # A copy, since `.grad` may keep it, and it may be the array of a tensor that the rule holds.
    return np.array(result.value if isinstance(result, Node) else as_array(result))


def check_broadcast(op: Op, expected: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """Only an operation that broadcasts may have its gradient summed: that would hide a fault."""
    if not (op.broadcasts and stretches(expected, shape)):
        raise ValueError(
            f"a rule of {op.name} returned shape {shape} for an input of shape {expected}; they "
            f"must match (if {op.name} broadcasts its inputs, pass broadcasts=True to define_op)"
        )


def stretches(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    """Whether broadcasting can turn the first shape into the second."""
    if len(small) > len(large):
        return False
    end = large[len(large) - len(small) :]
    return small == end or all(a in (1, b) for a, b in zip(small, end, strict=True))
