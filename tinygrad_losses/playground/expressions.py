"""A typed expression as a function of tensors. It is walked form by form, and never executed."""

from __future__ import annotations

import ast
import math
import warnings
from collections.abc import Mapping
from typing import Any

from ..engine.op import Op
from ..engine.ops import arithmetic, elementwise
from ..engine.tensor import Tensor

MOST_CHARACTERS, MOST_OPERATIONS, MOST_NAMES = 200, 30, 8
_SIGNS = {
    ast.Add: arithmetic.add, ast.Sub: arithmetic.subtract, ast.Mult: arithmetic.multiply,
    ast.Div: arithmetic.divide, ast.Pow: elementwise.power, ast.USub: arithmetic.negate,
}  # fmt: skip
FUNCTIONS: dict[str, Op] = {
    name: getattr(elementwise, name)
    for name in "exp log log1p sqrt abs sin cos tanh sigmoid softplus relu".split()
} | {"max": elementwise.maximum, "min": elementwise.minimum}


class Typo(ValueError):
    """What is wrong with an expression, `at` which character."""

    def __init__(self, message: str, at: int) -> None:
        super().__init__(message)
        self.at = at


class Expression:
    """Its free `names`, in the order of reading. Call it with a tensor for each."""

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise Typo(
                f"That is longer than the limit of {MOST_CHARACTERS} characters.", MOST_CHARACTERS
            )
        # ^ is a power, and a pasted minus is a minus. Each character remembers where it was typed.
        spelled = {"^": "**", "−": "-", "·": "*", "×": "*"}
        pairs = [(c, at) for at, typed in enumerate(text) for c in spelled.get(typed, typed)]
        pairs = [(c if c.isprintable() and c != "#" else "?", at) for c, at in pairs]
        pairs = pairs[len(text) - len(text.lstrip(" ")) :]
        self._source, self._places = (
            "".join(c for c, _ in pairs),
            [*(at for _, at in pairs), len(text)],
        )
        self.names: list[str] = []
        self._operations = 0
        self._tree = self._parsed()
        self._check(self._tree)
        if not self.names:
            raise Typo("Use a name, such as x, so that there is something to differentiate by.", 0)

    def __call__(self, values: Mapping[str, Tensor]) -> Any:
        return self._value(self._tree, values)

    def _parsed(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self._source, mode="eval").body
        except SyntaxError as problem:
            at = self._places[min((problem.offset or 0) - 1, len(self._source))]
            if "(" in problem.msg or ")" in problem.msg:
                raise Typo("This bracket has no partner.", at) from None
            raise Typo("This does not read as a formula. Is a * or a value missing?", at) from None

    def _check(self, node: ast.expr) -> None:
        at = self._places[len(self._source.encode()[: node.col_offset].decode())]
        parts: list[ast.expr] = []
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                pass
            case ast.Name(name) if name in FUNCTIONS:
                raise Typo(f"{name} is a function; write {name}(x).", at)
            case ast.Name(name):
                if name != "pi" and name not in self.names:
                    self.names.append(name)
            case ast.UnaryOp(ast.USub() | ast.UAdd(), a):
                parts = [a]
            case ast.BinOp(a, sign, b) if type(sign) in _SIGNS:
                parts = [a, b]
            case ast.Call(ast.Name(name), parts, []) if name in FUNCTIONS:
                if len(parts) != (count := len(FUNCTIONS[name].rules)):
                    raise Typo(f"{name} takes {'two values' if count == 2 else 'one value'}.", at)
            case ast.Call(ast.Name(name), _, []):
                raise Typo(f"There is no function {name}. There are: {', '.join(FUNCTIONS)}.", at)
            case _:
                raise Typo("Only numbers, names, + - * / ^ and functions are allowed.", at)
        self._operations += bool(parts)
        if self._operations > MOST_OPERATIONS or len(self.names) > MOST_NAMES:
            raise Typo(f"The limit is {MOST_OPERATIONS} operations on {MOST_NAMES} names.", at)
        for part in parts:
            self._check(part)

    def _value(self, node: Any, values: Mapping[str, Tensor]) -> Any:
        match node:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name(name):
                return math.pi if name == "pi" else values[name]
            case ast.UnaryOp(ast.UAdd(), a):
                return self._value(a, values)
            case ast.Call(ast.Name(name), parts):
                op = FUNCTIONS[name]
            case _:
                op = _SIGNS[type(node.op)]
                parts = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        result: Any = op(*(self._value(part, values) for part in parts))
        return result if isinstance(result, Tensor) else float(result)
