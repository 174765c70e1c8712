"""The formulas that an operation carries, and what their symbols stand for in one call of it."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._text import printable
from ..engine.graph import Origin
from ..engine.op import Op, Rule
from .tree import Formula, call, is_default, literal, parse, substituted, symbol


@functools.lru_cache(maxsize=4096)
def parameters(function: Callable[..., Any]) -> list[str]:
    """The names of a function's positional parameters. One that takes the rest starts with *."""
    found = inspect.signature(function).parameters.values()
    positional = (p for p in found if p.kind < p.KEYWORD_ONLY)
    return [f"*{p.name}" if p.kind == p.VAR_POSITIONAL else p.name for p in positional]


def ends(rule: Rule) -> tuple[str, str]:
    """What a rule calls the incoming gradient and the output: by custom, g and y."""
    named = [name for name in parameters(rule.function)[:2] if name.isidentifier()]
    g, y = [*named, *("g", "y")[len(named) :]]
    return g, y


def input_symbols(op: Op, rule: Rule | None = None) -> list[str]:
    """The names that a rule gives the inputs. By default it is the operation's first rule."""
    rule = rule or next(filter(None, op.rules), None)
    if rule is not None:
        return parameters(rule.function)[2:][: len(op.rules)]
    if inspect.isfunction(op.forward):
        return parameters(op.forward)[: len(op.rules)]
    return ["x"] if len(op.rules) == 1 else ["a", "b"]


def bound(origin: Origin, inputs: Sequence[Any], rule: Rule | None = None) -> dict[str, Any]:
    """Each symbol for an input, with what stands for that input. `*key` gets a list."""
    return {
        name.lstrip("*"): list(inputs[i:]) if name.startswith("*") else inputs[i]
        for i, name in enumerate(input_symbols(origin.op, rule))
    }


def share(origin: Origin) -> int:
    """The symbol n: how many elements of the first input go into each element of the output."""
    return int(np.size(origin.seen[0])) // origin.result.size if origin.result.size else 0


def filled(text: str, origin: Origin, inputs: Sequence[Formula], **more: Formula) -> Formula:
    """One of an operation's formulas, with these inputs and the call's options in it."""
    options = {name: literal(value) for name, value in origin.options.items()}
    return substituted(parse(text), more | options | bound(origin, inputs))


def applied(name: str, origin: Origin, inputs: Sequence[Formula]) -> Formula:
    """name(inputs, options)."""
    options = (Formula("keyword", key, (literal(value),)) for key, value in origin.options.items())
    return call(name, *inputs, *options)


def written(origin: Origin, inputs: Sequence[Formula]) -> Formula:
    """How a person would write the call."""
    if origin.op.about.role == "differentiates":
        return Formula("derivative", None, tuple(inputs))
    if origin.op.about.written:
        return filled(origin.op.about.written, origin, inputs)
    formula = applied(printable(origin.op.name), origin, inputs)
    return formula._replace(parts=tuple(part for part in formula.parts if not is_default(part)))


def derivative(
    origin: Origin, position: int, y: Formula, inputs: Sequence[Formula], g: Formula | None = None
) -> Formula:
    """One rule's formula with this output, these inputs and this gradient in it."""
    rule = origin.rule(position)
    meanings = {"n": literal(share(origin))} | dict(
        zip(ends(rule), (g or symbol("g"), y), strict=True)
    )
    meanings |= {name: literal(value) for name, value in origin.options.items()}
    return substituted(parse(rule.formula), meanings | bound(origin, inputs, rule))


def mentions_gradient(rule: Rule) -> bool:
    """Whether a formula is the whole product with g, and not just the local derivative."""
    formula, (g, _) = parse(rule.formula), ends(rule)
    return g in (re.findall(r"\w+", formula.head) if formula.kind == "words" else formula.symbols())
