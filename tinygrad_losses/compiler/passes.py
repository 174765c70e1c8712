"""Four ways to make a program faster. None knows what a loss or a derivative is."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np

from ..formulas.printer import as_code
from ..formulas.tree import Formula, call, literal, substituted, symbol
from .program import Program
from .source import Line

_OF_THE_TYPE = ("shape", "ndim", "size", "dtype")
_UFUNCS = {("+", 2): "add", ("-", 2): "subtract", ("*", 2): "multiply", ("/", 2): "divide",
           ("-", 1): "negative"}  # fmt: skip


def fold_constants(program: Program) -> None:
    """Whatever depends only on shapes, such as the 1 / n of a mean, has its value already."""
    lines, program.lines = program.lines, []
    for line in lines:
        name, formula = line.target, line.formula
        of_the_type = formula.kind == "attribute" and formula.head in _OF_THE_TYPE
        known = of_the_type or program.constants.issuperset(formula.symbols())
        if known and name not in program.pinned:
            program.constants.add(name)
        else:
            program.lines.append(line)


def share_repeats(program: Program) -> None:
    """An expression that has been computed is not computed again."""
    first: dict[Any, str] = {}
    same: dict[str, Formula] = {}
    for name in sorted(program.constants):
        if isinstance(x := program.values[name], np.ndarray):
            same[name] = symbol(first.setdefault((x.shape, x.dtype, x.tobytes()), name))
    lines, program.lines = program.lines, []
    for line in lines:
        name, formula = line.target, substituted(line.formula, same)
        earlier = name if name in program.pinned else first.setdefault(as_code(formula), name)
        if earlier == name:
            program.lines.append(line._replace(formula=formula))
        else:
            same[name] = symbol(earlier)
    program.results = [same.get(name, symbol(name)).head for name in program.results]


def sum_by_products(program: Program) -> None:
    """A sum over the samples is a product with ones, which BLAS does several times faster."""
    for i, (name, (kind, head, parts), *_) in enumerate(program.lines):
        x, *others = (_for_blas(program, part) for part in parts or [literal(0)])
        if x is None:
            continue
        down_the_rows = x.ndim == 2 and parts[1:] == (Formula("keyword", "axis", (literal(0),)),)
        short = x.ndim == 1 and not others and x.size <= 256  # NumPy's long sums round better
        if (kind, head) == ("method", "sum") and (down_the_rows or short):
            ones = program.constant(np.ones(len(x), x.dtype))
            program.lines[i] = Line(name, Formula("method", "dot", (ones, parts[0])))
        elif head == "@" and others[0] is not None:
            program.lines[i] = Line(name, Formula("method", "dot", parts))  # as @, but quicker


def write_in_place(program: Program) -> None:
    """A result goes into an array that is not used again, in place of a new one."""
    needed_until: dict[str, float] = defaultdict(int, dict.fromkeys(program.results, math.inf))
    for i, (name, formula, *_) in reversed(list(enumerate(program.lines))):
        # Anything but a new array may be a view, which keeps its inputs in use.
        until = i if _makes_an_array(formula) else max(i, needed_until[name])
        for x in formula.symbols():
            needed_until[x] = max(needed_until[x], until)
    ours = {name for name, formula, *_ in program.lines if _makes_an_array(formula)}
    for i, (name, formula, *_) in enumerate(program.lines):
        if (ufunc := _as_ufunc(formula)) and np.ndim(y := program.values[name]):
            for x in ufunc.symbols():
                fits = x in ours and _type_of(program.values[x]) == _type_of(y)
                if fits and needed_until[x] == i:
                    out = Formula("keyword", "out", (symbol(x),))
                    program.lines[i] = Line(name, call(ufunc.head, *ufunc.parts, out))


PASSES = (fold_constants, share_repeats, sum_by_products, write_in_place)


def _as_ufunc(formula: Formula) -> Formula | None:
    """An operation on each element, as a call that can be told where to write."""
    kind, head, parts = formula
    if kind == "operator" and (head, parts[1:]) == ("**", (literal(2),)):
        return call("np.square", parts[0])
    if kind == "operator" and (head, len(parts)) in _UFUNCS:
        return call(f"np.{_UFUNCS[head, len(parts)]}", *parts)
    function = kind == "call" and getattr(np, head.removeprefix("np."), None)
    return formula if isinstance(function, np.ufunc) and not function.signature else None


def _makes_an_array(formula: Formula) -> bool:
    is_new = formula.kind == "method" and formula.head in ("dot", "sum", "take", "argmax")
    return is_new or formula.kind == "operator" or _as_ufunc(formula) is not None


def _for_blas(program: Program, part: Formula) -> np.ndarray | None:
    """A part's value, if it is a matrix or a vector that BLAS can take."""
    x = program.values[part.head] if part.kind == "symbol" else None
    return x if isinstance(x, np.ndarray) and x.ndim in (1, 2) and x.dtype.char in "fd" else None


def _type_of(x: Any) -> tuple[Any, ...]:
    return np.shape(x), getattr(x, "dtype", None)
