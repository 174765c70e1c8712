"""Marking an exam for a class: each student's feedback, and what the lecturer's page tallies."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..._plumbing.pages import page
from ..._plumbing.progress_bar import progress_bar
from ...views.working import documents
from ...views.working.documents import Passage, Row
from ..gradebook.grades import Bar, Entry, Gradebook, Tally, count_causes
from ..marking.marks import Marks
from ..sheets.quizzes import Quiz
from .collecting import collect
from .grading import Grader, Result
from .matching import Seating, sheet_numbers
from .record import find_record

FEWEST_TO_REFUSE = 5  # rows; fewer may all have gone wrong in the first question


def mark_class(
    quiz: Quiz,
    answers: Sequence[Path],
    gradebook: Gradebook,
    count: int | None,
    exam: Path | None,
    encoding: str,
) -> tuple[str, list[str]]:
    """Write everything, whole or not at all. Returns a summary, and what is to be checked."""
    (rows, notes), roster = collect(answers, encoding, gradebook.out), gradebook.roster
    has_unread_files = bool(notes)
    if record := find_record(exam, answers, quiz):
        sheets, seating = record.restored(quiz), Seating.as_recorded(roster, record.students)
        grader = Grader(lambda count: sheets[:count], len(sheets))
    else:
        seating = Seating.by_order(roster, quiz.most)
        grader = Grader(
            quiz.at_most, quiz.most if count is None else max(sheet_numbers(count, quiz.most))
        )
    misfits, tried = grader.misfits(rows)
    is_another_exam = 3 * misfits > 2 * tried
    if is_another_exam and tried >= FEWEST_TO_REFUSE and not record:
        raise ValueError(
            f"the answers do not fit topic {quiz.topic.name} with seed {quiz.seed}: {misfits} of "
            f"{tried} rows make no use of their sheets' numbers. Use the topic and the seed that "
            "set the exam, name its folder with --exam, and check the column of sheets"
        )
    if is_another_exam and tried > 1:
        notes.append(
            f"{misfits} of {tried} rows make no use of their sheets' numbers. Is this their exam?"
        )
    with progress_bar() as bar:
        sitters = bar.track(seating.sitters(rows), description="Marking")
        results = [grader.result(x, bool(record) and not is_another_exam) for x in sitters]
        for result in results:
            if not result.sitter.rows:
                result.notes.append(
                    "handed in nothing"
                    + (", unless it is a file that was not marked" if has_unread_files else "")
                )
        entries = [_entry(result) for result in bar.track(results, description="Feedback")]
    graded = [(result, result.marks) for result in results if result.marks]
    slips = [marks.slip for _, marks in graded if marks.first_wrong]
    tallies = [
        Tally(
            "The questions, worst first",
            "How many students lost the mark. An answer that follows from an earlier error "
            "keeps it.",
            _questions(graded),
        ),
        Tally(
            "The slips",
            "What lay behind each student's first wrong answer.",
            count_causes(slips, "No slip could be named"),
        ),
    ]
    job = f"{quiz.topic.name} {quiz.seed}"
    return gradebook.write(job, quiz.topic.title, entries, notes, tallies, _examples(graded))


def _entry(result: Result) -> Entry:
    columns = {"sheet": result.sheet, "first_wrong": "", "slip": ""}
    entry = Entry(
        result.sitter.name, columns, result.notes, result.place, listed=result.sitter.listed
    )
    entry.sender = next((row.sender for row in result.sitter.rows if row.sender), None)
    if marks := result.marks:
        columns.update(first_wrong=marks.first_wrong or "", slip=marks.slip or "")
        entry.grade, entry.sheet = marks.grade, int(result.sheet)
        entry.feedback = _feedback(result, marks)
        entry.marks = {f"question {n}": f"{x:d}" for n, x in enumerate(_earned(result).values(), 1)}
    return entry


def _feedback(result: Result, marks: Marks) -> str:
    assert result.worksheet
    feedback, given = marks._feedback(), result.worksheet._wording.numbers
    title = f"{result.sitter.name}: {feedback.title()}" if result.sitter.name else feedback.title()
    later = dict(feedback.sections(reveal=True))
    (verdicts,) = later.pop("Answers")
    numbered = [_numbered(n, row) for n, row in enumerate(verdicts.rows, start=1)]
    sections = {"Answers": [Passage("", numbered)], "Given": [given], **later}
    return page(
        "practice/exams/feedback.html", title=title, sheet=f"Sheet {result.sheet}",
        sections=sections, documents=documents,
    )  # fmt: skip


def _numbered(number: int, verdict: Row) -> Row:
    if verdict.label == "note":
        return verdict
    return Row(f"{number}.", (f"The {verdict.label} of", *verdict.pieces))


def _earned(result: Result) -> dict[str, bool]:
    """Whether each question earns its mark, by its heading."""
    assert result.worksheet and result.marks
    earned = {(answer.kind, answer.name) for answer in result.marks.answers if answer.earns}
    questions = enumerate(result.worksheet.questions, start=1)
    return {f"{n}. The {q.kind} of {q.name}": (q.kind, q.name) in earned for n, q in questions}


def _questions(graded: list[tuple[Result, Marks]]) -> list[Bar]:
    lost: dict[str, list[bool]] = defaultdict(list)
    for result, _ in graded:
        for question, earns in _earned(result).items():
            lost[question].append(not earns)
    bars = [(name, f"{sum(x):,} of {len(x):,}", statistics.fmean(x)) for name, x in lost.items()]
    return sorted(bars, key=lambda bar: -bar[2])


def _examples(graded: list[tuple[Result, Marks]]) -> dict[str, str]:
    """For each slip, commonest first, one graph with a wrong answer and the working, unnamed."""
    made = defaultdict(list)
    for result, marks in graded:
        if marks.slip:
            made[marks.slip].append((result, marks))
    examples = {}
    for slip, cases in sorted(made.items(), key=lambda item: -len(item[1])):
        result, marks = cases[0]
        working = marks._feedback().sections(reveal=True)["The first wrong answer"]
        assert result.worksheet
        wording = result.worksheet._wording
        passages = [documents.passage_as_html(p, titled=True) for p in [wording.numbers, *working]]
        examples[slip] = wording.sketch.svg() + "".join(f"<section>{p}</section>" for p in passages)
    return examples
