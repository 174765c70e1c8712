"""The layers of a network."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .engine.hints import Like, T
from .engine.operands import operand, takes_axis
from .engine.ops import layers
from .engine.ops.elementwise import relu, sigmoid, tanh
from .engine.ops.reductions import matmul
from .engine.ops.softmax import softmax
from .engine.tensor import Tensor
from .module import Module

__all__ = [
    "MLP", "BatchNorm1d", "Dropout", "Embedding", "LayerNorm", "LeakyReLU", "Linear", "Module",
    "ReLU", "Sequential", "Sigmoid", "Softmax", "Tanh",
]  # fmt: skip

Seed: TypeAlias = "int | np.random.Generator | None"


class Linear(Module):
    """x @ weight + bias, with Glorot uniform weights and zero bias. `rng`: a seed or Generator."""

    def __init__(self, n_in: int, n_out: int, rng: Seed = None, *, bias: bool = True) -> None:
        if isinstance(rng, bool):  # in PyTorch the third argument is `bias`, and no seed is False
            bias, rng = bool(rng), None
        if n_in < 1 or n_out < 1:
            raise ValueError(f"Linear needs at least one input and output, got {n_in} and {n_out}")
        bound = math.sqrt(6 / (n_in + n_out))
        weight = np.random.default_rng(rng).uniform(-bound, bound, (n_in, n_out))
        self.weight = Tensor(weight, requires_grad=True, name="W")
        self.bias: Any = Tensor(np.zeros(n_out), requires_grad=True, name="b") if bias else None

    def forward(self, x: Like[Tensor]) -> Tensor:
        product = matmul(x, self.weight)
        return product if self.bias is None else product + self.bias

    def _settings(self) -> str:
        sizes = "{}, {}".format(*self.weight.shape)
        return f"{sizes}, bias=False" if self.bias is None else sizes


class Embedding(Module):
    """A row of `size` learned numbers for each of `count` items, looked up by index."""

    def __init__(self, count: int, size: int, rng: Seed = None) -> None:
        rows = np.random.default_rng(rng).normal(size=(count, size))
        self.weight = Tensor(rows, requires_grad=True, name="table")

    def forward(self, indices: Like[Tensor]) -> Tensor:
        return layers.look_up(self.weight, indices)

    def _settings(self) -> str:
        return "{}, {}".format(*self.weight.shape)


class Dropout(Module):
    """In training, zeroes each element with chance p, and scales the rest to keep the mean."""

    def __init__(self, p: float = 0.5, rng: Seed = None) -> None:
        self.p, self._rng = layers.chance(p), np.random.default_rng(rng)

    def forward(self, x: Like[T]) -> T:
        return layers.dropout(x, self.p, self._rng) if self.training else operand(x)

    def _settings(self) -> str:
        return f"p={self.p}"


class LayerNorm(Module):
    """Standardises each sample's features, then scales and shifts them by learned amounts."""

    def __init__(self, features: int | tuple[int, ...], eps: float = 1e-5) -> None:
        self.weight = Tensor(np.ones(features), requires_grad=True, name="gamma")
        self.bias = Tensor(np.zeros(features), requires_grad=True, name="beta")
        self.eps = eps

    def forward(self, x: Like[Tensor]) -> Tensor:
        return layers.layer_norm(x, self.weight.shape, self.eps) * self.weight + self.bias

    def _settings(self) -> str:
        return ", ".join(map(str, self.weight.shape))


class BatchNorm1d(Module):
    """Standardises each feature over the batch, then scales and shifts it by learned amounts.

    After `eval()` it uses the running mean and variance that it kept while training.
    """

    def __init__(self, features: int, eps: float = 1e-5, momentum: float = 0.1) -> None:
        self.weight = Tensor(np.ones(features), requires_grad=True, name="gamma")
        self.bias = Tensor(np.zeros(features), requires_grad=True, name="beta")
        self.running_mean = Tensor(np.zeros(features), name="running_mean")
        self.running_var = Tensor(np.ones(features), name="running_var")
        self.eps, self.momentum = eps, momentum

    def forward(self, x: Like[Tensor]) -> Tensor:
        running = self.running_mean, self.running_var
        z = layers.batch_norm(x, *running, self.training, self.momentum, self.eps)
        return z * self.weight + self.bias

    def _settings(self) -> str:
        return str(self.weight.size)


class LeakyReLU(Module):
    """x above 0 and slope * x below it, so that some gradient always gets through."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: Like[T]) -> T:
        return layers.leaky_relu(x, self.negative_slope)

    def _settings(self) -> str:
        return str(self.negative_slope)


class Softmax(Module):
    """Scores turned into probabilities, as a layer. Leave it out in front of `cross_entropy`."""

    @takes_axis
    def __init__(self, axis: int = -1) -> None:
        self.axis = axis

    def forward(self, x: Like[T]) -> T:
        return softmax(x, self.axis)


class Tanh(Module):
    """tanh(x), as a layer."""

    def forward(self, x: Like[T]) -> T:
        return tanh(x)


class ReLU(Module):
    """max(x, 0), as a layer."""

    def forward(self, x: Like[T]) -> T:
        return relu(x)


class Sigmoid(Module):
    """1 / (1 + exp(-x)), as a layer."""

    def forward(self, x: Like[T]) -> T:
        return sigmoid(x)


class Sequential(Module):
    """Layers applied one after another. `model[i]` is layer i."""

    def __init__(self, *layers: Module) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(f"{layer!r} is not a layer; write Sequential(Linear(4, 3), Tanh())")
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, position: int) -> Any:
        return self.layers[position]

    def __len__(self) -> int:
        return len(self.layers)


_ACTIVATIONS = {"tanh": Tanh, "relu": ReLU, "sigmoid": Sigmoid}


class MLP(Sequential):
    """Linear layers of the given sizes with an activation between them. It returns logits.

    >>> model = MLP([4, 16, 3], rng=0)
    >>> [parameter.name for parameter in model.parameters()]
    ['W1', 'b1', 'W2', 'b2']
    """

    def __init__(self, sizes: Sequence[int], activation: str = "tanh", rng: Seed = None) -> None:
        if len(sizes) < 2:
            raise ValueError(f"MLP needs an input and an output size, as in [4, 3]; got {sizes}")
        if activation not in _ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(_ACTIVATIONS)}, not {activation!r}")
        generator = np.random.default_rng(rng)
        layers: list[Module] = []
        self._output_names: list[str] = []
        for number, (n_in, n_out) in enumerate(itertools.pairwise(sizes), start=1):
            linear = Linear(n_in, n_out, generator)
            linear.weight.name, linear.bias.name = f"W{number}", f"b{number}"
            layers += [linear, _ACTIVATIONS[activation]()]
            self._output_names += [f"z{number}", f"h{number}"]
        self._output_names[-2:] = ["logits"]
        super().__init__(*layers[:-1])

    def forward(self, x: Any) -> Any:
        for layer, name in itertools.zip_longest(self.layers, self._output_names):
            x = layer(x).named(name)
        return x
