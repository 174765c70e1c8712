"""`mark`: a student's values and gradients, checked in the order of the two passes."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._pages import page
from .._text import plural, printable
from ..engine.backprop import seed_for
from ..engine.graph import Node, topological_order
from ..engine.operands import operand, unwrapped
from ..formulas.printer import as_text
from ..formulas.tree import array
from ..views import documents
from ..views.documents import Passage, Row
from ..views.folding import Folding
from ..views.glossary import Glossary
from ..views.naming import Variables
from ..views.trace import Trace
from ..views.worked import Solution
from .attempts import Attempt, Kind, Numbers, close
from .slips import LESSONS, Slip, possible_slips

MOST_OPERATIONS = 300
Key = tuple[Kind, Node]


def mark(
    loss: Node, gradients: Mapping[Any, Any], values: Mapping[Any, Any] | None = None
) -> Marks:
    """Mark answers for any of a loss's tensors, given by tensor or by name. Nothing is changed.

    Three significant figures are enough, also when they were carried from step to step.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(3.0, requires_grad=True, name="x")
    >>> marks = mark(x**2 + 5 * x, {"x": 6})
    >>> marks.correct, marks.first_wrong, marks.slip
    (False, 'x', 'lost route')
    """
    variables = Variables()
    return Marks(traced(loss, variables), gradients, values or {}, variables.tensors)


def traced(loss: Node, variables: Variables) -> Trace:
    """The trace of a loss that is small enough to mark."""
    seed_for(loss := unwrapped(loss))  # refuses what has no backward pass
    if (count := sum(not node.is_leaf for node in topological_order(loss))) > MOST_OPERATIONS:
        raise ValueError(
            f"this graph has {count:,} operations, and so is too large to work by hand or to "
            f"mark (the limit is {MOST_OPERATIONS}); shrink it: use arrays in place of loops, or "
            "detach() the early part"
        )
    return Trace(loss, variables)


@dataclass(frozen=True)
class Answer:
    """How one answer fared. It `earns` its mark if it is right or follows from an error."""

    name: str
    kind: Kind
    right: bool
    earns: bool


class Marks:
    """The result of `mark`. Print it for the verdicts, the slip and the working.

    `correct` says whether every answer is right, and `score` is the share that earn their marks.
    `first_wrong` is a name, or None. So is `slip`, if exactly one kind of slip fits.
    """

    def __init__(
        self,
        trace: Trace,
        gradients: Mapping[Any, Any],
        values: Mapping[Any, Any],
        aliases: Mapping[Node, str],
    ) -> None:
        self._trace, self._given = trace, _in_order(trace, gradients, values, aliases)
        self._folding = Folding(trace, "named", [x for _, x in self._given])
        truth = Attempt(trace)
        wrong = [key for key, x in self._given.items() if not truth.agrees(key, x)]
        self._first, self._truth = next(iter(wrong), None), truth
        self._fitting, explained = self._search(self._first) if self._first else ([], set())
        usable = {key: self._given[key] for key in wrong if self._given[key].shape == key[1].shape}
        onwards = Attempt(trace, usable)
        follows = {k for k in wrong[1:] if k in explained or onwards.agrees(k, self._given[k])}
        rights = self._given.keys() - set(wrong)
        self.answers = [
            Answer(trace.names[x], kind, (kind, x) in rights, (kind, x) in rights | follows)
            for kind, x in self._given
        ]
        kinds = {slip.kind for slip in self._fitting}
        self.correct = not wrong
        self.score = sum(answer.earns for answer in self.answers) / len(self.answers)
        self.first_wrong = trace.names[self._first[1]] if self._first else None
        self.slip = kinds.pop() if len(kinds) == 1 else None

    def _search(self, first: Key) -> tuple[list[Slip], set[Key]]:
        """The slips that explain the first wrong answer and the most others, and those answers."""
        if first[0] == "value":
            return [], set()
        keys, answer = [key for key in self._given if key[0] == "gradient"], self._given[first]
        earlier = [*itertools.takewhile(lambda key: key[1] is not first[1], keys)]
        affected = {first[1]}
        for node in self._trace.operations:
            if any(isinstance(x, Node) and x in affected for x in node.origin.inputs):
                affected.add(node)
        fits: list[tuple[Slip, set[Key]]] = []
        alike: dict[bytes, Attempt] = {}  # slips that give the same numbers need one tolerance
        for slip in possible_slips(self._trace):
            if not any(node.origin.inputs[i] in affected for node, i in slip.wrong):
                continue
            attempt = Attempt(self._trace, wrong=slip.wrong)
            if _is_near(attempt.exact[first], answer):
                numbers = b"".join(attempt.exact[key].astype("f4").tobytes() for key in keys)
                attempt = alike.setdefault(numbers, attempt)
                agreed = {key for key in keys if attempt.agrees(key, self._given[key])}
                if agreed.issuperset([*earlier, first]):
                    fits.append((slip, agreed))
        most = max((agreed for _, agreed in fits), key=len, default=set())
        return [slip for slip, agreed in fits if len(agreed) == len(most)], most

    def _sections(self) -> documents.Sections:
        verdicts = {(True, True): "right", (False, True): "follows from an earlier error"}
        rows = [
            Row(a.kind, (f"{a.name}: {verdicts.get((a.right, a.earns), 'wrong')}",))
            for a in self.answers
        ]
        sections = {"Answers": [Passage("In the order of the two passes", rows)]}
        if self._first is not None:
            kind, node = self._first
            solution = Solution(self._folding)
            if kind == "value":
                working = solution.givens() if node.is_leaf else solution.making(node)
            elif node is self._trace.output:
                working = solution.start()
            else:
                working = solution.gradient_of(node)
            working.title = f"The working: {working.title}"
            Glossary(self._trace).define_in(working)
            title = f"The {kind} of {self.first_wrong}"
            sections["The first wrong answer"] = [
                Passage(title, self._diagnosis(self._first)),
                working,
            ]
        return sections

    def _diagnosis(self, first: Key) -> list[Row]:
        given, right = self._given[first], self._truth.exact[first]
        rows = [Row("yours", (array(given),)), Row("right", (array(right),))]
        if given.shape != right.shape:
            reason = f"Yours has shape {given.shape}, but it needs the tensor's own, {right.shape}."
            rows.append(Row("shape", (reason,)))
        kinds = sorted({slip.kind for slip in self._fitting})
        if len(kinds) > 1:
            rows.append(Row("slip", ("Several slips would give your numbers, so none is named.",)))
        elif not kinds and first[0] == "gradient":
            rows.append(Row("slip", ("None of the usual slips gives your numbers.",)))
        for kind in kinds:
            slip = max((s for s in self._fitting if s.kind == kind), key=lambda s: s.invited)
            steps = " and ".join(dict.fromkeys(self._step(y) for y, _ in slip.wrong))
            sentences = (
                f"{kind.capitalize()}. Your numbers come out if the step back through {steps} is "
                f"{slip.what}. {LESSONS[kind]}"
            )
            rows.append(Row("perhaps" if kinds[1:] else "slip", (sentences,)))
        return rows

    def _step(self, node: Node) -> str:
        """An operation, in the names that the student knows."""
        name = f"{self._trace.names[node]} = " if self._folding.owner[node] is node else ""
        return name + as_text(self._folding.expression[node])

    def _title(self) -> str:
        earned = sum(answer.earns for answer in self.answers)
        total = f"{earned} of {plural(len(self.answers), 'mark')}"
        return f"{total}: all right" if self.correct else total

    def __str__(self) -> str:
        return documents.as_plain_text(self._title(), self._sections())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        values = {"title": self._title(), "sections": self._sections()}
        return page("views/notebook.html", documents=documents, **values)


def _is_near(expected: np.ndarray, answer: np.ndarray) -> bool:
    """Whether an answer is as near as its own digits lead one to expect."""
    if answer.shape != expected.shape or not np.isfinite(expected).all():
        return False
    # Numbers from a program have no rounding to excuse, and a loose fit to them would be chance.
    on_paper = all(float(f"{x:.6g}") == float(f"{x:.12g}") for x in answer.flat[:20])
    return close(answer, expected, (0.05 if on_paper else 1e-6) * np.abs(expected).max(initial=0))


def _in_order(
    trace: Trace,
    gradients: Mapping[Any, Any],
    values: Mapping[Any, Any],
    aliases: Mapping[Node, str],
) -> Numbers:
    """The answers as arrays: the values going forward, and then the gradients going back."""
    given: Numbers = {}
    kind: Kind
    for kind, answers in (("value", values), ("gradient", gradients)):
        if not isinstance(answers, Mapping):
            raise TypeError(f"the {kind}s are a dict from a tensor, or its name, to your answer")
        for label, answer in answers.items():
            name = trace.names[node := _tensor_for(label, trace, aliases)]
            if kind == "gradient" and node not in trace.gradients:
                raise ValueError(f"{name} is a constant, and has no gradient to mark")
            if (kind, node) in given:
                raise ValueError(f"the {kind} of {name} is given twice; keep one")
            try:
                numbers: Any = operand(answer)
            except (TypeError, ValueError) as problem:
                raise TypeError(f"the {kind} of {name} is no number or array: {problem}") from None
            given[kind, node] = np.array(getattr(numbers, "value", numbers), float)
    if not given:
        raise ValueError("there is nothing to mark; give an answer, as in mark(loss, {'w': 0.5})")
    back = [trace.output, *Folding(trace).backwards()]
    order: list[Key] = [("value", x) for x in trace.nodes]
    order += [("gradient", x) for x in back]
    return {key: given[key] for key in order if key in given}


def _tensor_for(label: Any, trace: Trace, aliases: Mapping[Node, str]) -> Node:
    if isinstance(label := unwrapped(label), Node):
        found = [label] if label in trace.names else []
    else:
        found = [x for x, name in trace.names.items() if name == label]
        found = found or [x for x in trace.nodes if label in (x.name, aliases.get(x))]
    if len(found) == 1:
        return found[0]
    names = textwrap.shorten(", ".join(trace.names[x] for x in trace.nodes), 1000)
    what = "that tensor" if isinstance(label, Node) else repr(printable(label))
    problem = (
        f"could be {' or '.join(trace.names[x] for x in found)}"
        if found
        else "is not in this graph"
    )
    raise ValueError(f"{what} {problem}; the names are {names}")
