"""Text, tables and a legend in Graphviz's label language, where users' text must stay text."""

from __future__ import annotations

import html
import textwrap

import graphviz
import numpy as np

from .._text import number, printable, with_powers
from . import notation
from .palette import BACKWARD, INK, MUTED, Scale

DIGITS = 3
FONT = "Helvetica"


def new_graph(**attributes: str) -> graphviz.Digraph:
    """An empty graph in the house style."""
    text = {"fontname": FONT, "fontcolor": INK}
    return graphviz.Digraph(
        graph_attr={"pad": "0.12", "tooltip": " ", "bgcolor": "#ffffff", **text, **attributes},
        node_attr={"shape": "plain", **text},
        edge_attr={"color": MUTED, "arrowsize": "0.7", "fontname": FONT, "fontcolor": BACKWARD},
    )


def escaped(text: str) -> str:
    """Text for an HTML-like label, where Graphviz also acts on backslashes and "]]>"."""
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;")


def plain(*lines: str) -> str:
    """Text for a plain label or a tooltip, where Graphviz acts on backslashes and entities."""
    safe = (graphviz.escape(printable(line).replace("&", "&amp;")) for line in lines)
    label: str = graphviz.nohtml("\\n".join(safe))
    return label


def wrapped(text: str, width: int) -> list[str]:
    """Lines that break only at spaces."""
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)


def short(x: float) -> str:
    """One number."""
    return with_powers(number(x, DIGITS))


def numbers(array: np.ndarray, width: int, is_gradient: bool = False) -> list[str]:
    """An array's lines. Of a large gradient, what matters is its norm."""
    if is_gradient and not notation.fits(array):
        return [f"norm {short(notation.norm(array))}"]
    rows = (" ".join(row.split()).replace("[ ", "[") for row in notation.lines(array, DIGITS))
    return [line for row in rows for line in wrapped(with_powers(row), width)]


def row(content: str, fill: str, ink: str, key: str = "") -> str:
    """A row of a table. Graphviz gives a cell its id, as a_<key>, only if the cell is a link."""
    link = f' id="{key}" href=" " tooltip=" "' if key else ""
    cell = f'align="left" balign="left" bgcolor="{fill}"{link}'
    return f'<tr><td {cell}><font color="{ink}">{content}</font></td></tr>'


def legend(scale: Scale, heading: str, note: str, beside: bool) -> str:
    """The colour scale, with a note beside it or under it."""
    swatches = "".join(
        f'<td bgcolor="{fill}" width="44"><font color="{ink}">{with_powers(text)}</font></td>'
        for text, fill, ink in scale.ticks()
    )
    gap = "<td>&#160;&#160;" if beside else f'</tr><tr><td colspan="{len(scale.ticks()) + 1}">'
    return (
        f'<<table border="0" cellspacing="0" cellpadding="3"><tr><td>{heading}&#160;</td>'
        f'{swatches}{gap}<font color="{BACKWARD}">{note}</font></td></tr></table>>'
    )
