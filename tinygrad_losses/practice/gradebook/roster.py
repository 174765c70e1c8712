"""A class list."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path

from ...data.rows import Row
from .tables import joined, name_columns, rows_of, unguarded

MOST_STUDENTS = 2000


def read_roster(path: Path, encoding: str) -> list[str]:
    """The names in a class list: a table with a column for them, or one name to a line."""
    rows = rows_of(path, encoding, lambda cells: bool(name_columns(cells)))
    headers = [i for i, (_, cells) in enumerate(rows) if name_columns(cells)]
    # A title such as "Students" may stand above a header of several columns.
    start = min(headers, key=lambda i: sum(map(bool, rows[i][1])) == 1, default=None)
    if start is None:
        names = [_bare_name(path, row) for row in rows]
    else:
        columns = name_columns(rows[start][1])
        names = [joined(cells, columns) for _, cells in rows[start + 1 :]]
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
    return unguarded(name)


def plain_name(name: str) -> str:
    """The same for "Zoë O'Neil" and "ONEIL, Zoe", and for 0042 and 42."""
    letters = (
        c for c in unicodedata.normalize("NFKD", name.casefold()) if not "\u0300" <= c <= "\u036f"
    )
    words = re.split(r"[\s,.\-_]+", re.sub("['’]", "", "".join(letters)))
    return " ".join(sorted(re.sub(r"^0+(?=\d+$)", "", word) for word in words if word))
