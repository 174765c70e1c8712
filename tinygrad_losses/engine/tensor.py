"""`Tensor`: an array that remembers how it was made, with NumPy's operators and methods."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import arrays, elementwise, reductions, softmax
from .backprop import backpropagate, seed_for
from .op import Node, Value, as_array, recording, tape

Method = Callable[..., "Tensor"]


def _method(function: Callable[..., Value]) -> Method:
    return lambda self, *args, **options: function(self, *args, **options)


def _operator(function: Callable[..., Value]) -> tuple[Method, Method, Method]:
    """The methods behind `t - x`, `x - t` and `t -= x`."""

    def augmented(self: Tensor, other: Value) -> Value:
        if self.inputs or not self.requires_grad:  # only a parameter is updated in place
            return function(self, other)
        if recording.get():
            raise RuntimeError(
                "a leaf that requires gradients cannot be changed in place while operations are "
                "recorded; write `w.data -= 0.1 * w.grad` or `with no_grad(): w -= 0.1 * w.grad`"
            )
        self.data[...] = function(self, other).value
        return self

    return _method(function), lambda self, other: function(other, self), augmented


class Tensor(Node):
    """An array for which `backward` can compute gradients.

    >>> x = Tensor([1, 2, 3], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    array([2., 4., 6.])
    """

    def __init__(
        self,
        data: Value,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if tape.get() is not None and isinstance(data, Node) and not data.requires_grad:
            # In a trace, Tensor(x) must follow x from batch to batch.
            vars(self).update(vars(arrays.cast(data, dtype=np.dtype(dtype or data.dtype))))
        else:
            self.value = _own_array(np.asarray(as_array(data), dtype), requires_grad)
        self.requires_grad, self.name = requires_grad, name

    @property
    def data(self) -> np.ndarray:
        """The values, as an array that is free to be changed: graphs keep what they saw."""
        _refuse_in_trace("reading a tensor's value")
        if not self.value.flags.writeable:
            self.value = self.value.copy()
        return self.value

    @data.setter
    def data(self, data: Value) -> None:
        if data is not self.value:  # `w.data -= x` hands back the same array
            _refuse_in_trace("setting a tensor's value")
            self.value = _own_array(data, self.requires_grad)

    def named(self, name: str) -> Self:
        """Set the name that drawings, explanations and compiled source show; return the tensor."""
        self.name = name
        return self

    # Gradients

    @np.errstate(all="ignore")
    def backward(self, gradient: Value = None) -> None:
        """Set `.grad` of every tensor on the way here. Leaves add to the gradient they had."""
        _refuse_in_trace("calling backward()")
        gradients = backpropagate(self, seed_for(self, gradient))
        for node, g in gradients.items():
            adds = not node.inputs and node.grad is not None
            # Rules may hand one array to several tensors, so each gets its own.
            gradients[node] = np.asarray(node.grad + g) if adds else np.array(g)
        for node, g in gradients.items():
            node.grad = g

    def zero_grad(self) -> None:
        """Forget the gradient: `.grad` becomes None."""
        self.grad = None

    def detach(self) -> Tensor:
        """A copy that gradients do not flow through."""
        copy: Tensor = arrays.detach(self)
        return copy

    # Ways out of the graph

    def numpy(self) -> np.ndarray:
        """A copy of the values."""
        return self.data.copy()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self.shape} is not one number; use .data")
        return self.data.item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if self.requires_grad:
            raise TypeError(
                "making an array of a tensor that requires gradients would cut its graph; use "
                "this package's functions (matmul, stack, ...), or .data for the values alone"
            )
        return np.array(self.data, dtype, copy=copy)

    __array_ufunc__ = None  # makes `ndarray * tensor` call Tensor.__rmul__

    def __bool__(self) -> bool:
        return bool(self.data)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return operator.index(self.data)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        parts = [np.array2string(self.value, separator=", ", prefix="Tensor(")]
        parts += ["requires_grad=True"] * self.requires_grad
        parts += [f"name={self.name!r}"] * (self.name is not None)
        return f"Tensor({', '.join(parts)})"

    # Shape and indexing

    @property
    def T(self) -> Tensor:
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """Each matrix in a batch, transposed."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def reshape(self, *shape: Any) -> Tensor:
        """As in NumPy, `t.reshape(2, 3)` and `t.reshape((2, 3))` are the same."""
        result: Tensor = arrays.reshape(self, shape[0] if len(shape) == 1 else shape)
        return result

    def transpose(self, *axes: Any) -> Tensor:
        """As in NumPy, `t.transpose(1, 0)` and `t.transpose((1, 0))` are the same."""
        result: Tensor = arrays.transpose(self, axes[0] if len(axes) == 1 else axes or None)
        return result

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __setitem__(self, key: Any, value: Value) -> None:
        raise TypeError(
            "assigning to elements has no gradient; use where(mask, new, t), or t.data[...] = new"
        )

    # Everything else is an operation with this tensor as its first input.

    __getitem__ = _method(arrays.index)
    __neg__ = _method(elementwise.negate)
    __abs__ = abs = _method(elementwise.abs)

    __add__, __radd__, __iadd__ = _operator(elementwise.add)
    __sub__, __rsub__, __isub__ = _operator(elementwise.subtract)
    __mul__, __rmul__, __imul__ = _operator(elementwise.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operator(elementwise.divide)
    __pow__, __rpow__, __ipow__ = _operator(elementwise.power)
    __matmul__, __rmatmul__, __imatmul__ = _operator(reductions.matmul)

    __lt__, __gt__ = _method(elementwise.less), _method(elementwise.greater)
    __le__, __ge__ = _method(elementwise.less_equal), _method(elementwise.greater_equal)
    __eq__: Method = _method(elementwise.equal)  # type: ignore[assignment]
    __ne__: Method = _method(elementwise.not_equal)  # type: ignore[assignment]
    __hash__ = Node.__hash__  # == compares elements, but as a key a tensor is only itself
    __and__ = __rand__ = _method(elementwise.both)
    __or__ = __ror__ = _method(elementwise.either)
    __invert__ = _method(elementwise.invert)

    exp, expm1 = _method(elementwise.exp), _method(elementwise.expm1)
    log, log1p = _method(elementwise.log), _method(elementwise.log1p)
    sqrt, square = _method(elementwise.sqrt), _method(elementwise.square)
    tanh, relu = _method(elementwise.tanh), _method(elementwise.relu)
    sigmoid, softplus = _method(elementwise.sigmoid), _method(elementwise.softplus)
    maximum, minimum = _method(elementwise.maximum), _method(elementwise.minimum)
    clip, xlogy = _method(elementwise.clip), _method(elementwise.xlogy)
    sum, mean = _method(reductions.sum), _method(reductions.mean)
    max, min, argmax = _method(reductions.max), _method(reductions.min), _method(reductions.argmax)
    matmul, broadcast_to = _method(reductions.matmul), _method(arrays.broadcast_to)
    logsumexp, log_softmax = _method(softmax.logsumexp), _method(softmax.log_softmax)
    softmax = _method(softmax.softmax)


def _own_array(data: Value, requires_grad: bool) -> np.ndarray:
    array = as_array(data)
    return np.array(arrays.floating(array) if requires_grad else array)


class TraceError(RuntimeError):
    """A traced function did something that its compiled form could not repeat."""


def _refuse_in_trace(action: str) -> None:
    if tape.get() is not None:
        raise TraceError(
            f"{action} while compile() traces would fix one batch's values in the compiled "
            "step; use tensor operations instead (where(...) for a branch), or do it outside"
        )
