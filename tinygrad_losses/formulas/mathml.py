"""Formulas in MathML, which browsers draw with no script and no network."""

from __future__ import annotations

from html import escape

from .typesetting import Mathematics

_SIGNS = {
    "*": "·", "@": "·", "-": "−", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "&": "∧", "|": "∨",
    "~": "¬",
}  # fmt: skip


class MathML(Mathematics):
    """Each formula is one element, to be put inside <math>.

    >>> from .tree import parse
    >>> MathML()(parse("1 / x"))
    '<mfrac><mn>1</mn><mi>x</mi></mfrac>'
    """

    def row(self, *parts: str) -> str:
        return f"<mrow>{''.join(parts)}</mrow>"

    def sign(self, sign: str) -> str:
        if sign == ";":
            return '<mspace width="1em"></mspace>'
        tight = ' lspace="0.05em" rspace="0.05em"' if sign in "×∂" else ""
        return "<mi>∞</mi>" if sign == "∞" else f"<mo{tight}>{escape(_SIGNS.get(sign, sign))}</mo>"

    def fenced(self, opening: str, inside: str, closing: str) -> str:
        tall = "true" if is_tall(inside) else "false"
        left, right = (
            f'<mo stretchy="{tall}" lspace="0" rspace="0">{c}</mo>' for c in opening + closing
        )
        return self.row(left, inside, right)

    def fraction(self, top: str, bottom: str) -> str:
        return f"<mfrac>{top}{bottom}</mfrac>"

    def raised(self, base: str, exponent: str) -> str:
        return f"<msup>{base}{exponent}</msup>"

    def root(self, inside: str) -> str:
        return f"<msqrt>{inside}</msqrt>"

    def digits_of(self, text: str) -> str:
        return f"<mn>{text}</mn>"

    def table(self, rows: list[list[str]]) -> str:
        """Its brackets are drawn by CSS, since they stretch only in a font that few have."""
        cells = ("".join(f"<mtd>{cell}</mtd>" for cell in row) for row in rows)
        return f"<mtable>{''.join(f'<mtr>{row}</mtr>' for row in cells)}</mtable>"

    def symbol(self, name: str) -> str:
        return f"<mi>{escape(name)}</mi>"

    def function(self, name: str) -> str:
        return f'<mi mathvariant="normal">{escape(name)}</mi>'

    def words(self, text: str) -> str:
        return f"<mtext>{escape(text)}</mtext>"


def is_tall(mathml: str) -> bool:
    """Whether brackets around it have to stretch."""
    return "<mfrac" in mathml or "<mtable" in mathml
