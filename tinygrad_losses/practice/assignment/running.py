"""Running a check, on a student's engine and on ours, and comparing what comes out."""

from __future__ import annotations

import dis
import itertools
import re
import sys
import sysconfig
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Literal

import numpy as np

from ..._plumbing.text import printable
from ...engine.backprop import backpropagate
from ...engine.tensor import Tensor
from .stages import Check

Engine = Callable[[Any], Any]  # the student's class
Arrays = Mapping[str, np.ndarray]
Status = Literal["passed", "failed", "missing", "not assigned"]
FINISHED_ENGINES = {
    "tinygrad_losses.engine.backprop": "tinygrad_losses",
    "tinygrad_losses.torch": "tinygrad_losses",
    "torch.autograd": "PyTorch",
}


MOST_LINES = 100_000  # that a student's code may run in one check; a right engine needs some 2,000
_LIBRARIES = (
    "<frozen",
    str(Path(__file__).parents[2]),
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])  # `while True: pass` starts no new line


class TooMuchWork(BaseException):
    """Not an Exception, which a student's own `except` might swallow."""


@contextmanager
def limited(lines: int) -> Iterator[None]:
    """Stop a student's code after so many lines. Unlike seconds, they are alike everywhere."""
    count = itertools.count()

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        if next(count) > lines:
            raise TooMuchWork(f"it runs over {lines:,} lines, as an endless loop would")
        return on_line

    def on_call(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename.startswith(_LIBRARIES):
            return None
        frame.f_trace_opcodes = _JUMP_TO_ITSELF in frame.f_code.co_code
        return on_line

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)


def agree(given: np.ndarray, right: np.ndarray) -> bool:
    """To four figures, so that an engine in float32 passes."""
    return given.shape == right.shape and np.allclose(given, right, rtol=1e-4, atol=1e-6)


def on_ours(check: Check) -> dict[str, Tensor]:
    """Every name of a check, as one of our tensors."""
    graph = {name: Tensor(x, requires_grad=True, name=name) for name, x in check.leaves.items()}
    for name, expression in check.lines.items():
        graph[name] = eval(expression, {}, graph).named(name)
    return graph


@dataclass
class Outcome:
    """What a student's engine made of a check."""

    engine: Engine
    check: Check
    ours: dict[str, Tensor]
    theirs: dict[str, Any] = field(default_factory=dict)  # kept, so the next try has new addresses
    values: dict[str, np.ndarray] = field(default_factory=dict)
    gradients: dict[str, np.ndarray] = field(default_factory=dict)
    # After a failure we set the output's gradient to 1 ourselves, and call backward() again.
    second_pass: dict[str, np.ndarray] = field(default_factory=dict)
    lacks: str = ""  # an operation, or backward()
    error: BaseException | None = None
    is_composed: bool = False  # whether an operation made values of its own on the way
    borrowed: str = ""  # the library that did the backward pass
    varies: bool = False  # whether an earlier try passed

    @cached_property
    def right(self) -> Arrays:
        output = self.ours[self.check.output]
        gradients = backpropagate(output, np.ones(output.shape))
        return {name: np.asarray(gradients[x]) for name, x in self.ours.items()}

    @cached_property
    def wrong_values(self) -> list[str]:
        return [name for name, x in self.values.items() if not agree(x, self.ours[name].value)]

    @cached_property
    def wrong_gradients(self) -> list[str]:
        """Of the leaves alone, since a right engine need not keep the others."""
        leaves = [name for name in self.check.leaves if name in self.gradients]
        return [name for name in leaves if not agree(self.gradients[name], self.right[name])]

    @property
    def status(self) -> Status:
        if self.error or self.wrong_values or self.wrong_gradients:
            return "failed"
        return "missing" if self.lacks else "passed"


def run(engine: Engine, check: Check, tries: int = 1) -> Outcome:
    """The outcome of the first try that does not pass, or else of the last."""
    ours, tried = on_ours(check), list[Outcome]()
    for _ in range(tries):
        tried.append(outcome := Outcome(engine, check, ours, varies=bool(tried)))
        try:
            with limited(MOST_LINES):
                _attempt(engine, outcome)
        except (Exception, SystemExit, TooMuchWork) as error:
            outcome.error = error
        if outcome.status != "passed":
            break
    return outcome


