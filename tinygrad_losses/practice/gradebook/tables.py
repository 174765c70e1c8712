"""A course's tables: columns of names, and what we write for a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...data.cells import folded
from ...data.rows import Row, read_headed_rows

_FORMULA = ("=", "+", "-", "@")  # how a cell starts that a spreadsheet would run
# Headings, without their punctuation, the likeliest first.
_NAME = ("name", "student name", "full name", "your name", "preferred name", "names", "姓名")
_STUDENT = ("student", "students", "student id", "student number")
_FIRST = ("first name", "firstname", "first name s", "given name", "given names", "forename")
_LAST = ("last name", "lastname", "family name", "surname", "surname s")


def rows_of(path: Path, encoding: str, is_header: Callable[[list[str]], bool]) -> list[Row]:
    try:
        return read_headed_rows(path, encoding, is_header)
    except ValueError as problem:
        raise ValueError(f"{path}: {problem}") from None


def columns_headed(cells: list[str], *wanted: Sequence[str]) -> list[int]:
    """Where each wanted column is, by the first of its headings that is there. All, or none."""
    words = [" ".join(re.findall(r"[^\W_]+", folded(cell))) for cell in cells]
    found = [[words.index(x) for x in headings if x in words] for headings in wanted]
    return [places[0] for places in found] if all(found) else []


def name_columns(cells: list[str]) -> list[int]:
    """The columns that make up a name, if this row is a header."""
    ways = [(_FIRST, _LAST), (_FIRST, ["name"]), (["name"], _LAST), (_NAME,), (_STUDENT,)]
    return next(filter(None, (columns_headed(cells, *way) for way in ways)), [])


def joined(cells: list[str], columns: list[int]) -> str:
    return " ".join(unguarded(cells[i]) for i in columns if i < len(cells) and cells[i])


def as_csv(rows: Iterable[Iterable[str | float]], separator: str = ",") -> bytes:
    """Excel needs the byte order mark to read UTF-8, and an apostrophe to leave a formula alone."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `as_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
