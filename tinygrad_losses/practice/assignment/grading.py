"""Grading a class's engines: each student's row and feedback, and the lecturer's tallies."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from ..._plumbing.pages import page
from ..gradebook.downloads import files_in
from ..gradebook.grades import Entry, Gradebook, Tally, count_causes, is_output, percent
from .checker import Assigned
from .report import Report
from .stages import ARRAYS, STAGES
from .statements import SUFFIXES
from .submissions import Submission, check_all, submissions_in


def feedback_page(student: str, report: Report) -> str:
    """A student's report, with its graphs drawn."""
    return page("practice/assignment/feedback.html", student=student, report=report)


def check_class(
    path: Path, gradebook: Gradebook, assigned: Assigned, seconds: float
) -> tuple[str, list[str]]:
    """Write the grades, the feedback and the tally. Returns a summary, and what to check."""
    files = [x for x in files_in(path) if not is_output(x.source, gradebook.out, path)]
    submissions, notes = list[Submission](), list[str]()
    for each in submissions_in(files, gradebook.roster):
        if each.is_stray:
            notes += (f"Not checked: {x.source} is not a .py or .ipynb file." for x in each.files)
        else:
            submissions.append(each)
    if not any(file.suffix in SUFFIXES for each in submissions for file in each.files):
        raise ValueError(f"there is no .py or .ipynb file in {path}")
    reports = check_all(submissions, assigned, seconds)
    has_list = bool(gradebook.roster.students)
    entries = [_entry(*pair, has_list) for pair in zip(submissions, reports, strict=True)]

    reports, stages = [report for report in reports if report._has_a_grade], []
    for number, name in STAGES.items() if reports else ():
        statuses = Counter(report.stages[number - 1].status for report in reports)
        if not statuses["not assigned"]:
            count = statuses["passed"]
            stages.append(
                (f"{number}. {name}", f"{count:,} of {len(reports):,}", count / len(reports))
            )
    bugs = [report.bug for report in reports if report._examples]
    tallies = [
        Tally("The stages", "How many engines passed each stage.", stages),
        Tally("The bugs", "Each engine's first bug.", count_causes(bugs, "No bug could be named")),
    ]
    examples = {}
    for bug, _ in Counter(filter(None, bugs)).most_common():
        example = next(report._examples[-1] for report in reports if report.bug == bug)
        examples[bug] = page("practice/assignment/example.html", example=example)
    job = f"engines {sorted(assigned or ())}"
    return gradebook.write(job, "The engine assignment", entries, notes, tallies, examples)


def _entry(submission: Submission, report: Report, has_list: bool) -> Entry:
    name = submission.listed.name if submission.listed else submission.sender.name
    entry = Entry(
        name, {"bug": "", "stuck_at": ""}, listed=submission.listed, sender=submission.sender
    )
    if not submission.files:
        entry.notes = ["handed in nothing"]
        return entry
    if report._note:
        entry.notes.append(report._note)
    if has_list and not submission.listed:
        entry.notes.append("is not on the class list, or has a namesake there")
    entry.feedback = feedback_page(name, report)
    if report._has_a_grade:
        entry.grade = report.grade
        entry.columns.update(bug=report.bug or "", stuck_at=str(report._stuck_at or ""))
        stages = enumerate(report.stages[: ARRAYS - 1], start=1)
        entry.marks = {
            f"stage {n}": percent(x.share) for n, x in stages if x.status != "not assigned"
        }
    return entry
