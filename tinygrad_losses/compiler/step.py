"""`compile`: a loss function turned into one NumPy function, kept up to date."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..engine.hints import Like
from ..engine.operands import as_array
from ..engine.tensor import Tensor
from ..optim import parameter_list
from .source import Source
from .tracing import Traced, trace


def compile(loss_function: Callable[..., Tensor], params: Iterable[Tensor]) -> CompiledStep:
    """Turn `loss_function(*arrays).backward()` into straight-line NumPy.

    The step returns the loss and adds to each parameter's `.grad`; `step.source` is its code.
    Arguments and tensors are read anew at every call. Other Python values that the function
    uses, arrays among them, are fixed when it is traced.

    >>> w = Tensor([1.0, 2.0], requires_grad=True, name="w")
    >>> step = compile(lambda x: (w * x).sum(), [w])
    >>> step([3.0, 4.0]), w.grad
    (11.0, array([3., 4.]))
    """
    return CompiledStep(loss_function, parameter_list(params))


class CompiledStep:
    """A compiled step. It traces once for each combination of shapes and dtypes that it meets."""

    def __init__(self, loss_function: Callable[..., Tensor], params: list[Tensor]) -> None:
        self._loss_function, self._params = loss_function, params
        self._programs: dict[tuple[Any, ...], _Program] = {}
        self._latest: _Program | None = None

    @property
    def source(self) -> str:
        """The code that the latest call ran."""
        if self._latest is None:
            raise RuntimeError("there is no source yet; call the step once, so that it is traced")
        return self._latest.source

    @np.errstate(all="ignore")
    def __call__(self, *arrays: Like[Tensor]) -> float:
        values = [as_array(array) for array in arrays]
        key = tuple([(value.shape, value.dtype) for value in values])
        program = self._programs.get(key)
        if program is None or (result := program.run(values)) is None:
            traced = trace(self._loss_function, self._params, values)
            program = self._programs[key] = _Program(traced, self._params)
            if (result := program.run(values)) is None:
                raise RuntimeError("an operation gave two shapes for one input; it cannot compile")
        self._latest = program
        loss, gradients = result
        for p, gradient in zip(program.trained, gradients, strict=True):
            p.grad = gradient if p.grad is None else np.asarray(p.grad + gradient)
        return float(loss.item())


class _Program:
    """The code of one trace, with the conditions under which it holds."""

    def __init__(self, traced: Traced, params: list[Tensor]) -> None:
        source = Source(traced)
        namespace: dict[str, Any] = dict(source.functions)
        exec(builtins.compile(source.text, "<compiled step>", "exec"), namespace)
        self.source, self.trained = source.text, list(traced.gradients)
        self._function, self._tensors = namespace["step"], source.tensors
        self._watched = list(dict.fromkeys([*params, *source.tensors]))
        self._traced_with = self._signature()

    def run(self, values: list[np.ndarray]) -> Any:
        """The loss and the gradients, or None if a shape or dtype has changed since the trace."""
        if self._signature() != self._traced_with:
            return None
        return self._function(*values, *[tensor.value for tensor in self._tensors])

    def _signature(self) -> list[tuple[Any, ...]]:
        return [(t.value.shape, t.value.dtype, t.requires_grad) for t in self._watched]
