"""Names for the type checker. Nothing here affects a computation.

`def f(x: Like[T]) -> T` reads: a tensor for a tensor, and an array for anything else.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from .tensor import Tensor

    T = TypeVar("T", Tensor, np.ndarray, default=np.ndarray)
else:
    from typing import TypeVar

    T = TypeVar("T")

Numbers: TypeAlias = np.ndarray | np.generic | float | Sequence[Any]
Like: TypeAlias = T | Numbers
Axis: TypeAlias = int | tuple[int, ...] | None
Shape: TypeAlias = int | Sequence[int]
