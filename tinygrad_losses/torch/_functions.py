"""torch's functions. Each is one of ours, with PyTorch's arguments and dtypes."""

from __future__ import annotations

import builtins
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ..engine.ops import arithmetic, arrays, composed, elementwise, reductions, sums
from ..engine.ops import softmax as softmaxes
from ..engine.tensor import Tensor as Ours
from ._coverage import only
from ._kinds import promoted
from ._spelling import FUNCTIONS, Function, offered, view
from ._tensor import plain, shape_of

# Element by element


def _unary(name: str, ours: Function, real: bool) -> None:
    offered(lambda input: ours(*promoted(input, real=real)), name)


def _binary(name: str, ours: Function, real: bool = False) -> None:
    offered(lambda input, other: ours(*promoted(input, other, real=real)), name)


def _valued(name: str, numpy: Function) -> None:
    """A function that has no derivative, and whose result is no float."""
    offered(lambda input, *other: Ours(numpy(plain(input), *map(plain, other))), name)


for _name in "exp expm1 log log1p log2 log10 sqrt sin cos tanh sigmoid".split():
    _unary(_name, getattr(elementwise, _name), real=True)
for _name in ("abs", "sign", "relu"):
    _unary(_name, getattr(elementwise, _name), real=False)
_unary("neg", arithmetic.negate, real=False)
_unary("square", lambda x: x.square() if x.dtype.kind == "f" else x * x, real=False)
_unary("reciprocal", lambda x: 1 / x, real=True)
_unary("rsqrt", lambda x: x**-0.5, real=True)
_binary("div", arithmetic.divide, real=True)
_binary("xlogy", elementwise.xlogy, real=True)
for _name, _ours in {
    "mul": arithmetic.multiply, "maximum": elementwise.maximum, "minimum": elementwise.minimum,
    "eq": elementwise.equal, "ne": elementwise.not_equal, "lt": elementwise.less,
    "le": elementwise.less_equal, "gt": elementwise.greater, "ge": elementwise.greater_equal,
    "bitwise_and": elementwise.both, "bitwise_or": elementwise.either,
}.items():  # fmt: skip
    _binary(_name, _ours)
_binary("matmul", reductions.matmul)
_binary("outer", composed.outer)
_unary("bitwise_not", elementwise.invert, real=False)
for _name in "isnan isinf isfinite logical_and logical_or logical_not logical_xor".split():
    _valued(_name, getattr(np, _name))
_valued("bitwise_xor", np.bitwise_xor)


def _stepped(name: str, numpy: Function) -> None:
    """A function made of flat steps. Adding 0 * x keeps it in the graph, with a gradient of 0."""

    def stepped(input: Any, *other: Any, **options: Any) -> Any:
        operands = promoted(input, *other)
        result = Ours(numpy(*(getattr(x, "value", x) for x in operands), **options))
        return result + 0 * input if getattr(input, "requires_grad", False) else result

    offered(stepped, name)


for _name in ("round", "floor", "ceil", "floor_divide"):
    _stepped(_name, getattr(np, _name))


@offered
def remainder(input: Any, other: Any) -> Any:
    a, b = promoted(input, other)
    return a - np.floor_divide(*(getattr(x, "value", x) for x in (a, b))) * b


@offered
def add(input: Any, other: Any, *, alpha: Any = 1) -> Any:
    a, b = promoted(input, other)
    return a + (b if alpha == 1 else alpha * b)


@offered
def sub(input: Any, other: Any, *, alpha: Any = 1) -> Any:
    a, b = promoted(input, other)
    return a - (b if alpha == 1 else alpha * b)


@offered
def pow(input: Any, exponent: Any) -> Any:
    return elementwise.power(*promoted(input, exponent))


@offered
def clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    x, low, high = promoted(input, min, max)
    clipped = elementwise.clip(x, low, high)  # a missing bound is ±inf, which is a float
    return clipped if clipped.dtype == x.dtype else clipped.astype(x.dtype)


