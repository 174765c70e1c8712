"""Layers, and the container that finds their parameters."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .engine.hints import Like, T
from .engine.op import GIVEN
from .engine.operands import as_array
from .engine.ops.elementwise import relu, sigmoid, tanh
from .engine.ops.reductions import matmul
from .engine.tensor import Tensor

__all__ = ["MLP", "Linear", "Module", "ReLU", "Sequential", "Sigmoid", "Tanh"]


class Module:
    """A function with parameters. Subclasses define `forward`.

    Its parameters are the leaf tensors that require gradients among its attributes, including
    those inside other modules, lists, tuples and dicts.
    """

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.forward(*inputs, **options)

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter once, with its path, such as "layers.0.weight"."""
        return [(path, leaf) for path, leaf in _leaves(self, "", set()) if leaf.requires_grad]

    def parameters(self) -> list[Tensor]:
        """Each parameter once."""
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        """Forget every parameter's gradient."""
        for parameter in self.parameters():
            parameter.zero_grad()

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of every parameter, frozen ones too, by path. `np.savez` stores it."""
        return {path: leaf.numpy() for path, leaf in _leaves(self, "", set())}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the values from a `state_dict`. If any does not fit, nothing is changed."""
        leaves = dict(_leaves(self, "", set()))
        missing, unknown = sorted(leaves.keys() - set(state)), sorted(set(state) - leaves.keys())
        if missing or unknown:
            raise ValueError(
                f"this state is from another model: it lacks {missing} and has extra {unknown}"
            )
        arrays = {path: as_array(state[path]) for path in leaves}
        for path, leaf in leaves.items():
            if arrays[path].shape != leaf.shape:
                raise ValueError(
                    f"{path} has shape {arrays[path].shape} in the state but {leaf.shape} in the "
                    "model; build the model with the sizes that it was saved with"
                )
        for path, leaf in leaves.items():
            leaf.data[...] = arrays[path]


def _leaves(x: Any, path: str, visited: set[int]) -> Iterator[tuple[str, Tensor]]:
    if id(x) in visited:
        return
    visited.add(id(x))
    if isinstance(x, Tensor):
        if x.is_leaf and (x.requires_grad or x.origin is GIVEN):  # not a stored activation
            yield path, x
    elif isinstance(x, Module | dict | list | tuple):
        members = vars(x) if isinstance(x, Module) else x
        for key, member in members.items() if isinstance(members, dict) else enumerate(members):
            yield from _leaves(member, f"{path}.{key}" if path else str(key), visited)


class Linear(Module):
    """x @ weight + bias, with Glorot uniform weights and zero bias. `rng`: a seed or Generator."""

    def __init__(self, n_in: int, n_out: int, rng: int | np.random.Generator | None = None) -> None:
        if n_in < 1 or n_out < 1:
            raise ValueError(f"Linear needs at least one input and output, got {n_in} and {n_out}")
        bound = math.sqrt(6 / (n_in + n_out))
        weight = np.random.default_rng(rng).uniform(-bound, bound, (n_in, n_out))
        self.weight = Tensor(weight, requires_grad=True, name="W")
        self.bias = Tensor(np.zeros(n_out), requires_grad=True, name="b")

    def forward(self, x: Like[Tensor]) -> Tensor:
        return matmul(x, self.weight) + self.bias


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

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str = "tanh",
        rng: int | np.random.Generator | None = None,
    ) -> None:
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
