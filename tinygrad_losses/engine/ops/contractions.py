"""Sums of products over named axes. Each comes down to `matmul`, and so needs no rule."""

from __future__ import annotations

import math
import string
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..hints import Like, T
from ..operands import operand
from .arrays import astype, broadcast_to, reshape, transpose
from .indexing import index
from .reductions import matmul
from .sums import sum

# One for each axis. Axes with the same label are walked together.
Labels: TypeAlias = list[Hashable]


def einsum(subscripts: str, *operands: Like[T]) -> T:
    """Multiply along the axes that share a letter, and sum over each letter that the output lacks.

    >>> einsum("ij,j->i", [[1, 2], [3, 4]], [10, 1])
    array([12, 34])
    """
    if not isinstance(subscripts, str):
        raise TypeError('einsum takes its letters first, as in einsum("ij,j->i", a, b)')
    factors: list[T] = [operand(x) for x in operands]
    terms, output = _parse(subscripts, factors)
    lengths: dict[Hashable, int] = {}
    for x, labels in zip(factors, terms, strict=True):
        for label, length in zip(labels, x.shape, strict=True):
            if lengths.get(label, 1) == 1:  # which broadcasts
                lengths[label] = length
            elif length not in (1, lengths[label]):
                raise ValueError(
                    f"in {subscripts!r}, {label} has both length {lengths[label]} and {length}"
                )
    product, labels = _diagonal(factors[0], terms[0], lengths)
    for i in range(1, len(factors)):
        needed = output + [label for term in terms[i + 1 :] for label in term]
        product, labels = _contract(
            product, labels, *_diagonal(factors[i], terms[i], lengths), needed
        )
    result, dtype = _arranged(product, labels, output), np.result_type(*(x.dtype for x in factors))
    return result if result.dtype == dtype else astype(result, dtype)  # `sum` widens integers


def tensordot(a: Like[T], b: Like[T], axes: Any = 2) -> T:
    """The sum of products over a's last `axes` axes and b's first, or over two lists of axes."""
    x: T = operand(a)
    y: T = operand(b)
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    of_a, of_b = normalize_axis_tuple(first, x.ndim), normalize_axis_tuple(second, y.ndim)
    if [x.shape[i] for i in of_a] != [y.shape[j] for j in of_b]:
        raise ValueError(
            f"tensordot got shapes {x.shape} and {y.shape}, whose axes {of_a} and {of_b} need the "
            "same lengths"
        )
    left: Labels = [*range(x.ndim)]
    right: Labels = [of_a[of_b.index(j)] if j in of_b else x.ndim + j for j in range(y.ndim)]
    return _contract(x, left, y, right, [i for i in left + right if i not in of_a])[0]


def trace(x: Like[T], offset: int = 0, axis1: int = 0, axis2: int = 1) -> T:
    """The sum of a matrix's diagonal. An offset above 0 takes one above it."""
    given: T = operand(x)
    every: Labels = [*range(given.ndim)]
    axes: Labels = [*normalize_axis_tuple((axis1, axis2), given.ndim)]
    y = _arranged(given, every, axes + [i for i in every if i not in axes])
    return sum(index(y, np.nonzero(np.eye(y.shape[0], y.shape[1], offset, bool))), 0)


def _parse(subscripts: str, factors: Sequence[T]) -> tuple[list[Labels], Labels]:
    """The labels of each factor and of the output. The axes of "..." count from the right."""
    # NumPy refuses whatever is ill-formed, and one element of each factor is enough for that.
    np.einsum(subscripts, *(np.zeros((1,) * x.ndim) for x in factors))
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")

    terms: list[str] = inputs.split(",")
    dotted: list[int] = [
        x.ndim - len(t.replace("...", "")) for x, t in zip(factors, terms, strict=True)
    ]
    if not arrow:  # the letters that appear once, in the order of the alphabet
        output = "..." + "".join(c for c in sorted(string.ascii_letters) if inputs.count(c) == 1)
    return [*map(_labels, terms, dotted)], _labels(output, max(dotted))


def _labels(term: str, dotted: int) -> Labels:
    before, dots, after = term.partition("...")
    return [*before, *(f"axis {i} of ..." for i in range(-dotted, 0) if dots), *after]


def _diagonal(x: T, labels: Labels, lengths: dict[Hashable, int]) -> tuple[T, Labels]:
    """`x` with each label once, at its full length."""
    if (shape := tuple(lengths[label] for label in labels)) != x.shape:
        x = broadcast_to(x, shape)
    if len(once := [*dict.fromkeys(labels)]) < len(labels):
        grid = np.indices([lengths[label] for label in once], sparse=True)
        x = index(x, tuple(grid[once.index(label)] for label in labels))
    return x, once


def _contract(a: T, left: Labels, b: T, right: Labels, needed: Labels) -> tuple[T, Labels]:
    """A batch of matrix products. The labels of both that are not needed later are summed over."""
    length = dict(zip(left + right, a.shape + b.shape, strict=True))
    batch: Labels = [label for label in left if label in right and label in needed]
    inner = [label for label in left if label in right and label not in needed]
    rows = [label for label in left if label not in right and label in needed]
    columns = [label for label in right if label not in left and label in needed]

    def matrices(x: T, labels: Labels, down: Labels, across: Labels) -> T:
        groups = [*([label] for label in batch), down, across]
        shape = tuple(math.prod(length[label] for label in group) for group in groups)
        return _in_shape(_arranged(x, labels, batch + down + across), shape)

    product = matmul(matrices(a, left, rows, inner), matrices(b, right, inner, columns))
    labels = batch + rows + columns
    return _in_shape(product, tuple(length[label] for label in labels)), labels


def _arranged(x: T, labels: Labels, wanted: Labels) -> T:
    """`x` with the wanted axes in that order, summed over the others."""
    if others := tuple(i for i, label in enumerate(labels) if label not in wanted):
        x, labels = sum(x, others), [label for label in labels if label in wanted]
    return x if labels == wanted else transpose(x, [labels.index(label) for label in wanted])


def _in_shape(x: T, shape: tuple[int, ...]) -> T:
    return x if x.shape == shape else reshape(x, shape)
