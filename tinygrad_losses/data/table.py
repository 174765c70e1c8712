"""From a table's cells to a data set: which column is the label, and which are features."""

from __future__ import annotations

import itertools
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .._text import plural, printable
from .cells import Numbers, is_missing, mostly_numbers, readings
from .dataset import Dataset
from .grid import SAMPLE, Grid, read_grid

MAX_CLASSES = 50
_ROW_NUMBER_NAME = re.compile(r"id|index|row[ _.]?(id|names?|number)?|unnamed: 0(\.\d+)?|#", re.I)


def load_csv(
    path: str | os.PathLike[str],
    label: str | int | None = None,
    drop: Iterable[str | int] = (),
    encoding: str = "utf-8-sig",
) -> Dataset:
    """Read a table of numeric features and one column of class labels.

    `label` and the columns in `drop` are names, or positions counted from 0. The label is by
    default the last column. Row numbers, text columns and incomplete rows are left out, and
    the result's `left_out` says so.
    """
    file = Path(path)
    try:
        return _dataset(read_grid(file, encoding), printable(file.name), label, drop)
    except ValueError as error:
        raise ValueError(printable(f"{file.name}: {error}")) from None


def _dataset(grid: Grid, name: str, label: str | int | None, drop: Iterable[str | int]) -> Dataset:
    names = [printable(name) or f"column {i}" for i, name in enumerate(grid.names)]
    dropped = {_position(key, names) for key in ([drop] if isinstance(drop, str | int) else drop)}
    kept = [i for i in range(len(names)) if i not in dropped]
    target = max(kept, default=0) if label is None else _position(label, names)
    if target in dropped:
        raise ValueError(f"column {names[target]!r} is the label, so it cannot be dropped")

    left_out = [f"{plural(grid.title_rows, 'title row')} above the table"] * (grid.title_rows > 0)
    features = []
    for i in range(len(names)):
        reason = "dropped" if i in dropped else i != target and _why_no_feature(grid, i)
        if reason:
            left_out.append(f"{names[i]} ({reason})")
        elif i != target:
            features.append(i)
    if not features:
        raise ValueError(f"there is no column of numbers to learn the label {names[target]!r} from")

    used = zip(*(grid.columns[i] for i in [*features, target]), strict=True)
    complete = np.array([not any(map(is_missing, cells)) for cells in used])
    if not complete.any():
        raise ValueError("every row has a missing value; drop the columns that are mostly empty")
    if not complete.all():
        first = grid.lines[complete.argmin()]
        left_out.append(f"{plural((~complete).sum(), 'incomplete row')} (first on line {first})")

    labels, classes = _classes(
        list(itertools.compress(grid.columns[target], complete)), names[target]
    )
    numbers = Numbers(itertools.chain(*(grid.columns[i] for i in features)), grid.separator)
    values = np.column_stack([_values(grid, i, names[i], numbers) for i in features])
    feature_names = tuple(names[i] for i in features)
    return Dataset(values[complete], labels, feature_names, classes, name, tuple(left_out))


def _position(key: str | int, names: list[str]) -> int:
    """The column with this name, in any letter case, or else at this position."""
    wanted = " ".join(str(key).split())
    if isinstance(key, str):
        matches = [i for i, name in enumerate(names) if name == wanted] or [
            i for i, name in enumerate(names) if name.casefold() == wanted.casefold()
        ]
        if len(matches) > 1:
            raise ValueError(f"columns {matches} are all named {key!r}; give one's position")
        if matches:
            return matches[0]
    if re.fullmatch(r"-?\d+", wanted) and -len(names) <= int(wanted) < len(names):
        return int(wanted) % len(names)
    listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
    raise ValueError(
        f"there is no column {key!r}; give a position, 0 to {len(names) - 1}, or one of: {listed}"
    )


def _why_no_feature(grid: Grid, position: int) -> str | None:
    cells = [cell for cell in grid.columns[position] if not is_missing(cell)]
    if not cells:
        return "empty"
    if not mostly_numbers(cells[:: 1 + len(cells) // SAMPLE]):
        return "text"
    # In a file that is sorted by class, a row's number gives its label away.
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    if len(numbers) == len(cells):
        name = grid.names[position]
        named = _ROW_NUMBER_NAME.fullmatch(name) or (position == 0 and not name and any(grid.names))
        counting = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(cells)))
        # A leading index still nearly fills its range after rows are shuffled or a few removed.
        dense = len(set(numbers)) == len(cells) > 0.8 * (max(numbers) - min(numbers) + 1)
        if named or (counting and len(cells) > 5) or (position == 0 and dense and len(cells) > 10):
            return "row numbers"
    return None


def _values(grid: Grid, position: int, name: str, numbers: Numbers) -> list[float]:
    values = []
    for line, cell in zip(grid.lines, grid.columns[position], strict=True):
        try:
            values.append(math.nan if is_missing(cell) else numbers.read(cell))
        except ValueError as problem:
            raise ValueError(f"line {line}, column {name!r}: {cell[:40]!r} {problem}") from None
    return values


def _classes(cells: list[str], column: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class, and the classes' names. "Cat" and "cat" are one class, as are 1 and 1.0."""
    spellings = Counter(cells)
    numbers = {cell: min(found.values()) for cell in spellings if (found := readings(cell))}
    numeric = len(numbers) == len(spellings)
    keys = {cell: (numbers[cell], "") if numeric else (0, _folded(cell)) for cell in spellings}
    order = {key: position for position, key in enumerate(sorted(set(keys.values())))}

    choose = "choose the column of classes with --label"
    if len(order) == 1:
        raise ValueError(f"the label {column!r} has only one class, {cells[0]!r}; {choose}")
    whole = all(number.is_integer() for number in numbers.values())
    plausible = max(10, math.sqrt(len(cells))) if whole else min(10, max(2, len(cells) / 3))
    if numeric and len(order) > plausible:
        raise ValueError(
            f"the label {column!r} has {len(order)} different numbers, so it looks like a "
            f"measurement, not a class; {choose}"
        )
    if len(order) > MAX_CLASSES:
        raise ValueError(
            f"the label {column!r} has {len(order)} different values, like a measurement or a "
            f"name; the limit is {MAX_CLASSES} classes, so {choose}"
        )
    names = {keys[cell]: printable(cell) for cell, _ in reversed(spellings.most_common())}
    return np.array([order[keys[cell]] for cell in cells]), tuple(names[key] for key in order)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
