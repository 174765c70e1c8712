"""When operations are recorded: not under `no_grad`, and always while `compile` traces."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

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


def note(node: Node) -> None:
    """List a new result on the tape, if a trace is under way."""
    if (results := tape.get()) is not None:
        results.append(node)


class TraceError(RuntimeError):
    """A traced function did something that its compiled form could not repeat."""


def refuse_in_trace(action: str) -> None:
    """Stop what would put one batch's values into a compiled step."""
    if tape.get() is not None:
        raise TraceError(
            f"{action} while compile() traces would fix one batch's values in the compiled "
            "step; use tensor operations instead (where(...) for a branch), or do it outside"
        )
