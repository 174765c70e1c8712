"""Forward computations that take more than one NumPy call.

They use NumPy and each other only, because `compile` prints them beside the code it writes.
"""

import numpy as np


def row_sum(x: np.ndarray) -> np.ndarray:
    """The sum along the last axis. As a product it is several times faster on short rows."""
    total: np.ndarray = x @ np.ones((x.shape[-1], 1), x.dtype)
    return total


def flat_positions(labels: np.ndarray, classes: int) -> np.ndarray:
    """Where each row's label lies once the rows are laid end to end."""
    starts = np.arange(0, labels.size * classes, classes).reshape(labels.shape)
    positions: np.ndarray = starts + labels
    return positions


def pick(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From each row, the entry at its label."""
    return x.take(flat_positions(labels, x.shape[-1]))


def place(x: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Rows of zeros, with x at each row's label."""
    rows = np.zeros((*labels.shape, classes), x.dtype)
    rows.put(flat_positions(labels, classes), x)
    return rows


def scatter(x: np.ndarray, *key: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Zeros, with x added at the index. An element that is indexed twice receives both."""
    total = np.zeros(shape, x.dtype)
    np.add.at(total, key, x)
    return total


def sigmoid(x: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(-x)). An overflow gives 1 / inf = 0, which is right."""
    y: np.ndarray = 1 / (1 + np.exp(-x))
    return y


def softmax(x: np.ndarray) -> np.ndarray:
    """exp(x) / sum(exp(x)), shifted so that the largest exponent is 0 and none overflows."""
    weights = np.exp(x - pick(x, x.argmax(axis=-1))[..., None])
    q: np.ndarray = weights / row_sum(weights)
    return q


def log_softmax(x: np.ndarray) -> np.ndarray:
    """x - log(sum(exp(x))), exact even when one class takes almost all the probability."""
    top = flat_positions(x.argmax(axis=-1), x.shape[-1])
    shifted = x - x.take(top)[..., None]
    # The largest term is exp(0) = 1. Adding 1e-18 to it would lose the 1e-18; log1p does not.
    others = np.exp(shifted)
    others.put(top, 0)
    log_q: np.ndarray = shifted - np.log1p(row_sum(others))
    return log_q


def logsumexp(x: np.ndarray) -> np.ndarray:
    """log(sum(exp(x))), which is x - log_softmax(x) at any entry and exact at the largest."""
    top = x.argmax(axis=-1)
    largest = pick(x, top)
    return np.where(np.isinf(largest), largest, largest - pick(log_softmax(x), top))


def weigh(p: np.ndarray, x: np.ndarray) -> np.ndarray:
    """p * x, where 0 * inf is 0: what has no probability adds nothing to an expectation."""
    return np.where((p == 0) & np.isinf(x), 0, p * x)


def xlogy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a * log(b), where 0 * log(0) is 0."""
    return weigh(a, np.log(b))


def xlog1py(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a * log(1 + b), exact for tiny b, where 0 * log(0) is 0."""
    return weigh(a, np.log1p(b))
