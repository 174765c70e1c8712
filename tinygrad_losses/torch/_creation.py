"""Making tensors. Floats are float32 unless asked otherwise. The random streams are NumPy's."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import modes
from ..engine.tensor import Tensor as Ours
from . import _kinds
from ._coverage import Strict, strict
from ._spelling import FUNCTIONS
from ._tensor import Tensor, plain, shape_of, sharing, wrap


class Generator(Strict):
    """A stream of random numbers."""

    def __init__(self, device: object = "cpu") -> None:
        _kinds.device(device)
        self.numpy = np.random.default_rng()

    def manual_seed(self, seed: int) -> Generator:
        """Start the stream again from this seed."""
        self.numpy.bit_generator.state = np.random.PCG64(int(seed) % 2**64).state
        return self


default_generator = Generator()
manual_seed = default_generator.manual_seed


def stream(generator: Generator | None) -> np.random.Generator:
    """NumPy's generator behind the given one, or behind the default."""
    modes.refuse_in_trace("drawing random numbers")
    return (generator or default_generator).numpy


def creation(values: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    """Offer a function that gives an array, with the options that all such functions take."""
    values.__qualname__ = name = name or values.__name__
    checked = strict(values)

    def create(
        *arguments: Any,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        **more: Any,
    ) -> Any:
        _kinds.device(device)
        array = np.asarray(checked(*arguments, **more))
        if dtype is None:  # the dtype of the array or tensor that it copies, if there is one
            model = arguments[0] if arguments and name.endswith(("tensor", "like")) else None
            dtype = getattr(model, "dtype", np.float32 if array.dtype.kind == "f" else None)
        return wrap(Ours(array, dtype=dtype)).requires_grad_(requires_grad)

    create.__name__, create.__doc__ = name, values.__doc__
    FUNCTIONS[name] = create
    return values


@creation
def tensor(data: Any) -> Any:
    return plain(data)


@creation
def zeros(*lengths: Any, size: Any = None) -> Any:
    return np.zeros(shape_of(lengths or size))


@creation
def ones(*lengths: Any, size: Any = None) -> Any:
    return np.ones(shape_of(lengths or size))


@creation
def full(size: Any, fill_value: Any) -> Any:
    return np.full(size, plain(fill_value))


@creation
def eye(n: int, m: int | None = None) -> Any:
    return np.eye(n, m)


@creation
def arange(start: Any = 0, end: Any = None, step: Any = 1) -> Any:
    start, end = (0, start) if end is None else (start, end)
    return np.arange(*(plain(x).item() for x in (start, end, step)))


@creation
def linspace(start: Any, end: Any, steps: int) -> Any:
    return np.linspace(float(start), float(end), steps)


@creation
def rand(*lengths: Any, size: Any = None, generator: Generator | None = None) -> Any:
    return stream(generator).random(shape_of(lengths or size), np.float32)  # never rounded up to 1


@creation
def randn(*lengths: Any, size: Any = None, generator: Generator | None = None) -> Any:
    return stream(generator).standard_normal(shape_of(lengths or size))


@creation
def normal(mean: Any, std: Any, size: Any = None, generator: Generator | None = None) -> Any:
    return stream(generator).normal(plain(mean), plain(std), size)


@creation
def randint(low: Any = 0, high: Any = None, size: Any = None, generator: Any = None) -> Any:
    if size is None or high is None:  # randint(high, size)
        low, high, size = 0, low, high if size is None else size
    return stream(generator).integers(operator.index(low), operator.index(high), size)


@creation
def randperm(n: int, generator: Generator | None = None) -> Any:
    return stream(generator).permutation(operator.index(n))


@creation
def multinomial(
    input: Any, num_samples: int, replacement: bool = False, generator: Any = None
) -> Any:
    weights, rng = plain(input).astype(float), stream(generator)
    if not ((weights >= 0).all() and (weights.sum(-1) > 0).all() and np.isfinite(weights).all()):
        raise RuntimeError("multinomial needs finite weights of 0 or more; softmax makes them")
    rows = np.atleast_2d(weights)
    drawn = [rng.choice(len(row), num_samples, replacement, row / row.sum()) for row in rows]
    return np.reshape(drawn, (*weights.shape[:-1], num_samples))


def _like(values: Callable[..., Any]) -> None:
    creation(lambda input: values(input.shape), f"{values.__name__}_like")


for _values in (zeros, ones, rand, randn):
    _like(_values)
creation(lambda input, fill_value: full(input.shape, fill_value), "full_like")
creation(lambda input, low, high=None: randint(low, high, input.shape), "randint_like")
creation(lambda *lengths, size=None: zeros(*lengths, size=size), "empty")
creation(lambda input: zeros(input.shape), "empty_like")


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A tensor that shares the array's memory, unless that is read-only."""
    if not isinstance(ndarray, np.ndarray) or ndarray.dtype.name not in _kinds.DTYPES:
        raise TypeError(f"from_numpy takes an array of real numbers, not {ndarray!r:.40}")
    # A graph would trust a read-only view, though the array behind it may still be written to.
    return sharing(ndarray if ndarray.flags.writeable else ndarray.copy())


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Any:
    """A tensor, without a copy if `data` is one already, or an array."""
    convert = from_numpy if isinstance(data, np.ndarray) else FUNCTIONS["tensor"]
    return (data if isinstance(data, Tensor) else convert(data)).to(device, dtype=dtype)


FUNCTIONS.update(
    from_numpy=strict(from_numpy),
    as_tensor=strict(as_tensor),
    is_tensor=lambda obj: isinstance(obj, Tensor),
    FloatTensor=Tensor,
    LongTensor=lambda data: FUNCTIONS["tensor"](data, dtype=np.int64),
)
