"""The process in which one student's file runs: `python -m ... JOB`, where the report then goes."""

from __future__ import annotations

import os
import pickle
import sys
from pathlib import Path

from .checker import Assigned, report_on
from .loading import Broken, CannotCheck, load_engine
from .report import Report
from .running import described


def check_file(path: Path, home: Path, assigned: Assigned) -> Report:
    try:
        return report_on(load_engine(path, home), assigned)
    except Broken as problem:
        return Report.refusing(f"its class does not load: {problem}")
    except CannotCheck as problem:
        return Report.unchecked(str(problem))
    except BaseException as error:
        return Report.unchecked(f"the check was cut short: {described(error)}")


if __name__ == "__main__":
    job = Path(sys.argv.pop())  # the file may parse its own arguments
    job.write_bytes(pickle.dumps(check_file(*pickle.loads(job.read_bytes()))))
    os._exit(0)  # without waiting for any thread that the file started
