"""`explain`: the backward pass as a worked solution, to print, typeset or step through."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .._files import format_of, write_files
from .._pages import page
from .._text import number
from ..engine.backprop import seed_for
from ..engine.graph import Node
from ..engine.operands import unwrapped
from ..formulas.printer import as_text
from . import documents
from .chain import Chain
from .documents import Passage, Row
from .folding import Detail, Folding
from .naming import Variables
from .player import player
from .trace import Step, Trace
from .worked import Frame, Solution


def explain(loss: Node, *, detail: Detail = "all") -> Explanation:
    """Work through the forward and backward pass of a loss. No `.grad` is read or changed.

    With `detail="named"` there is one step for each named tensor.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(4.0, requires_grad=True)
    >>> (step,) = explain(tl.log(x)).steps
    >>> step.op, step.formula, float(step.contribution)
    ('log', '1 / x', 0.25)
    """
    loss = unwrapped(loss)
    seed_for(loss)  # refuses what has no backward pass
    return Explanation(Folding(Trace(loss, Variables()), detail))


class Explanation:
    """Print it, show it in Jupyter, or save it.

    `steps` are its uses of the chain rule. `findings` are sentences about what is wrong with
    the graph, and there are none if it is healthy.
    """

    def __init__(self, folding: Folding) -> None:
        trace, self._solution = folding.trace, Solution(folding)
        self.steps: list[Step] = list(trace.steps) if folding.detail == "all" else _folded(folding)
        self.findings: list[str] = [finding.sentence for finding in self._solution.findings]
        value = number(trace.values[trace.output].item())
        self._title = f"{trace.names[trace.output]} = {value}, and its gradients"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as .txt, .md, .tex, or .html: a page that steps through the graph."""
        format = format_of(Path(path), ("txt", "md", "tex", "html"))
        if format == "html":
            text = player(self._solution.folding, self._title, self._passes)
        elif format == "txt":
            text = f"{self}\n"
        else:
            write = documents.as_markdown if format == "md" else documents.as_latex
            text = write(self._title, self._sections())
        write_files({Path(path): text.encode()})

    @cached_property
    def _passes(self) -> dict[str, list[Frame]]:
        return self._solution.passes()

    def _sections(self) -> documents.Sections:
        findings = [Passage("", [Row("", (text,))]) for text in self.findings or ["None."]]
        return {**self._passes, "Findings": findings}

    def __str__(self) -> str:
        return documents.as_plain_text(self._title, self._sections())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        values = {"title": self._title, "sections": self._sections()}
        return page("views/notebook.html", documents=documents, **values)


def _folded(folding: Folding) -> list[Step]:
    """One step for each shown tensor, which brings its whole gradient."""
    chain, gradients = Chain(folding), folding.trace.gradients
    last = {step.input: step for step in folding.trace.steps}
    steps = []
    for x in folding.backwards():
        user, terms = folding.owner[last[x].output], (chain.term(y, x) for y in folding.flows[x])
        formula = " + ".join(map(as_text, terms))
        whole = {"upstream": gradients[user].copy(), "contribution": gradients[x].copy()}
        steps.append(replace(last[x], op=user.origin.op.name, formula=formula, **whole))  # type: ignore[arg-type]
    return steps
