"""How a function of our tensors becomes one of PyTorch's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ._coverage import strict
from ._tensor import Tensor, unwrap, wrap

Function = Callable[..., Any]
FUNCTIONS: dict[str, Function] = {}  # torch's own, by name

_NUMPY_WORDS = {"axis": "dim", "keepdims": "keepdim"}  # which PyTorch takes too
# grad_fn is the function's name in capitals, except for these.
_MADE_BY = {
    "add": "Add", "matmul": "Mm", "linear": "Addmm", "cross_entropy": "NllLoss", "l1_loss": "Mean",
    "reshape": "View", "flatten": "View", "square": "Pow", "clamp": "ClampBackward1", "t": "T",
    "norm": "LinalgVectorNorm", "to": "ToCopy", "kl_div": "Div", "layer_norm": "NativeLayerNorm",
    "batch_norm": "NativeBatchNorm", "dropout": "Mul",
}  # fmt: skip


def made_by(name: str) -> str:
    """What `grad_fn` calls a function."""
    return _MADE_BY.get(name) or name.title().replace("_", "")


def spelled(function: Function, name: str = "") -> Function:
    """A function that takes and gives PyTorch's tensors."""
    function.__qualname__ = function.__name__ = name = name or function.__name__
    label, checked = made_by(name), strict(function)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        options = {_NUMPY_WORDS.get(key, key): unwrap(x) for key, x in options.items()}
        result = checked(*map(unwrap, arguments), **options)
        if arguments and isinstance(first := arguments[0], Tensor) and result is first.tensor:
            return first
        return wrap(result, label)

    return call


def offered(function: Function, name: str = "") -> Function:
    """Offer a function as torch.name(x), and leave it as it is for use in this folder."""
    call = spelled(function, name)
    FUNCTIONS[call.__name__] = call
    return function


def view(function: Function) -> Function:
    """Offer a function whose result is a view of its first argument."""
    checked = strict(function)

    @functools.wraps(function)
    def call(input: Tensor, *arguments: Any, **options: Any) -> Tensor:
        options = {_NUMPY_WORDS.get(key, key): x for key, x in options.items()}
        return input.viewed(lambda x: checked(x, *arguments, **options), made_by(function.__name__))

    FUNCTIONS[function.__name__] = call
    return function
