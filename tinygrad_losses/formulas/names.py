"""The convention by which a name such as y_hat, theta_1 or W2 is set as mathematics."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

GREEK = dict(
    zip(
        """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
        upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega""".split(),
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        strict=True,
    )
)
_COMBINING = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "": ""}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ACCENT = "(?:_(hat|bar|tilde))?"
_NAME = re.compile(
    f"({'|'.join([*GREEK, *GREEK.values()])}|[A-Za-z]){_ACCENT}"
    f"(?:_?([0-9]+)|_([A-Za-z0-9]+))??{_ACCENT}_?"  # lambda_ is how Python spells lambda
)


class Verbatim(str):
    """A name that is never set as mathematics, since it would then look like another."""


class Letter(NamedTuple):
    """One letter, perhaps with an accent over it and a subscript."""

    base: str
    accent: str
    subscript: str


def as_letter(name: str) -> Letter | None:
    """The name's parts, or None if it is a word.

    >>> as_letter("theta_hat_1"), as_letter("logits")
    (Letter(base='θ', accent='hat', subscript='1'), None)
    """
    match = None if isinstance(name, Verbatim) else _NAME.fullmatch(name)
    if not match or (match[2] and match[5]):
        return None
    base, accent, digits, word, last_accent = match.groups("")
    return Letter(GREEK.get(base, base), accent or last_accent, digits or word)


def in_unicode(name: str) -> str:
    """For a picture. Unicode has subscript digits, but not a subscript for every letter.

    >>> [in_unicode(name) for name in ("y_hat", "W2", "sigma_new")]
    ['ŷ', 'W₂', 'σ_new']
    """
    if not (letter := as_letter(name)):
        return name
    base, below = letter.base + _COMBINING[letter.accent], letter.subscript
    below = below.translate(_LOWERED) if below.isdigit() or not below else f"_{below}"
    return unicodedata.normalize("NFC", base) + below
