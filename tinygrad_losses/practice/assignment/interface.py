"""An engine that has what the checker looks for, but under another name or with more arguments."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ..._plumbing.signatures import parameters_of
from .running import MOST_LINES, Engine, TooMuchWork, limited

_BACKWARD = re.compile(r"(?!zero|reset|clear).*(back|reverse|differentiate|autodiff|_grad)")
_GRAD = re.compile(r"_?(gradient|grad$|deriv|adjoint)")


def mismatches(engine: Engine) -> list[str]:
    """For each: what was looked for, what was found, and the line that would join them."""
    found: list[str] = []
    with contextlib.suppress(Exception, SystemExit, TooMuchWork), limited(MOST_LINES):
        found.extend(_in_making(engine))
        found.extend(_in_attributes(engine(1.25)))
        found.extend(_in_backward(engine))
    return found


def _said(wanted: str, found: str, line: str) -> str:
    return f"The checker looked for {wanted}, and found {found}. In the class, write: {line}"


def _in_making(engine: Engine) -> Iterator[str]:
    first, *more = _required(engine) or ["data"]
    if more:
        line = f"def __init__(self, {first}, {', '.join(f'{name}=None' for name in more)}):"
        yield _said("Value(number)", f"that it also needs {more[0]}", line)


def _in_attributes(x: Any) -> Iterator[str]:
    attributes = {name: getattr(x, name, None) for name in dir(x) if not name.startswith("__")}
    numbers = {name: value for name, value in attributes.items() if not callable(value)}
    data = (name for name, value in numbers.items() if "1.25" in repr(value))
    for wanted, names in [("data", data), ("grad", filter(_GRAD.match, numbers))]:
        if wanted not in attributes and (name := next(names, "")):
            yield _said(f".{wanted}", f".{name}", f"{wanted} = property(lambda self: self.{name})")
    for sign, name in [("+", "add"), ("*", "mul")]:
        if not hasattr(x, f"__{name}__") and callable(attributes.get(name)):
            yield _said(f"a {sign} b", f"a.{name}(b)", f"__{name}__ = {name}")


def _in_backward(engine: Engine) -> Iterator[str]:
    x = engine(1.25)
    methods = [n for n in filter(_BACKWARD.match, dir(engine)) if callable(getattr(engine, n))]
    names = getattr(type(x).__init__, "__globals__", {})
    functions = [n for n in filter(_BACKWARD.match, names) if callable(names[n])]
    if hasattr(x, "backward") and (needs := _required(x.backward)):
        line = f"def backward(self, {', '.join(f'{name}=1.0' for name in needs)}):"
        yield _said("backward() with no argument", f"that it needs {needs[0]}", line)
    elif hasattr(x, "backward"):  # which may be the step of one operation
        if name := next((n for n in methods if n != "backward" and _is_whole(engine, n)), ""):
            yield (
                f"The checker looked for the whole pass in backward(), and found it in {name}(). "
                "Swap the two names throughout."
            )
    elif name := next((n for n in methods if n[0] != "_" or _is_whole(engine, n)), ""):
        seed = "1.0" if _required(getattr(x, name)) else ""
        yield _said("backward()", f"{name}()", f"def backward(self): self.{name}({seed})")
    elif name := next((n for n in functions if len(_required(names[n])) == 1), ""):
        line = f"def backward(self): {name}(self)"
        yield _said("the method backward()", f"the function {name}", line)


def _is_whole(engine: Engine, method: str) -> bool:
    """Whether the method goes back through two operations."""
    with contextlib.suppress(Exception):
        a = engine(3.0)
        getattr(a * engine(5.0) * engine(7.0), method)()
        return bool(a.grad == 35)
    return False


def _required(function: Any) -> list[str]:
    named = (p for p in parameters_of(function) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return [p.name for p in named if p.default is p.empty]
