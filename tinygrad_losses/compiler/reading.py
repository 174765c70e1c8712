"""What the code of a loss function mentions, and whose code a function or a class is."""

from __future__ import annotations

import dis
import inspect
import sysconfig
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..engine.isolation import PACKAGE

_INSTALLED = tuple({sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")})
# Libraries whose functions give the same results for the same arguments. Their random generators
# are watched. Any other library may read a clock, a file or the environment.
_PURE = {
    PACKAGE, "numpy", "scipy", "math", "cmath", "statistics", "random", "builtins", "operator",
    "functools", "itertools", "collections", "copy", "dataclasses", "enum", "abc", "typing",
    "types", "contextlib", "warnings", "logging", "fractions", "decimal", "string", "re",
}  # fmt: skip
_OUTSIDE_BUILTINS = {"open", "input", "eval", "exec", "globals", "__import__"}
_READS_A_FILE = {"load", "loadtxt", "genfromtxt", "fromfile", "read_text", "read_bytes"}
# With these, code can read an attribute that it does not mention.
_BY_STRING = {"getattr", "vars", "__dict__", "attrgetter", "methodcaller", "asdict", "astuple"}
# Special methods that only making, printing or comparing an object calls.
_MAKERS = {"__new__", "__init__", "__post_init__"}
_NOT_ARITHMETIC = {"__repr__", "__str__", "__eq__", "__hash__", "__annotate_func__"}


class Reading:
    """The names in all the code that has been read."""

    def __init__(self) -> None:
        self.names = {"forward", "_tensor"}  # the package's own code reads these
        self.loads: Counter[str] = Counter()
        self.added_to: set[str] = set()  # on a line with +=, append or their like
        self.outside: list[str] = []  # ways to read what is not in the program at all
        self._globals: dict[CodeType, list[str]] = {}

    def read(self, function: FunctionType) -> list[str]:
        """Take in a function's code. Returns the global variables that it uses."""
        if (code := function.__code__) not in self._globals:
            instructions = [i for c in _with_nested(code) for i in dis.get_instructions(c)]
            for part in _with_nested(code):
                self.names.update(part.co_names, part.co_freevars)
            self._count(instructions)
            used = [*dict.fromkeys(i.argval for i in instructions if i.opname == "LOAD_GLOBAL")]
            imported = {i.argval for i in instructions if i.opname == "IMPORT_NAME"}
            self.outside += sorted(name for name in imported if name.split(".")[0] not in _PURE)
            self.outside += sorted(_OUTSIDE_BUILTINS & {*used} - function.__globals__.keys())
            self.outside += sorted(_READS_A_FILE & self.names)
            self._globals[code] = used
        return self._globals[code]

    def _count(self, instructions: list[dis.Instruction]) -> None:
        lines = {_line(i) for i in instructions if i.opname == "BINARY_OP" and "=" in i.argrepr}
        lines |= {_line(i) for i in instructions if i.argval in ("append", "extend", "add")}
        for i in instructions:
            if i.opname == "MATCH_CLASS":  # `case Settings(scale=s)` reads an attribute by string
                self.names.add("getattr")
            elif i.opname in ("COMPARE_OP", "CONTAINS_OP"):
                self.names.add("__eq__")
            elif i.opname.startswith("LOAD") and i.opname not in ("LOAD_CONST", "LOAD_CLOSURE"):
                names = i.argval if isinstance(i.argval, tuple) else [i.argval]
                self.loads.update(names)
                self.added_to.update(names if _line(i) in lines else ())

    def may_miss_an_attribute(self) -> bool:
        """Whether the code may cope with an attribute that does not exist yet."""
        return not self.names.isdisjoint({*_BY_STRING, "hasattr", "AttributeError"})

    def may_read(self, owner: object, attribute: str) -> bool:
        """Whether the code may read this attribute. Operators call special methods unnamed."""
        if attribute in self.names:
            return True
        if not attribute.startswith("__"):
            return not self.names.isdisjoint(_BY_STRING)
        if attribute in _MAKERS:
            return isinstance(owner, type) and owner.__name__ in self.names
        method = getattr(owner, "__dict__", {}).get(attribute)
        return isinstance(method, FunctionType) and attribute not in _NOT_ARITHMETIC


def is_users(x: Any) -> bool:
    """Whether a function, class or module is neither this package's nor an installed one's."""
    module = x if isinstance(x, ModuleType) else inspect.getmodule(x)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and not is_in_package(x) and not file.startswith(_INSTALLED)


def is_in_package(x: Any) -> bool:
    return _library_of(x) == PACKAGE


def is_pure(x: Any) -> bool:
    """Whether a library's module, class or function is known to depend on its arguments alone."""
    return _library_of(x) in _PURE


def _library_of(x: Any) -> str:
    name = x.__name__ if isinstance(x, ModuleType) else getattr(x, "__module__", None)
    return str(name or "builtins").partition(".")[0].lstrip("_")  # _operator is operator


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _line(instruction: dis.Instruction) -> int | None:
    return instruction.positions.lineno if instruction.positions else None
