"""Passages of prose and formulas, as plain text, Markdown, LaTeX or HTML."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

import numpy as np

from .._text import POWER_OF_TEN, number, with_powers
from ..formulas.latex import Latex, prose
from ..formulas.mathml import MathML, is_tall
from ..formulas.printer import as_text
from ..formulas.tree import Formula
from . import notation
from .heatmap import heatmap

WIDTH, LABEL_WIDTH = 88, 11
SHORT_CALL = 3  # numbers; a call with no more than these is kept on one line
Piece = str | Formula


class Row(NamedTuple):
    """One labelled line. It may break between its pieces."""

    label: str
    pieces: tuple[Piece, ...]


@dataclass(eq=False)
class Passage:
    """A title over some rows."""

    title: str
    rows: list[Row] = field(default_factory=list)


Sections = Mapping[str, Sequence[Passage]]


def as_plain_text(title: str, sections: Sections) -> str:
    """For a terminal."""
    blocks = [f"{title}\n{'=' * len(title)}"]
    for heading, passages in sections.items():
        blocks.append(f"{heading}\n{'-' * len(heading)}")
        blocks += map(passage_as_text, passages)
    return "\n\n".join(blocks)


def passage_as_text(passage: Passage) -> str:
    """A passage's title, and its rows in two columns."""
    lines = [passage.title] if passage.title else []
    for label, pieces in passage.rows:
        margin = f"  {label:<{LABEL_WIDTH}}" if passage.title else ""
        first, *rest = _text_lines(pieces, WIDTH - len(margin))
        lines += [margin + first, *(" " * len(margin) + line for line in rest)]
    return "\n".join(lines)


def _text_lines(pieces: Sequence[Piece], width: int) -> list[str]:
    lines = [""]
    for piece in _summarised(pieces):
        if isinstance(piece, str):
            lines[-1:] = textwrap.wrap(
                f"{lines[-1]} {piece}".strip(), width, break_long_words=False
            )
        elif piece.kind == "array" and len(rows := notation.lines(piece.head)) > 1:
            lines += [*(f"  {row}" for row in rows), ""]
        else:
            lines[-1] = f"{lines[-1]} {as_text(piece)}".strip()
    return [line for line in lines if line] or [""]


def as_markdown(title: str, sections: Sections, opening: str = "") -> str:
    """With maths in the two forms that GitHub passes on untouched."""
    latex, blocks = Latex(unicode=True), [f"# {literal(title)}", opening]
    for heading, passages in sections.items():
        blocks.append(f"## {heading}")
        for passage in passages:
            if passage.title:
                blocks.append(f"### {literal(passage.title)}")
            for label, pieces in passage.rows:
                lead, pieces = f"*{label.capitalize()}:* " if label else "", _summarised(pieces)
                if formulas := _only_formulas(pieces):
                    blocks += [lead.strip(), f"```math\n{' '.join(map(latex, formulas))}\n```"]
                else:
                    words = (
                        literal(p) if isinstance(p, str) else f"$`{latex(p)}`$" for p in pieces
                    )
                    blocks.append(lead + " ".join(words))
    return "\n\n".join(filter(None, blocks)) + "\n"


def literal(text: str) -> str:
    """Text in which Markdown sees no markup."""
    return re.sub(r"[\\`*_\[\]<>&$#|~!]|^[-+]", r"\\\g<0>", with_powers(text))


def as_latex(title: str, sections: Sections, opening: str = "") -> str:
    """A whole document. Its body defines no command, so it can be pasted wherever amsmath is."""
    return latex_document([latex_body(title, sections, opening)])


