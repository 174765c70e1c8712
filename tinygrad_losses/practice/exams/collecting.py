"""Gathering a class's answers, and checking who they are from."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..._text import listed
from .tables import MOST_STUDENTS, SUFFIXES, Submission, person, read_answers

MOST_ROWS = 5 * MOST_STUDENTS  # some students hand in twice


def collect(paths: Sequence[Path], encoding: str, out: Path) -> tuple[list[Submission], list[str]]:
    """The rows of some tables and folders, with notes on whatever was left out.

    A table that is named must be readable. In a folder, one student's bad file stops nobody else.
    """
    rows, notes = list[Submission](), list[str]()
    for path, is_named in _files(paths, out):
        try:
            if not is_named and path.suffix.lower() not in SUFFIXES:
                raise ValueError(f"{path} is not a table; it needs to be saved as .csv")
            rows += read_answers(path, encoding)
        except (ValueError, OSError) as problem:
            if is_named:
                raise
            notes.append(f"Not marked: {problem}")
        if len(rows) > MOST_ROWS:
            raise ValueError(f"there are over {MOST_ROWS:,} rows; mark one class at a time")
    if not any(any(row.cells.values()) for row in rows):
        places = listed(map(str, paths), most=3)
        raise ValueError(" ".join([f"there are no answers in {places}.", *notes[:1]]))
    return _without_copies(rows, notes), notes


def _files(paths: Sequence[Path], out: Path) -> list[tuple[Path, bool]]:
    """Each file once, and whether it was named. Hidden ones and our own output are passed over."""
    ours = [out.resolve() / name for name in ("grades.csv", "report.html", "feedback")]
    files = {}
    for path in paths:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        if path.resolve() in ours:
            raise ValueError(f"{path} would be overwritten; choose another --out")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            is_ours = any(map(file.resolve().is_relative_to, ours))
            if not (file.is_dir() or is_hidden or is_ours):
                files[file.resolve()] = file, file == path
    return list(files.values())


def _without_copies(rows: list[Submission], notes: list[str]) -> list[Submission]:
    """An exact copy counts once. An empty row, as from the class list, gives way to a full one."""
    answered = {person(row.student) for row in rows if any(row.cells.values())}
    kept: dict[object, Submission] = {}
    for position, row in enumerate(rows):
        cells = tuple(cell for cell in sorted(row.cells.items()) if cell[1])
        if not cells and person(row.student) in answered:
            continue
        first = kept.setdefault((person(row.student) or position, row.sheet, cells), row)
        if first is not row:
            notes.append(
                f"{row.student} appears twice with the same answers, and is graded once "
                f"({first.place}; {row.place})."
            )
    return list(kept.values())


def doubts_about_names(rows: list[Submission], roster: Sequence[str]) -> list[list[str]]:
    """For each row, what the lecturer should know about whose it is."""
    times, enrolled = Counter(person(row.student) for row in rows), Counter(map(person, roster))
    doubts = []
    for who in (person(row.student) for row in rows):
        doubts.append([] if who else ["has no name"])
        if who and times[who] > max(enrolled[who], 1):
            often = "twice" if times[who] == 2 else f"{times[who]} times"
            doubts[-1].append(f"appears {often}, and each row is graded; keep one")
        if who and roster and not enrolled[who]:
            doubts[-1].append("is not on the class list")
    return doubts


def absentees(rows: list[Submission], roster: Sequence[str]) -> list[str]:
    """Those on the class list who have no row."""
    times = Counter(person(row.student) for row in rows)
    seen = {who: itertools.count(1) for who in map(person, roster)}  # namesakes count apart
    return [name for name in roster if next(seen[person(name)]) > times[person(name)]]
