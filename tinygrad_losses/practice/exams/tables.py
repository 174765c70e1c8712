"""A course's tables: the class list, the answers, and those that we write for a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...data.cells import folded
from ...data.rows import Row, read_headed_rows

MOST_STUDENTS = 2000
SUFFIXES = (".csv", ".tsv", ".txt")
_FORMULA = ("=", "+", "-", "@")  # how a cell starts that a spreadsheet would run
# Headings, without their punctuation, the likeliest first.
_NAME = ("name", "student name", "full name", "your name", "preferred name", "names", "姓名")
_STUDENT = ("student", "students", "student id", "student number")
_FIRST = ("first name", "firstname", "first name s", "given name", "given names", "forename")
_LAST = ("last name", "lastname", "family name", "surname", "surname s")
_SHEET = ("sheet", "sheet number", "sheet no")
_QUESTION = re.compile(r"(?:q|question)? ?(\d{1,3})(?: ?[.:)].*)?")


class Submission(NamedTuple):
    """One row of an answers table. `cells` has each question's text, and `columns` its letter."""

    student: str
    sheet: str
    cells: dict[int, str]
    columns: dict[int, str]
    place: str  # its file and row
    overflows: bool  # whether it has more cells than the header, so that some may have shifted

    @property
    def has_answers(self) -> bool:
        return any(self.cells.values())

    @property
    def number(self) -> int | None:
        """The sheet's number, from such as 7, 007, 7.0 and "Sheet 7"."""
        match = re.fullmatch(r"(?:[^\W\d]\D*|#)?(\d{1,9})(?:[.,]0+)?", self.sheet[:40])
        return int(match[1]) if match else None


def read_roster(path: Path, encoding: str) -> list[str]:
    """The names in a class list: a table with a column for them, or one name to a line."""
    rows = _rows(path, encoding, lambda cells: bool(_name_columns(cells)))
    headers = [i for i, (_, cells) in enumerate(rows) if _name_columns(cells)]
    # A title such as "Students" may stand above a header of several columns.
    start = min(headers, key=lambda i: sum(map(bool, rows[i][1])) == 1, default=None)
    if start is None:
        names = [_bare_name(path, row) for row in rows]
    else:
        columns = _name_columns(rows[start][1])
        names = [_joined(cells, columns) for _, cells in rows[start + 1 :]]
        if "" in names:
            row = rows[start + 1 + names.index("")][0]
            raise ValueError(f"{path}, row {row} has no name; add one, or delete the row")
        names = [name for name in names if name != "Points Possible"]  # a row that Canvas adds
    if not 1 <= len(names) <= MOST_STUDENTS:
        raise ValueError(f"{path} has {len(names):,} names; a class has 1 to {MOST_STUDENTS:,}")
    return names


def _bare_name(path: Path, row: Row) -> str:
    """With no header, "Lovelace, Ada" is a name, but "17,Ada,Lovelace" could be anything."""
    number, cells = row
    name = "\t".join(filter(None, cells)).rstrip(",;")
    if re.search(r"[\t;|]|,.*[,@\d]|[@\d].*,", name):
        raise ValueError(
            f"{path}, row {number} has several columns, and none is known to hold the names; "
            'head that one "name", or two of them "first name" and "last name"'
        )
    return _unguarded(name)


def read_answers(path: Path, encoding: str) -> list[Submission]:
    """The rows of an answers table. A header may come again, as where files were joined."""
    header, submissions = None, []
    for number, cells in _rows(path, encoding, _is_answers_header):
        if _is_answers_header(cells):
            header = _Header(path, cells)
        elif header:
            submissions.append(header.submission(cells, f"{path}, row {number}"))
    if header is None:
        raise ValueError(
            f"{path} is not an answers table; that has a row of headings: student, sheet, 1, 2, ..."
        )
    return [s for s in submissions if s.student or s.has_answers]


class _Header:
    def __init__(self, path: Path, cells: list[str]) -> None:
        self._width, self._questions = len(cells), dict[int, int]()
        self._student = _columns(cells, ["student"]) or _name_columns(cells)
        self._sheet = _columns(cells, _SHEET)
        for column, cell in enumerate(cells):
            match = _QUESTION.fullmatch(folded(cell))
            if match and self._questions.setdefault(int(match[1]), column) != column:
                raise ValueError(f"{path} has two columns for question {match[1]}; keep one")

    def submission(self, cells: list[str], place: str) -> Submission:
        cells = cells + [""] * (self._width - len(cells))
        answers = {n: _unguarded(cells[column]) for n, column in self._questions.items()}
        letters = {n: _letters(column) for n, column in self._questions.items()}
        student, sheet = _joined(cells, self._student), _joined(cells, self._sheet)
        return Submission(student, sheet, answers, letters, place, any(cells[self._width :]))


def _rows(path: Path, encoding: str, is_header: Callable[[list[str]], bool]) -> list[Row]:
    try:
        return read_headed_rows(path, encoding, is_header)
    except ValueError as problem:
        raise ValueError(f"{path}: {problem}") from None


def _is_answers_header(cells: list[str]) -> bool:
    has_questions = any(_QUESTION.fullmatch(folded(cell)) for cell in cells)
    return bool(_columns(cells, _SHEET) and _name_columns(cells) and has_questions)


def _columns(cells: list[str], *wanted: Sequence[str]) -> list[int]:
    """Where each wanted column is, by the first of its headings that is there. All, or none."""
    words = [" ".join(re.findall(r"[^\W_]+", folded(cell))) for cell in cells]
    found = [[words.index(x) for x in headings if x in words] for headings in wanted]
    return [places[0] for places in found] if all(found) else []


def _name_columns(cells: list[str]) -> list[int]:
    """The columns that make up a name, if this row is a header."""
    ways = [(_FIRST, _LAST), (_FIRST, ["name"]), (["name"], _LAST), (_NAME,), (_STUDENT,)]
    return next(filter(None, (_columns(cells, *way) for way in ways)), [])


def _joined(cells: list[str], columns: list[int]) -> str:
    return " ".join(_unguarded(cells[i]) for i in columns if i < len(cells) and cells[i])


def _letters(column: int) -> str:
    """A spreadsheet's name for a column: A to Z, and then AA."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def as_csv(rows: Iterable[Iterable[str | float]]) -> bytes:
    """Excel needs the byte order mark to read UTF-8, and an apostrophe to leave a formula alone."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
