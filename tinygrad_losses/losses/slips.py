"""Slips in what a loss is given. Each runs without an error, and trains the wrong thing."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.about import Gives
from ..engine.graph import Node
from ..engine.guards.start import why_cut
from ..engine.guards.warning import warn
from ..engine.op import Op
from ..engine.operands import unwrapped

TOLERANCE = 0.05  # in a sum of probabilities, which may have been rounded or clipped

_ONE_COLUMN = (
    "With one column there is one class, whose probability is always 1. For one logit that "
    "decides between two classes, use binary_cross_entropy_with_logits."
)
_SWAPPED = "The prediction and the target look swapped: the prediction comes first."


def check_logits(loss: str, logits: Any) -> None:
    """Logits that have been through a softmax or a sigmoid already."""
    if (op := _maker(logits)) and op.about.gives in ("distribution", "probability"):
        warn(
            f"{loss} was given the output of {op.name}, but does not take probabilities. It "
            "squashes them a second time, so the loss cannot reach 0; pass the logits themselves"
        )


@np.errstate(all="ignore")
def check_log_probabilities(log_q: Any) -> None:
    """nll_loss only picks and negates, so it is a loss only if each row is normalised."""
    op = _maker(log_q)
    if op and op.about.gives in ("distribution", "probability"):
        warn(
            f"nll_loss was given the output of {op.name}, but does not take probabilities. It "
            "takes no logarithm, so the loss is not -log q; use log_softmax in its place"
        )
    elif not _along_rows(log_q) and not _sums_to_one(q := np.exp(_values(log_q)), -1):
        if _normalised_across_samples(q):
            _warn_of_axis("nll_loss")
        elif not (op and op.about.gives) and not np.isnan(q).any():
            warn(
                "nll_loss takes log-probabilities, but the exponentials of these rows do not sum "
                "to 1. On raw logits it falls without end; use cross_entropy, or log_softmax first"
            )


def check_axis(loss: str, prediction: Any, target: Any) -> None:
    """A softmax down the columns, against a target whose rows are the distributions."""
    if gives(prediction) == "distribution" and not _along_rows(prediction) and target.ndim > 1:
        q, p = _values(prediction), _values(target)
        by_rows = _sums_to_one(p, -1) and not _normalised_across_samples(p)
        if by_rows and _normalised_across_samples(q) and not _sums_to_one(q, -1):
            _warn_of_axis(loss)


def check_scores(loss: str, scores: Any, target: Any) -> None:
    """What is wrong with scores and a target, though their shapes fit."""
    if scores.shape[-1] == 1:
        warn(f"{loss} got one column of scores, so it is 0 and nothing trains. {_ONE_COLUMN}")
    check_order(loss, scores, target)


def check_order(loss: str, prediction: Any, target: Any) -> None:
    """A loss that is not symmetric, given its arguments the wrong way round."""
    if _look_swapped(prediction, target):
        warn(
            f"{loss} got fixed labels first, and a tensor that needs gradients second, which "
            f"makes it another function with another minimum. {_SWAPPED}"
        )


def explained(problem: ValueError, prediction: Any, target: Any, classes: int = 0) -> ValueError:
    """An error about a loss's arguments, with the slip that probably led to it."""
    if _look_swapped(prediction, target):
        return ValueError(f"{problem}. {_SWAPPED}")
    if cause := why_cut(prediction):
        return ValueError(f"{problem}. Note that {cause}")
    return ValueError(f"{problem}. {_ONE_COLUMN}") if classes == 1 else problem


def gives(x: object) -> Gives | None:
    """What the graph shows the elements of `x` to be."""
    return op.about.gives if (op := _maker(x)) else None


def _look_swapped(prediction: Any, target: Any) -> bool:
    if not getattr(target, "requires_grad", False) or getattr(prediction, "requires_grad", False):
        return False
    p = _values(prediction)
    if p.shape == target.shape[:-1]:
        return bool((p == np.round(p)).all())
    return bool(np.isin(p, (0, 1)).all() or (p.ndim and (p >= 0).all() and _sums_to_one(p, -1)))


def _warn_of_axis(loss: str) -> None:
    warn(
        f"{loss} got a softmax that was taken across the samples, which then compete with each "
        "other. Classes lie along the last axis; use axis=-1"
    )


def _maker(x: object) -> Op | None:
    """The operation that computed the elements of `x`, however they were rearranged since."""
    x = unwrapped(x)
    while isinstance(x, Node) and x.origin.inputs and x.origin.op.about.role == "moves":
        x = x.origin.inputs[0]
    return x.origin.op if isinstance(x, Node) else None


def _along_rows(x: object) -> bool:
    """Whether `x` comes straight from a softmax or its logarithm, which work along rows."""
    return isinstance(x, Node) and x.origin.op.about.gives is not None


def _normalised_across_samples(q: np.ndarray) -> bool:
    axes = [*range(q.ndim - 1), None] if q.ndim > 1 else []
    return any(_sums_to_one(q, axis) for axis in axes)


def _sums_to_one(q: np.ndarray, axis: int | None) -> bool:
    return bool((abs(q.sum(axis) - 1) <= TOLERANCE).all())


def _values(x: Any) -> np.ndarray:
    return x.value if isinstance(x, Node) else np.asarray(x)
