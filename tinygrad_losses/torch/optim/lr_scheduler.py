"""torch.optim.lr_scheduler."""

from __future__ import annotations

from typing import Any

from .._coverage import Strict, uncovered_in

__all__ = ["StepLR"]
__getattr__ = uncovered_in("torch.optim.lr_scheduler", __all__)


class StepLR(Strict):
    """Multiplies each group's rate by `gamma` after every `step_size` steps."""

    def __init__(self, optimizer: Any, step_size: int, gamma: float = 0.1) -> None:
        self.optimizer, self.step_size, self.gamma, self.last_epoch = optimizer, step_size, gamma, 0

    def step(self) -> None:
        """Count one epoch."""
        self.last_epoch += 1
        if self.last_epoch % self.step_size == 0:
            for group in self.optimizer.param_groups:
                group["lr"] *= self.gamma

    def get_last_lr(self) -> list[float]:
        """Each group's present rate."""
        return [group["lr"] for group in self.optimizer.param_groups]
