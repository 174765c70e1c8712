"""Tensor's methods: torch's functions again, their in-place forms, the operators and the casts."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.tensor import Tensor as Ours
from . import _creation, _functions, _kinds
from ._coverage import only, strict
from ._spelling import FUNCTIONS, Function, spelled
from ._tensor import Tensor, plain, wrap

METHODS = {
    name: function
    for name, function in FUNCTIONS.items()
    if function.__module__ == _functions.__name__ and "cat" not in name and name != "stack"
}


def to(
    self: Any, *targets: Any, dtype: Any = None, device: Any = None, non_blocking: bool = False
) -> Any:
    """The tensor in another dtype. It is on the CPU already, so there is nothing to wait for."""
    for target in (*targets, device):
        if isinstance(target, Ours | _kinds.dtype):
            dtype = target.dtype
        else:
            _kinds.device(target)
    if dtype is None or np.dtype(dtype) == self.dtype:
        return self
    return (self if np.dtype(dtype).kind == "f" else self.detach()).astype(dtype)


def _cast(name: str) -> Function:
    return strict(lambda self: self.to(_kinds.DTYPES[name]))


def _in_place(function: Function) -> Function:
    return lambda self, *arguments, **options: self.take_on(function(self, *arguments, **options))


def _operator(name: str, function: Function) -> None:
    def usual(self: Tensor, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else function(self, other)

    METHODS[f"__{name}__"] = usual
    METHODS[f"__r{name}__"] = lambda self, other: function(other, self)
    METHODS[f"__i{name}__"] = _in_place(function)


def copy_(self: Tensor, src: Any) -> Tensor:
    """Take another tensor's values."""
    self[...] = src
    return self


def uniform_(self: Tensor, a: float = 0.0, b: float = 1.0, *, generator: Any = None) -> Tensor:
    """Fill with numbers drawn evenly between a and b."""
    return copy_(self, _creation.stream(generator).uniform(a, b, self.shape))


def normal_(self: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Any = None) -> Tensor:
    """Fill with normally distributed numbers."""
    return copy_(self, _creation.stream(generator).normal(mean, std, self.shape))


def scatter_(self: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    """The reverse of gather: write a number, or a tensor of the index's shape, at the index."""
    key: list[Any] = list(np.indices(index.shape, sparse=True))
    key[dim] = plain(index)
    self[tuple(key)] = value
    return self


def _reshaping(function: Function) -> Function:
    def in_place(self: Tensor, *arguments: Any, **options: Any) -> Tensor:
        only("requires_grad", self.requires_grad and self.is_leaf, False)
        self._tensor, self._viewing = (
            function(wrap(self.tensor), *arguments, **options).tensor,
            None,
        )
        return self

    return in_place


_WRITABLE = "abs add clamp clip div exp log masked_fill mul neg pow relu sigmoid sqrt sub tanh tril"
METHODS |= {f"{name}_": _in_place(METHODS[name]) for name in _WRITABLE.split()}
METHODS |= {f"{name}_": _reshaping(METHODS[name]) for name in ("squeeze", "unsqueeze", "t")}
METHODS |= {name: _cast(name) for name in (*_kinds.ALIASES, "bool")}
METHODS |= {f.__name__: strict(f) for f in (copy_, uniform_, normal_, scatter_)}
for _name, _function in {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "pow": "pow", "matmul": "matmul",
    "floordiv": "floor_divide", "mod": "remainder", "and": "bitwise_and", "or": "bitwise_or",
    "xor": "bitwise_xor", "eq": "eq", "ne": "ne", "lt": "lt", "le": "le", "gt": "gt", "ge": "ge",
}.items():  # fmt: skip
    _operator(_name, FUNCTIONS[_function])
METHODS.update(
    __neg__=METHODS["neg"],
    __abs__=METHODS["abs"],
    __invert__=METHODS["bitwise_not"],
    __pos__=lambda self: self,
    to=spelled(to),
    type=lambda self, dtype: self.to(dtype),
    type_as=lambda self, other: self.to(other),
    cpu=lambda self: self,
    contiguous=lambda self: self,
    item=lambda self: self.tensor.item(),
    tolist=lambda self: self.tensor.tolist(),
    dim=lambda self: self.ndim,
    nelement=METHODS["numel"],
    is_floating_point=lambda self: self.dtype.is_floating_point,
    view=METHODS["reshape"],
    view_as=lambda self, other: self.reshape(other.shape),
    expand=METHODS["broadcast_to"],
    expand_as=lambda self, other: self.expand(other.shape),
    repeat=METHODS["tile"],
    where=lambda self, condition, other: FUNCTIONS["where"](condition, self, other),
    multinomial=FUNCTIONS["multinomial"],
    zero_=lambda self: copy_(self, 0),
    fill_=lambda self, value: copy_(self, value),
)
for _name, _method in METHODS.items():
    setattr(Tensor, _name, _method)
for _name, _swap in {"T": lambda x: x.T, "mT": lambda x: x.mT}.items():
    setattr(Tensor, _name, property(lambda self, swap=_swap: self.viewed(swap, "Permute")))  # type: ignore[misc]
