"""Names for unnamed tensors, borrowed from the caller's variables. No tensor is changed."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.guards.warning import users_frame
from ..engine.operands import unwrapped

DEEPEST, LONGEST = 6, 200  # of the lists, dicts and models that are looked into


class Variables:
    """What the caller calls each of its `tensors` and `arrays`."""

    def __init__(self, look: bool = True) -> None:
        self.tensors: dict[Node, str] = {}
        self.arrays: list[tuple[np.ndarray, str]] = []
        found = [*_in_sight(users_frame())] if look else []
        seen: set[int] = set()
        # A model's attributes come first: `p` may be only what a loop over them left behind.
        models = [("", x) for _, x in found if _is_model(x)]
        for name, x in [*models, *sorted(found, key=lambda pair: _is_collection(pair[1]))]:
            for path, item in _contents(name, x, seen):
                if isinstance(item, Node):
                    self.tensors.setdefault(item, path)
                else:
                    self.arrays.append((item, path))


def _in_sight(frame: FrameType | None) -> Iterator[tuple[str, Any]]:
    """The caller's variables, then those of its callers in the same file, then that file's own."""
    assert frame is not None
    module, scopes = frame.f_globals, []
    while frame is not None and frame.f_globals is module:
        scopes.append(frame.f_locals)
        frame = frame.f_back
    for scope in [*scopes, module]:
        for name, x in list(scope.items()):
            if str(name).isidentifier() and name[0] != "_" and name != "Out":  # Jupyter's history
                yield name, x


def _contents(path: str, x: Any, seen: set[int], depth: int = 0) -> Iterator[tuple[str, Any]]:
    if id(x) in seen or depth > DEEPEST:
        return
    seen.add(id(x))
    members: Any = ()
    if isinstance(x := unwrapped(x), Node | np.ndarray):
        yield path, x
    elif _is_model(x):
        members = ((f"{path}.{key}".lstrip("."), member) for key, member in vars(x).items())
    elif isinstance(x, dict) and len(x) <= LONGEST:
        members = ((k if isinstance(k, str) else f"{path}[{k}]", v) for k, v in x.items())
    elif _is_collection(x) and len(x) <= LONGEST:
        members = ((f"{path}.{i}" if _is_model(v) else f"{path}[{i}]", v) for i, v in enumerate(x))
    for name, member in members:
        yield from _contents(name, member, seen, depth + 1)


def _is_model(x: object) -> bool:
    return hasattr(type(x), "forward") and hasattr(x, "__dict__")


def _is_collection(x: object) -> bool:
    return isinstance(x, list | tuple | dict)
