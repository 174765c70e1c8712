"""Gathering a class's answers from tables, folders and zips."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..._plumbing.text import listed
from ..gradebook.downloads import by_sender, files_in, is_zip
from ..gradebook.grades import is_output
from ..gradebook.roster import MOST_STUDENTS
from .answers import Submission, read_answers

MOST_ROWS = 5 * MOST_STUDENTS  # some students hand in twice
SUFFIXES = (".csv", ".tsv", ".txt")


def collect(paths: Sequence[Path], encoding: str, out: Path) -> tuple[list[Submission], list[str]]:
    """The rows of some tables, folders and zips, with notes on whatever was left out.

    A table that is named must be readable, and has the `encoding`. A folder holds downloads, which
    are in UTF-8, and one student's bad file there stops nobody else.
    """
    rows, notes = list[Submission](), list[str]()
    tables = {path.resolve() for path in paths}
    for path in {path.resolve(): path for path in paths}.values():
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        if not (path.is_dir() or is_zip(path)):
            rows += read_answers(path, encoding)
            continue
        files = [x for x in files_in(path) if not is_output(x.source, out, path)]
        for sender, file in by_sender(files):
            if isinstance(file.source, Path) and file.source.resolve() in tables:
                continue
            try:
                if file.suffix not in SUFFIXES:
                    raise ValueError(f"{file.source} is not a table; it needs to be saved as .csv")
                found = read_answers(file.source, None)
                # Whoever hands in one row, through Moodle or Canvas, is its student.
                is_own = sender.key and len(found) == 1
                rows += [found[0]._replace(sender=sender)] if is_own else found
            except (ValueError, OSError) as problem:
                notes.append(f"Not marked: {problem}")
            if len(rows) > MOST_ROWS:
                break
    if len(rows) > MOST_ROWS:
        raise ValueError(f"there are over {MOST_ROWS:,} rows; mark one class at a time")
    if not any(row.has_answers for row in rows):
        places = listed(map(str, paths), most=3)
        raise ValueError(" ".join([f"there are no answers in {places}.", *notes[:1]]))
    return rows, notes