@offered
def where(condition: Any, input: Any, other: Any) -> Any:
    a, b = promoted(input, other)
    chosen = elementwise.where(condition, a, b)
    numbers = not hasattr(a, "dtype") and not hasattr(b, "dtype")
    return chosen.astype(np.float32) if numbers and chosen.dtype.kind == "f" else chosen


@offered
def masked_fill(input: Any, mask: Any, value: Any) -> Any:
    only("mask.dtype", mask.dtype.name, "bool")
    fill = value.astype(input.dtype) if isinstance(value, Ours) else input.dtype.type(value)
    return elementwise.where(mask, fill, input)


@offered
def tril(input: Any, diagonal: int = 0) -> Any:
    return masked_fill(input, ~np.tri(input.shape[-2], input.shape[-1], diagonal, bool), 0)


@offered
def triu(input: Any, diagonal: int = 0) -> Any:
    return masked_fill(input, np.tri(input.shape[-2], input.shape[-1], diagonal - 1, bool), 0)


def _product(name: str, axes: tuple[int, int]) -> None:
    def product(input: Any, other: Any) -> Any:
        if (input.ndim, other.ndim) != axes:
            raise RuntimeError(
                f"{name} takes tensors of {axes[0]} and {axes[1]} axes, but got shapes "
                f"{input.shape} and {other.shape}; matmul takes any"
            )
        return reductions.matmul(*promoted(input, other))

    offered(product, name)


for _name, _axes in {"dot": (1, 1), "mv": (2, 1), "mm": (2, 2), "bmm": (3, 3)}.items():
    _product(_name, _axes)

# Along axes


def _axis(dim: Any) -> Any:
    return tuple(dim) if isinstance(dim, list) else dim


def _cast(x: Any, dtype: Any) -> Any:
    return x if dtype is None else x.astype(dtype)


