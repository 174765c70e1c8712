"""What grading a class writes, for an exam or the engine assignment: grades, feedback, a tally."""

from __future__ import annotations

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ..._plumbing.folders import KEPT, write_folder
from ..._plumbing.pages import page
from ..._plumbing.text import plural
from .file_names import page_names
from .roster import plain_name
from .tables import as_csv

_OURS = ("grades.csv", "report.html", "feedback", KEPT.format("*"))

Bar = tuple[str, str, float]  # a label, a count in words, and its length from 0 to 1


@dataclass
class Entry:
    """One student's row. `columns` follow the grade, and `place` says where the work was found."""

    student: str
    columns: dict[str, str]
    notes: Sequence[str] = ()
    place: str = ""
    grade: float | None = None  # from 0 to 1
    feedback: str = ""  # a page, for whoever has a grade
    sheet: int | None = None


class Tally(NamedTuple):
    """A bar chart on the lecturer's page."""

    heading: str
    caption: str
    bars: list[Bar]


def write_class(
    out: Path,
    job: str,
    title: str,
    entries: Sequence[Entry],
    notes: list[str],
    tallies: Sequence[Tally],
    examples: Mapping[str, str],
) -> tuple[str, list[str]]:
    """Write everything, whole or not at all. Returns a summary, and what is to be checked.

    `job` tells this exam or assignment from others. `examples` has some HTML for each cause of
    a wrong answer.
    """
    graded = [entry for entry in entries if entry.grade is not None]
    grades = [entry.grade for entry in entries if entry.grade is not None]
    names = page_names((entry.student, entry.sheet) for entry in graded)
    pages = {out / "feedback" / n: entry.feedback for n, entry in zip(names, graded, strict=True)}
    notes = notes + _notes(entries)
    summary = _summary(grades, len(entries))
    spread = Tally("The spread of grades", "How many students have each grade.", _spread(grades))
    pages[out / "report.html"] = page(
        "practice/gradebook/report.html", title=title, summary=summary, notes=notes,
        tallies=[spread, *tallies] if grades else [], examples=examples,
    )  # fmt: skip
    files = {path: text.encode(errors="replace") for path, text in pages.items()}
    files[out / "grades.csv"] = _table(entries)
    return summary, notes + _write(out, files, {job, *(plain_name(x.student) for x in graded)})


def is_output(path: Path, out: Path) -> bool:
    """Whether grading wrote this file, or put it aside."""
    path, out = path.resolve(), out.resolve()
    first = path.relative_to(out).parts[:1] if path.is_relative_to(out) else ()
    return any(fnmatch(name, pattern) for name in first for pattern in _OURS)


def _write(out: Path, files: dict[Path, bytes], job: set[str]) -> list[str]:
    """A file is replaced only if it is as we wrote it for this job, and nobody's grade goes."""
    log, facts = out / ".graded.json", sorted(_digest(x.encode(errors="replace")) for x in job)
    try:
        before = json.loads(log.read_bytes())
        ours = before["files"] if {*before["job"]} <= {*facts} else []
    except (OSError, ValueError, KeyError, TypeError):
        ours = []
    unchanged = {path for path in files if path.is_file() and _digest(path.read_bytes()) in ours}
    now = json.dumps({"job": facts, "files": [*map(_digest, files.values())]}).encode()
    return write_folder(out, files | {log: now}, ["feedback/*.html"], {log, *unchanged})


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]


def count_causes(causes: Sequence[str | None], if_unnamed: str) -> list[Bar]:
    """How many students went wrong in each way, commonest first."""
    counts = [(cause.capitalize(), n) for cause, n in Counter(filter(None, causes)).most_common()]
    if None in causes:
        counts.append((if_unnamed, causes.count(None)))
    return [(label, f"{n:,}", n / max(n for _, n in counts)) for label, n in counts]


def percent(grade: float) -> str:
    """A grade out of 100, to one decimal."""
    return f"{round(100 * grade, 1):g}"


def _table(entries: Sequence[Entry]) -> bytes:
    rows = [["student", "grade", *entries[0].columns, "note"]]
    for entry in entries:
        grade = "" if entry.grade is None else percent(entry.grade)
        note = ". ".join(note[0].upper() + note[1:] for note in entry.notes)
        rows.append([entry.student, grade, *entry.columns.values(), note])
    return as_csv(rows)


def _notes(entries: Sequence[Entry]) -> list[str]:
    """Those without a grade come first. Students with the same note share a line."""
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.grade is not None):
        name = entry.student or "no name"
        for note in entry.notes:
            groups[note].append(f"{name} ({entry.place})" if entry.place else name)
    return [f"{'; '.join(who)}: {note}." for note, who in groups.items()]


def _summary(grades: list[float], lines: int) -> str:
    text = f"{plural(len(grades), 'grade')}"
    if len(grades) > 1:
        text += (
            f", from {min(grades):.0%} to {max(grades):.0%}, with a mean of "
            f"{statistics.mean(grades):.0%} and a median of {statistics.median(grades):.0%}"
        )
    elif grades:
        text += f", of {grades[0]:.0%}"
    ungraded = lines - len(grades)
    return f"{text}. No grade for {plural(ungraded, 'student')}." if ungraded else f"{text}."


def _spread(grades: list[float]) -> list[Bar]:
    tens = Counter(int(round(100 * grade, 1) // 10) for grade in grades)
    labels = {n: f"{10 * n}% to under {10 * n + 10}%" for n in range(10)} | {10: "100%"}
    tallest = max(tens.values(), default=1)
    return [(labels[n], f"{tens[n]:,}", tens[n] / tallest) for n in reversed(labels)]
