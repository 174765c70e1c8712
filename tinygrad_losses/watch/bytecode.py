"""Reading the user's bytecode, to see what a line does with a value and where the value goes."""

from __future__ import annotations

import bisect
import dis
import functools
import re
from dataclasses import dataclass
from types import CodeType, FrameType

Step = tuple[CodeType, int]  # a function's code, and the number of an instruction in it
_ENDS_A_STATEMENT = ("STORE", "POP_TOP", "POP_JUMP", "RETURN")


@dataclass(frozen=True)
class Expression:
    """The expression that one instruction completes."""

    stores_item: bool  # as in a[i] = x
    calls: bool
    names: tuple[str, ...]  # that it loads, such as ("math", "exp", "x")


def running(frame: FrameType) -> Step:
    """The instruction that a frame is in the middle of."""
    instructions = _instructions(frame.f_code)
    return frame.f_code, bisect.bisect(instructions, frame.f_lasti, key=lambda i: i.offset) - 1


@functools.lru_cache(maxsize=256)
def expression_at(step: Step) -> Expression:
    instructions = _instructions(step[0])
    last = instructions[step[1]]
    start, end = _span(last)
    within = (i for i in instructions if start <= _span(i)[0] and _span(i)[1] <= end)
    names = (name for i in within for verb, name in _variables(i) if verb == "LOAD")
    return Expression(last.opname == "STORE_SUBSCR", "CALL" in last.opname, tuple(names))


def reached_from(frame: FrameType, holders: frozenset[str] = frozenset()) -> set[Step]:
    """The instructions that may use the value being computed, or that these variables hold.

    The value is followed through assignments, and out through `return` into the callers.
    """
    steps, is_returned = _reached(running(frame), holders)
    return {*steps, *(reached_from(frame.f_back) if is_returned and frame.f_back else ())}


@functools.lru_cache(maxsize=256)
def _reached(step: Step, holders: frozenset[str]) -> tuple[list[Step], bool]:
    code, first = step
    names, in_use, steps, is_returned = set(holders), not holders, [], False
    for number, instruction in enumerate(_instructions(code)[first + 1 :], first + 1):
        if in_use:
            steps.append((code, number))
            is_returned |= instruction.opname == "RETURN_VALUE"
        was_in_use = in_use
        in_use &= not instruction.opname.startswith(_ENDS_A_STATEMENT)
        for verb, name in _variables(instruction):
            if verb == "LOAD":
                in_use |= name in names
            else:
                (names.add if was_in_use else names.discard)(name)
    return steps, is_returned


@functools.lru_cache(maxsize=256)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _variables(instruction: dis.Instruction) -> list[tuple[str, str]]:
    """Each name that an instruction loads or stores. From Python 3.13 there may be two."""
    verbs = [] if "CONST" in instruction.opname else re.findall("LOAD|STORE", instruction.opname)
    names = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
    return [(verb, name) for verb, name in zip(verbs, names, strict=False) if isinstance(name, str)]


def _span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    line, last_line, column, last_column = (n or 0 for n in instruction.positions or [0] * 4)
    return (line, column), (last_line, last_column)
