"""Mistakes in what a loss is given. Each runs without an error, and trains the wrong thing."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.ops import elementwise, softmax, terms
from ..engine.ops.reductions import MATRIX_PRODUCTS
from ..losses.diagnosis import ONE_COLUMN, SWAPPED, gives, look_swapped, maker, sums_to_one, values
from .warning import warn

_ON_LOGITS = {"cross_entropy", "kl_loss", "focal_loss", "binary_cross_entropy_with_logits"}
_ON_CLASSES = {"cross_entropy", "kl_loss", "focal_loss", "nll_loss", "hinge_loss"}
_SYMMETRIC = {"mae_loss", "mse_loss", "huber_loss", "gaussian_nll_loss"}
_LOGARITHMS = {
    elementwise.log, elementwise.log1p, elementwise.log2, elementwise.log10, elementwise.xlogy,
    terms.p_log_q, terms.loss_if_0, terms.loss_if_1,
    elementwise.softplus, softmax.log_softmax_op, softmax.logsumexp_op,
}  # fmt: skip


def check_loss(loss: str, prediction: Any, target: Any) -> None:
    """Look over the arguments of a loss, whose shapes are known to fit."""
    op = maker(prediction)
    is_squashed = op is not None and op.about.gives in ("distribution", "probability")
    if op and is_squashed and loss in _ON_LOGITS:
        warn(
            f"{loss} was given the output of {op.name}, but does not take probabilities. It "
            "squashes them a second time, so the loss cannot reach 0; pass the logits themselves"
        )
    elif op and is_squashed and loss == "nll_loss":
        warn(
            f"nll_loss was given the output of {op.name}, but does not take probabilities. It "
            "takes no logarithm, so the loss is not -log q; use log_softmax in its place"
        )
    elif loss == "nll_loss":
        _check_log_probabilities(prediction, target)

    if loss not in _ON_CLASSES:
        _check_axis(loss, prediction, target)
    # A contrastive loss has as many classes as samples, so a last batch of one is 1 × 1.
    elif prediction.shape[-1] == 1 and prediction.shape != (1, 1):
        warn(f"{loss} got one column of scores, so it is 0 and nothing trains. {ONE_COLUMN}")

    if loss not in _SYMMETRIC and look_swapped(prediction, target):
        warn(
            f"{loss} got fixed labels first, and a tensor that needs gradients second, which "
            f"makes it another function with another minimum. {SWAPPED}"
        )


@np.errstate(all="ignore")
def _check_log_probabilities(log_q: Any, labels: Any) -> None:
    """nll_loss only picks and negates, so it must be given logarithms."""
    if _along_rows(log_q) or sums_to_one(q := np.exp(values(log_q)), -1) or np.isnan(q).any():
        return
    if _normalised_across_samples(q):
        # A contrastive loss matches sample i with class i, and may go down the columns too.
        if not (q.shape[0] == q.shape[-1] and np.array_equal(values(labels), range(len(q)))):
            _warn_of_axis("nll_loss")
    elif not _may_be_weighted_logarithms(log_q):
        warn(
            "nll_loss takes log-probabilities, but the exponentials of these rows do not sum "
            "to 1. On raw logits it falls without end; use cross_entropy, or log_softmax first"
        )


def _may_be_weighted_logarithms(x: Any) -> bool:
    """Focal loss and REINFORCE weigh log q before they pick from it, and are right to."""
    if not isinstance(x, Node) or x.is_leaf:  # with no graph to read, each row keeps one sign
        rows = values(x)
        one_sign = (rows <= 0).all(axis=-1) | (rows >= 0).all(axis=-1)
        return not getattr(x, "requires_grad", False) and bool(one_sign.all())
    found, waiting = {x}, [x]
    while waiting:
        origin = waiting.pop().origin
        if origin.op in _LOGARITHMS:
            return True
        if origin.op not in MATRIX_PRODUCTS:  # what comes before a layer says nothing of its output
            new = {x for _, x in origin.routes()} - found
            found |= new
            waiting += new
    return False


def _check_axis(loss: str, prediction: Any, target: Any) -> None:
    """A softmax down the columns, against a target whose rows are the distributions."""
    if gives(prediction) == "distribution" and not _along_rows(prediction) and target.ndim > 1:
        q, p = values(prediction), values(target)
        by_rows = sums_to_one(p, -1) and not _normalised_across_samples(p)
        if by_rows and _normalised_across_samples(q) and not sums_to_one(q, -1):
            _warn_of_axis(loss)


def _warn_of_axis(loss: str) -> None:
    warn(
        f"{loss} got a softmax that was taken across the samples, which then compete with each "
        "other. Classes lie along the last axis; use axis=-1"
    )


def _along_rows(x: object) -> bool:
    """Whether `x` comes straight from a softmax or its logarithm, which work along rows."""
    return isinstance(x, Node) and x.origin.op.about.gives is not None


def _normalised_across_samples(q: np.ndarray) -> bool:
    axes = [*range(q.ndim - 1), None] if q.ndim > 1 else []
    return any(sums_to_one(q, axis) for axis in axes)
