"""`compile`: a loss function turned into one NumPy function, kept up to date."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ..engine import guards
from ..engine.guards.warning import warn
from ..engine.hints import Like
from ..engine.operands import as_array
from ..engine.tensor import Tensor
from ..optim import parameter_list
from .source import Source
from .surroundings import Surroundings
from .tracing import trace


def compile(loss_function: Callable[..., Tensor], params: Iterable[Tensor]) -> CompiledStep:
    """Turn `loss_function(*arrays).backward()` into straight-line NumPy.

    The step returns the loss and adds to each parameter's `.grad`; `step.source` is its code.
    Arguments and tensors are read anew at every call. If anything else that the function uses
    has changed, such as a flag or a layer, it is traced again.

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
        """The code of the latest call."""
        if self._latest is None:
            raise RuntimeError("there is no source yet; call the step once, so that it is traced")
        return self._latest.source.text

    @np.errstate(all="ignore")
    def __call__(self, *arrays: Like[Tensor]) -> float:
        values = [as_array(array) for array in arrays]
        key = tuple([(value.shape, value.dtype) for value in values])
        program = self._programs.get(key)
        if program is None or (result := program.run(values)) is None:
            program = _Program(self._loss_function, self._params, values)
            self._check_replaced(program, self._programs.get(key))
            self._programs[key], result = program, program.first_result()
        self._latest = program
        loss, gradients = result
        guards.check_pass(program.trained)
        for p, gradient in zip(program.trained, gradients, strict=True):
            p.grad = gradient if p.grad is None else np.asarray(p.grad + gradient)
        return float(loss.item())

    def _check_replaced(self, new: _Program, old: _Program | None) -> None:
        old = old or self._latest
        if old and set(old.trained) - set(new.trained) and new.untrained - old.untrained:
            warn(
                "a parameter was replaced after compile(). The step now uses the new tensor, but "
                "it is not among the params, so it gets no gradient. Compile again, or change "
                "values in place with `weight.data = ...`."
            )


class _Program:
    """The code of one trace, with the conditions under which it holds."""

    def __init__(
        self, loss_function: Callable[..., Tensor], params: list[Tensor], values: list[np.ndarray]
    ) -> None:
        self._surroundings = Surroundings(loss_function)
        self._traced = trace(loss_function, params, values)
        self._is_random = self._surroundings.settle()
        if not self._is_random and self._surroundings.makes_a_generator():
            self._is_random = self._traced.constants_differ(trace(loss_function, params, values))
        if self._is_random:
            warn(
                "the loss function draws random numbers, which compiled code would freeze, so it "
                "is traced at every call and is slow. Draw them outside and pass them as an "
                "argument, or use nn.Dropout."
            )
        self.trained, leaves = list(self._traced.gradients), self._traced.leaves()
        self.untrained = {leaf for leaf in leaves if leaf.requires_grad} - set(params)
        self._watched = list(dict.fromkeys([*params, *leaves]))
        self._traced_with = self._signature()

    @cached_property
    def source(self) -> Source:
        return Source(self._traced)

    @cached_property
    def _function(self) -> Any:
        namespace: dict[str, Any] = dict(self.source.functions)
        exec(builtins.compile(self.source.text, "<compiled step>", "exec"), namespace)
        return namespace["step"]

    def first_result(self) -> Any:
        """The trace has done the first call's work. Doing it again would draw another mask."""
        return self._traced.loss.value, [g.numpy() for g in self._traced.gradients.values()]

    def run(self, values: list[np.ndarray]) -> Any:
        """The loss and the gradients, or None if the trace no longer holds."""
        if self._is_random or self._surroundings.changed():
            return None
        if self._signature() != self._traced_with:
            return None
        return self._function(*values, *[tensor.value for tensor in self.source.tensors])

    def _signature(self) -> list[tuple[Any, ...]]:
        return [(t.value.shape, t.value.dtype, t.requires_grad) for t in self._watched]