def _attempt(engine: Engine, outcome: Outcome) -> None:
    check, made = outcome.check, outcome.theirs
    shapes = {name: tensor.shape for name, tensor in outcome.ours.items()}
    try:
        with _watching(outcome):
            for name, number in check.leaves.items():
                step = "Value(number)"
                made[name] = engine(np.array(number) if isinstance(number, list) else number)
            for name, expression in check.lines.items():
                step = check.form(name)
                made[name] = eval(expression, {}, made)
                if made[name] is None:  # such as a method that is still `pass`
                    step += " to return a value"
                    raise NotImplementedError
        outcome.values = {name: _read_data(name, x, shapes[name]) for name, x in made.items()}
        if check.has_gradients and not outcome.wrong_values:
            step = "backward()"
            with _watching(outcome):
                made[check.output].backward()
            if not any(hasattr(x, "grad") for x in made.values()):
                step = ".grad"
                raise NotImplementedError
            outcome.gradients = {name: read_grad(x, shapes[name]) for name, x in made.items()}
    except Exception as error:
        if not _shows_a_lack(error, step):
            raise
        outcome.lacks = step
    if outcome.wrong_gradients and {"no seed", "wrong order"} & {*check.suspects}:
        try:
            made[check.output].grad = np.ones(shapes[check.output])[()]
            made[check.output].backward()
        except Exception:  # an engine may allow one pass only
            return
        outcome.second_pass = {name: read_grad(x, shapes[name]) for name, x in made.items()}


def _shows_a_lack(error: Exception, step: str) -> bool:
    """Whether a step is not there at all, as opposed to broken."""
    if isinstance(error, NotImplementedError):
        return True
    if not (frames := _students_frames(error)):  # Python found no such method or operator
        return isinstance(error, AttributeError | TypeError)
    if not re.search(r"\d", step):
        return False
    # The step has a plain number, as a * 2 has. An engine for values alone looks for its .data,
    # or refuses it, or leaves Python to find no operator.
    is_refused = (frames[-1].line or "").startswith("raise") or "operand" in str(error)
    is_no_value = isinstance(getattr(error, "obj", None), int | float)
    return is_refused or is_no_value or isinstance(error, AssertionError)


def _read_data(name: str, x: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(x, np.ndarray | np.generic) or not hasattr(x, "data"):
        raise ValueError(f"{name} is a {type(x).__name__}, and needs to be a Value with a .data")
    if x.data is None or (hasattr(x.data, "backward") and not hasattr(x.data, "__array__")):
        raise ValueError(f"{name}.data is a {type(x.data).__name__}, and needs to be a number")
    data = np.array(x.data, float)
    is_padded = data.shape == (1,) * (data.ndim - len(shape)) + shape  # such as a 1 x 1 matrix
    return data.reshape(shape) if is_padded else data


def read_grad(x: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A gradient, which an engine may keep as a number, an array, a Value, or None for 0."""
    grad = getattr(x, "grad", None)
    grad = np.array(0 if grad is None else grad.data if hasattr(grad, "backward") else grad, float)
    if not grad.any():  # it may never have been given a shape
        return np.zeros(shape)
    fits = grad.shape == np.shape(x.data) or grad.size == np.size(x.data) == 1
    return grad.reshape(shape) if fits else grad


@contextmanager
def _watching(outcome: Outcome) -> Iterator[None]:
    """Note how many values the engine makes, and whether it calls on a finished engine."""
    made, modules = Counter[CodeType](), set()

    def notice(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            modules.add(str(frame.f_globals.get("__name__")))
            if (code := frame.f_code).co_name == "__init__" and code.co_argcount:
                made[code] += hasattr(type(frame.f_locals[code.co_varnames[0]]), "backward")

    previous = sys.getprofile()
    sys.setprofile(notice)
    try:
        yield
    finally:
        sys.setprofile(previous)
        outcome.is_composed |= max(made.values(), default=0) > len(outcome.ours)
        for prefix, library in FINISHED_ENGINES.items():
            if any(module.startswith(prefix) for module in modules):
                outcome.borrowed = library


def described(error: BaseException) -> str:
    """An error in one line, with its place in the student's own code."""
    if isinstance(error, TooMuchWork):
        text = str(error)
    elif isinstance(error, SyntaxError):
        line = _line(error.filename or "", error.lineno)
        return f"SyntaxError: {error.msg}" + (f" ({line})" if error.lineno else "")
    else:
        text = printable(f"{type(error).__name__}: {error}".removesuffix(": "))[:300]
    if not (frames := _students_frames(error)):
        return text
    *_, last = (frame for frame in frames if frame.filename == frames[0].filename)
    function = "" if last.name.startswith("<") else f"in {last.name}, "
    return f"{text} ({function}{_line(last.filename, last.lineno)})"


def _line(file: str, number: int | None) -> str:
    cell = re.search(r"cell \d+$", file)
    return f"{cell[0]}, line {number}" if cell else f"line {number}"


def _students_frames(error: BaseException) -> list[traceback.FrameSummary]:
    here = str(Path(__file__).parent)
    return [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((here, "<frozen"))
        and (frame.filename, frame.name) != ("<string>", "<module>")  # a line of the check
    ]
