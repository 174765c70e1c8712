"""A data set, a few rows at a time."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np


def batches(
    features: Any, labels: Any, size: int, rng: int | np.random.Generator | None = None
) -> Iterator[tuple[Any, Any]]:
    """One pass over the rows, as (features, labels) of `size` rows. The last may be shorter.

    Without `rng` the rows keep their order. A seed shuffles them, and a Generator does so anew
    for each pass.

    >>> [y.tolist() for _, y in batches([[1], [2], [3]], [0, 1, 0], 2)]
    [[0, 1], [0]]
    """
    features, labels = (np.asarray(x) if _unindexed(x) else x for x in (features, labels))
    if len(features) != len(labels):
        raise ValueError(
            f"there are {len(features):,} rows of features but {len(labels):,} labels; "
            "give one label for each row"
        )
    if operator.index(size) < 1:
        raise ValueError(f"a batch needs at least one row, but size is {size}")
    count = len(labels)
    order = np.arange(count) if rng is None else np.random.default_rng(rng).permutation(count)
    parts = (order[start : start + size] for start in range(0, count, size))
    return ((features[rows], labels[rows]) for rows in parts)


def _unindexed(x: object) -> bool:
    """A tensor picks its own rows, and so keeps its graph."""
    return not hasattr(x, "requires_grad")
