"""torch.nn.init: filling a parameter, outside the graph. Weights are (out, in)."""

from __future__ import annotations

import functools
import math
from typing import Any

from .._coverage import only, strict, uncovered_in
from .._creation import stream
from .._tensor import plain

__all__ = [
    "calculate_gain", "constant_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip
__getattr__ = uncovered_in("torch.nn.init", __all__)


@strict
def constant_(tensor: Any, val: Any) -> Any:
    tensor._memory[...] = plain(val)
    return tensor


zeros_, ones_ = functools.partial(constant_, val=0), functools.partial(constant_, val=1)


@strict
def uniform_(tensor: Any, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Any:
    return constant_(tensor, stream(generator).uniform(a, b, tensor.shape))


@strict
def normal_(tensor: Any, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Any:
    return constant_(tensor, stream(generator).normal(mean, std, tensor.shape))


@strict
def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps an activation's output as spread out as its input."""
    leaky = math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    gains = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": leaky}
    only("nonlinearity", nonlinearity, *gains)
    return gains[nonlinearity]


@strict
def xavier_normal_(tensor: Any, gain: float = 1.0) -> Any:
    """Glorot's: a variance of 2 / (inputs + outputs)."""
    return normal_(tensor, 0, gain * math.sqrt(2 / sum(_fans(tensor).values())))


@strict
def xavier_uniform_(tensor: Any, gain: float = 1.0) -> Any:
    """The same variance, drawn evenly."""
    bound = gain * math.sqrt(6 / sum(_fans(tensor).values()))
    return uniform_(tensor, -bound, bound)


@strict
def kaiming_normal_(
    tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Any:
    """He's: a variance of gain² / inputs."""
    return normal_(tensor, 0, _he(tensor, a, mode, nonlinearity))


@strict
def kaiming_uniform_(
    tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Any:
    """The same variance, drawn evenly."""
    bound = math.sqrt(3) * _he(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound)


def _he(tensor: Any, a: float, mode: str, nonlinearity: str) -> float:
    only("mode", mode, "fan_in", "fan_out")
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(tensor)[mode])


def _fans(tensor: Any) -> dict[str, int]:
    only("the weight's ndim", tensor.ndim, 2)
    return {"fan_out": tensor.shape[0], "fan_in": tensor.shape[1]}
