"""Marking each row of a class's answers, once it is clear that they belong to its sheet."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich.progress import Progress

from ..._text import listed, plural
from ..marking import Marks
from ..quizzes import MOST_SHEETS, Quiz
from ..sheets import Worksheet
from ..typed import numbers_in
from .collecting import absentees, doubts_about_names
from .setting import sheet_numbers
from .tables import Submission, person

CHANCE = 0.15  # no more of the answers than this fit a sheet that they were not worked for
FEWEST_TO_TELL = 3  # rows of a class, or answers of a row


@dataclass
class Result:
    """One line of the gradebook. Where there are no `marks`, the `notes` say why."""

    student: str
    sheet: str = ""
    place: str = ""
    notes: list[str] = field(default_factory=list)
    marks: Marks | None = None
    worksheet: Worksheet | None = None


class Gradebook:
    """Marks rows against a quiz that was set for `count` students, or for any number."""

    def __init__(self, quiz: Quiz, count: int | None) -> None:
        self._quiz, self._count = quiz, MOST_SHEETS if count is None else max(sheet_numbers(count))
        self._exact: dict[int, list[list[float]]] = {}

    def results(self, rows: list[Submission], roster: Sequence[str], bar: Progress) -> list[Result]:
        """A result for each row, and then for each student on the class list who has none."""
        self._check_topic_and_seed(bar.track(rows, description="Finding the sheets"))
        results = [self._result(row) for row in bar.track(rows, description="Marking")]
        for result, doubts in zip(results, doubts_about_names(rows, roster), strict=True):
            result.notes += doubts
        _note_other_sheets_than_given(results, roster)
        return results + [Result(x, notes=["handed in nothing"]) for x in absentees(rows, roster)]

    def _check_topic_and_seed(self, rows: Iterable[Submission]) -> None:
        fits = [self._telling(row, n) for row in rows if (n := self._number(row))]
        right, given = sum(map(sum, fits)), sum(map(len, fits))
        if sum(map(bool, fits)) >= FEWEST_TO_TELL and right <= CHANCE * given:
            raise ValueError(
                f"the answers do not fit topic {self._quiz.topic.name} with seed "
                f"{self._quiz.seed}: only {right / given:.0%} are right, which chance would give. "
                "Use the topic and the seed that set the exam, and check the column of sheets"
            )

    def _result(self, row: Submission) -> Result:
        result, number = Result(row.student, row.sheet, row.place), self._number(row)
        if not any(row.cells.values()):
            result.notes.append("handed in nothing")
        elif row.overflows:
            result.notes.append(
                "not graded: the row has more cells than the header; put quotes around any cell "
                "that holds the separator"
            )
        elif number is None:
            what = f"there is no sheet {_quoted(row.sheet)}" if row.sheet else "no sheet is named"
            likeliest = self._likeliest(row, 0)
            hint = f"; the answers fit sheet {likeliest}" if likeliest else ""
            result.notes.append(f"not graded: {what}{hint}")
        else:
            self._grade(result, row, number)
        return result

    def _grade(self, result: Result, row: Submission, number: int) -> None:
        result.sheet, marks = str(number), self._marks(row, number)
        other = self._likeliest(row, sum(self._fits(row, number).values()))
        if other and _is_clearly_better(rival := self._marks(row, other), marks):
            result.notes.append(
                f"not graded: the row says sheet {number}, where it would earn {marks.grade:.0%}, "
                f"but its answers fit sheet {other}, where it would earn {rival.grade:.0%}"
            )
            return
        result.marks, result.worksheet = marks, self._sheet(number)
        result.notes += _faulty_cells(row, result.worksheet)
        telling = self._telling(row, number)
        if len(telling) >= FEWEST_TO_TELL and sum(telling) <= CHANCE * len(telling):
            result.notes.append(
                f"hardly any answer fits sheet {number}; check the sheet, the topic and the seed"
            )

    def _number(self, row: Submission) -> int | None:
        """The row's sheet, from such as 7, 007, 7.0 and "Sheet 7", if there is one."""
        match = re.fullmatch(r"(?:[^\W\d_]+[ .#-]*)*#?(\d{1,9})(?:[.,]0+)?", row.sheet[:40])
        number = int(match[1]) if match else 0
        exists = 1 <= number <= self._count and len(self._quiz.at_most(number)) == number
        return number if exists else None

    def _sheet(self, number: int) -> Worksheet:
        return self._quiz.at_most(number)[number - 1]

    def _marks(self, row: Submission, number: int) -> Marks:
        sheet = self._sheet(number)
        answers: dict[str, dict[str, str]] = {"gradient": {}, "value": {}}
        for n, question in enumerate(sheet.questions, start=1):
            if cell := row.cells.get(n):
                answers[question.kind][question.name] = cell
        return sheet.mark(answers["gradient"], answers["value"])

    # Which sheet a row was worked for. This is rough and quick, and decides no mark.

    def _answers(self, number: int) -> list[list[float]]:
        if number not in self._exact:
            self._exact[number] = [q.answer.ravel().tolist() for q in self._sheet(number).questions]
        return self._exact[number]

    def _fits(self, row: Submission, number: int) -> dict[int, bool]:
        """For each question that is answered, whether that is about right on this sheet."""
        return {
            n: _is_near(numbers_in(cell, len(exact)) or (), exact)
            for n, exact in enumerate(self._answers(number), start=1)
            if (cell := row.cells.get(n))
        }

    def _telling(self, row: Submission, number: int) -> list[bool]:
        """The same, without questions whose answer another sheet shares, like a gradient of 1."""
        others = [n for n in range(1, len(self._quiz.at_most(2)) + 1) if n != number]
        pairs = zip(self._answers(number), self._answers(others[0]) if others else [], strict=False)
        shared = {n for n, (a, b) in enumerate(pairs, start=1) if _is_near(a, b)}
        return [fits for n, fits in self._fits(row, number).items() if n not in shared]

    def _likeliest(self, row: Submission, to_beat: int) -> int | None:
        """The sheet that most answers fit, if that is several more than `to_beat`."""
        if sum(map(bool, row.cells.values())) < to_beat + FEWEST_TO_TELL:
            return None
        numbers = range(1, len(self._quiz.at_most(self._count)) + 1)
        fitting = {n: sum(self._fits(row, n).values()) for n in numbers}
        best = max(fitting, key=fitting.__getitem__, default=None)
        return best if best and fitting[best] >= to_beat + FEWEST_TO_TELL else None


