"""PyTorch's Tensor, as a wrapper around ours.

Our tensors never change their place in a graph. So an in-place operation that must be recorded
computes a new one, and the wrapper moves on to it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, Self, overload

import numpy as np

from ..engine import events, modes
from ..engine.graph import assign, writable
from ..engine.op import GIVEN
from ..engine.operands import Wrapper, operand
from ..engine.ops.arrays import concatenate, reshape
from ..engine.tensor import Tensor as Ours
from . import _kinds
from ._coverage import Strict, only, uncovered_in
from ._printing import printed


class Tensor(Wrapper, Strict):
    """A tensor with PyTorch's methods and conventions. `.tensor` is the engine's own."""

    _tensor: Ours
    _viewing: tuple[Tensor, Callable[[Ours], Ours], Ours] | None = None  # base, recipe, its tensor
    _made_by = ""
    _retains_grad = False
    __array_priority__ = 1000  # makes `ndarray * tensor` call __rmul__

    def __init__(self, *data: Any) -> None:
        is_shape = all(isinstance(n, int) for n in data) or isinstance(data[0], _kinds.Size)
        self._tensor = Ours(
            np.zeros(shape_of(data or [0])) if is_shape else plain(*data), dtype="f4"
        )

    @property
    def tensor(self) -> Ours:
        """The engine's tensor. A view follows its base, if that has moved on."""
        if self._viewing is not None:
            base, recipe, source = self._viewing
            if base.tensor is not source:
                self._tensor, self._viewing = recipe(base.tensor), (base, recipe, base.tensor)
        return self._tensor

    def around(self, tensor: Ours) -> Tensor:
        """A wrapper for another of the engine's tensors."""
        return wrap(tensor)

    def __getattr__(self, name: str) -> Any:
        return uncovered_in("Tensor", dir(type(self)))(name)

    shape = property(lambda self: _kinds.Size(self.tensor.shape))
    ndim = property(lambda self: self.tensor.ndim)
    dtype = property(lambda self: _kinds.DTYPES[self.tensor.dtype.name])
    device = property(lambda self: _kinds.device())
    is_leaf = property(lambda self: self.tensor.is_leaf)

    def size(self, dim: int | None = None) -> Any:
        """The shape, or the length of one axis."""
        return self.shape if dim is None else self.shape[dim]

    # Autograd

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow back to it."""
        return bool(self.tensor.requires_grad)

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and not self.dtype.is_floating_point:
            raise RuntimeError(f"only floats can require gradients, not {self.dtype}; use .float()")
        if not (wanted or self.is_leaf):
            raise RuntimeError("only a leaf can stop requiring gradients; use .detach()")
        self.tensor.requires_grad = wanted

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return the tensor."""
        self.requires_grad = requires_grad
        return self

    @property
    def grad(self) -> Tensor | None:
        """The gradient of a leaf, or of a tensor after `retain_grad()`."""
        if self.tensor.grad is None or not (self.is_leaf or self._retains_grad):
            return None
        return sharing(self.tensor.grad)

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and grad.shape != self.shape:
            raise RuntimeError(f"a gradient of {grad.shape} does not fit a tensor of {self.shape}")
        self.tensor.grad = None if grad is None else writable(grad.tensor)

    @property
    def grad_fn(self) -> Made | None:
        """What made it, by the name that PyTorch gives."""
        return None if self.is_leaf else Made(self._made_by or self.tensor.origin.op.name.title())

    def retain_grad(self) -> None:
        """Show `.grad` though this is no leaf."""
        self._retains_grad = True

    def backward(
        self, gradient: Any = None, retain_graph: bool | None = None, create_graph: bool = False
    ) -> None:
        """Add to each leaf's `.grad`. Graphs are always retained."""
        only("create_graph", create_graph, False)
        self.tensor.backward(None if gradient is None else plain(gradient))

    def detach(self) -> Tensor:
        """The same memory, outside the graph."""
        for listener in events.data_read:
            listener(self.tensor)
        modes.refuse_in_trace("reading a tensor's value")
        return sharing(writable(self.tensor))

    @property
    def data(self) -> Tensor:
        """The same memory, outside the graph."""
        return self.detach()

    @data.setter
    def data(self, data: Tensor) -> None:
        self.tensor.value = writable(data.tensor)

    # Views and writes

    def viewed(self, recipe: Callable[[Ours], Ours], made_by: str) -> Tensor:
        """A view: writing to it writes to this tensor."""
        view = wrap(recipe(self.tensor._viewed()), made_by)
        view._viewing = self, recipe, self.tensor
        return view

    def __getitem__(self, key: Any) -> Tensor:
        key = unwrap(key)
        parts = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(p, int | np.integer | slice) or p is None or p is ... for p in parts):
            return wrap(self.tensor[key], "Index")
        return self.viewed(lambda x: x[key], "Slice" if isinstance(parts[-1], slice) else "Select")

    def __setitem__(self, key: Any, value: Any) -> None:
        new, key = operand(unwrap(value)), _arrays(key)
        if self._records(new):
            positions = np.arange(self.tensor.size).reshape(self.shape)[key]
            self._move_on(_put(self.tensor, positions, new), "CopySlices")
        else:
            writable(self.tensor)[key] = plain(new)
            self._write_to_base()

    def take_on(self, result: Tensor) -> Self:
        """Finish an in-place operation."""
        if result.shape != self.shape:
            raise RuntimeError(f"a result of {result.shape} cannot be written into {self.shape}")
        if result.dtype.is_floating_point > self.dtype.is_floating_point:
            raise RuntimeError(f"a result of {result.dtype} cannot be written into {self.dtype}")
        if self._records(result.tensor):
            self._move_on(result.to(self.dtype).tensor, result._made_by)
        else:
            assign(self.tensor, result.tensor.value.copy())
            self._write_to_base()
        return self

    def _records(self, new: Any) -> bool:
        requires_grad = self.requires_grad or getattr(new, "requires_grad", False)
        return modes.recording.get() and requires_grad

    def _move_on(self, new: Ours, made_by: str) -> None:
        if self.is_leaf and self.requires_grad:
            raise RuntimeError(
                "a leaf that requires gradients cannot be changed in place while operations are "
                "recorded; do it inside `with torch.no_grad():`"
            )
        if self._viewing is None:
            self._tensor, self._made_by = new, made_by
        else:
            base = self._viewing[0]
            base._move_on(_put(base.tensor, self._positions(), new), "CopySlices")

    def _write_to_base(self) -> None:
        """Outside a graph a view shares its base's memory. Inside one it has a copy."""
        if self._viewing is not None and not self.is_leaf:
            base = self._viewing[0]
            writable(base.tensor).flat[self._positions().ravel()] = self.tensor.value.ravel()
            base._write_to_base()

    def _positions(self) -> np.ndarray:
        assert self._viewing is not None
        _, recipe, source = self._viewing
        return recipe(Ours(np.arange(source.size).reshape(source.shape))).value

    # Ways out of the graph

    def numpy(self) -> np.ndarray:
        """The same memory, as an array."""
        if self.requires_grad and modes.recording.get():
            raise RuntimeError("numpy() would cut this tensor's graph; write .detach().numpy()")
        return writable(self.tensor)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.numpy(), dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.tensor)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, element: Any) -> bool:
        return bool((self.tensor.value == plain(element)).any())

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __float__(self) -> float:
        return float(self.tensor)

    def __int__(self) -> int:
        return int(self.tensor)

    def __index__(self) -> int:
        return operator.index(self.tensor.item())

    def __format__(self, spec: str) -> str:
        return format(self.tensor.item(), spec) if spec or not self.ndim else repr(self)

    def __repr__(self) -> str:
        note = f"grad_fn={self.grad_fn}" if self.grad_fn else "requires_grad=True"
        return printed(self.tensor.value, [note] if self.requires_grad else [])

    def __getstate__(self) -> dict[str, Any]:
        return {"_tensor": self.tensor}


