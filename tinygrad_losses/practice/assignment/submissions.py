"""A class's engines: finding them, running each in a process of its own, and grading them."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..._plumbing.pages import page
from ..._plumbing.progress_bar import progress_bar
from ..._plumbing.text import listed
from ..gradebook.grades import Entry, Tally, count_causes, write_class
from .report import Report
from .stages import STAGES

GRACE = 5  # seconds past the limit, to start Python and to write the report
LONGEST = 3600  # seconds
NOT_WORK = ("__pycache__", "__MACOSX", "__init__.py", "venv", "site-packages")
AT_ONCE = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


class Submission(NamedTuple):
    student: str
    home: Path  # what counts as this student's own work
    file: Path | None  # the engine, if it could be found
    remark: str = ""


def find_submissions(path: Path, out: Path | None) -> tuple[list[Submission], list[str]]:
    """A student for each .py file and each folder in `path`, and notes on anything else there."""
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    if not path.is_dir():
        if not _is_python(path):
            raise ValueError(
                f"{path} is not a .py file; in a notebook, call tl.check_engine(Value) instead"
            )
        return [Submission(path.stem, path.parent, path)], []
    ours = [out / name for name in ("", "grades.csv", "report.html", "feedback")] if out else []
    submissions, notes = [], []
    for item in sorted(path.iterdir()):
        if _is_hidden(item.name) or item.resolve() in map(Path.resolve, ours):
            continue
        if item.is_dir():
            submissions.append(_in_folder(item))
        elif _is_python(item):
            submissions.append(Submission(item.stem, item, item))
        else:
            notes.append(f"Not checked: {item} is not a .py file.")
    if not any(each.file for each in submissions):
        why = notes + [f"{each.student} {each.remark}." for each in submissions]
        raise ValueError(" ".join([f"there are no engines in {path}.", *why[:1]]))
    return submissions, notes


def _in_folder(folder: Path) -> Submission:
    """The engine.py that is nearest the top of a student's folder, or else its only .py file."""
    inside = (file.relative_to(folder) for file in sorted(folder.rglob("*")))
    files = [file for file in inside if _is_python(file) and not any(map(_is_hidden, file.parts))]
    engines = [file for file in files if file.stem.lower() == "engine"]
    top = min((len(file.parts) for file in engines), default=0)
    chosen = [file for file in engines if len(file.parts) == top] or files
    if len(chosen) != 1:
        found = listed(map(str, chosen), most=3) if chosen else "no .py file"
        return Submission(folder.name, folder, None, f"needs one engine.py, and has {found}")
    others = (file for file in files if file != chosen[0] and (folder / file).is_file())
    rivals = [str(file) for file in others if b"def backward" in (folder / file).read_bytes()]
    remark = f"graded {chosen[0]}, and not {listed(rivals, most=3)}" if rivals else ""
    return Submission(folder.name, folder, folder / chosen[0], remark)


def _is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in NOT_WORK


def check_files(submissions: Sequence[Submission], seconds: float) -> list[Report]:
    """A report on each file. One runs on each core, so that none is slowed by the others."""
    if not 0 < seconds <= LONGEST:
        raise ValueError(f"the time limit is {seconds:g}; give above 0, and at most {LONGEST}")
    with ThreadPoolExecutor(AT_ONCE) as pool, progress_bar(len(submissions) > 1) as bar:
        try:
            reports = pool.map(lambda each: _in_a_process(each, seconds), submissions)
            return list(bar.track(reports, len(submissions), description="Checking"))
        finally:
            pool.shutdown(cancel_futures=True)  # after Ctrl-C, start no more


def _in_a_process(submission: Submission, seconds: float) -> Report:
    _, home, file, remark = submission
    if file is None:
        return Report.refusing(remark)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result, nowhere = Path(folder, ".report"), subprocess.DEVNULL
        worker = [sys.executable, "-B", "-m", f"{__package__}.worker"]
        # It imports what we can, and a plot that it shows opens no window.
        environment = {"PYTHONPATH": str(Path(__file__).parents[3]), "MPLBACKEND": "agg"}
        try:
            process = subprocess.run(
                [*worker, file.resolve(), home.resolve(), str(seconds), result], cwd=folder,
                env=environment | os.environ, stdin=nowhere, stdout=nowhere, stderr=nowhere,
                timeout=seconds + GRACE,
            )  # fmt: skip
        except subprocess.TimeoutExpired:
            return Report.refusing("it did not finish within the time limit")
        if not result.exists():
            return Report.refusing(f"it ended its own process, with status {process.returncode}")
        report: Report = pickle.loads(result.read_bytes())
        return report


def feedback_page(student: str, report: Report) -> str:
    """A student's report, with its graphs drawn."""
    return page("practice/assignment/feedback.html", student=student, report=report)


def check_class(
    submissions: Sequence[Submission], reports: Sequence[Report], notes: list[str], out: Path
) -> tuple[str, list[str]]:
    """Write the grades, the feedback and the tally. Returns a summary, and what to check."""
    entries, names = [], Counter(each.student.casefold() for each in submissions)
    for (student, _, file, remark), report in zip(submissions, reports, strict=True):
        if file is None:
            entries.append(Entry(student, {"bug": "", "stuck_at": ""}, [f"the folder {remark}"]))
            continue
        columns = {"bug": report.bug or "", "stuck_at": str(report._stuck_at or "")}
        remarks = [text for text in (report._remark, remark) if text]
        if names[student.casefold()] > 1:
            remarks.append("handed in more than once, and each is graded")
        feedback = feedback_page(student, report)
        entries.append(Entry(student, columns, remarks, grade=report.grade, feedback=feedback))

    stages = []
    for number, name in STAGES.items():
        count = sum(report.stages[number - 1].status == "passed" for report in reports)
        stages.append((f"{number}. {name}", f"{count:,} of {len(reports):,}", count / len(reports)))
    bugs = [report.bug for report in reports if report._examples]
    tallies = [
        Tally("The stages", "How many engines passed each stage.", stages),
        Tally("The bugs", "Each engine's first bug.", count_causes(bugs, "No bug could be named")),
    ]
    examples = {}
    for bug, _ in Counter(filter(None, bugs)).most_common():
        example = next(report._examples[-1] for report in reports if report.bug == bug)
        examples[bug] = page("practice/assignment/example.html", example=example)
    return write_class(out, "engines", "The engine assignment", entries, notes, tallies, examples)
