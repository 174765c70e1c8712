"""Marks in words: each verdict, and for the first wrong answer its slip and the working."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._plumbing.text import listed, plural
from ...engine.graph import Node
from ...formulas.printer import as_text
from ...formulas.tree import Formula, array
from ...views.folding import Folding
from ...views.working.documents import Passage, Row, Sections
from ...views.working.glossary import Glossary
from ...views.working.solution import Solution
from .attempts import Key, Kind, Numbers
from .entries import Entries
from .judging import SHARE, Judge, Verdict
from .significant_figures import FIGURES, IN_WORDS
from .slip_advice import LESSONS
from .slips import Slip


@dataclass(frozen=True)
class Answer:
    """How one answer fared. It `earns` its mark if it is right or follows from an error.

    If it does not, `reason` says what is the matter with it.
    """

    name: str
    kind: Kind
    right: bool
    earns: bool
    reason: str = ""


def reason_against(
    entry: np.ndarray | str, shape: tuple[int, ...], verdict: Verdict | None, judge: Judge
) -> str:
    """Why an entry is not right, without giving the answer away."""
    if isinstance(entry, str):
        return f"wrong, since {entry}"
    if verdict is None:
        return f"wrong, since it has shape {entry.shape}, but it needs the tensor's own, {shape}"
    if verdict.close:
        return f"close: give {IN_WORDS[judge.figures_to_keep]} figures"
    if entry.size == 1:
        return "wrong"
    if verdict.wrong.all():
        return "wrong in every element"
    places = np.argwhere(verdict.wrong) + 1  # counted from 1, as on paper
    more = f", and {len(places) - 1:,} more" if len(places) > 1 else ""
    if entry.ndim == 1:
        noun = "elements" if more else "element"
        return f"wrong in {noun} {listed(map(str, places.flat))}"
    if entry.ndim == 2:
        return f"wrong in row {places[0, 0]}, column {places[0, 1]}{more}"
    return f"wrong in element {tuple(places[0].tolist())}{more}"


@dataclass
class Feedback:
    """The text of some marks. `leads` are where the entries lead; `slips` fit the first error."""

    judge: Judge
    entries: Entries
    answers: dict[Key, Answer]
    questions: set[Key]
    leads: Numbers
    slips: list[Slip]
    is_close: bool

    def title(self) -> str:
        earned = sum(answer.earns for key, answer in self.answers.items() if key in self.questions)
        title = f"{earned} of {plural(len(self.questions), 'mark')}"
        if empty := len(self.questions - self.answers.keys()):
            return f"{title}, with {plural(empty, 'question')} not answered"
        return f"{title}: all right" if all(a.right for a in self.answers.values()) else title

    def sections(self, reveal: bool) -> Sections:
        rows = [self._verdict(key, reveal) for key in self.judge.blanks]
        sections = {"Answers": [Passage("In the order of the two passes", rows + self._caution())]}
        first = next((key for key, answer in self.answers.items() if not answer.right), None)
        if first is not None:
            title = f"The {first[0]} of {self.answers[first].name}"
            passages = [Passage(title, self._diagnosis(first, reveal))]
            sections["The first wrong answer"] = passages
            if reveal:
                passages.append(self._working(*first))
        return sections

    @cached_property
    def _folding(self) -> Folding:
        return Folding(self.judge.trace, "named", [x for _, x in self.judge.blanks])

    def _verdict(self, key: Key, reveal: bool) -> Row:
        name, answer = self.judge.trace.names[key[1]], self.answers.get(key)
        if answer and answer.earns:
            verdict = (
                "right" if answer.right else "follows from an earlier error, and earns its mark"
            )
            return Row(key[0], (f"{name}: {verdict}",))
        verdict = f"{name}: {answer.reason if answer else 'not answered'}"
        if not (reveal and answer):
            return Row(key[0], (verdict,))
        entry, exact, lead = self.entries[key], self.judge.exact[key], self.leads[key]
        pieces: list[str | Formula] = [f"{verdict}. The right answer is", array(exact)]
        if isinstance(entry, np.ndarray):
            pieces[:1] = f"{verdict}. You gave", array(entry), "and the right answer is"
        is_own = np.isfinite(lead).all() and not np.allclose(lead, exact, SHARE, 0)
        if is_own and "it follows" not in answer.reason:
            pieces += "while your earlier answers lead to", array(lead)
        return Row(key[0], tuple(pieces))

    def _caution(self) -> list[Row]:
        judge = self.judge
        needed = {key: judge.figures_needed(key) for key in self.answers}
        if not (hard := [key for key in needed if needed[key] > judge.figures]):
            return []
        names = listed((f"the {kind} of {judge.trace.names[x]}" for kind, x in hard), most=3)
        sentences = (
            f"Rounding errors grow in {names}, so {IN_WORDS[judge.figures]} figures cannot always "
            f"tell right work from wrong. Keep {IN_WORDS[max(needed.values())]} in every line."
        )
        return [Row("note", (sentences,))]

    def _diagnosis(self, first: Key, reveal: bool) -> list[Row]:
        entry, exact = self.entries[first], self.judge.exact[first]
        rows = [] if isinstance(entry, str) else [Row("yours", (array(entry),))]
        if isinstance(entry, str) or self.is_close:
            rows.append(Row("verdict", (self.answers[first].reason,)))
        if reveal:
            rows.append(Row("right", (array(exact),)))
            is_comparable = not isinstance(entry, str) and entry.shape == exact.shape
            if is_comparable and self.judge.figures > FIGURES:
                rows.append(Row("off by", (array(entry - exact),)))  # the two may print alike
        kinds = sorted({slip.kind for slip in self.slips})
        if len(kinds) > 1:
            rows.append(Row("slip", ("Several slips would give your numbers.",)))
        elif not kinds and not self.is_close and not isinstance(entry, str):
            rows.append(Row("slip", ("None of the usual slips gives your numbers.",)))
        for kind in kinds:
            slip = max((s for s in self.slips if s.kind == kind), key=lambda s: s.invited)
            sentences = f"{kind.capitalize()}. {self._how(slip)} {LESSONS[kind]}"
            rows.append(Row("perhaps" if kinds[1:] else "slip", (sentences,)))
        return rows

    def _how(self, slip: Slip) -> str:
        nodes = dict.fromkeys(slip.values or (y for y, _ in slip.steps))
        steps = dict.fromkeys(map(self._step, nodes))
        back = "" if slip.values else "the step back through "
        verb = "are" if slip.values and len(steps) > 1 else "is"
        return f"Your numbers come out if {back}{listed(steps, most=3)} {verb} {slip.what}."

    def _step(self, node: Node) -> str:
        """An operation, in the names that the student knows."""
        folding = self._folding
        name = f"{folding.trace.names[node]} = " if folding.owner[node] is node else ""
        return name + as_text(folding.expression[node])

    def _working(self, kind: Kind, node: Node) -> Passage:
        solution, trace = Solution(self._folding), self.judge.trace
        if kind == "value":
            working = solution.givens() if node.is_leaf else solution.making(node)
        else:
            working = solution.start() if node is trace.output else solution.gradient_of(node)
        working.title = f"The working: {working.title}"
        Glossary(trace).define_in(working)
        return working
