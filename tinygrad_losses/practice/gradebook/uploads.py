"""Moodle's grading worksheet and Canvas's gradebook: who is in them, and filling them in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ..._plumbing.text import listed
from ...data.cells import folded
from .tables import as_csv, guarded, is_nobody, rows_of, unguarded

# From each key's grade, 0 to 1, to the file to upload and what the lecturer should know of it.
Fill = Callable[[Mapping[str, float]], tuple[bytes, list[str]]]

_POINTS = re.compile(r"\d+[.,]\d\d")


class Moodle:
    """Its headings are in the teacher's language, so its columns are known by what they hold."""

    def __init__(self, path: Path, header: list[str], rows: list[list[str]]) -> None:
        self._path, self.header, self._rows = path, header, rows
        if "Identifier" in header:
            self.is_blind = "Full name" not in header
        else:  # with blind marking there is no email, and the second column is a status
            has_emails = any("@" in cell for cell in rows[0])
            self.is_blind = not has_emails and len({row[1] for row in rows}) < max(5, len(rows) / 2)

    def members(self, group: str) -> list[str]:
        """The keys of those in a group."""
        return [key for key, _, row in self.students() if group in row[2:]]

    @staticmethod
    def fits(header: list[str], rows: list[list[str]]) -> bool:
        is_english = header[0] == "Identifier" and "Grade" in header
        keys = (re.fullmatch(r"\D+\d+", row[0]) for row in rows)
        return (
            bool(rows) and all(keys) and (is_english or (len(header) > 6 and bool(_maximum(rows))))
        )

    def students(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each one's key, name and cells."""
        for row in self._rows:
            yield (
                re.sub(r"\D", "", row[0]),
                " ".join(unguarded(row[0 if self.is_blind else 1]).split()),
                row,
            )

    def filling(self, column: str | None) -> Fill:
        """The worksheet as it is, but for the grades. They stand just before their maximum."""
        heading = self.header.index("Maximum Grade") if "Maximum Grade" in self.header else None
        if not (maximum := heading or _maximum(self._rows)):
            raise ValueError(f"{self._path} has no maximum grade; have Moodle grade it in points")
        if column and folded(column) != folded(self.header[maximum - 1]):
            raise ValueError(
                f'the grades of {self._path} go in "{self.header[maximum - 1]}"; drop --column'
            )

        def fill(grades: Mapping[str, float]) -> tuple[bytes, list[str]]:
            rows, replaced = [self.header], []
            for key, name, row in self.students():
                rows.append(row := [row[0], guarded(row[1]), *row[2:]])
                if key in grades:
                    old, row[maximum - 1] = row[maximum - 1], _scaled(grades[key], row[maximum])
                    replaced += [name] if old not in ("", "-", row[maximum - 1]) else []
            return as_csv(rows, guard=False), _on_replacing(replaced)

        return fill


class Canvas:
    """Its students' columns end at Section. Each assignment's heading ends in its number."""

    def __init__(self, path: Path, header: list[str], rows: list[list[str]]) -> None:
        self._path, self.header, self._rows = path, header, rows
        self._id, self._width = header.index("ID"), header.index("Section") + 1

    @staticmethod
    def fits(header: list[str], rows: list[list[str]]) -> bool:
        starts = header[:2] == ["Student", "ID"] or header[:3] == ["LastName", "FirstName", "ID"]
        return starts and "Section" in header

    def students(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each one's key, name and cells. Canvas's test student is nobody."""
        for row in self._rows:
            name = " ".join(" ".join(map(unguarded, row[: self._id][::-1])).split())
            is_test = name in ("Student, Test", "Test Student")
            if row[self._id] and not is_test:
                yield row[self._id], name, row

    def filling(self, column: str | None) -> Fill:
        """One assignment's column, for those who have a grade: Canvas imports all it gets."""
        points = next((row for row in self._rows if "Points Possible" in row[0]), None)
        titles = {
            i: m[1] for i, x in enumerate(self.header) if (m := re.fullmatch(r"(.*) \(\d+\)", x))
        }
        if not (points and titles):
            raise ValueError(
                f"{self._path} has no assignment; make one in Canvas, and export again"
            )
        named = [
            i
            for i in titles
            if not column or folded(column) in map(folded, (titles[i], self.header[i]))
        ]
        if len(named) != 1:
            choices = listed((f'"{self.header[i]}"' for i in titles), most=20)
            raise ValueError(
                f"say with --column which assignment this is; {self._path} has {choices}"
            )
        (i,) = named
        if not re.fullmatch(r"[\d.,]*[1-9][\d.,]*", points[i]):
            raise ValueError(
                f"{self.header[i]} is worth no points; set them in Canvas, and export again"
            )

        def fill(grades: Mapping[str, float]) -> tuple[bytes, list[str]]:
            rows = [[*row[: self._width], row[i]] for row in (self.header, points)]
            notes, replaced = [], []
            for key, name, row in self.students():
                if key in grades and row[i].upper() == "EX":
                    notes.append(f"{name} is excused in Canvas, and so left out of upload.csv.")
                elif key in grades:
                    rows.append(
                        [*map(guarded, row[: self._width]), _scaled(grades[key], points[i])]
                    )
                    replaced += [name] if row[i] not in ("", rows[-1][-1]) else []
            return as_csv(rows, guard=False), notes + _on_replacing(replaced)

        return fill


def system_of(path: Path, encoding: str) -> Moodle | Canvas | None:
    """The file as one system's, if it is that."""
    table = [cells for _, cells in rows_of(path, encoding, lambda x: len(x) > 3, tidy=False)]
    table = [cells for cells in table if not is_nobody(cells)]
    for start, cells in enumerate(table[:10]):  # a title may stand above the header
        header = [cell.strip() for cell in cells]
        rows = [row + [""] * (len(header) - len(row)) for row in table[start + 1 :]]
        systems: tuple[type[Canvas | Moodle], ...] = Canvas, Moodle
        if sum(map(bool, header)) > 3 and (fit := [x for x in systems if x.fits(header, rows)]):
            return fit[0](path, header, rows)
        if {"maximum grade", "sis login id"} & {*map(folded, header)} and rows:
            raise ValueError(
                f"{path} is from Moodle or Canvas, but its columns or rows have been changed; "
                "give it as it was downloaded"
            )
    return None


def _on_replacing(names: list[str]) -> list[str]:
    return (
        [f"upload.csv replaces a grade that is there already, for {listed(names)}."]
        if names
        else []
    )


def _maximum(rows: list[list[str]]) -> int | None:
    """The last column in which everybody has the same number of points."""
    columns = [*enumerate(map(set, zip(*rows, strict=False)))][2:]
    return max((i for i, x in columns if len(x) == 1 and _POINTS.fullmatch(*x)), default=None)


def _scaled(grade: float, points: str) -> str:
    """With the decimal mark that the points have."""
    mark = "," if re.search(r",\d\d?$", points) else "."
    most = float(re.sub(rf"[^\d{mark}]", "", points).replace(mark, "."))
    return f"{grade * most:.2f}".replace(".", mark)
