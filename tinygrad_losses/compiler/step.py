"""`compile`: a loss function turned into one NumPy function, kept up to date."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.hints import Like
from ..engine.op import SILENT
from ..engine.operands import as_array
from ..engine.tensor import Tensor, store
from ..optim import parameter_list
from ..watch.warning import warn
from .passes import PASSES
from .program import Program
from .source import Source
from .surroundings import Surroundings
from .tracing import trace

_VALUE, _KIND = attrgetter("value"), attrgetter("shape", "dtype")
_SIGNATURE = attrgetter("value.shape", "value.dtype", "requires_grad")

_REPLACED = (
    "a parameter was replaced after compile(). The step now uses the new tensor, but it is not "
    "among the params, so it gets no gradient. Compile again, or change values in place with "
    "`weight.data = ...`."
)
_RANDOM = (
    "the loss function draws random numbers, which compiled code would freeze, so it is traced at "
    "every call and is slow. Draw them outside and pass them as an argument, or use nn.Dropout."
)
_UNWATCHABLE = (
    "the loss function uses `{}`, and compile() cannot tell when what that gives has changed, so "
    "the function is traced at every call and is slow. Use it outside the function, and pass any "
    "numbers from it as an argument."
)
_STATEFUL = (
    "the loss function both reads and changes `{}`, which compiled code cannot do, so the function "
    "is traced at every call and is slow. Change it outside, and pass it as an argument."
)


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

    _has_warned = False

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
            self._warn_about(version, self._versions.get(key, self._latest))
            self._versions[key], result = version, version.first_result()
        self._latest = version
        loss, gradients = result
        store(dict(zip(version.trained, gradients, strict=True)))
        return float(loss.item() if loss.ndim else loss)

    def _warn_about(self, new: _Version, old: _Version | None) -> None:
        if old and set(old.trained) - set(new.trained) and new.untrained - old.untrained:
            warn(_REPLACED)
        # A first call may fill a cache. State is what the second changes again.
        state = [name for name in new.changed_itself if old and name in old.changed_itself]
        problem = new.problem or (_STATEFUL.format(state[0]) if state else "")
        if problem and not self._has_warned:
            warn(problem)
            self._has_warned = True


class _Version:
    """The code of one trace, with the conditions under which it holds."""

    def __init__(
        self, loss_function: Callable[..., Tensor], params: list[Tensor], values: list[np.ndarray]
    ) -> None:
        self._surroundings = surroundings = Surroundings(loss_function)
        self._traced = trace(loss_function, params, values)
        self.trained, leaves = list(self._traced.gradients), self._traced.leaves()
        self.untrained = {leaf for leaf in leaves if leaf.requires_grad} - set(params)
        self.changed_itself = surroundings.after_trace(set(leaves))
        self._watched = list(dict.fromkeys([*params, *leaves]))
        self._signature = [*map(_SIGNATURE, self._watched)]

        is_random = surroundings.drew_random_numbers()
        if not is_random and surroundings.code.names & {"default_rng", "RandomState", "Random"}:
            # It makes a generator of its own, which is harmless if it has a seed.
            is_random = self._traced.constants_differ(trace(loss_function, params, values))
        self.problem = _RANDOM if is_random else ""  # why this trace is good for one call only
        if surroundings.unwatchable and not is_random:
            self.problem = _UNWATCHABLE.format(surroundings.unwatchable[0])

    @cached_property
    def source(self) -> Source:
        return Source(self._traced)

    @cached_property
    def _runnable(self) -> tuple[Callable[..., Any], list[Node]]:
        program = Program(self.source, self._traced.values())
        for improve in PASSES:
            improve(program)
        return program.function(), [*self.source.arguments.values()][len(self._traced.arguments) :]

    def first_result(self) -> Any:
        """The trace's own loss and gradients. Running the code too would draw a second mask."""
        return self._traced.loss.value, [g.numpy() for g in self._traced.gradients.values()]

    def run(self, values: list[np.ndarray]) -> Any:
        """The loss and the gradients, or None if the trace no longer holds."""
        if self.problem or self._surroundings.changed():
            return None
        if [*map(_SIGNATURE, self._watched)] != self._signature:
            return None
        function, tensors = self._runnable
        return SILENT.copy().run(function, *values, *map(_VALUE, tensors))
