"""What is not covered is an error that names it and says what is. Nothing is silently ignored."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def uncovered_in(owner: str, names: Iterable[str]) -> Callable[[str], Any]:
    """A `__getattr__` for a module or a class that has only these names."""

    def refuse(name: str) -> NoReturn:
        covered = ", ".join(sorted(n for n in names if not n.startswith("_")))
        raise AttributeError(
            f"{owner}.{name} is not covered by tinygrad_losses.torch. In {owner}, it covers: "
            f"{covered}"
        )

    return refuse


def strict(function: F) -> F:
    """The function, with an error for arguments that it lacks which lists those that it has."""

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except TypeError:
            signature = inspect.signature(function)
            try:
                signature.bind(*arguments, **options)
            except TypeError as problem:
                name = function.__qualname__.removesuffix(".__init__")
                known = ", ".join(p for p in signature.parameters if p != "self") or "no arguments"
                raise TypeError(
                    f"{name}: {problem}. tinygrad_losses.torch covers: {known}"
                ) from None
            raise

    return cast("F", checked)


class Strict:
    """A base class whose subclasses in this folder have only strict methods."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(__name__.rpartition(".")[0]):
            for name, method in list(vars(cls).items()):
                if inspect.isfunction(method) and (name == "__init__" or name[0] != "_"):
                    setattr(cls, name, strict(method))


def only(name: str, value: object, *covered: object) -> None:
    """Refuse a value of an argument that is covered only in part."""
    if value not in covered:
        choices = " or ".join(map(repr, covered))
        raise ValueError(f"{name}={value!r} is not covered by tinygrad_losses.torch; use {choices}")
