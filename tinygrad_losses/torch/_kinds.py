"""Dtypes, sizes and devices, and PyTorch's rules for mixing dtypes."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.operands import operand
from ._coverage import only


class dtype:
    """A type of element, such as torch.float32. NumPy's functions take it as their own."""

    def __init__(self, name: str) -> None:
        self.dtype = np.dtype(name)
        self.is_floating_point = self.dtype.kind == "f"

    def __repr__(self) -> str:
        return f"torch.{self.dtype.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return DTYPES.get, (self.dtype.name,)


_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
ALIASES = {"half": "float16", "float": "float32", "double": "float64", "short": "int16",
           "int": "int32", "long": "int64"}  # fmt: skip
DTYPES = {name: dtype(name) for name in _NAMES.split()}
DTYPES |= {alias: DTYPES[name] for alias, name in ALIASES.items()}


class Size(tuple[int, ...]):
    """A shape."""

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __getitem__(self, key: Any) -> Any:
        return Size(tuple(self)[key]) if isinstance(key, slice) else tuple(self)[key]

    def numel(self) -> int:
        """The number of elements."""
        return math.prod(self)


class device(str):
    """Where a tensor lives, which here is always the CPU."""

    type = "cpu"

    def __new__(cls, type: object = "cpu") -> device:
        only("device", type, "cpu", "cpu:0", None)
        return super().__new__(cls, "cpu")

    def __repr__(self) -> str:
        return "device(type='cpu')"


cuda = SimpleNamespace(is_available=lambda: False, device_count=lambda: 0)
backends = SimpleNamespace(mps=SimpleNamespace(is_available=lambda: False))


def promoted(*operands: Any, real: bool = False) -> list[Any]:
    """The operands in one dtype. With `real`, that is float32 if none of them is a float.

    Floats outrank integers, and those outrank bools. Within a rank, a tensor with axes outranks
    one without, which outranks a plain number.
    """
    given = [_plain(x) for x in operands]
    ranked = [(_rank(x), _dtype(x)) for x in given if x is not None]
    top = max(rank for rank, _ in ranked)
    common = np.result_type(*(kind for rank, kind in ranked if rank == top))
    if real and common.kind != "f":
        common = np.dtype(np.float32)
    return [x.astype(common) if getattr(x, "dtype", common) != common else x for x in given]


def _plain(x: Any) -> Any:
    if x is None or isinstance(x, Node):
        return x
    return (
        x.item() if isinstance(x, np.generic) else x if isinstance(x, int | float) else operand(x)
    )


def _dtype(x: Any) -> np.dtype[Any]:
    return np.dtype(getattr(x, "dtype", np.float32 if isinstance(x, float) else type(x)))


def _rank(x: Any) -> tuple[int, int]:
    return {"b": 0, "f": 2}.get(_dtype(x).kind, 1), min(getattr(x, "ndim", -1), 1)
