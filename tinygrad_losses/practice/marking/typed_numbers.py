"""Numbers as students type them. answers.js reads a page's blanks by the same rules."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_POWER = rf"{_DECIMAL}(?:\^[-+]?\d+)?"
_TERM = rf"[-+]?{_POWER}(?:\*10\^[-+]?\d+)?"
_NUMBER = re.compile(rf"({_TERM})(?:/({_TERM}))?|([-+]?)(\d+)&(\d+/\d+)")  # 1&1/2 is 1½
_PLAIN = str.maketrans("−–—⁄×x·⋅[](){};|≈~", "---/****" + " " * 10)

# What a spreadsheet makes of 1/4 or 1.5: 04-Jan, Jan-04, 01. Mai, 4/1/2026, 2026-01-04 or 1月4日.
_MONTH = r"[^\W\d_]{3,5}\.?"
_DATE = re.compile(
    rf"\d\d?(-|\. ?|/){_MONTH}([- /]\d+)?|{_MONTH}-\d\d|[A-Z][a-zä]{{2}} \d\d|\d+月\d+日"
    r"|\d{1,4}([-./])\d\d?\3\d{2,4}( [\d:]+)?"
)


@lru_cache(maxsize=256)  # a row is tried against many sheets
def numbers_in(text: str, expected: int) -> tuple[float, ...] | None:
    """The numbers in some text, or None if it holds anything else.

    A comma between digits is a decimal mark, unless only a list gives as many as are `expected`.

    >>> numbers_in("0,5 −1/4", 2), numbers_in("[[1,2],[3,4]]", 4), numbers_in("five", 1)
    ((0.5, -0.25), (1.0, 2.0, 3.0, 4.0), None)
    >>> numbers_in("1½ 2² ≈5×10⁻³", 3)
    (1.5, 4.0, 0.005)
    """
    if re.fullmatch(r"\([\d.]+\)", text):  # which a spreadsheet may write for a negative number
        return None
    text = _in_ascii(text.rpartition("=")[2])  # as in s = 121
    # A decimal mark has a digit after it. Before it is a digit, or nothing, as in ",5" and "-,5".
    with_marks = re.sub(r"(?<=\d),(?=\d)|(?<![^ -]),(?=\d)", ".", text)
    mixed = re.sub(r"^([-+]?\d+) (\d+/\d+)$", r"\1&\2", text)  # 1 1/2
    readings = [_read(version.replace(",", " ").split()) for version in (with_marks, text, mixed)]
    found = [numbers for numbers in readings if numbers]
    fitting = [numbers for numbers in found if len(numbers) == expected]
    return next(iter(fitting or found), None)


def is_date(text: str) -> bool:
    """Whether a spreadsheet has turned a number into a date."""
    return bool(_DATE.fullmatch(text.strip()))


def why_unread(text: str) -> str:
    """What is the matter with text that holds no numbers, if that is known."""
    cells = text.strip("[]").split()
    if "?" in cells:  # as an exam's page writes for an empty one
        return f"element {cells.index('?') + 1} is empty"
    return f"{text!r} is a date, which a spreadsheet may make of a number" if is_date(text) else ""


def _in_ascii(text: str) -> str:
    """With no space inside a number. NFKC alone would make 11/2 of 1½, and 22 of 2²."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", "&", re.sub("[⁺⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text).lower().replace("**", "^")
    text = re.sub(r"\^\s*[({]([^)}]*)[)}]", r"^\1", text)
    text = " ".join(text.translate(_PLAIN).split())
    return re.sub(r"^- ", "-", re.sub(r" ?([/*^]) ?", r"\1", text))


def _read(words: list[str]) -> tuple[float, ...] | None:
    try:
        numbers = tuple(map(_number, words))
    except (ValueError, ArithmeticError):
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _number(word: str) -> float:
    if not (match := _NUMBER.fullmatch(word)):
        raise ValueError(word)
    numerator, denominator, sign, whole, fraction = match.groups()
    if whole:
        return float(f"{sign}1") * (float(whole) + _number(fraction))
    return _term(numerator) / _term(denominator or "1")


def _term(text: str) -> float:
    """Such as -4.42*10^-3. A power binds before the sign, so -2^2 is -4."""
    powers = (factor.partition("^") for factor in text.lstrip("+-").split("*"))
    size: float = math.prod(float(base) ** int(exponent or 1) for base, _, exponent in powers)
    return -size if text[0] == "-" else size
