"""`worksheet`: a small graph as an exercise, for the screen or for paper."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from .._files import format_of, write_files
from .._pages import page
from .._text import plural, with_powers
from ..engine.graph import Node
from ..formulas.printer import as_text
from ..formulas.tree import Formula, sign, symbol
from ..views import documents, labels, notation
from ..views.chain import Chain
from ..views.documents import Passage, Row
from ..views.folding import Detail, Folding
from ..views.glossary import Glossary
from ..views.naming import Variables
from ..views.sketch import Box, Sketch
from ..views.worked import IS, Solution
from .attempts import Key, Kind
from .diagnosis import Diagnoser
from .entries import in_order, read_entries
from .figures import FIGURES, IN_WORDS
from .judging import Judge
from .marking import Marks, traced
from .page_data import marking_tables

MOST_STEPS, MOST_NUMBERS = 40, 200
FORMATS = ("html", "tex", "md")


def worksheet(loss: Node, *, detail: Detail = "all", title: str = "") -> Worksheet:
    """An exercise: from a loss's inputs, work out each value and then each gradient.

    With `detail="named"`, only the named tensors are asked for.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(3.0, requires_grad=True, name="x")
    >>> y = (x * x).named("y")
    >>> [(q.kind, q.name, float(q.answer)) for q in worksheet(y).questions]
    [('value', 'y', 9.0), ('gradient', 'x', 6.0)]
    """
    return Worksheet(Folding(traced(loss, Variables()), detail), title)


@dataclass(frozen=True, eq=False)
class Question:
    """The value or the gradient of one tensor."""

    name: str
    kind: Kind
    answer: np.ndarray
    _node: Node = field(repr=False)


class Worksheet:
    """Its `questions`, in the order in which one would work. Save it, or show it in Jupyter."""

    def __init__(self, folding: Folding, title: str = "") -> None:
        self._folding, self._trace = folding, (trace := folding.trace)
        self._title = title or f"Work out {trace.names[trace.output]} and its gradients"
        made = [x for x in folding.shown if not x.is_leaf]
        self.questions = [
            Question(trace.names[x], "value", trace.values[x].copy(), x) for x in made
        ]
        self.questions += [
            Question(trace.names[x], "gradient", trace.gradients[x].copy(), x)
            for x in folding.backwards()
        ]
        self._check(len(made))

    def _check(self, steps: int) -> None:
        numbers = sum(question.answer.size for question in self.questions)
        arrays = [*Chain(self._folding).values.values()]
        if steps > MOST_STEPS or numbers > MOST_NUMBERS or not all(map(notation.fits, arrays)):
            raise ValueError(
                f"this graph is too large to do by hand: it has {plural(steps, 'step')}, "
                f"{plural(numbers, 'blank')} and an array of shape "
                f"{max(arrays, key=np.size).shape}. A worksheet holds {MOST_STEPS} steps, "
                f"{MOST_NUMBERS} blanks, vectors of 10 and matrices of 4 by 6. Fold it with "
                'detail="named", or shrink the batch and the layers'
            )
        if not steps or not all(np.isfinite(q.answer).all() for q in self.questions):
            raise ValueError(
                "a worksheet needs a step to work out, and finite answers; see explain(loss)"
            )

    @cached_property
    def figures(self) -> int:
        """How many significant figures it asks for: three, unless its numbers nearly cancel."""
        return max(map(self._diagnoser.judge.figures_needed, self._blanks))

    def mark(
        self,
        gradients: Mapping[Any, Any],
        values: Mapping[Any, Any] | None = None,
        *,
        figures: int = FIGURES,
    ) -> Marks:
        """Mark answers to this sheet, by the names that it prints."""
        entries, diagnoser = read_entries(self._trace, gradients, values or {}, {}), self._diagnoser
        if figures != FIGURES or entries.keys() - self._blanks:
            blanks = in_order(self._trace, [*self._blanks, *entries])
            diagnoser = Diagnoser(Judge(self._trace, blanks, figures, is_sheet=True))
        return Marks(diagnoser, entries, set(self._blanks))

    def save(self, path: str | os.PathLike[str], answers: bool = False) -> None:
        """Write it as .html, which marks itself, .tex or .md. `answers=True` gives the key."""
        write_files({Path(path): self.written(format_of(Path(path), FORMATS), answers).encode()})

    def written(self, format: str, answers: bool = False) -> str:
        """The text that `save` writes."""
        title = f"{self._title}: the key" if answers else self._title
        if format == "html":
            return self._page(title, answers)
        sections = {"Given": [self._givens()], "Forward pass": [], "Backward pass": []}
        glossary = Glossary(self._trace)
        for number, question in enumerate(self.questions, start=1):
            passage = self._working(question) if answers else self._blank(question)
            passage.title = _heading(number, question)
            glossary.define_in(passage)
            sections["Forward pass" if question.kind == "value" else "Backward pass"].append(
                passage
            )
        if format == "md":
            return documents.as_markdown(title, sections, self._sketch().mermaid())
        return documents.as_latex(title, sections, self._sketch().latex())

    def _repr_html_(self) -> str:
        """In a frame, so that its script and styles stay its own."""
        look = 'style="width:100%;height:36rem;border:1px solid #8888" title="worksheet"'
        return f'<iframe {look} srcdoc="{escape(self.written("html"))}"></iframe>'

    def _repr_markdown_(self) -> str:
        """For exports that drop HTML."""
        return self.written("md")

    def __repr__(self) -> str:
        return f"<Worksheet of {plural(len(self.questions), 'question')}: use .save('sheet.html')>"

    @property
    def _blanks(self) -> list[Key]:
        return [(question.kind, question._node) for question in self.questions]

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser(Judge(self._trace, self._blanks, is_sheet=True))

    @cached_property
    def _solution(self) -> Solution:
        return Solution(self._folding)

    def _givens(self) -> Passage:
        loss = self._trace.names[self._trace.output]
        task = f"A tensor's gradient is the derivative of {loss} by each of its elements. "
        if self.figures == FIGURES:
            task += "Three significant figures are enough."
        else:
            task += (
                f"Keep {IN_WORDS[self.figures]} significant figures, since some of these numbers "
                "nearly cancel."
            )
        return Passage("", [*self._solution.givens().rows, Row("", (task,))])

    def _working(self, question: Question) -> Passage:
        work = self._solution.making if question.kind == "value" else self._solution.gradient_of
        return work(question._node)

    def _asked(self, question: Question) -> tuple[Formula, ...]:
        chain, x = Chain(self._folding), question._node
        if question.kind == "gradient":
            return chain.gradient(x), IS
        return symbol(question.name), IS, chain.typeset(self._folding.expression[x]), IS

    def _blank(self, question: Question) -> Passage:
        shape = question.answer.shape
        blank = Formula("array", np.full(shape, None)) if shape else sign("blank")
        return Passage("", [Row("", (*self._asked(question), blank))])

    def _sketch(self) -> Sketch:
        trace, folding, sketch = self._trace, self._folding, Sketch()
        for x in folding.shown:
            name, value = trace.names[x], trace.values[x]
            if not x.is_leaf:
                lines = labels.wrapped(f"{name} = {as_text(folding.expression[x])}", 28)
            elif max(map(len, rows := notation.lines(value))) <= 28:
                lines = [f"{name} =", *rows] if rows[1:] else [f"{name} = {rows[0]}"]
            else:
                lines = [f"{name}, given"]
            sketch.boxes.append(Box(lines, style="" if x.requires_grad else "constant"))
        places = {x: i for i, x in enumerate(folding.shown)}
        sketch.edges += [
            (places[x], places[y]) for y in folding.shown for x in folding.sources.get(y, ())
        ]
        return sketch

    # The page

    def _page(self, title: str, answers: bool) -> str:
        glossary, items = Glossary(self._trace), []
        for number, question in enumerate(self.questions, start=1):
            asked, working = Passage("", [Row("", self._asked(question))]), self._working(question)
            glossary.define_in(asked)
            Glossary(self._trace).define_in(working)
            rule = [
                row for row in working.rows if row.label in ("formula", "rule", "with", "where")
            ]
            items.append({
                "heading": _heading(number, question),
                "question": question,
                "cells": np.atleast_2d(question.answer).shape,
                "asked": asked.rows[0].pieces,
                "terms": Passage("", asked.rows[1:]),
                "hint": self._hint(question),
                "rule": Passage("", rule),
                "working": working,
            })  # fmt: skip
        return page(
            "practice/sheet.html", title=with_powers(title), items=items, givens=self._givens(),
            svg=self._sketch().svg(), documents=documents, is_key=answers,
            marking={} if answers else marking_tables(self._diagnoser), keys=self._storage_keys(),
        )  # fmt: skip

    def _storage_keys(self) -> dict[str, str]:
        """Where a browser keeps this sheet's answers. Saved answers are lost if these change."""
        trace, answers = self._trace, [question.answer for question in self.questions]
        graph = [(trace.names[x], x.origin.op.name) for x in trace.nodes]
        arrays = [*(trace.values[x] for x in trace.nodes), *answers]
        numbers = [round(float(number), 6) + 0.0 for array in arrays for number in array.flat]
        identities = {"current": f"{graph}{numbers}", "version1": f"{answers}"}
        return {
            version: f"tinygrad-losses {sha256(f'{self._title}{text}'.encode()).hexdigest()[:16]}"
            for version, text in identities.items()
        }

    def _hint(self, question: Question) -> str:
        names, x = self._trace.names, question._node
        if question.kind == "value":
            sources = " and ".join(names[source] for source in self._folding.sources[x])
            return f"Put the numbers of {sources} into the formula."
        users = [names[y] for y in self._folding.flows[x]]
        hint = (
            f"{question.name} is used in {' and in '.join(users)}. Take the gradient of "
            f"{'each' if users[1:] else users[0]}, and multiply by its slope with respect to "
            f"{question.name}."
        )
        return f"{hint} Then add the routes." if len(users) > 1 else hint


def _heading(number: int, question: Question) -> str:
    return f"{number}. The {question.kind} of {question.name}"
