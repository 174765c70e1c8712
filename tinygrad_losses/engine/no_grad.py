"""`no_grad`: computing without recording, in a block or in a whole function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from contextvars import Token
from typing import Any, TypeVar, cast, overload

from .modes import recording

F = TypeVar("F", bound=Callable[..., Any])


@overload
def no_grad() -> NoGrad: ...
@overload
def no_grad(function: F) -> F: ...
def no_grad(function: F | None = None) -> NoGrad | F:
    """Operations record nothing inside `with no_grad():`, or in a function under `@no_grad`."""
    return NoGrad() if function is None else NoGrad()(function)


class NoGrad:
    """What `no_grad()` returns: a context manager that is also a decorator."""

    def __init__(self) -> None:
        self._entered: list[Token[bool]] = []

    def __enter__(self) -> None:
        self._entered.append(recording.set(False))

    def __exit__(self, *_: object) -> None:
        recording.reset(self._entered.pop())

    def __call__(self, function: F) -> F:
        def plain(*arguments: Any, **options: Any) -> Any:
            with NoGrad():
                return function(*arguments, **options)

        def generator(*arguments: Any, **options: Any) -> Any:
            return (yield from _unrecorded(function(*arguments, **options)))

        async def coroutine(*arguments: Any, **options: Any) -> Any:
            with NoGrad():  # each task has a mode of its own
                return await function(*arguments, **options)

        wrapper = generator if inspect.isgeneratorfunction(function) else plain
        wrapper = coroutine if inspect.iscoroutinefunction(function) else wrapper
        return cast("F", functools.wraps(function)(wrapper))


def _unrecorded(body: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """A generator's body runs in pieces, and between them its caller must record as usual."""
    resume: Callable[[Any], Any] = body.send
    reply = None
    while True:
        try:
            with NoGrad():
                item = resume(reply)
        except StopIteration as stop:
            return stop.value
        try:
            resume, reply = body.send, (yield item)
        except BaseException as thrown:
            resume, reply = body.throw, thrown
