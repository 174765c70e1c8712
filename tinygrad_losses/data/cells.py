"""What one cell of a table holds: nothing, a word, or a number in one of two notations."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
MAX_CATEGORIES = 50
LARGEST = 1e100  # standardising squares the numbers, which must not overflow


def _notation(mark: str, separator: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{separator} ]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


# By decimal mark: 1,234.5 and 1.234,5.
_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_TO_PYTHON: dict[str, Mapping[int, str | None]] = {
    ".": str.maketrans({",": None, " ": None}),
    ",": str.maketrans({".": None, " ": None, ",": "."}),
}


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


@lru_cache(maxsize=65_536)  # a cell is asked about several times, and most cells repeat
def readings(cell: str) -> Mapping[str, float]:
    """The cell's value under each decimal mark that makes it a number.

    >>> readings("5,1"), readings("1,234"), readings("five")
    ({',': 5.1}, {'.': 1234.0, ',': 1.234}, {})
    """
    cell = cell.replace("\N{MINUS SIGN}", "-")
    marks = (mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(cell))
    return {mark: float(cell.translate(_TO_PYTHON[mark])) for mark in marks}


def value(cell: str) -> float:
    """The smaller of a cell's readings, or NaN: enough to tell what a row or a column is."""
    return min(readings(cell).values(), default=math.nan)


def folded(cell: str) -> str:
    """The same for "Cat", "cat" and "ｃａｔ"."""
    return unicodedata.normalize("NFKC", cell).casefold()


def are_categories(cells: Sequence[str]) -> bool:
    """Whether a few values repeat, unlike names or free text."""
    return 0 < len(set(map(folded, set(cells)))) <= min(MAX_CATEGORIES, len(cells) / 2)


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not readings(cell)


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether a column is one of numbers, a stray word or two aside."""
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_word, present)) < len(present)


class Numbers:
    """Reads the numbers of one file. Its clear cells settle what 1,234 means in the others."""

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        self._readings = {cell: readings(cell) for cell in set(cells)}
        self._marks = {
            mark for found in self._readings.values() if len(found) == 1 for mark in found
        }
        self._separator = separator

    def read(self, cell: str) -> float:
        """The cell's value, or a ValueError whose message continues "the cell ..."."""
        found = self._readings[cell]
        if not found:
            raise ValueError("is not a number; correct it, empty it, or drop the column")
        values = set(found.values())
        if len(values) > 1:
            value = found[self._mark_for(cell)]
        else:
            (value,) = values
        if abs(value) > LARGEST:
            raise ValueError("is too large to train on; correct it or rescale the column")
        return value

    def _mark_for(self, cell: str) -> str:
        if len(self._marks) == 1:
            return next(iter(self._marks))
        # Semicolons are the separator of decimal-comma locales, where 19.000 may be thousands.
        mark = "," if self._separator == ";" else "."
        if not self._marks and mark in cell:
            return mark
        raise ValueError(
            "could have a decimal mark or a thousands separator; "
            "save the file with commas between cells, decimal points and no thousands separators"
        )
