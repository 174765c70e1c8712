"""`compile`: a loss function turned into one NumPy function, kept up to date."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ..engine import guards, modes
from ..engine.graph import Node
from ..engine.guards.warning import warn
from ..engine.hints import Like
from ..engine.operands import as_array
from ..engine.tensor import Tensor, added
from ..optim import parameter_list
from .passes import PASSES, hand_over
from .program import Program
from .source import Source
from .surroundings import Surroundings
from .tracing import trace

_VALUE, _KIND = attrgetter("value"), attrgetter("shape", "dtype")
_SIGNATURE = attrgetter("value.shape", "value.dtype", "requires_grad")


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
        self._versions: dict[tuple[Any, ...], _Version] = {}
        self._latest: _Version | None = None

    @property
    def source(self) -> str:
        """The code of the latest call."""
        if self._latest is None:
            raise RuntimeError("there is no source yet; call the step once, so that it is traced")
        return self._latest.source.text

    def __call__(self, *arrays: Like[Tensor]) -> float:
        values = [*map(as_array, arrays)]
        key = tuple(map(_KIND, values))
        version = self._versions.get(key)
        if version is None or (result := version.run(values)) is None:
            version = _Version(self._loss_function, self._params, values)
            self._check_replaced(version, self._versions.get(key))
            self._versions[key], result = version, version.first_result()
        self._latest = version
        loss, gradients = result
        guards.check_pass(version.trained)
        for p, gradient in zip(version.trained, gradients, strict=True):
            p.grad = gradient if p.grad is None else added(p.grad, gradient)
        return float(loss.item() if loss.ndim else loss)

    def _check_replaced(self, new: _Version, old: _Version | None) -> None:
        old = old or self._latest
        if old and set(old.trained) - set(new.trained) and new.untrained - old.untrained:
            warn(
                "a parameter was replaced after compile(). The step now uses the new tensor, but "
                "it is not among the params, so it gets no gradient. Compile again, or change "
                "values in place with `weight.data = ...`."
            )


class _Version:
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
    def _runnable(self) -> tuple[Callable[..., Any], list[Node]]:
        program = modes.quiet().run(Program, self._traced)
        for improve in (*PASSES, hand_over):
            improve(program)
        return program.function(), program.tensors

    def first_result(self) -> Any:
        """The trace has done the first call's work. Doing it again would draw another mask."""
        return self._traced.loss.value, [g.numpy() for g in self._traced.gradients.values()]

    def run(self, values: list[np.ndarray]) -> Any:
        """The loss and the gradients, or None if the trace no longer holds."""
        if self._is_random or self._surroundings.changed():
            return None
        if self._signature() != self._traced_with:
            return None
        function, tensors = self._runnable
        return modes.quiet().run(function, *values, *map(_VALUE, tensors))

    def _signature(self) -> list[tuple[Any, ...]]:
        return [*map(_SIGNATURE, self._watched)]
