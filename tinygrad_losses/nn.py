"""Layers, and the container that finds their parameters."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from .engine import memory
from .engine.guards import parameters, takes_axis
from .engine.hints import Like, T
from .engine.op import GIVEN
from .engine.operands import as_array, operand
from .engine.ops import layers
from .engine.ops.elementwise import relu, sigmoid, tanh
from .engine.ops.reductions import matmul
from .engine.ops.softmax import softmax
from .engine.tensor import Tensor

__all__ = [
    "MLP", "BatchNorm1d", "Dropout", "Embedding", "LayerNorm", "LeakyReLU", "Linear", "Module",
    "ReLU", "Sequential", "Sigmoid", "Softmax", "Tanh",
]  # fmt: skip

Seed: TypeAlias = "int | np.random.Generator | None"


class Module:
    """A function with parameters. Subclasses define `forward`.

    Its parameters are the leaf tensors that require gradients among its attributes, including
    those inside other modules, lists, tuples and dicts.
    """

    training = True

    def forward(self, *inputs: Any, **options: Any) -> Any:
        """What the module computes. Call the module itself, not this."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        parameters.note_inputs(inputs)
        return self.forward(*inputs, **options)

    def __repr__(self) -> str:
        lines = [
            f"\n({path.removeprefix('layers.')}): {layer!r}" for path, layer in _children(self)
        ]
        inside = textwrap.indent("".join(lines), "  ") + "\n" if lines else self._settings()
        return f"{type(self).__name__}({inside})"

    def _settings(self) -> str:
        return ""

    def train(self, mode: bool = True) -> Self:
        """Put this module, and all inside it, in the mode in which Dropout drops."""
        self.training = mode
        for _, module in _children(self):
            Module.train(module, mode)
        return self

    def eval(self) -> Self:
        """Leave training mode: nothing is dropped, and batch statistics are the remembered ones."""
        Module.train(self, False)  # a subclass's own `train` may be its training loop
        return self

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter once, with its path, such as "layers.0.weight"."""
        return [(path, leaf) for path, leaf in _leaves(self) if leaf.requires_grad]

    def parameters(self) -> list[Tensor]:
        """Each parameter once."""
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        """Forget every parameter's gradient."""
        for _, tensor in _everything(self):
            if isinstance(tensor, Tensor) and tensor.is_leaf:
                tensor.zero_grad()

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of every parameter, frozen ones too, by path. `np.savez` stores it."""
        return {path: leaf.numpy() for path, leaf in _leaves(self)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the values from a `state_dict`. If any does not fit, nothing is changed."""
        leaves = dict(_leaves(self))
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
            memory.overwrite(leaf, arrays[path])


def _leaves(module: Module) -> list[tuple[str, Tensor]]:
    """The parameters, frozen ones too, but no stored activation."""
    found = {path: x for path, x in _everything(module) if isinstance(x, Tensor)}
    parameters.check_members(found)
    return [
        (p, x) for p, x in found.items() if x.is_leaf and (x.requires_grad or x.origin is GIVEN)
    ]


def _everything(x: Any, path: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """Whatever a module holds, at any depth, each once and with its path."""
    seen = {id(x)} if seen is None else seen
    members = vars(x) if isinstance(x, Module) else x
    for key, member in members.items() if isinstance(members, dict) else enumerate(members):
        if id(member) not in seen:
            seen.add(id(member))
            yield f"{path}{key}", member
            if isinstance(member, Module | dict | list | tuple):
                yield from _everything(member, f"{path}{key}.", seen)


def _children(module: Module) -> list[tuple[str, Module]]:
    """The modules that are inside this one and inside no other."""
    found: list[tuple[str, Module]] = []
    for path, x in _everything(module):
        if isinstance(x, Module) and not (found and path.startswith(f"{found[-1][0]}.")):
            found.append((path, x))
    return found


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
        return "{}, {}".format(*self.weight.shape) + ", bias=False" * (self.bias is None)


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
