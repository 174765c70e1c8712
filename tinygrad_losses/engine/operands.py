"""Sorting what an operation is given into tensors, arrays and plain numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .graph import Node
from .hints import Like, T

if TYPE_CHECKING:
    from .op import Op
    from .tensor import Tensor

# Numbers stay unwrapped so that float32 * 2.0 is float32; the rest are parts of an index.
PLAIN = frozenset({int, float, bool, slice, type(None), type(...)})


class Wrapper:
    """Another spelling of a tensor, such as PyTorch's. It may stand wherever its tensor may."""

    tensor: Tensor

    @staticmethod
    def taking_tensors(f: Callable[..., Any], given: Sequence[Any]) -> Callable[..., Any]:
        """`f`, which was written for arguments like those `given`, as a function of tensors."""
        wrapper = next((x for x in given if isinstance(x, Wrapper)), None)
        return f if wrapper is None else lambda *tensors: f(*map(wrapper.around, tensors))

    def around(self, tensor: Tensor) -> Wrapper:
        """A wrapper of the same kind for another tensor."""
        raise NotImplementedError


def unwrapped(x: Any) -> Any:
    """The tensor inside a wrapper. Anything else is itself."""
    return x.tensor if isinstance(x, Wrapper) else x


def admitted(op: Op, arguments: Sequence[Any]) -> tuple[list[Any], list[Any], Node | None]:
    """The arguments as tensors, arrays and plain numbers; their values; and the first tensor."""
    if len(arguments) != len(op.rules):
        raise TypeError(
            f"{op.name} got {len(arguments)} input(s) but has {len(op.rules)} rule(s); "
            "an operation has one rule for each input"
        )
    inputs, values = [], []
    tensor: Any = None
    for x in arguments:
        if op.about.real:
            x = floating(x)
        elif not (isinstance(x, Node) or type(x) in PLAIN):
            x = operand(x)
        inputs.append(x)
        if isinstance(x, Node):
            x, tensor = x.value, x if tensor is None else tensor
        values.append(x)
    return inputs, values, tensor


def as_array(x: object) -> np.ndarray:
    """`x` as an array of real numbers."""
    array = np.asarray(x)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"expected real numbers, got {type(x).__name__} of dtype {array.dtype}")
    return array


def operand(x: Like[T]) -> T:
    """`x` as something that has a shape. A list that holds tensors is stacked into one."""
    if isinstance(x, Node) or (type(x) is np.ndarray and x.dtype.kind in "fiub"):
        return x  # type: ignore[return-value]
    if isinstance(x, list | tuple) and _holds_a_tensor(x):
        from .ops.arrays import stack  # an operation itself, which imports this module

        return cast("T", stack(x))
    return cast("T", x.tensor if isinstance(x, Wrapper) else as_array(x))


def _holds_a_tensor(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, Node | Wrapper) for kind in kinds):
        return True
    nested = list in kinds or tuple in kinds
    return nested and any(_holds_a_tensor(x) for x in items if isinstance(x, list | tuple))


def floating(x: Like[T]) -> T:
    """`x` with integers made float64. In uint8, 1 - 3 is 254 and exp(12) is inf."""
    y = operand(x)
    return y if y.dtype.kind == "f" else y.astype(np.float64)
