"""What a function can see besides its arguments, and whether that has changed since its trace."""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import operator
import random
import sysconfig
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..engine import memory
from ..engine.graph import Node
from ..engine.guards.warning import PACKAGE
from ..nn import Module

_INSTALLED = tuple({sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")})
_ABSENT = object()


class Surroundings:
    """Every variable, attribute and item that a function's code can reach by name.

    Make it before the function runs, and call `settle` after.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._entries: list[tuple[Any, Any, Any]] = []  # a mapping, a key, and what it held
        self._cells: list[tuple[CellType, Any]] = []
        self._collections: list[tuple[Any, list[Any]]] = []
        self._arrays: list[tuple[np.ndarray, np.ndarray]] = []
        self._dice: list[Callable[[], object]] = [np.random.get_state, random.getstate]
        self._mentioned = {"forward", "__call__"}
        # Each has the names that it or its class defines, and those of them already followed.
        self._namespaces: list[tuple[Any, set[str], set[str]]] = []
        self._seen: dict[int, Any] = {}
        waiting = [function]
        while waiting:
            while waiting:
                if id(x := waiting.pop()) not in self._seen:
                    self._seen[id(x)] = x
                    waiting += self._inside(x)
            waiting += self._named_since()
        self._rolled = self._states()

    def settle(self) -> bool:
        """Stop watching what the function itself changed. True if it drew random numbers."""
        self._entries = [(d, k, v) for d, k, v in self._entries if d.get(k, _ABSENT) is v]
        self._cells = [(cell, v) for cell, v in self._cells if _contents(cell) is v]
        self._collections = [pair for pair in self._collections if _same_items(*pair)]
        self._arrays = [pair for pair in self._arrays if memory.same(*pair)]
        return self._states() != self._rolled

    def makes_a_generator(self) -> bool:
        """Whether the function may make a generator of its own, with a seed or without."""
        return bool(self._mentioned & {"default_rng", "RandomState", "Random"})

    def changed(self) -> bool:
        """Whether anything has been replaced or written to."""
        for mapping, key, value in self._entries:
            if (now := mapping.get(key, _ABSENT)) is not value and _differs(now, value):
                return True
        for cell, value in self._cells:
            if (now := _contents(cell)) is not value and _differs(now, value):
                return True
        for collection, items in self._collections:
            if not _same_items(collection, items):
                return True
        return not all(itertools.starmap(memory.same, self._arrays))

    def _inside(self, x: Any) -> Iterator[Any]:
        """Watch what `x` holds, and yield it."""
        if isinstance(x, np.ndarray):
            self._arrays.append((x, x.copy()))
        elif isinstance(x, np.random.Generator):
            self._dice.append(lambda: x.bit_generator.state)
        elif isinstance(x, np.random.RandomState | random.Random):
            self._dice.append(x.getstate if isinstance(x, random.Random) else x.get_state)
        elif isinstance(x, list | tuple | set | dict):
            self._collections.append((x, _items(x)))
            yield from _items(x)
        elif isinstance(x, functools.partial):
            yield from (x.func, x.args, x.keywords)
        elif isinstance(x, MethodType):
            yield from (x.__func__, x.__self__)
        elif isinstance(x, property | staticmethod | classmethod):
            yield x.fget if isinstance(x, property) else x.__func__
        elif isinstance(x, FunctionType):
            yield from self._inside_function(x)
        elif isinstance(x, Module) and not _is_users(type(x)):
            # A built-in layer's generator is drawn from by an operation, which the step repeats.
            keys = [k for k, v in vars(x).items() if not isinstance(v, np.random.Generator)]
            yield from (self._entry(vars(x), key) for key in {*keys, "training"})
        elif hasattr(x, "__dict__") and not isinstance(x, Node):
            if isinstance(x, ModuleType | type) and not _is_users(x):
                return
            self._namespaces.append((vars(x), set(dir(x)), set()))
            yield from x.__bases__ if isinstance(x, type) else [type(x)]
            if isinstance(x, Module):  # built-in code reads these, as Sequential does its layers
                self._mentioned |= {k for k, v in vars(x).items() if _is_part(v)} | {"training"}

    def _inside_function(self, function: FunctionType) -> Iterator[Any]:
        if not _is_users(function):
            yield getattr(function, "__wrapped__", None)
            return
        for code in _with_nested(function.__code__):
            self._mentioned.update(code.co_names)
            for instruction in dis.get_instructions(code):
                if instruction.opname == "LOAD_GLOBAL":
                    yield self._entry(function.__globals__, instruction.argval)
        for cell in function.__closure__ or ():
            self._cells.append((cell, _contents(cell)))
            yield _contents(cell)
        yield from (function.__defaults__, function.__kwdefaults__)

    def _named_since(self) -> Iterator[Any]:
        """The attributes that the code read so far mentions. Others cannot affect it."""
        for namespace, names, followed in self._namespaces:
            for key in (self._mentioned & names) - followed:
                followed.add(key)
                yield self._entry(namespace, key)

    def _entry(self, mapping: Any, key: str) -> Any:
        self._entries.append((mapping, key, value := mapping.get(key, _ABSENT)))
        return value

    def _states(self) -> list[str]:
        return [repr(state()) for state in self._dice]


def _is_users(x: Any) -> bool:
    """Whether a function, class or module is neither this package's nor an installed one's."""
    module = x if isinstance(x, ModuleType) else inspect.getmodule(x)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    ours = module.__name__.partition(".")[0] == PACKAGE
    return file is not None and not ours and not file.startswith(_INSTALLED)


def _is_part(x: object) -> bool:
    parts = x if isinstance(x, list | tuple) else [x]
    return any(isinstance(p, Module) or (isinstance(p, Node) and p.is_leaf) for p in parts)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has no value yet
        return _ABSENT


def _items(collection: Any) -> list[Any]:
    return [*collection, *collection.values()] if isinstance(collection, dict) else [*collection]


def _same_items(collection: Any, items: list[Any]) -> bool:
    now = _items(collection) if isinstance(collection, dict) else collection
    if len(now) != len(items):
        return False
    return all(map(operator.is_, now, items)) or not any(map(_differs, now, items))


def _differs(now: Any, then: Any) -> bool:
    plain = type(now) is type(then) and isinstance(now, int | float | str)
    return now is not then and not (plain and now == then)
