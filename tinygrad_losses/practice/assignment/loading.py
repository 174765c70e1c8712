"""Getting the engine out of a student's file, without running the demos around it."""

from __future__ import annotations
import __future__

import ast
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ..._plumbing.text import listed
from .running import Engine, TooMuchWork, described, limited
from .statements import Statement, engines_in, needed, statements_in

MODULE = "students_engine"  # not __main__, so what is under `if __name__ == ...` does not run
MOST_LINES = 1_000_000  # for one statement


class CannotCheck(BaseException):
    """The checker cannot do its job, which says nothing of the engine."""


class Broken(Exception):
    """The class itself does not load."""


def load_engine(path: Path, home: Path) -> Engine:
    """The class as it was last defined. `home` is the folder that holds the student's own work."""
    try:
        statements = statements_in(path)
    except ValueError as problem:
        raise CannotCheck(str(problem)) from None
    if len(names := engines_in(statements)) != 1:
        found = f"could be {listed(names)}" if names else "was not found"
        raise CannotCheck(f"the engine's class {found}; call it Value")
    (name,) = names
    last = max((i for i, x in enumerate(statements) if x.defines == name), default=len(statements))
    # Importing the course's own class afterwards, to compare with, replaces nothing.
    kept = [x for i, x in enumerate(statements) if i <= last or name not in x.binds]
    module = _new_module(path, home)
    for statement in needed(kept, {name}):
        error = _run(statement, module)
        if error and statement in statements[last : last + 1]:
            raise error if isinstance(error, CannotCheck) else Broken(described(error))
    engine: Engine = vars(module).get(name)  # type: ignore[assignment]
    source = (
        sys.modules.get(getattr(engine, "backward", engine).__module__ or "")
        if callable(engine)
        else None
    )
    if not callable(engine):
        raise CannotCheck(f"{name} is not a class")
    if not Path(getattr(source, "__file__", None) or "/").resolve().is_relative_to(home):
        raise Broken("it is imported from elsewhere, and is not your own")
    return engine


def _new_module(path: Path, home: Path) -> ModuleType:
    """The file may import its neighbours, and they may import it, by any path within `home`."""
    module = sys.modules[MODULE] = ModuleType(MODULE)
    vars(module).update(__file__=str(path), __path__=[str(path.parent)], __package__=MODULE)
    folders = [x for x in path.parents if x.is_relative_to(home)] + [home.parent]
    sys.path[:0] = map(str, folders[:-1])
    sys.path.append(str(home.parent))
    sys.meta_path.insert(0, _OwnModules(home))
    names = [".".join(path.relative_to(x).with_suffix("").parts) for x in folders]
    for name in {*names, f"{MODULE}.{path.stem}"} - sys.stdlib_module_names:
        sys.modules.setdefault(name, module)
    return module


def _run(statement: Statement, module: ModuleType) -> BaseException | None:
    """Returns what went wrong. That matters only once the engine needs the statement's result."""
    if isinstance(node := statement.node, SyntaxError):
        node.filename = statement.place
        return node
    imports = node.names if isinstance(node, ast.Import) else []
    if len(imports) > 1:  # in `import torch, math`, each stands or falls alone
        for alias in imports:
            one = ast.copy_location(ast.Import([alias]), node)
            binds = frozenset([alias.asname or alias.name.partition(".")[0]])
            _run(statement._replace(node=one, binds=binds), module)
        return None
    try:
        flags = __future__.annotations.compiler_flag
        with limited(MOST_LINES):
            exec(compile(ast.Module([node], []), statement.place, "exec", flags), vars(module))
    except ImportError as error:
        absent = _Absent(
            f"it needs {error.name or 'a module'}, which was neither handed in nor installed"
        )
        vars(module).update(dict.fromkeys(statement.binds - vars(module).keys(), absent))
        return CannotCheck(absent.reason)
    except (Exception, SystemExit, TooMuchWork, CannotCheck) as error:
        return error
    return None


class _Absent:
    """What an import could not find on this machine. It costs nothing unless it is used."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise CannotCheck(self.reason)

    __getattr__ = __getitem__ = __instancecheck__ = __call__


class _OwnModules:
    """Imports the student's other files as forgivingly, with all that they define."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return None
        if not Path(spec.origin).is_relative_to(self._home) or "site-packages" in spec.origin:
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        statements = statements_in(Path(self.path))
        loops = ast.For | ast.While
        names = set[str]().union(*(x.binds for x in statements if not isinstance(x.node, loops)))
        for statement in needed(statements, names):
            _run(statement, module)
