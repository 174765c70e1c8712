"""Small data sets in the plane."""

from __future__ import annotations

import functools

import numpy as np

from ..data import Dataset, load_iris

EACH = 40  # points of a synthetic class
TITLES = {
    "iris": "Iris: petals", "sepals": "Iris: sepals", "blobs": "Three blobs", "moons": "Two moons",
    "spiral": "Spiral",
}  # fmt: skip


@functools.cache
def points(name: str) -> Dataset:
    """Two standardised features, and a class for each point."""
    if name in ("iris", "sepals"):
        iris, columns = load_iris(), slice(2, 4) if name == "iris" else slice(2)
        xy, labels = iris.features[:, columns], iris.labels
        axes, classes = iris.feature_names[columns], iris.class_names
    else:
        axes, classes = ("x", "y"), ("A", "B") if name == "moons" else ("A", "B", "C")
        labels = np.arange(len(classes)).repeat(EACH)
        along, turn = np.tile(np.linspace(0, 1, EACH), len(classes)), 2 * np.pi * labels / 3
        z, spread = {  # as complex numbers
            "blobs": (np.exp(1j * turn), 0.35),
            "moons": ((1 - 2 * labels) * np.exp(1j * np.pi * along) + labels * (1 + 0.5j), 0.08),
            "spiral": ((0.15 + along) * np.exp(1j * (turn + 3 * along)), 0.04),
        }[name]
        xy = np.random.default_rng(0).normal(np.column_stack([z.real, z.imag]), spread)
    return Dataset((xy - xy.mean(axis=0)) / xy.std(axis=0), labels, axes, classes)
