"""Habits from PyTorch that mean something else here."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.errors import NOT_A_SHAPE
from .warning import warn


def check_flag(data: object, requires_grad: object) -> None:
    """Tensor(2, 1) is no 2 × 1 tensor."""
    if type(data) is int and requires_grad and not isinstance(requires_grad, bool | np.bool_):
        warn(NOT_A_SHAPE.format(requires_grad))


def check_transpose(axes: tuple[Any, ...]) -> None:
    """PyTorch's transpose swaps two axes. NumPy's lists the new order of them all."""
    if len(axes) == 2 and axes[0] in (0, -2) and axes[1] in (1, -1):
        warn(
            f"transpose{axes} changes nothing: as in NumPy, it lists the new order of the axes, "
            "and that is the order they have. To swap them, write x.T."
        )
