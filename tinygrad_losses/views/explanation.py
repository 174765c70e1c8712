"""`explain`: the backward pass as a worked solution, in text, Markdown or a step-through page."""

from __future__ import annotations

import os
import re
import textwrap
from pathlib import Path

from .._files import format_of, write_files
from .._pages import page
from .._text import number
from ..engine.backprop import seed_for
from ..engine.graph import Node
from ..engine.operands import unwrapped
from . import worked
from .findings import diagnose
from .player import player
from .trace import Step, Trace

WIDTH = 88


def explain(loss: Node) -> Explanation:
    """Work through the forward and backward pass of a loss. No `.grad` is read or changed.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(4.0, requires_grad=True, name="x")
    >>> (step,) = explain(tl.log(x)).steps
    >>> step.op, step.formula, float(step.contribution)
    ('log', '1 / x', 0.25)
    """
    loss = unwrapped(loss)
    seed_for(loss)  # refuses what has no backward pass
    return Explanation(Trace(loss))


class Explanation:
    """Print it, show it in Jupyter, or save it.

    `steps` are its uses of the chain rule. `findings` are sentences about what is wrong with
    the graph, and there are none if it is healthy.
    """

    def __init__(self, trace: Trace) -> None:
        self.steps: list[Step] = list(trace.steps)
        self.findings: list[str] = [finding.sentence for finding in diagnose(trace)]
        self._trace = trace
        value = number(trace.values[trace.output].item())
        self._title = f"{trace.names[trace.output]} = {value}, and its gradients"
        self._sections = {
            "Forward pass": worked.forward(trace),
            "Backward pass": worked.backward(trace),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explanation as .txt, .md, or .html: a page that steps through the graph."""
        write_files({Path(path): self._as(format_of(Path(path), ("txt", "md", "html"))).encode()})

    def _as(self, format: str) -> str:
        if format == "html":
            return player(self._trace, self._title, self._sections, self.findings)
        return self._markdown() if format == "md" else f"{self}\n"

    def __str__(self) -> str:
        blocks = [f"{self._title}\n{'=' * len(self._title)}"]
        for heading, passages in self._sections.items():
            blocks.append(f"{heading}\n{'-' * len(heading)}")
            blocks += ["\n".join([passage.title, *_table(passage, 2)]) for passage in passages]
        blocks.append("Findings\n--------")
        blocks += [textwrap.fill(finding, WIDTH) for finding in self.findings] or ["None."]
        return "\n\n".join(blocks)

    __repr__ = __str__

    def _markdown(self) -> str:
        blocks = [f"# {_literal(self._title)}"]
        for heading, passages in self._sections.items():
            blocks.append(f"## {heading}")
            for passage in passages:
                blocks += [f"### {_literal(passage.title)}", "\n".join(_table(passage, 4))]
        blocks += ["## Findings", *(map(_literal, self.findings or ["None."]))]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _repr_html_(self) -> str:
        values = {"title": self._title, "sections": self._sections, "findings": self.findings}
        return page("views/notebook.html", **values)


def _table(passage: worked.Passage, indent: int) -> list[str]:
    return [
        f"{' ' * indent}{'' if i else label:<11}{line}"
        for label, lines in passage.rows
        for i, line in enumerate(lines)
    ]


def _literal(text: str) -> str:
    """Text in which Markdown sees no markup."""
    return re.sub(r"[\\`*_\[\]<>&$#|~!]|^[-+]", r"\\\g<0>", text)
