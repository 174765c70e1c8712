"""The tree, and how text and Python values become one."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

Kind = Literal[
    "number",  # head
    "symbol",  # head
    "words",  # head: text that is no formula
    "operator",  # part head part, or head part
    "call",  # head(parts)
    "method",  # part.head(other parts)
    "attribute",  # part.head
    "index",  # part[other parts]
    "slice",  # part:part:part
    "keyword",  # head=part
    "group",  # the parts between the two brackets in head
    "brackets",  # (part)
    "derivative",  # of the first part by the second
    "array",  # head: a NumPy array
    "sign",  # head, standing alone between two formulas
]
SIGNS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.MatMult: "@",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.BitAnd: "&", ast.BitOr: "|", ast.USub: "-", ast.Invert: "~",
}  # fmt: skip


class Formula(NamedTuple):
    """One node of the tree."""

    kind: Kind
    head: Any
    parts: tuple[Formula, ...] = ()

    def walk(self) -> Iterator[Formula]:
        """This node and every node below it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def symbols(self) -> list[str]:
        """Each symbol once, in the order of reading."""
        return list(dict.fromkeys(node.head for node in self.walk() if node.kind == "symbol"))


Meanings = Mapping[str, Formula | list[Formula]]  # a list stands for several arguments


def symbol(name: str) -> Formula:
    """A name."""
    return Formula("symbol", name)


def words(text: str) -> Formula:
    """Text that is shown as it is."""
    return Formula("words", text)


def operator(sign: str, *parts: Formula) -> Formula:
    """A sign between two parts, or before one."""
    return Formula("operator", sign, parts)


def sign(text: str) -> Formula:
    """A sign that stands alone, such as =."""
    return Formula("sign", text)


def array(values: Any) -> Formula:
    """An array's values, or one number, which is never -0."""
    values = np.asarray(values)
    return Formula("array", values) if values.ndim else literal(values.item() or abs(values).item())


def call(function: str, *parts: Formula) -> Formula:
    """A function of its arguments."""
    return Formula("call", function, parts)


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Formula:
    """A formula in Python's notation, where ^ is a power too. Anything else is kept as words.

    >>> parse("1 / x").parts
    (Formula(kind='number', head=1, parts=()), Formula(kind='symbol', head='x', parts=()))
    """
    try:
        return from_ast(ast.parse(str(text).replace("^", "**").strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return words(str(text))


def from_ast(node: ast.AST) -> Formula:
    """Python's tree as ours. A SyntaxError, with its place, for a form that we do not have."""
    match node:
        case ast.Constant(value) if not isinstance(value, str | bytes | complex):
            return literal(value)
        case ast.Name(name):
            return symbol(name)
        case ast.UnaryOp(ast.UAdd(), a):
            return from_ast(a)
        case ast.UnaryOp(op, a) if type(op) in SIGNS:
            return operator(SIGNS[type(op)], from_ast(a))
        case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in SIGNS:
            return operator(SIGNS[type(op)], from_ast(a), from_ast(b))
        case ast.Call(ast.Name() | ast.Attribute(ast.Name("np" | "tl" | "math")) as function):
            return call(ast.unparse(function), *map(from_ast, [*node.args, *node.keywords]))
        case ast.Call(ast.Attribute(owner, name)):
            return Formula("method", name, _each(owner, *node.args, *node.keywords))
        case ast.keyword(str(name), value):
            return Formula("keyword", name, _each(value))
        case ast.Attribute(owner, name):
            return Formula("attribute", name, _each(owner))
        case ast.Subscript(owner, key):
            parts = key.elts if isinstance(key, ast.Tuple) else [key]
            return Formula("index", None, _each(owner, *parts))
        case ast.Slice():
            return literal(slice(*(n and ast.literal_eval(n) for n in _bounds(node))))
        case ast.Tuple(items) | ast.List(items):
            return Formula("group", "()" if isinstance(node, ast.Tuple) else "[]", _each(*items))
    column = getattr(node, "col_offset", 0) + 1
    raise SyntaxError("this is not part of a formula", (None, 1, column, None))


def _each(*nodes: ast.AST) -> tuple[Formula, ...]:
    return tuple(map(from_ast, nodes))


def _bounds(node: ast.Slice) -> tuple[ast.expr | None, ...]:
    return node.lower, node.upper, node.step


def literal(value: Any) -> Formula:
    """A number, an array, a part of an index or an option, as NumPy code would write it."""
    if isinstance(value, np.ndarray):
        dtype, values = literal(value.dtype), literal(value.tolist())
        return call("np.array", values, dtype) if value.ndim else call(dtype.head, values)
    if isinstance(value, np.dtype):
        return words(f"np.{value.type.__name__}")
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, list | tuple):
        brackets = "[]" if isinstance(value, list) else "()"
        return Formula("group", brackets, tuple(map(literal, value)))
    if isinstance(value, slice):
        return Formula("slice", "", tuple(map(literal, (value.start, value.stop, value.step))))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Formula("number", value)
    return words("..." if value is ... else repr(value))


def substituted(formula: Formula, meanings: Meanings) -> Formula:
    """The formula with its symbols replaced. An option that is None or False is left out."""
    if formula.kind == "symbol":
        meaning = meanings.get(formula.head, formula)
        return meaning if isinstance(meaning, Formula) else Formula("group", "()", tuple(meaning))
    parts: list[Formula] = []
    for part in formula.parts:
        several = part.kind == "symbol" and meanings.get(part.head)
        if isinstance(several, list) and formula.kind in ("index", "group"):
            parts += several
        elif not is_default(part := substituted(part, meanings)):
            parts.append(part)
    return formula._replace(parts=tuple(parts))


def replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    """The formula with one of its parts replaced, wherever that occurs."""
    parts = tuple(replaced(part, old, new) for part in formula.parts)
    return new if formula == old else formula._replace(parts=parts)


def is_default(part: Formula) -> bool:
    """Whether a part is an option such as axis=None or keepdims=False."""
    return part.kind == "keyword" and part.parts[0] in (words("None"), words("False"))
