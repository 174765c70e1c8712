"""The process in which one student's file runs: `python -m ... FILE SECONDS RESULT`."""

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


def check_file(path: Path) -> Report:
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))  # last, so that a classmate's random.py replaces nothing
    try:
        SourceFileLoader(MODULE, str(path)).exec_module(module)
    except BaseException as error:
        return Report.refusing(f"the file does not load: {_cause(error)}")
    own = {
        thing for thing in vars(module).values()
        if isinstance(thing, type) and thing.__module__ == MODULE and hasattr(thing, "backward")
    }  # fmt: skip
    engine = getattr(module, "Value", own.pop() if len(own) == 1 else None)
    if not callable(engine):
        return Report.refusing("the file has no class called Value")
    try:
        return check_engine(engine)
    except BaseException as error:
        return Report.refusing(f"the check was cut short: {described(error)}")


def _cause(error: BaseException) -> str:
    if isinstance(error, SyntaxError | ImportError):
        return described(error)
    cause = {EOFError: "it waits for input. ", SystemExit: "it exits. "}.get(type(error), "")
    return f'{cause}{described(error)}. Put trial code under `if __name__ == "__main__":`'


def _out_of_time(*_: object) -> NoReturn:
    raise OutOfTime


if __name__ == "__main__":
    file, seconds, result = sys.argv[1:]
    del sys.argv[1:]  # the file may parse its own arguments
    # Interrupting the engine, and not killing it, keeps what it has earned and shows where it hung.
    signal.signal(signal.SIGTERM, _out_of_time)
    timer = threading.Timer(float(seconds), _thread.interrupt_main, [signal.SIGTERM])
    timer.start()
    report = check_file(Path(file))
    timer.cancel()
    Path(result).write_bytes(pickle.dumps(report))
    os._exit(0)  # without waiting for any thread that the file started
