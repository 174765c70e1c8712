"""Gathering a class's answers from tables and folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..._plumbing.text import listed
from ..gradebook.grades import is_output
from ..gradebook.roster import MOST_STUDENTS
from .answers import SUFFIXES, Submission, read_answers

MOST_ROWS = 5 * MOST_STUDENTS  # some students hand in twice


def collect(paths: Sequence[Path], encoding: str, out: Path) -> tuple[list[Submission], list[str]]:
    """The rows of some tables and folders, with notes on whatever was left out.

    A table that is named must be readable, and has the `encoding`. A folder holds downloads, which
    are in UTF-8, and one student's bad file there stops nobody else.
    """
    rows, notes = list[Submission](), list[str]()
    for path, is_named in _files(paths, out):
        try:
            if not is_named and path.suffix.lower() not in SUFFIXES:
                raise ValueError(f"{path} is not a table; it needs to be saved as .csv")
            rows += read_answers(path, encoding if is_named else "utf-8")
        except (ValueError, OSError) as problem:
            if is_named:
                raise
            notes.append(f"Not marked: {problem}")
        if len(rows) > MOST_ROWS:
            raise ValueError(f"there are over {MOST_ROWS:,} rows; mark one class at a time")
    if not any(row.has_answers for row in rows):
        places = listed(map(str, paths), most=3)
        raise ValueError(" ".join([f"there are no answers in {places}.", *notes[:1]]))
    return rows, notes


def _files(paths: Sequence[Path], out: Path) -> list[tuple[Path, bool]]:
    """Each file once, and whether it was named. Hidden ones and our own output are passed over."""
    files = {}
    for path in paths:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        if path.resolve() == out.resolve() / "grades.csv":
            raise ValueError(f"{path} is where the grades go; choose another --out")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            is_ours = file != path and is_output(file, out)
            if not (file.is_dir() or is_hidden or is_ours):
                files[file.resolve()] = file, file == path
    return list(files.values())
