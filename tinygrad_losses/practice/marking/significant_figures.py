"""Significant figures, for every element of an array at once."""

from __future__ import annotations

import numpy as np

FIGURES = 3  # what a pencil keeps
LONGEST_BY_HAND = 6  # a longer number comes from a program or a calculator
MOST_FIGURES = 12  # a float has about 16, and arithmetic spoils the last few
IN_WORDS = "no one two three four five six seven eight nine ten eleven twelve".split()


@np.errstate(all="ignore")
def unit(x: np.ndarray, figures: int) -> np.ndarray:
    """The worth of the last figure that is kept. 0 and inf have none.

    >>> unit(np.array([123.4, 0.5, 0.0]), 3).tolist()
    [1.0, 0.001, 0.0]
    """
    size = 10 ** (np.floor(np.log10(np.abs(x), dtype=float)) - (figures - 1))
    return np.where(size < np.inf, size, 0)


@np.errstate(all="ignore")
def is_rounded(x: np.ndarray, figures: int) -> np.ndarray:
    """Whether each number has no more figures than these, apart from a float's own error."""
    units = x / unit(x, figures)
    return np.asarray(~(np.abs(units - np.rint(units)) > 1e-14 * np.abs(units)))


def figures_in(x: np.ndarray) -> int:
    """How many figures the longest number has.

    >>> figures_in(np.array([0.14, 0.628, 20.0]))
    3
    """
    sample = x.ravel()[:1000]
    return next((n for n in range(1, MOST_FIGURES) if is_rounded(sample, n).all()), MOST_FIGURES)


@np.errstate(all="ignore")
def within(a: np.ndarray, b: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """Whether each a is within the tolerance of its b. inf and NaN agree only with themselves."""
    near = (np.abs(a - b) <= tolerance * (1 + 1e-9)) & np.isfinite(b)
    return np.asarray(near | (a == b) | (np.isnan(a) & np.isnan(b)))
