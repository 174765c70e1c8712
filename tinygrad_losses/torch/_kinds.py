"""Dtypes, sizes and devices, and PyTorch's rules for mixing dtypes."""

from __future__ import annotations

import math
from collections.abc import Iterable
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
        return dtype_named, (self.dtype.name,)


def dtype_named(name: str) -> dtype:
    return DTYPES[name]


_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
ALIASES = {"half": "float16", "float": "float32", "double": "float64", "short": "int16",
           "int": "int32", "long": "int64"}  # fmt: skip
DTYPES = {name: dtype(name) for name in _NAMES.split()}
DTYPES |= {alias: DTYPES[name] for alias, name in ALIASES.items()}
default = SimpleNamespace(dtype=np.dtype(np.float32))  # for floats, where none is asked for


class Size(tuple[int, ...]):
    """A shape."""

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __getitem__(self, key: Any) -> Any:
        return Size(tuple(self)[key]) if isinstance(key, slice) else tuple(self)[key]

    def numel(self) -> int:
        return math.prod(self)


class device(str):
    """Where a tensor lives, which here is always the CPU."""

    type = "cpu"

    def __new__(cls, type: object = "cpu") -> device:
        only("device", type, "cpu", "cpu:0", None)
        return super().__new__(cls, "cpu")

    def __repr__(self) -> str:
        return "device(type='cpu')"


cuda = accelerator = SimpleNamespace(is_available=lambda: False, device_count=lambda: 0)
cuda.manual_seed = cuda.manual_seed_all = lambda seed: None
backends = SimpleNamespace(mps=cuda, cudnn=SimpleNamespace())


def promoted(*operands: Any, real: bool = False) -> list[Any]:
    """The operands in one dtype, which with `real` is a float.

    Floats outrank integers, and those outrank bools. Within a rank, a tensor with axes outranks
    one without, which outranks a plain number.
    """
    own = {x.value.dtype.char if isinstance(x, Node) else None for x in operands}
    if own in ({"f"}, {"d"}):  # the usual case: all are float32, or all float64
        return [*operands]
    given = [_plain(x) for x in operands]
    kinds = [dtype_of(x) for x in given if x is not None]
    common = kinds[0]
    if any(isinstance(x, np.ndarray) for x in given):  # PyTorch leaves these to NumPy
        common = np.result_type(*kinds)
    elif len({*kinds}) > 1:
        axes = (min(getattr(x, "ndim", -1), 1) for x in given if x is not None)
        common = _widest(zip(kinds, axes, strict=True))
    return [cast(x, default.dtype if real and common.kind != "f" else common) for x in given]


def cast(x: Any, dtype: Any) -> Any:
    """A tensor or a number in this dtype, if there is one. Integers wrap round."""
    if x is None or dtype is None or getattr(x, "dtype", object) == np.dtype(dtype):
        return x
    is_float = np.dtype(dtype).kind == "f"
    if isinstance(x, int | float):
        return x if is_float else np.array(x).astype(dtype).item()
    return (x if is_float or isinstance(x, np.ndarray) else x.detach()).astype(dtype)


def dtype_of(x: Any) -> np.dtype[Any]:
    """Of a tensor, an array, a number, or a nested list of these."""
    if hasattr(x, "dtype"):
        kind: np.dtype[Any] = np.dtype(x.dtype)
        return kind
    if isinstance(x, int | float):
        return np.dtype(default.dtype if isinstance(x, float) else bool if type(x) is bool else int)
    if not isinstance(x, list | tuple | range):
        return np.asarray(x).dtype
    parts = {id(part) if hasattr(part, "__len__") else type(part): part for part in x}.values()
    return _widest((dtype_of(part), 0) for part in parts or [0.0])


def _widest(ranked: Iterable[tuple[np.dtype[Any], int]]) -> np.dtype[Any]:
    ranks = [(({"b": 0, "f": 2}.get(kind.kind, 1), rank), kind) for kind, rank in ranked]
    top = max(rank for rank, _ in ranks)
    return np.result_type(*{kind for rank, kind in ranks if rank == top})


def _plain(x: Any) -> Any:
    if x is None or isinstance(x, Node | int | float | np.generic):
        return x.item() if isinstance(x, np.generic) else x
    return operand(x)
