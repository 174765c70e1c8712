"""Finding the table in a CSV file: its separator, its header and its rows."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .cells import is_missing, is_word, mostly_numbers, readings

MAX_MEGABYTES = 20
SEPARATORS = "\t;|,"  # a tie goes to the earlier, since "5,1;3,5" splits evenly at commas too
SAMPLE = 200  # rows enough to see a file's layout

Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Grid:
    """A table's cells, column by column. Without a header, `names` are all empty."""

    names: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    separator: str
    title_rows: int


def read_grid(path: Path, encoding: str) -> Grid:
    """The table in a file, with empty rows, title rows and stray spaces taken away."""
    text = _read_text(path, encoding)
    separator = max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    rows = list(_rows(text, separator))
    width = _usual_width(rows)[0]
    if width < 2:
        raise ValueError(
            "there is no table here; it needs features and a label, "
            "separated by commas, semicolons or tabs"
        )

    start, header = _find_start(rows, width)
    names, body = rows[start - 1][1] if header else [], rows[start:]
    if not body or len(rows) == 1:
        raise ValueError("there are no rows of data below the first line; add some")
    if len(names) == width - 1 and any(cells[width - 1 :] > [""] for _, cells in body):
        names = ["", *names]  # R's write.table gives the row numbers no heading at all
    width = max(width, len(names))
    for line, cells in body:
        if any(cells[width:]):
            raise ValueError(
                f"line {line} has {len(cells)} cells where the table has {width} columns; "
                f"put quotes around any cell that holds {separator!r}"
            )
    columns = list(zip(*(_padded(cells, width) for _, cells in body), strict=True))
    names = _padded(names, width)
    used = [i for i in range(width) if names[i] or any(columns[i])]
    lines = [line for line, _ in body]
    return Grid(
        [names[i] for i in used], [columns[i] for i in used], lines, separator, start - header
    )


def _read_text(path: Path, encoding: str) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_MEGABYTES * 10**6 + 1)
    if len(content) > MAX_MEGABYTES * 10**6:
        raise ValueError(f"the file is over the limit of {MAX_MEGABYTES} MB; use a sample of it")
    wrong = (
        f"the file is not {encoding} text; save it as CSV in UTF-8, or name its encoding "
        "(--encoding cp1252 or --encoding utf-16, say)"
    )
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeError:
        raise ValueError(wrong) from None
    if "\0" in text:
        raise ValueError(wrong)
    return text.removeprefix("\N{BYTE ORDER MARK}")


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            cells = [" ".join(cell.split()) for cell in raw]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} starts a cell that never ends; close its quote") from None


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator splits into the same number of cells."""
    width, rows = _usual_width(list(itertools.islice(_rows(text[:100_000], separator), SAMPLE)))
    return rows if width > 1 else 0


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row that has several, and how many rows have it."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, len(rows)))


def _find_start(rows: list[Row], width: int) -> tuple[int, bool]:
    """The position of the first row of data, and whether the row before it is a header."""
    wide = [
        (position, _padded(cells, width))
        for position, (_, cells) in enumerate(rows[:SAMPLE])
        if len(cells) >= width - 1 and sum(map(bool, cells)) > 1
    ]
    columns = list(zip(*(cells for _, cells in wide[1:] or wide), strict=True))
    numeric = [i for i, column in enumerate(columns) if mostly_numbers(column)]
    start, header = None, None
    for position, cells in wide:
        words = sum(is_word(cells[i]) for i in numeric)
        if 2 * words > len(numeric):
            start, header = None, position
        elif start is None:
            start = position
        if 2 * sum(bool(readings(cells[i])) for i in numeric) > len(numeric):
            break
    if header is None and start is not None:
        below = [cells for position, cells in wide if position > start]
        if _names_are_numbers(_padded(rows[start][1], width), below):
            header = start
    return (start or 0, False) if header is None else (header + 1, True)


def _names_are_numbers(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row of numbers is a header all the same, such as "2019,2020,class" or "0,1,2"."""
    if len(first) > 2 and [cell for cell in first if cell] in (
        [str(i) for i in range(len(first) - blank)] for blank in (0, 1)
    ):
        return True
    for cell, column in zip(first, zip(*below, strict=True), strict=False):
        counts = Counter(value.casefold() for value in column if not is_missing(value))
        categories = counts and min(counts.values()) > 2 and not mostly_numbers(column)
        if categories and is_word(cell) and cell.casefold() not in counts:
            return True
    return False


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]
