"""torch.nn.utils."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._coverage import strict, uncovered_in
from .._tensor import Tensor, sharing

__all__ = ["clip_grad_norm_", "clip_grad_value_"]
__getattr__ = uncovered_in("torch.nn.utils", __all__)


@strict
def clip_grad_norm_(parameters: Any, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Shrink the gradients so that their joint norm is at most `max_norm`. Returns the old norm."""
    gradients = _gradients(parameters)
    joined = np.concatenate([np.zeros(1, np.float32), *(g.ravel() for g in gradients)])
    total = np.linalg.norm(joined, float(norm_type))
    for gradient in gradients:
        gradient *= min(float(max_norm / (total + 1e-6)), 1.0)
    return sharing(np.asarray(total))


@strict
def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    for gradient in _gradients(parameters):
        gradient.clip(-clip_value, clip_value, out=gradient)


def _gradients(parameters: Any) -> list[np.ndarray]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [p.grad._memory for p in listed if p.grad is not None]
