"""Running the functions that users write for operations of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .graph import Node
from .modes import recording, setting, tape

PACKAGE = __name__.partition(".")[0]


def is_ours(function: object) -> bool:
    """Whether a function is NumPy's or this package's, and so never writes into an argument."""
    module = getattr(function, "__module__", None) or ""
    ours = module.startswith(f"{PACKAGE}.") and not isinstance(function, OnCopies)
    return ours or isinstance(function, np.ufunc)


def isolated(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user's function, given copies: its `g *= 2` must not reach the tensors that share `g`."""
    return function if is_ours(function) else OnCopies(function)


class OnCopies:
    """A function that is called on copies of its arrays. Unlike a closure, it can be pickled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if any(isinstance(x, Node) for x in arguments):  # a rule whose working is being recorded
            return _copied(self.__wrapped__(*map(_copied, arguments), **options))
        # On arrays it is one closed step: tensors that it uses inside are its own business.
        with setting(tape, None), setting(recording, True):
            result = self.__wrapped__(*map(_copied, arguments), **options)
        return _copied(result)  # it may be a buffer that the function uses again


def _copied(x: Any) -> Any:
    return x.copy() if isinstance(x, np.ndarray) else x