def _reduction(name: str, ours: Function) -> None:
    def reduce(input: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        x = promoted(_cast(input, dtype), real=name in ("mean", "logsumexp"))[0]
        return ours(x, axis=_axis(dim), keepdims=keepdim)

    offered(reduce, name)


_reduction("sum", sums.sum)
for _name in ("mean", "prod", "argmax"):
    _reduction(_name, getattr(reductions, _name))
_reduction("amax", reductions.max)
_reduction("amin", reductions.min)
_reduction("argmin", reductions.argmin_op)
_reduction("logsumexp", softmaxes.logsumexp)
_reduction("all", lambda x, **options: Ours(x.value.all(**options)))
_reduction("any", lambda x, **options: Ours(x.value.any(**options)))


class Extremes(NamedTuple):
    """What max and min give along an axis."""

    values: Any
    indices: Any


def _extreme(name: str, position: Function, of_two: Function) -> None:
    def extreme(input: Any, dim: Any = None, keepdim: bool = False) -> Any:
        if dim is None or isinstance(dim, Ours):
            return getattr(input, name)() if dim is None else of_two(*promoted(input, dim))
        indices = position(input, axis=dim, keepdims=True)  # at a tie, the first gets it all
        found = Extremes(composed.take_along_axis(input, indices, dim), indices)
        return found if keepdim else Extremes(*(part.squeeze(dim) for part in found))

    offered(extreme, name)


_extreme("max", reductions.argmax_op, elementwise.maximum)
_extreme("min", reductions.argmin_op, elementwise.minimum)


def _spread(ours: Function) -> None:
    def spread(
        input: Any,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
        ddof = int(unbiased) if correction is None else correction
        return ours(input, _axis(dim), ddof=ddof, keepdims=keepdim)

    offered(spread, ours.__name__)


_spread(composed.var)
_spread(composed.std)


@offered
def norm(input: Any, p: Any = "fro", dim: Any = None, keepdim: bool = False) -> Any:
    if p in ("fro", 2, None):
        return composed.norm(input, None, _axis(dim), keepdim)
    result = composed.norm(reductions.as_rows(input, _axis(dim))[0], p, -1)
    return result.reshape(sums.kept_shape(input, _axis(dim))) if keepdim else result


def _along(ours: Function) -> None:
    offered(lambda input, dim, dtype=None: ours(_cast(input, dtype), dim), ours.__name__)


_along(softmaxes.softmax)
_along(softmaxes.log_softmax)
_along(reductions.cumsum)

# Shapes


@view
def reshape(input: Any, *lengths: Any, shape: Any = None) -> Any:
    return input.reshape(shape_of(lengths or shape))


@view
def permute(input: Any, *order: Any, dims: Any = None) -> Any:
    return input.transpose(shape_of(order or dims))


@view
def transpose(input: Any, dim0: int, dim1: int) -> Any:
    return composed.swapaxes(input, dim0, dim1)


@view
def t(input: Any) -> Any:
    only("ndim", input.ndim, 0, 1, 2)
    return input.T


@view
def flatten(input: Any, start_dim: int = 0, end_dim: int = -1) -> Any:
    shape = input.shape or (1,)
    start, end = start_dim % len(shape), end_dim % len(shape) + 1
    return input.reshape((*shape[:start], math.prod(shape[start:end]), *shape[end:]))


@view
def squeeze(input: Any, dim: Any = None) -> Any:
    axes = sums.reduced_axes(input, _axis(dim) if input.ndim else None)
    return input.squeeze(tuple(axis for axis in axes if input.shape[axis] == 1))


@view
def unsqueeze(input: Any, dim: int) -> Any:
    return input.expand_dims(dim)


@offered
def broadcast_to(input: Any, *size: Any) -> Any:
    wanted = shape_of(size)
    own = (1,) * (len(wanted) - input.ndim) + input.shape
    return input.broadcast_to([m if n == -1 else n for n, m in zip(wanted, own, strict=True)])


@offered
def tile(input: Any, *dims: Any) -> Any:
    return input.flatten()[np.tile(np.arange(input.size).reshape(input.shape), shape_of(dims))]


@offered
def cat(tensors: Any, dim: int = 0) -> Any:
    parts = promoted(*tensors)  # torch.tensor([]) joins with anything
    return arrays.concatenate([x for x in parts if x.shape != (0,)] or parts, dim)


@offered
def stack(tensors: Any, dim: int = 0) -> Any:
    return arrays.stack(promoted(*tensors), dim)


@offered
def split(tensor: Any, split_size_or_sections: Any, dim: int = 0) -> Any:
    length, sizes = tensor.shape[dim], split_size_or_sections
    if isinstance(sizes, int):
        sizes = [builtins.min(sizes, length - start) for start in range(0, length, sizes)]
    if builtins.sum(sizes) != length:
        raise RuntimeError(f"sections of {sizes} do not add up to the axis's length, {length}")
    spans = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return tuple(tensor[(slice(None),) * (dim % tensor.ndim) + (slice(*s),)] for s in spans)


@offered
def chunk(input: Any, chunks: int, dim: int = 0) -> Any:
    return split(input, math.ceil(input.shape[dim] / chunks), dim)


@offered
def gather(input: Any, dim: int, index: Any) -> Any:
    if index.ndim != input.ndim:
        raise RuntimeError(f"gather needs an index of {input.ndim} axes; unsqueeze adds one")
    key: list[Any] = list(np.indices(index.shape, sparse=True))
    key[dim] = index
    return input[tuple(key)]


offered(lambda input, diagonal=0: composed.diag(input, diagonal), "diag")
offered(lambda input: input.astype(input.dtype), "clone")
offered(lambda input: input.size, "numel")
offered(lambda input, other: bool(np.array_equal(input.value, other.value)), "equal")


@offered
def isclose(
    input: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    return Ours(np.isclose(input.value, other.value, rtol, atol, equal_nan))


@offered
def allclose(
    input: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(isclose(input, other, rtol, atol, equal_nan).value.all())


for _alias, _name in {
    "clip": "clamp", "concat": "cat", "concatenate": "cat", "multiply": "mul", "divide": "div",
    "subtract": "sub", "negative": "neg", "swapaxes": "transpose",
}.items():  # fmt: skip
    FUNCTIONS[_alias] = FUNCTIONS[_name]
