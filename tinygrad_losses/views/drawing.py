"""`draw`: graphs as a picture, with values flowing down and gradients back up."""

from __future__ import annotations

import html
import os
import textwrap
from pathlib import Path

import graphviz
import numpy as np

from .._files import format_of, write_files
from .._text import number, printable
from ..engine.graph import Node, history
from ..engine.operands import unwrapped
from ..formulas import operations
from ..formulas.printer import as_text
from . import notation
from .findings import Finding, diagnose
from .palette import ALARM, BACKWARD, FAINT, INK, MUTED, PAPER, Scale
from .render import NoGraphvizError, TooLargeError, render
from .trace import Step, Trace

MOST_OPERATIONS, MOST_EDGES = 300, 900
LONGEST_EDGE = 6  # in operations; a longer one starts from a dashed copy of the name instead
DIGITS = 3
WIDEST_LINE = 36  # characters, so that a box fits on a phone
FONT = "Helvetica"


def draw(*outputs: Node) -> Drawing:
    """A picture of how each output was computed and, if it is one number, of its gradients.

    Several outputs stand side by side on one colour scale. No `.grad` is read or changed.

    >>> import tinygrad_losses as tl
    >>> x = tl.Tensor(3.0, requires_grad=True, name="x")
    >>> draw(tl.log(x)).source.startswith("digraph")
    True
    """
    outputs = tuple(map(unwrapped, outputs))
    if not outputs or not all(isinstance(output, Node) for output in outputs):
        given = ", ".join(type(output).__name__ for output in outputs) or "nothing"
        raise TypeError(f"draw takes one or more Tensors, as in draw(ce, mse), but got {given}")
    check_size([node for output in outputs for node in history(output)])
    return Drawing(dot_source([Trace(output) for output in outputs]))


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

    def __repr__(self) -> str:
        return "<Drawing: save it with .save('graph.svg')>"


def check_size(nodes: list[Node]) -> None:
    """Refuse a graph that is past the limit."""
    operations, edges = (
        sum(bool(n.origin.inputs) for n in nodes),
        sum(len(n.origin.inputs) for n in nodes),
    )
    if operations > MOST_OPERATIONS or edges > MOST_EDGES:
        raise TooLargeError(
            f"this graph has {operations:,} operations with {edges:,} inputs, and a drawing holds "
            f"{MOST_OPERATIONS} with {MOST_EDGES}; use arrays in place of loops, detach() the "
            "early part, or print explain(loss)"
        )


def dot_source(traces: list[Trace]) -> str:
    """The DOT text for some graphs, side by side, with one legend."""
    scale = Scale(notation.norm(g) for trace in traces for g in trace.gradients.values())
    graph = graphviz.Digraph(
        graph_attr={"ranksep": "0.2", "nodesep": "0.3", "pad": "0.15", "tooltip": " "},
        node_attr={"shape": "plain", "fontname": FONT, "fontcolor": INK},
        edge_attr={"color": MUTED, "arrowsize": "0.7", "fontname": "monospace"},
    )
    graph.attr(fontname=FONT, fontcolor=INK)
    if any(trace.gradients for trace in traces):
        graph.attr(label=_legend(scale))
    for panel, trace in enumerate(traces):
        with graph.subgraph(name=f"cluster_{panel}") as cluster:
            _Panel(cluster, trace, scale, node_ids(trace, panel)).draw()
    return str(graph.source)


def node_ids(trace: Trace, panel: int = 0) -> dict[Node, str]:
    """Each tensor's id in the SVG. Its operation adds _op, and that one's edges _in0, _in1, ..."""
    return {node: f"g{panel}_{i}" for i, node in enumerate(trace.nodes)}


