"""The process in which one student's file runs: `python -m ... FILE HOME SECONDS RESULT`."""

from __future__ import annotations

import _thread
import os
import pickle
import signal
import sys
import threading
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from .checker import check_engine
from .report import Report
from .running import OutOfTime, described

MODULE = "students_engine"  # not __main__, so what is under `if __name__ == ...` does not run


def check_file(path: Path, home: Path) -> Report:
    """`home` is the file or the folder that is the student's own work."""
    module = sys.modules[MODULE] = ModuleType(MODULE)
    vars(module).update(__file__=str(path), __path__=[str(path.parent)], __package__=MODULE)
    sys.path.append(str(path.parent))  # last, so that a classmate's random.py replaces nothing
    try:
        SourceFileLoader(MODULE, str(path)).exec_module(module)
    except BaseException as error:
        return Report.refusing(f"the file does not load: {_cause(error)}")
    classes = {name: x for name, x in vars(module).items() if name == "Value" or _is_engine(x)}
    own = {name: x for name, x in classes.items() if callable(x) and _is_written_in(home, x)}
    if "Value" not in own and len(set(own.values())) != 1:
        if classes and not own:
            return Report.refusing("its engine is imported from elsewhere, and is not your own")
        return Report.refusing("the file has no class called Value")
    engine = own.get("Value") or next(iter(own.values()))
    try:
        return check_engine(engine)
    except BaseException as error:
        return Report.refusing(f"the check was cut short: {described(error)}")


def _is_engine(x: object) -> bool:
    return isinstance(x, type) and hasattr(x, "backward") and hasattr(x, "__add__")


def _is_written_in(home: Path, engine: object) -> bool:
    """Whether the class's backward(), or the class itself if it has none yet, comes from there."""
    module = sys.modules.get(getattr(engine, "backward", engine).__module__)
    return Path(getattr(module, "__file__", None) or "").resolve().is_relative_to(home)


def _cause(error: BaseException) -> str:
    if isinstance(error, SyntaxError | ImportError):
        return described(error)
    cause = {EOFError: "it waits for input. ", SystemExit: "it exits. "}.get(type(error), "")
    return f'{cause}{described(error)}. Put trial code under `if __name__ == "__main__":`'


def _out_of_time(*_: object) -> NoReturn:
    raise OutOfTime


if __name__ == "__main__":
    file, home, seconds, result = sys.argv[1:]
    del sys.argv[1:]  # the file may parse its own arguments
    # Interrupting the engine, and not killing it, keeps what it has earned and shows where it hung.
    signal.signal(signal.SIGTERM, _out_of_time)
    timer = threading.Timer(float(seconds), _thread.interrupt_main, [signal.SIGTERM])
    timer.start()
    report = check_file(Path(file), Path(home))
    timer.cancel()
    Path(result).write_bytes(pickle.dumps(report))
    os._exit(0)  # without waiting for any thread that the file started