def latex_document(bodies: Iterable[str], layout: str = "margin=2cm") -> str:
    """A document in which each body starts a page."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{amsmath, graphicx}",
        rf"\usepackage[{layout}]{{geometry}}",
        r"\begin{document}",
    ]
    return "\n\n".join(["\n".join(preamble), "\n\n\\newpage\n".join(bodies), "\\end{document}\n"])


def latex_body(title: str, sections: Sections, opening: str = "") -> str:
    """A title, an `opening` that is LaTeX already, and the sections."""
    body = [rf"\section*{{{_prose(title)}}}", opening]
    for heading, passages in sections.items():
        body.append(rf"\subsection*{{{heading}}}")
        for passage in passages:
            if passage.title:
                body.append(rf"\subsubsection*{{{_prose(passage.title)}}}")
            items = [
                rf"\item[\textit{{{label}}}\hfill] {pieces_as_latex(pieces)}"
                for label, pieces in passage.rows
            ]
            if items:
                body.append("\n".join([_LIST, *items, r"\end{list}"]))
    return "\n\n".join(filter(None, body))


def pieces_as_latex(pieces: Sequence[Piece]) -> str:
    """One row."""
    latex, pieces = Latex(), _summarised(pieces)
    if formulas := _only_formulas(pieces):
        return rf"$\displaystyle {' '.join(map(latex, formulas))}$"
    return " ".join(_prose(p) if isinstance(p, str) else f"${latex(p)}$" for p in pieces)


_LIST = r"\begin{list}{}{\leftmargin=6em \labelwidth=5.5em \itemsep=2pt}\raggedright\lineskip=4pt"


def _prose(text: str) -> str:
    parts = POWER_OF_TEN.split(text)
    numbers = [
        f"${Latex().number(float(f'{a}e{b}'))}$"
        for a, b in zip(parts[1::3], parts[2::3], strict=True)
    ]
    return "".join(prose(words) + n for words, n in zip(parts[::3], [*numbers, ""], strict=True))


def passage_as_html(passage: Passage, titled: bool = False) -> str:
    """A passage's rows as a list of terms, in which all text is escaped."""
    rows = (
        f'<dt>{label}</dt><dd class="{label.replace(" ", "-")}">{as_html(pieces)}</dd>'
        for label, pieces in passage.rows
    )
    title = f"<h3>{escape(passage.title)}</h3>" if titled and passage.title else ""
    return f'{title}<dl class="working">{"".join(rows)}</dl>'


def as_html(pieces: Sequence[Piece]) -> str:
    """A row's pieces, each formula as MathML and each large array as a heat map."""
    parts = []
    for piece in pieces:
        if isinstance(piece, str):
            parts.append(escape(with_powers(piece)))
        elif piece.kind == "array" and not notation.fits(piece.head):
            caption = escape(with_powers(_summary(piece.head)))
            parts.append(
                f"<figure>{heatmap(piece.head)}<figcaption>{caption}</figcaption></figure>"
            )
        else:
            parts += [f'<math displaystyle="true">{part}</math>' for part in _breakable(piece)]
    return " ".join(parts)


def _breakable(formula: Formula) -> list[str]:
    """A browser breaks no line inside <math>, so a long sum, call or vector becomes several."""
    mathml, (kind, head, parts) = MathML(), formula
    whole = mathml(formula)
    if kind == "array" and head.ndim == 1 and head.size > 1:
        return _enclosed("[]", [[mathml.number(x)] for x in head])
    if kind == "call" and whole.count("<mn>") > SHORT_CALL and not is_tall(whole):
        first, *rest = _enclosed("()", [_breakable(part) for part in parts])
        if whole.startswith(f"<mrow>{mathml.function(head)}"):  # not written as |x| or √x
            return [mathml.function(head) + first, *rest]
    if kind == "operator" and len(parts) == 2 and head not in ("/", "**"):
        left, sign = mathml.sides(head, *parts)[0], mathml.sign(head)
        right = whole.removeprefix(f"<mrow>{left}{sign}").removesuffix("</mrow>")
        return [*_side(parts[0], left), sign, *_side(parts[1], right)]
    return [whole]


def _side(part: Formula, printed: str) -> list[str]:
    """One side of an operator, which is `printed` with brackets or without."""
    if printed == MathML()(part):
        return _breakable(part)
    return [printed] if is_tall(printed) else _enclosed("()", [_breakable(part)])


def _enclosed(brackets: str, items: list[list[str]]) -> list[str]:
    """Items between brackets and commas, each of which sticks to the piece beside it."""
    pieces = []
    for item, after in zip(items, [*"," * (len(items) - 1), brackets[1]], strict=True):
        pieces += [*item[:-1], f"{item[-1]}<mtext>{after}</mtext>"]
    return [f"<mtext>{brackets[0]}</mtext>{pieces[0]}", *pieces[1:]]


def _only_formulas(pieces: Sequence[Piece]) -> list[Formula]:
    formulas = [piece for piece in pieces if isinstance(piece, Formula)]
    return formulas if len(formulas) == len(pieces) else []


def _summarised(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """The pieces, with words in place of each array that is too large to print."""
    return tuple(
        f"an array of {_summary(p.head)}"
        if isinstance(p, Formula) and p.kind == "array" and not notation.fits(p.head) else p
        for p in pieces
    )  # fmt: skip


def _summary(array: np.ndarray) -> str:
    return f"shape {array.shape}, {notation.summary(array)}, norm {number(notation.norm(array))}"
