"""When operations are recorded: not under `no_grad`, and always while `compile` traces."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from . import errors
from .graph import Node

V = TypeVar("V")

# A context variable is a global that each thread has to itself.
recording = ContextVar("recording", default=True)
tape: ContextVar[list[Node] | None] = ContextVar("tape", default=None)  # a trace's results so far


@contextmanager
def setting(variable: ContextVar[V], value: V) -> Iterator[None]:
    """Give `variable` this value inside a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def recording_constants() -> Iterator[None]:
    """Record operations that need no gradient too, as a trace does, so that views can show them."""
    trace = tape.get()
    with setting(tape, [] if trace is None else trace):
        yield


def refuse_in_trace(action: str) -> None:
    """Stop what would put one batch's values into a compiled step."""
    if tape.get() is not None:
        raise errors.in_trace(action)
