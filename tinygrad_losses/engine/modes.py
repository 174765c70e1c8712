"""When operations are recorded: not under `no_grad`, and always while `compile` traces."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import TypeVar

import numpy as np

from .graph import Node

V = TypeVar("V")

recording = ContextVar("recording", default=True)
tape: ContextVar[list[Node] | None] = ContextVar("tape", default=None)  # a trace's results so far


@contextmanager
def setting(variable: ContextVar[V], value: V) -> Iterator[None]:
    """Give `variable` this value inside a `with` block, in this thread only."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


# NumPy keeps its settings in such variables too. `quiet().run(f, x)` is f(x) with its warnings
# off, at a tenth of the cost of np.errstate.
_silenced = Context()
_silenced.run(np.seterr, all="ignore")
quiet = _silenced.copy


class TraceError(RuntimeError):
    """A traced function did something that its compiled form could not repeat."""


def refuse_in_trace(action: str) -> None:
    """Stop what would put one batch's values into a compiled step."""
    if tape.get() is not None:
        raise TraceError(
            f"{action} while compile() traces would fix one batch's values in the compiled "
            "step; use tensor operations instead (where(...) for a branch), or do it outside"
        )
