"""What kind of column this is: numbers to learn from, categories, or something to leave out."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Literal

from .cells import are_categories, is_missing, is_word, readings, value
from .grid import Grid
from .rows import SAMPLE

Kind = Literal["numbers", "categories", "text", "row numbers", "identifiers", "empty"]
FEW = 10  # different values

_ROW_NUMBER_NAME = re.compile(r"index|row[ _.]?(id|names?|number)?|unnamed: 0(\.\d+)?|#", re.I)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|identifier)|id[\W_].*)|.*[a-z](Id|ID)|.*编号")
_NO_ID_NAME = re.compile(r".*(ac|lip|flu|liqu|sol|val|pa|gr|hum|\bb|o)id", re.I)


def kind_of(grid: Grid, position: int) -> Kind:
    """The kind of one of a table's columns."""
    cells = [cell for cell in grid.columns[position] if not is_missing(cell)]
    if not cells:
        return "empty"
    if _are_row_numbers(cells, grid, position):
        return "row numbers"
    if _are_identifiers(cells, grid.names[position]):
        return "identifiers"
    sample = cells[:: 1 + len(cells) // SAMPLE]
    words = Counter(filter(is_word, sample))
    # A few words among numbers are typing errors. Many make codes, as in "A/5 21171".
    if 2 * words.total() >= len(sample) or len(words) > max(2, len(sample) / 10):
        return "categories" if are_categories(cells) else "text"
    if len(values := set(cells)) <= FEW and are_categories(cells):  # such as 0, 1, 2 and 3+
        for word in filter(is_word, values):
            if cells.count(word) > 2 or re.fullmatch(r"\d+\+|[<>]=?\d+", word):
                return "categories"
    return "numbers"


def looks_like_identifiers(grid: Grid, position: int) -> bool:
    """For a table with no header: long whole numbers that hardly repeat, and count up or are all
    as long. A measurement, such as miles flown, does neither.
    """
    cells = [cell for cell in grid.columns[position] if not is_missing(cell)]
    if len(cells) <= FEW or not all(map(str.isdecimal, cells)):
        return False
    in_order = sum(a < b for a, b in itertools.pairwise(cells)) > 0.8 * len(cells)
    are_long = min(map(len, cells)) > (2 if position == 0 else 4)
    are_codes = len({*map(len, cells)}) == 1 and len(cells[0]) > 6
    return len(set(cells)) > 0.8 * len(cells) and ((in_order and are_long) or are_codes)


def _are_row_numbers(cells: list[str], grid: Grid, position: int) -> bool:
    """In a file that is sorted by class, a row's number gives its label away."""
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    numbers, name = list(map(int, cells)), grid.names[position]
    named = _ROW_NUMBER_NAME.fullmatch(name) or (position == 0 and not name and any(grid.names))
    counting = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(cells)))
    # A leading index still nearly fills its range after rows are shuffled or a few removed.
    dense = len(set(numbers)) == len(cells) > 0.8 * (max(numbers) - min(numbers) + 1)
    leading = dense and (name.casefold() == "id" or (position == 0 and len(cells) > FEW))
    return bool(named) or (counting and len(cells) > 5) or leading


def _are_identifiers(cells: list[str], name: str) -> bool:
    """By name, as in "User ID"; or in "userid" if none repeats. A few values make a category."""
    values = set(cells)
    joined = name.casefold().endswith("id") and not _NO_ID_NAME.fullmatch(name)
    if not (_ID_NAME.fullmatch(name) or (joined and len(values) > 0.8 * len(cells))):
        return False
    measured = any(readings(cell) and not value(cell).is_integer() for cell in values)
    return not measured and (name.casefold() == "id" or len(values) > min(FEW, len(cells) / 2))
