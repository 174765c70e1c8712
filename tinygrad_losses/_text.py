"""Names, counts and numbers as text that is safe to show."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import SupportsFloat

import numpy as np


class Names:
    """Hands out names that differ from each other and from those already `taken`.

    >>> names = Names(["t1"])
    >>> [names.new("x"), names.new("x"), names.numbered("t")]
    ['x', 'x_2', 't2']
    """

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, itertools.count[int]] = {}

    def new(self, name: str) -> str:
        if name in self._taken:
            return self.numbered(f"{name}_", start=2)
        self._taken.add(name)
        return name

    def numbered(self, prefix: str, start: int = 1) -> str:
        counter = self._counters.setdefault(prefix, itertools.count(start))
        return self.new(next(name for n in counter if (name := f"{prefix}{n}") not in self._taken))


def printable(text: object) -> str:
    r"""`text` on one line, with control characters spelled out.

    >>> printable("a\nb")
    'a\\nb'
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def plural(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[str], most: int = 6) -> str:
    """Items in a sentence.

    >>> listed("abc"), listed("abcd", most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    *first, last = items = list(items)
    if len(items) > most:
        first, last = items[:most], f"{len(items) - most} more"
    return f"{', '.join(first)} and {last}" if first else last


def number(x: SupportsFloat, digits: int = 4) -> str:
    """A number. Trailing zeros show that it was rounded.

    >>> number(4.5e-5), number(-1.0), number(-0.99999)
    ('4.5e-05', '-1', '-1.000')
    """
    if isinstance(x, bool | int | np.bool_ | np.integer):
        return str(x)
    x = float(x) + 0.0  # -0.0 becomes 0.0
    if 10**digits - 1 < abs(x) < 1e5:
        return f"{x:.0f}"
    short = f"{x:.{digits}g}"
    if short == f"{x:.{digits + 3}g}":
        return short
    return f"{x:#.{digits}g}".removesuffix(".")


POWER_OF_TEN = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e([-+]\d+)\b")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def with_powers(text: str) -> str:
    """Text for a picture or a page, where a number need not look like code.

    >>> with_powers("from 4.5e-05 to 1e+09")
    'from 4.5×10⁻⁵ to 10⁹'
    """

    def power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else f"{match[1]}×"
        return f"{factor}10{str(int(match[2])).translate(_RAISED)}"

    return POWER_OF_TEN.sub(power, text)
