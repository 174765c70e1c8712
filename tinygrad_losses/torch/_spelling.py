"""How a function of our tensors becomes one of PyTorch's."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..engine.ops.indexing import index_op
from ..engine.tensor import Tensor as Ours
from ._coverage import only, strict
from ._tensor import Tensor, unshared, unwrap, wrap

Function = Callable[..., Any]
FUNCTIONS: dict[str, Function] = {}  # torch's own, by name
# Other names that PyTorch has for an argument.
_SYNONYMS = {"axis": "dim", "keepdims": "keepdim", "mat2": "other", "vec": "other", "vec2": "other"}


def spelled(function: Function, name: str = "", pointwise: bool = False) -> Function:
    """A function of PyTorch's tensors. If pointwise, it lays its result out like its inputs."""
    function.__qualname__ = function.__name__ = name = name or function.__name__
    checked = strict(function)

    @functools.wraps(function)
    def call(*arguments: Any, out: Tensor | None = None, **options: Any) -> Any:
        if out is not None:
            result = call(*arguments, **options)
            only("the shape of out", out.shape, getattr(result, "shape", None))
            return out._take_on(result)
        inputs = [*map(unwrap, arguments)]
        options = options and {_SYNONYMS.get(k, k): unwrap(x) for k, x in options.items()}
        try:
            result = checked(*inputs, **options)
        except (ValueError, IndexError) as problem:
            shape = getattr(inputs[0], "shape", [1]) if inputs else [1]
            if 0 in shape or (not shape and isinstance(problem, IndexError)):
                problem.add_note(f"{name} of shape {shape} is not covered.")
            raise
        if inputs and result is inputs[0] and isinstance(arguments[0], Tensor):
            return arguments[0]
        given = [*inputs, *options.values()] if pointwise else []
        if isinstance(result, tuple):
            return getattr(result, "_make", tuple)(_made(x, given, name) for x in result)
        return _made(result, given, name) if isinstance(result, Ours) else result

    return call


def _made(x: Ours, like: list[Any], name: str) -> Tensor:
    if x.origin.op.about is index_op.about and not x.is_leaf:  # draw it as what the user wrote
        x.origin.op = replace(x.origin.op, name=name)
    return wrap(unshared(x, like), name)


def offered(function: Function, name: str = "", pointwise: bool = False) -> Function:
    """Offer a function as torch.name(x), and leave it as it is for use in this folder."""
    call = spelled(function, name, pointwise)
    FUNCTIONS[call.__name__] = call
    return function


pointwise = functools.partial(offered, pointwise=True)
spelled_pointwise = functools.partial(spelled, pointwise=True)


def direct(function: Function) -> Function:
    """Offer a function that works on PyTorch's tensors themselves."""
    checked = strict(function)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return checked(*arguments, **{_SYNONYMS.get(k, k): x for k, x in options.items()})

    FUNCTIONS[function.__name__] = call
    return function