class _Panel:
    """One output's graph."""

    def __init__(
        self, graph: graphviz.Digraph, trace: Trace, scale: Scale, ids: dict[Node, str]
    ) -> None:
        self._graph, self._trace, self._scale, self._ids = graph, trace, scale, ids
        self._heights = dict.fromkeys(trace.nodes, 0)  # the most operations down to the output
        for node in reversed(trace.operations):
            for x in node.origin.inputs:
                if isinstance(x, Node):
                    self._heights[x] = max(self._heights[x], self._heights[node] + 1)

    def draw(self) -> None:
        trace = self._trace
        title = f"<b>{_text(trace.names[trace.output])}</b>"
        if not trace.output.requires_grad:
            title = "No graph was recorded: no input has requires_grad=True."
        self._graph.attr(label=f"<{title}>", labelloc="t", fontsize="18", margin="18")
        self._graph.attr(color=FAINT, style="rounded")
        findings = {finding.node: finding for finding in diagnose(trace)}
        steps = {(step.output, step.position): step for step in trace.steps}
        for node in trace.nodes:
            gradient, constant = trace.gradients.get(node), not node.requires_grad
            self._box(self._ids[node], trace.names[node], trace.values[node], gradient, constant)
            if node.origin.inputs:
                self._oval(node, findings.get(node))
                for position in range(len(node.origin.inputs)):
                    self._input(node, position, steps.get((node, position)))

    def _box(
        self, key: str, name: str, value: np.ndarray, gradient: np.ndarray | None, constant: bool
    ) -> None:
        ink, edge, head = (MUTED, FAINT, PAPER) if constant else (INK, INK, "#eef1f4")
        shape = f'&#160; <font color="{MUTED}">{value.shape if value.ndim else "scalar"}</font>'
        rows = [_row(f"<b>{_text(name)}</b>{shape}", head, ink)]
        rows += [_row(_numbers("value", value), PAPER, ink)]
        if gradient is not None:
            size = notation.norm(gradient)
            text = _numbers("grad", gradient)
            if not notation.fits(gradient):
                text = f"<i>grad</i>&#160; norm {number(size, DIGITS)}"
            rows += [_row(text, *self._scale.colours(size))]
        table = f'<table color="{edge}" cellborder="0" cellspacing="0" cellpadding="3">'
        self._graph.node(key, f"<{table}{''.join(rows)}</table>>", id=key, tooltip=" ")

    def _oval(self, node: Node, finding: Finding | None) -> None:
        key, op = self._ids[node], node.origin.op
        call = operations.written(node.origin, self._trace.inputs(node))
        words = [op.name, *(as_text(part) for part in call.parts if part.kind == "keyword")]
        if call.kind == "index":
            words.append(f"[{', '.join(map(as_text, call.parts[1:]))}]")
        label = _plain(" ".join(words))
        style = {"color": MUTED, "tooltip": _plain(self._trace.equation(node))}
        if finding:
            label = _plain(" ".join(words), finding.mark)
            style = {"color": ALARM, "fontcolor": ALARM, "penwidth": "2.5"}
            style["tooltip"] = _plain(finding.sentence)
        size = {"shape": "ellipse", "height": "0.3", "margin": "0.04,0.02"}
        self._graph.node(f"{key}_op", label, id=f"{key}_op", **size, **style)
        self._graph.edge(f"{key}_op", key, id=f"{key}_out", weight="20", tooltip=" ")

    def _input(self, node: Node, position: int, step: Step | None) -> None:
        x, name = node.origin.inputs[position], self._trace.input_name(node, position)
        key = f"{self._ids[node]}_in{position}"
        source = f"{key}_source"
        if isinstance(x, Node) and self._heights[x] - self._heights[node] <= LONGEST_EDGE:
            source = self._ids[x]
        elif isinstance(x, Node):
            look = {"shape": "box", "style": "dashed", "height": "0.3", "width": "0.3"}
            self._graph.node(source, _plain(name), tooltip="drawn in full above", **look)
        elif isinstance(x, np.ndarray):
            self._box(source, name, x, None, constant=True)
        elif node.origin.op.about.role == "moves":
            return  # it is written in the oval
        else:
            self._graph.node(source, _plain(name), fontcolor=MUTED, tooltip=" ")

        style = {"color": FAINT, "tooltip": " "}
        if step is not None:  # two lines: the value down, the gradient up
            style = {"dir": "both", "color": f"{MUTED}:{BACKWARD}", "fontcolor": BACKWARD}
            style |= {"label": _plain(f" {self._trace.formula(step)} "), "weight": "4"}
            style["tooltip"] = style["labeltooltip"] = _plain(f"{step.op}: {step.formula}")
        self._graph.edge(source, f"{self._ids[node]}_op", id=key, **style)


def _legend(scale: Scale) -> str:
    swatches = "".join(
        f'<td bgcolor="{fill}" width="52"><font color="{ink}">{text}</font></td>'
        for text, fill, ink in scale.ticks()
    )
    arrows = f'<font color="{BACKWARD}">Gradients flow up, through the local derivatives.</font>'
    return (
        f'<<table border="0" cellspacing="0" cellpadding="3"><tr><td>gradient norm&#160;</td>'
        f'{swatches}</tr><tr><td colspan="{len(scale.ticks()) + 1}">{arrows}</td></tr></table>>'
    )


def _row(content: str, fill: str, ink: str) -> str:
    cell = f'align="left" balign="left" bgcolor="{fill}"'
    return f'<tr><td {cell}><font color="{ink}">{content}</font></td></tr>'


def _numbers(heading: str, array: np.ndarray) -> str:
    lines = []
    for row in notation.lines(array, DIGITS):
        unaligned = " ".join(row.split()).replace("[ ", "[")
        lines += textwrap.wrap(unaligned, WIDEST_LINE, break_on_hyphens=False)
    gap = "&#160; " if len(lines) == 1 else "<br/>"
    return f"<i>{heading}</i>{gap}{'<br/>'.join(lines)}"


def _text(text: str) -> str:
    """Text for an HTML-like label, where Graphviz also acts on backslashes and "]]>"."""
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;")


def _plain(*lines: str) -> str:
    """Text for a plain label or a tooltip, where Graphviz acts on backslashes and entities."""
    escaped = (graphviz.escape(printable(line).replace("&", "&amp;")) for line in lines)
    label: str = graphviz.nohtml("\\n".join(escaped))
    return label
