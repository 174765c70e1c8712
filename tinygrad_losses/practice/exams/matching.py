"""Whose row is whose: matching a class's answers to its list, by name and then by sheet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ..gradebook.roster import MOST_STUDENTS, plain_name
from .answers import Submission

ALIKE = 0.7  # of two spellings, from 0 to 1


def sheet_numbers(students: int, sheets: int) -> list[int]:
    """The sheet of each student in turn. In a large class they repeat."""
    if not 1 <= students <= MOST_STUDENTS:
        raise ValueError(f"a class has 1 to {MOST_STUDENTS:,} students, not {students:,}")
    return [i % sheets + 1 for i in range(students)]


class Sitter(NamedTuple):
    """One student's rows that have answers. `place` is theirs in the class list."""

    name: str
    sheet: int | None
    place: int | None
    rows: list[Submission]
    notes: list[str]


class Seating:
    """A class list, which may be empty, and the sheet that each student on it got, where known."""

    def __init__(self, names: Sequence[str], sheets: Sequence[int | None]) -> None:
        self._names, self._sheets = names, sheets
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_sheet: dict[int | None, list[int]] = defaultdict(list)
        for place, (name, sheet) in enumerate(zip(names, sheets, strict=True)):
            self._by_name[plain_name(name)].append(place)
            self._by_sheet[sheet].append(place)

    @classmethod
    def as_recorded(cls, names: Sequence[str], seats: Sequence[tuple[str, int]]) -> Seating:
        """Students may have left or joined since the exam was set, and the order may be another."""
        names, sheets = names or [name for name, _ in seats if name], defaultdict(list)
        for name, sheet in reversed(seats):
            sheets[plain_name(name)].append(sheet)
        return cls(names, [own.pop() if (own := sheets[plain_name(x)]) else None for x in names])

    @classmethod
    def by_order(cls, names: Sequence[str], sheets: int, rows: list[Submission]) -> Seating:
        """With no record, the list's order gives the sheets, unless the rows show otherwise."""
        seating = cls(names, sheet_numbers(len(names), sheets) if names else [])
        places = [(row, i) for row in rows if (i := seating._named(row)) is not None]
        misfits = sum(row.number != seating._sheets[i] for row, i in places)
        return cls(names, [None] * len(names)) if misfits > max(2, len(places) / 10) else seating

    def sitters(self, rows: list[Submission]) -> list[Sitter]:
        """Each student once: those who have rows, and then the rest of the class list."""
        sitters: dict[Hashable, Sitter] = {}
        for position, row in enumerate(rows):
            place = self._named(row)
            is_respelt = place is None and (place := self._respelt(row)) is not None
            # With no list, only their sheets tell namesakes apart.
            who = (plain_name(row.student) or position, row.number) if place is None else place
            name = row.student if place is None else self._names[place]
            sitter = sitters.setdefault(who, Sitter(name, row.number, place, [], []))
            if row.has_answers:
                sitter.rows.append(row)
                sitter.notes.extend(
                    x for x in self._doubts(row, place, is_respelt) if x not in sitter.notes
                )
        absent = (i for i in range(len(self._names)) if i not in sitters)
        return [*sitters.values(), *(Sitter(self._names[i], None, i, [], []) for i in absent)]

    def _doubts(self, row: Submission, place: int | None, is_respelt: bool) -> list[str]:
        if place is None and not row.student:
            return ["has no name"]
        if place is None:
            return ["is not on the class list"] if self._names else []
        if is_respelt:
            return [f'is known by the sheet, since the row has the name "{row.student}"']
        if row.number and self._sheets[place] not in (None, row.number):
            return [f"was given sheet {self._sheets[place]}, but names sheet {row.number}"]
        return []

    def _named(self, row: Submission) -> int | None:
        """The student's place in the list. The spelling tells namesakes apart, or the sheet."""
        return max(
            self._by_name.get(plain_name(row.student), []),
            key=lambda i: (
                self._names[i].casefold() == row.student.casefold(),
                self._sheets[i] == row.number,
            ),
            default=None,
        )

    def _respelt(self, row: Submission) -> int | None:
        """The one student who got this sheet and has a name much like the row's."""
        typed = plain_name(row.student)

        def is_alike(name: str) -> bool:
            is_part = bool(typed) and {*typed.split()} <= {*name.split()}
            return is_part or SequenceMatcher(None, typed, name).ratio() >= ALIKE

        had_it = self._by_sheet.get(row.number, []) if row.number else []
        alike = [i for i in had_it if is_alike(plain_name(self._names[i]))]
        return alike[0] if len(alike) == 1 else None