def _is_near(numbers: Sequence[float], exact: Sequence[float]) -> bool:
    pairs = zip(numbers, exact, strict=False)
    return len(numbers) == len(exact) and all(abs(a - b) <= 0.03 * abs(b) + 0.002 for a, b in pairs)


def _is_clearly_better(rival: Marks, own: Marks) -> bool:
    """One early error can turn a sheet into another by chance, but that gains only one mark."""
    gain = sum(a.earns for a in rival.answers) - sum(a.earns for a in own.answers)
    is_perfect = all(a.right for a in rival.answers) and rival.grade == 1
    return rival.score > 0.6 and (gain >= 2 or (is_perfect and not own.answers[0].right))


def _faulty_cells(row: Submission, sheet: Worksheet) -> list[str]:
    """The cells that cost their question without being worked wrongly."""
    notes, sizes = [], dict(enumerate((q.answer.size for q in sheet.questions), start=1))
    for n, cell in row.cells.items():
        if not cell:
            continue
        where = f"column {row.columns[n]} (question {n})"
        if n not in sizes:
            notes.append(
                f"{where} is filled in, but the sheet has {plural(len(sizes), 'question')}"
            )
        elif (numbers := numbers_in(cell, sizes[n])) is None:
            notes.append(f"{where} cannot be read: {_quoted(cell)}")
        elif len(numbers) != sizes[n]:
            notes.append(f"{where} has {plural(len(numbers), 'number')}, and needs {sizes[n]}")
    if lacking := [str(n) for n in sizes if n not in row.cells]:
        notes.append(f"the table has no column for question {listed(lacking)}")
    return notes


def _note_other_sheets_than_given(results: list[Result], roster: Sequence[str]) -> None:
    """If most have another sheet, the list did not set the exam or was sorted, and says nothing."""
    given = defaultdict(list)
    for name, number in zip(roster, sheet_numbers(len(roster)) if roster else [], strict=True):
        given[person(name)].append(str(number))
    listed_ones = [r for r in results if r.marks and person(r.student) in given]
    others = [r for r in listed_ones if r.sheet not in given[person(r.student)]]
    if 2 * len(others) < len(listed_ones):
        for result in others:
            result.notes.append(f"was given sheet {given[person(result.student)][0]}")


def _quoted(cell: str) -> str:
    return f'"{textwrap.shorten(cell, 30, placeholder="...") if len(cell) > 30 else cell}"'
