"""Habits from PyTorch that mean something else here."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from .warning import warn

F = TypeVar("F", bound=Callable[..., Any])
_NUMPY_WORDS = {"dim": "axis", "keepdim": "keepdims"}
_OR_TORCH = "For PyTorch's spelling throughout, use `from tinygrad_losses import torch`."


def takes_axis(function: F) -> F:
    """The function, with a clear error for `dim=` and `keepdim=`."""

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        if options and (theirs := [word for word in _NUMPY_WORDS if word in options]):
            swaps = " and ".join(f"{_NUMPY_WORDS[word]}= for {word}=" for word in theirs)
            name = function.__qualname__.removesuffix(".__init__")
            raise TypeError(f"{name} follows NumPy: write {swaps}. {_OR_TORCH}")
        return function(*arguments, **options)

    return cast("F", checked)


def check_flag(data: object, requires_grad: object) -> None:
    """Tensor(2, 3) is no 2 × 3 tensor."""
    if requires_grad is None or isinstance(requires_grad, bool | np.bool_):
        return
    problem = (
        f"Tensor takes the values first, not a shape, so {requires_grad!r} was read as "
        "requires_grad, which is True or False. For a shape, write Tensor(np.zeros((2, 3))); "
        "for several values, Tensor([2, 3])."
    )
    if not (isinstance(requires_grad, int | np.integer) and requires_grad in (0, 1)):
        raise TypeError(problem)
    if type(data) is int and requires_grad:
        warn(problem)


def check_transpose(axes: tuple[Any, ...], ndim: int) -> None:
    """PyTorch's transpose swaps two axes. NumPy's lists the new order of them all."""
    if len(axes) != 2:
        return
    if ndim != 2:
        raise ValueError(
            f"transpose lists the new order of all {ndim} axes, as in NumPy, but got {axes}; "
            "to swap the last two, write x.mT"
        )
    if axes[0] in (0, -2) and axes[1] in (1, -1):
        warn(
            f"transpose{axes} changes nothing: as in NumPy, it lists the new order of the axes, "
            "and that is the order they have. To swap them, write x.T."
        )
