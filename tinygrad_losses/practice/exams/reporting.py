"""What marking a class writes: the grades, each student's feedback, and the lecturer's page."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..._files import write_files
from ..._pages import page
from ..._progress import progress_bar
from ..._text import plural
from ...views import documents
from ...views.documents import Passage, Row
from ..marking import Marks
from ..quizzes import Quiz
from .collecting import collect
from .folders import leftovers, page_names
from .gradebook import Gradebook, Result
from .matching import Roster
from .tables import as_csv

Bar = tuple[str, str, float]  # a label, a count in words, and its length from 0 to 1


def mark_class(
    quiz: Quiz,
    answers: Sequence[Path],
    roster: Sequence[str],
    count: int | None,
    encoding: str,
    out: Path,
) -> tuple[str, list[str]]:
    """Write everything, whole or not at all. Returns a summary, and what is to be checked."""
    rows, notes = collect(answers, encoding, out)
    gradebook = Gradebook(quiz, count)
    with progress_bar() as bar:
        results = gradebook.results(rows, Roster(roster), bar)
        graded = [(result, result.marks) for result in results if result.marks]
        names = page_names((result.student, int(result.sheet)) for result, _ in graded)
        feedback = [_feedback(*pair) for pair in bar.track(graded, description="Feedback")]
    files = {out / "feedback" / name: page for name, page in zip(names, feedback, strict=True)}
    notes = gradebook.notes + notes + _notes(results) + leftovers(out / "feedback", files)
    summary = _summary([marks.grade for _, marks in graded], len(results))
    files[out / "grades.csv"] = _grades(results)
    files[out / "report.html"] = page(
        "practice/exams/report.html", title=quiz.topic.title,
        summary=summary, notes=notes, spread=_spread([marks.grade for _, marks in graded]),
        questions=_questions(graded), slips=_slips([marks for _, marks in graded]),
        examples=_examples(graded), documents=documents,
    ).encode(errors="replace")  # fmt: skip
    write_files(files)
    return summary, notes


def _grades(results: list[Result]) -> bytes:
    rows: list[list[str | float]] = [["student", "grade", "sheet", "first_wrong", "slip", "note"]]
    for r in results:
        grade, first, slip = "", "", ""
        if r.marks:
            grade = f"{round(100 * r.marks.grade, 1):g}"
            first, slip = r.marks.first_wrong or "", r.marks.slip or ""
        rows.append([r.student, grade, r.sheet, first, slip, ". ".join(map(_sentence, r.notes))])
    return as_csv(rows)


def _sentence(note: str) -> str:
    return note[0].upper() + note[1:]


def _notes(results: list[Result]) -> list[str]:
    """Those without a grade come first. Students with the same note share a line."""
    groups = defaultdict(list)
    for result in sorted(results, key=lambda result: bool(result.marks)):
        name = result.student or "no name"
        for note in result.notes:
            groups[note].append(f"{name} ({result.place})" if result.place else name)
    return [f"{'; '.join(who)}: {note}." for note, who in groups.items()]


def _summary(grades: list[float], lines: int) -> str:
    text = f"{plural(len(grades), 'grade')}"
    if len(grades) > 1:
        text += (
            f", from {min(grades):.0%} to {max(grades):.0%}, with a mean of "
            f"{statistics.mean(grades):.0%} and a median of {statistics.median(grades):.0%}"
        )
    elif grades:
        text += f", of {grades[0]:.0%}"
    ungraded = lines - len(grades)
    return f"{text}. No grade for {plural(ungraded, 'student')}." if ungraded else f"{text}."


def _feedback(result: Result, marks: Marks) -> bytes:
    assert result.worksheet
    feedback, given = marks._feedback(), result.worksheet._wording.numbers
    title = f"{result.student}: {feedback.title()}" if result.student else feedback.title()
    later = dict(feedback.sections(reveal=True))
    (verdicts,) = later.pop("Answers")
    numbered = [_numbered(n, row) for n, row in enumerate(verdicts.rows, start=1)]
    sections = {"Answers": [Passage("", numbered)], "Given": [given], **later}
    return page(
        "practice/exams/feedback.html", title=title, sheet=f"Sheet {result.sheet}",
        sections=sections, documents=documents,
    ).encode()  # fmt: skip


def _numbered(number: int, verdict: Row) -> Row:
    if verdict.label == "note":
        return verdict
    return Row(f"{number}.", (f"The {verdict.label} of", *verdict.pieces))


def _spread(grades: list[float]) -> list[Bar]:
    tens = Counter(int(round(100 * grade, 1) // 10) for grade in grades)
    labels = {n: f"{10 * n}% to under {10 * n + 10}%" for n in range(10)} | {10: "100%"}
    tallest = max(tens.values(), default=1)
    return [(labels[n], f"{tens[n]:,}", tens[n] / tallest) for n in reversed(labels)]


def _questions(graded: list[tuple[Result, Marks]]) -> list[Bar]:
    lost: dict[str, list[bool]] = defaultdict(list)
    for result, marks in graded:
        assert result.worksheet
        earned = {(answer.kind, answer.name) for answer in marks.answers if answer.earns}
        for n, q in enumerate(result.worksheet.questions, start=1):
            lost[f"{n}. The {q.kind} of {q.name}"].append((q.kind, q.name) not in earned)
    bars = [(name, f"{sum(x):,} of {len(x):,}", statistics.fmean(x)) for name, x in lost.items()]
    return sorted(bars, key=lambda bar: -bar[2])


def _slips(marks: list[Marks]) -> list[Bar]:
    named = Counter(m.slip for m in marks if m.slip)
    counts = [(slip.capitalize(), n) for slip, n in named.most_common()]
    if unnamed := sum(bool(m.first_wrong) and not m.slip for m in marks):
        counts.append(("No slip could be named", unnamed))
    return [(label, f"{n:,}", n / max(n for _, n in counts)) for label, n in counts]


def _examples(graded: list[tuple[Result, Marks]]) -> list[tuple[str, str, list[Passage]]]:
    """For each slip, commonest first, one graph with a wrong answer and the working, unnamed."""
    made = defaultdict(list)
    for result, marks in graded:
        if marks.slip:
            made[marks.slip].append((result, marks))
    examples = []
    for slip, cases in sorted(made.items(), key=lambda item: -len(item[1])):
        result, marks = cases[0]
        working = marks._feedback().sections(reveal=True)["The first wrong answer"]
        assert result.worksheet
        wording = result.worksheet._wording
        examples.append((slip, wording.sketch.svg(), [wording.numbers, *working]))
    return examples
