"""Files that are named after students."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

from ..._plumbing.text import Names

LONGEST = 40  # characters of a name, since a file's name holds 255 bytes


def page_names(students: Iterable[tuple[str, int | None]]) -> list[str]:
    """A file for each name and sheet, which differs from the others even where case is ignored.

    >>> page_names([("../Zoë O'Neil", 3), ("", 3), ("", 3)])
    ['Zoë-O-Neil-sheet-003.html', 'sheet-003.html', 'sheet-003_2.html']
    """
    taken, files = Names(), []
    for name, sheet in students:
        name = unicodedata.normalize("NFC", name)[:LONGEST]
        words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name).split()
        stem = "-".join(words if sheet is None else [*words, f"sheet-{sheet:03}"]) or "student"
        suffix = taken.new(stem.casefold()).removeprefix(stem.casefold())
        files.append(f"{stem}{suffix}.html")
    return files
