"""The losses that can be compared. Each takes logits and labels, and averages over samples."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from ..engine.backprop import backpropagate, seed_for
from ..engine.op import Value, recording, setting
from ..engine.softmax import softmax
from ..engine.tensor import Tensor
from ..losses import cross_entropy, kl_loss, mae_loss, mse_loss, one_hot
from ..text import printable

Loss: TypeAlias = Callable[[Tensor, Value], Value]
Losses: TypeAlias = str | Iterable[str | Loss] | Mapping[str, str | Loss]

BUILT_IN: dict[str, Loss] = {
    "ce": cross_entropy,
    "mse": lambda logits, labels: mse_loss(softmax(logits), one_hot(labels, logits.shape[-1])),
    "mae": lambda logits, labels: mae_loss(softmax(logits), one_hot(labels, logits.shape[-1])),
    "kl": kl_loss,
    "mse-logits": lambda logits, labels: mse_loss(logits, one_hot(labels, logits.shape[-1])),
}


def title(name: str) -> str:
    """A loss's name as it is shown."""
    if name in BUILT_IN:
        return name.upper().replace("-LOGITS", " on logits")
    return printable(name).lstrip("_")  # a legend would skip a name that starts with one


def chosen(losses: Losses) -> dict[str, Loss]:
    """Functions by name, from built-in names and users' functions."""
    if isinstance(losses, Mapping):
        pairs = list(losses.items())
    else:
        listed = [losses] if isinstance(losses, str) or callable(losses) else list(losses)
        pairs = [(x if isinstance(x, str) else getattr(x, "__name__", "own"), x) for x in listed]
    functions = {}
    for name, loss in pairs:
        if not callable(loss) and loss not in BUILT_IN:
            raise ValueError(f"there is no loss {loss!r}; choose from {', '.join(BUILT_IN)}")
        if name in functions:
            raise ValueError(f"the loss {name!r} is listed twice; give each loss its own name")
        functions[name] = loss if callable(loss) else BUILT_IN[loss]
    if not functions:
        raise ValueError(f"there are no losses to compare; choose from {', '.join(BUILT_IN)}")
    return functions


def gradients_at(loss: Loss, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The loss's gradient on the logits, for each of the batches stacked along the first axis."""
    if loss in BUILT_IN.values():
        # These average over every axis. Multiplying by the number of batches undoes that one.
        return _gradient(loss, logits, labels, times=len(logits))
    return np.array(
        [_gradient(loss, *batch, times=1) for batch in zip(logits, labels, strict=True)]
    )


def _gradient(loss: Loss, logits: np.ndarray, labels: np.ndarray, times: int) -> np.ndarray:
    x = Tensor(logits, requires_grad=True)
    with setting(recording, True):
        value = loss(x, labels)
    return np.asarray(backpropagate(value, times * seed_for(value)).get(x, 0 * logits))