class Made:
    """What `grad_fn` shows. `tl.draw` and `tl.explain` show the graph itself."""

    def __init__(self, operation: str) -> None:
        whole = "Backward" in operation or operation == "CopySlices"
        self._name = operation if whole else f"{operation}Backward0"

    def name(self) -> str:
        """Such as "MulBackward0"."""
        return self._name

    def __repr__(self) -> str:
        return f"<{self._name}>"


@overload
def wrap(x: Ours, made_by: str = "") -> Tensor: ...
@overload
def wrap(x: object, made_by: str = "") -> Any: ...
def wrap(x: Any, made_by: str = "") -> Any:
    """One of our tensors as PyTorch's. Anything else stays itself, but for tensors in a tuple."""
    if isinstance(x, Ours):
        wrapper = object.__new__(Tensor)
        wrapper._tensor, wrapper._made_by = x, made_by
        return wrapper
    if isinstance(x, tuple) and any(isinstance(part, Ours) for part in x):
        return getattr(x, "_make", tuple)(wrap(part, made_by) for part in x)
    return x


def unwrap(x: Any) -> Any:
    """The reverse of `wrap`, also inside lists and tuples."""
    if isinstance(x, Tensor):
        return x.tensor
    return type(x)(map(unwrap, x)) if type(x) in (list, tuple) else x


def sharing(array: np.ndarray) -> Tensor:
    """A tensor with this very array as its memory."""
    inner = object.__new__(Ours)
    inner.value, inner.origin = array, GIVEN
    return wrap(inner)


def plain(x: Any) -> np.ndarray:
    """The values alone."""
    return np.asarray(_arrays(x))


def shape_of(lengths: Any) -> tuple[int, ...]:
    """f(2, 3) and f((2, 3)) mean the same shape."""
    listed = len(lengths) == 1 and isinstance(lengths[0], list | tuple)
    return tuple(map(operator.index, lengths[0] if listed else lengths))


def _arrays(x: Any) -> Any:
    x = x.tensor if isinstance(x, Tensor) else x
    if type(x) in (list, tuple):
        return type(x)(map(_arrays, x))
    return x.value if isinstance(x, Ours) else x


def _put(old: Ours, positions: np.ndarray, new: Any) -> Ours:
    """`old`, with `new` at these positions of its elements laid end to end."""
    new = new if new.dtype == old.dtype else new.astype(old.dtype)
    source = np.arange(old.size).reshape(old.shape)
    places = np.empty_like(positions)
    places[...] = old.size + np.arange(new.size).reshape(new.shape)
    source.flat[positions.ravel()] = places.ravel()
    return concatenate([reshape(old, -1), reshape(new, -1)])[source]
