"""Checks on the values that losses are given.

Each check is an operation, so a compiled step repeats it on every batch. The functions behind
them use NumPy only, because `compile` prints them beside the code it writes.
"""

import numpy as np

from ..engine.op import define_op


def np_check_labels(labels: np.ndarray, classes: int) -> np.ndarray:
    """The labels as integers, each of them a class from 0 to classes - 1."""
    whole = labels.astype(np.intp, copy=False)
    wrong = whole.view(np.uintp) >= classes  # read as unsigned, a negative number is huge
    if labels.dtype.kind == "f":
        wrong = wrong | (whole != labels)
    if np.count_nonzero(wrong):
        raise ValueError(
            f"label {labels[wrong][0]} is not a class; labels are whole numbers "
            f"from 0 to {classes - 1}"
        )
    return whole


def np_check_one_hot(rows: np.ndarray, loss: str) -> np.ndarray:
    """The label that each one-hot row stands for."""
    if (rows.max(axis=-1) != 1).any():
        raise ValueError(f"{loss} needs one true class for each sample; give labels, not mixtures")
    labels: np.ndarray = rows.argmax(axis=-1)
    return labels


def np_check_non_negative(x: np.ndarray, what: str) -> None:
    """Every element is 0 or more."""
    wrong = ~(x >= 0)
    if wrong.any():
        raise ValueError(f"{what} must be 0 or more, but one is {x[wrong][0]:.6g}")


def np_check_positive(x: np.ndarray, what: str) -> None:
    """Every element is above 0."""
    wrong = x <= 0
    if wrong.any():
        raise ValueError(
            f"{what} must be above 0, but one is {x[wrong][0]:.6g}; if a network predicts it, "
            "pass that through exp or softplus"
        )


def np_check_distribution(p: np.ndarray, what: str, axis: int, dx: float, tolerance: float) -> None:
    """Each distribution is non-negative and sums to 1."""
    totals = np.asarray(p.sum(axis=axis, dtype=np.float64) * dx)
    wrong = (p < 0).any(axis=axis) | ~(abs(totals - 1) <= tolerance)
    if wrong.any():
        raise ValueError(
            f"{what} must be non-negative and sum to 1, but one distribution sums to "
            f"{totals[wrong][0]:.6g} and the smallest entry is {p.min():.6g}; "
            "divide counts by their total, or apply softmax to logits"
        )


def np_check_probability(p: np.ndarray, what: str, advice: str) -> None:
    """Every element lies between 0 and 1."""
    wrong = (p < 0) | (p > 1)
    if wrong.any():
        raise ValueError(f"{what} must lie between 0 and 1, but one is {p[wrong][0]:.6g}; {advice}")


labels = define_op("labels", np_check_labels, None, role="checks")
one_hot = define_op("labels", np_check_one_hot, None, role="checks")
non_negative = define_op("non_negative", np_check_non_negative, None, role="checks")
positive = define_op("positive", np_check_positive, None, role="checks")
distribution = define_op("distribution", np_check_distribution, None, role="checks")
probability = define_op("probability", np_check_probability, None, role="checks")

SUM_TOLERANCE = 1e-4
