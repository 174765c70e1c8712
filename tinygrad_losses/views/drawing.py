"""`draw`: graphs as a picture that shows itself in a notebook, or goes on a slide."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

from .._files import format_of, write_files
from ..engine.graph import Node, topological_order
from ..engine.operands import unwrapped
from . import diagram, neurons
from .diagram import Direction
from .folding import Detail, Folding
from .naming import Variables
from .render import NoGraphvizError, TooLargeError, render
from .trace import Trace

MOST_FOLDED = 20  # operations, on average, in one box


def draw(
    *outputs: Node,
    direction: Direction = "down",
    detail: Detail = "all",
    style: Literal["graph", "neurons"] = "graph",
) -> Drawing:
    """A picture of how each output was computed and, if it is one number, of its gradients.

    Unnamed tensors take the names of your variables. `detail="named"` folds the rest into the
    named ones, and `style="neurons"` draws a network's units and weights. Several outputs share
    one colour scale. No `.grad` is read or changed.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(3.0, requires_grad=True)
    >>> draw(tl.log(x), direction="right").source.startswith("digraph")
    True
    """
    outputs = tuple(map(unwrapped, outputs))
    if not outputs or not all(isinstance(output, Node) for output in outputs):
        given = ", ".join(type(output).__name__ for output in outputs) or "nothing"
        raise TypeError(f"draw takes one or more Tensors, as in draw(ce, mse), but got {given}")
    for name, value, choices in [
        ("direction", direction, ("down", "right")),
        ("detail", detail, ("all", "named")),
        ("style", style, ("graph", "neurons")),
    ]:
        if value not in choices:
            raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}")
    steps = [node for output in outputs for node in topological_order(output) if not node.is_leaf]
    if len(steps) > MOST_FOLDED * diagram.MOST_OPERATIONS:  # before any work is done on it
        diagram.check_size(len(steps), sum(len(node.origin.inputs) for node in steps))
    variables = Variables()
    traces = [Trace(output, variables) for output in outputs]
    if style == "neurons":
        return Drawing(neurons.dot_source(traces, direction))
    return Drawing(diagram.dot_source([Folding(trace, detail) for trace in traces], direction))


class Drawing:
    """A picture that shows itself in Jupyter. `source` is its DOT text."""

    def __init__(self, source: str) -> None:
        self.source = source

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as .svg, .png, .pdf or .dot."""
        format = format_of(Path(path), ("svg", "png", "pdf", "dot"))
        content = self.source.encode() if format == "dot" else render(self.source, format)
        write_files({Path(path): content})

    def _repr_svg_(self) -> str | None:
        try:
            return render(self.source, "svg").decode()
        except NoGraphvizError as problem:
            print(problem)
            return None

    def _repr_png_(self) -> bytes | None:
        """For viewers and exports that drop SVG."""
        try:
            return render(self.source, "png")
        except (NoGraphvizError, TooLargeError):
            return None

    def __repr__(self) -> str:
        return "<Drawing: save it with .save('graph.svg')>"
