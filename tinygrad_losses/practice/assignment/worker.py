"""The process in which one student's file runs: `python -m ... JOB`, where the report then goes."""

from __future__ import annotations

import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from .checker import Assigned, report_on
from .loading import Broken, CannotCheck, load_engine
from .report import Report
from .running import described
from .statements import statements_in


def report_for(path: Path, home: Path, assigned: Assigned) -> Report:
    try:
        report = report_on(load_engine(path, home), assigned)
        errors = [x.node for x in statements_in(path) if isinstance(x.node, SyntaxError)]
        if errors and report.grade < 1:  # what it lacks may be there
            remark = f"Some of the file is not Python, and was left out: {described(errors[0])}."
            return replace(report, remarks=[remark, *report.remarks])
        return report
    except Broken as problem:
        return Report.refusing(f"its class does not load: {problem}")
    except CannotCheck as problem:
        return Report.unchecked(str(problem))
    except BaseException as error:
        return Report.unchecked(f"the check was cut short: {described(error)}")


if __name__ == "__main__":
    job = Path(sys.argv.pop())  # the file may parse its own arguments
    job.write_bytes(pickle.dumps(report_for(*pickle.loads(job.read_bytes()))))
    os._exit(0)  # without waiting for any thread that the file started
