"""Values that leave the graph unasked, and come back into it as constants.

`math.exp(x)` and `array[i] = x` both turn a tensor into a float, unseen. That is harmless in a
log, so it is reported only when a backward pass meets the number again. The calling line's
bytecode tells these from `float(x)` and `x.item()`, which say what they do.
"""

from __future__ import annotations

import dis
import functools
import math
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

import numpy as np

from .. import modes
from ..graph import Node, history
from .notes import cut_by, notes
from .warning import Place, users_frame, warn

_BY_MATH = (
    "a math function turned a tensor into a plain float, which then went back into the graph as a "
    "constant, so the gradient misses that route. Use the tensor's own function (tl.exp for "
    "math.exp), or x.item() if a constant is meant."
)
_BY_ASSIGNMENT = (
    "a tensor was stored in a NumPy array, which keeps only its value and then went back into the "
    "graph as a constant, so the gradient misses that route. Collect tensors in a list and use "
    "tl.stack, or store x.item() if a constant is meant."
)


@dataclass(frozen=True)
class _Expression:
    """What the bytecode says about the expression that is running."""

    stores_item: bool
    callee: tuple[str, ...]  # its first two names, such as ("math", "exp")
    loaded: frozenset[str]  # the names on its line
    stored: frozenset[str]


@dataclass(frozen=True)
class _Escape:
    value: float  # as it would come back
    expression: _Expression
    code: CodeType
    offset: int
    place: Place


_escapes: dict[tuple[str, int], _Escape] = {}  # the latest on each line
_returns: deque[tuple[weakref.ref[Node], _Escape]] = deque(maxlen=100)


def note_escape(x: Node) -> None:
    """Python is making a float of `x`."""
    if not (x.requires_grad and modes.recording.get() and (x.is_leaf or x.grad is None)):
        return
    frame, value = users_frame(), float(x.value.item())
    expression = _expression(frame.f_code, frame.f_lasti)
    if not expression.stores_item:
        if (function := _math_function(frame, expression.callee)) is None:
            return
        try:
            value = function(value)
        except (TypeError, ValueError, OverflowError):  # it takes more, or is about to fail anyway
            value = math.nan
    place = Place.of(frame)
    _escapes[place[:2]] = _Escape(value, expression, frame.f_code, frame.f_lasti, place)


def watch(node: Node, inputs: Sequence[Any]) -> None:
    """Look at a new result: did it lose its graph, or take in a number that had lost its own?"""
    if not node.requires_grad:
        if modes.recording.get():
            for x in inputs:
                if cause := node.origin.op.name if _graded(x) else cut_by(x):
                    notes(node).cut_by = cause
    elif _escapes:
        constants = [x.value if isinstance(x, Node) else x for x in inputs if not _graded(x)]
        for escape in list(_escapes.values()):
            if any(_came_from(escape, c) for c in constants if isinstance(c, float | np.ndarray)):
                _returns.append((weakref.ref(node), escape))


def check_leaks(output: Node) -> None:
    """Warn, at the line where it left, of each value that came back on the way to `output`."""
    _escapes.clear()
    if _returns:
        returns, nodes = list(_returns), set(history(output))
        _returns.clear()
        for node, escape in returns:
            if node() in nodes:
                warn(_BY_ASSIGNMENT if escape.expression.stores_item else _BY_MATH, escape.place)


def _graded(x: object) -> bool:
    return isinstance(x, Node) and x.requires_grad


def _came_from(escape: _Escape, constant: float | np.ndarray) -> bool:
    there = bool(np.any(constant == escape.value))
    if there and float(f"{escape.value:.6g}") != escape.value:
        return True  # so many digits are no coincidence
    frame = users_frame()
    if frame.f_code is not escape.code or any(constant is c for c in escape.code.co_consts):
        return False
    then, now = escape.expression, _expression(frame.f_code, frame.f_lasti)
    if then.stores_item:
        arrays = (_value_of(frame, name) for name in then.loaded)
        owner = getattr(constant, "base", None)
        return there and any(a is not None and (a is constant or a is owner) for a in arrays)
    if frame.f_lineno == escape.place.line:
        return frame.f_lasti > escape.offset
    return bool(then.stored & now.loaded)


def _math_function(frame: FrameType, names: tuple[str, ...]) -> Any:
    first = _value_of(frame, names[0]) if names else None
    function = getattr(math, names[-1], None) if first is math else first
    return function if getattr(function, "__module__", None) == "math" else None


def _value_of(frame: FrameType, name: str) -> Any:
    return frame.f_locals.get(name, frame.f_globals.get(name))


@functools.lru_cache(maxsize=256)
def _expression(code: CodeType, offset: int) -> _Expression:
    instructions = [i for i in dis.get_instructions(code) if i.positions and i.positions.lineno]
    running = [i for i in instructions if i.offset <= offset][-1]
    start, end = _span(running)
    line = [i for i in instructions if start[0] <= _span(i)[0][0] <= end[0]]
    within = [i for i in line if start <= _span(i)[0] and _span(i)[1] <= end]
    return _Expression(
        running.opname == "STORE_SUBSCR",
        tuple(_names(within, "LOAD")[:2]) if "CALL" in running.opname else (),
        frozenset(_names(line, "LOAD")),
        frozenset(_names(line, "STORE")),
    )


def _span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    line, last_line, column, last_column = (n or 0 for n in instruction.positions or ())
    return (line, column), (last_line, last_column)


def _names(instructions: list[dis.Instruction], verb: str) -> list[str]:
    found = (i.argval for i in instructions if verb in i.opname and "CONST" not in i.opname)
    # From Python 3.13, one instruction may have two names.
    each = (name for one in found for name in (one if isinstance(one, tuple) else [one]))
    return [name for name in each if isinstance(name, str)]
