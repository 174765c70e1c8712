"""A table of labelled samples, and its split for training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

HELD_OUT = 0.2  # of each class for validation, and as much again for testing


@dataclass(frozen=True, eq=False)
class Dataset:
    """`features` has one row for each sample; `labels` has its position in `class_names`.

    `left_out` says, one phrase each, what of the source was not used.
    """

    features: np.ndarray
    labels: np.ndarray
    feature_names: tuple[str, ...]
    class_names: tuple[str, ...]
    name: str = "data"
    left_out: tuple[str, ...] = ()

    def split(
        self, rng: int | np.random.Generator | None = None
    ) -> tuple[Dataset, Dataset, Dataset]:
        """Training, validation and test parts: a random 60%, 20% and 20% of each class.

        Features are standardised by the training part's mean and deviation, so that nothing
        about the other two leaks into training.
        """
        generator = np.random.default_rng(rng)
        shares = []
        for label, name in enumerate(self.class_names):
            rows = generator.permutation(np.flatnonzero(self.labels == label))
            if len(rows) < 3:
                raise ValueError(
                    f"class {name!r} has only {len(rows)} row(s), too few to split into training, "
                    "validation and test; give it at least 3, or remove or respell it"
                )
            held = round(HELD_OUT * len(rows))
            shares.append(np.split(rows, [-2 * held, -held]))
        parts = [np.concatenate(part) for part in zip(*shares, strict=True)]

        known = self.features[parts[0]]
        # A constant feature's deviation is 0, or rounding error: dividing by it would be noise.
        deviation = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
        features = (self.features - known.mean(axis=0)) / deviation
        train, validation, test = (
            replace(self, features=features[rows], labels=self.labels[rows]) for rows in parts
        )
        return train, validation, test

    def __str__(self) -> str:
        counts = np.bincount(self.labels, minlength=len(self.class_names))
        classes = (f"{name} ({n})" for name, n in zip(self.class_names, counts, strict=True))
        lines = [
            f"{self.name}: {len(self.labels)} rows, {len(self.feature_names)} features, "
            f"{len(self.class_names)} classes",
            f"Features: {', '.join(self.feature_names)}",
            f"Classes: {', '.join(classes)}",
        ]
        return "\n".join(lines + [f"Left out: {phrase}" for phrase in self.left_out])
