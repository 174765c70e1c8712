"""torch.optim: our optimisers, with their settings in `param_groups`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import optim as ours
from ...engine import events
from ...engine.graph import assign
from ...engine.op import SILENT
from ...engine.operands import unwrapped
from .._coverage import Strict, only, uncovered_in
from .._tensor import Tensor
from . import lr_scheduler

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]
__getattr__ = uncovered_in("torch.optim", __all__)


class Optimizer(Strict):
    """What the optimisers share. Each step reads each group's settings anew."""

    def __init__(self, kind: type[ours.Optimizer], params: Any, **defaults: Any) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params is a list of tensors, not one tensor; write [w]")
        given = list(params)
        groups = given if given and isinstance(given[0], dict) else [{"params": given}]
        self.defaults, self.param_groups = defaults, [defaults | group for group in groups]
        for group in self.param_groups:
            listed = [group["params"]] if isinstance(group["params"], Tensor) else group["params"]
            group["params"] = list(listed)
            for setting in group:
                only("a group's setting", setting, "params", "name", *defaults)
        self._ours = kind([p for group in self.param_groups for p in group["params"]], **defaults)

    def __getattr__(self, name: str) -> Any:
        return uncovered_in("Optimizer", ["defaults", "param_groups", "step", "zero_grad"])(name)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, or fill them with zeros."""
        for p in self._ours.params:
            p.grad = None if set_to_none or p.grad is None else np.zeros_like(p.grad)

    def step(self) -> None:
        """Update every parameter that has a gradient."""
        for listener in events.step_starts:
            listener(self._ours.params)
        for group in self.param_groups:
            vars(self._ours).update({setting: group[setting] for setting in self.defaults})
            params = list(dict.fromkeys(map(unwrapped, group["params"])))
            SILENT.copy().run(self._update, params)

    def _update(self, params: list[Any]) -> None:
        self._ours._update(params)


class SGD(Optimizer):
    """Gradient descent, with momentum."""

    def __init__(
        self, params: Any, lr: float = 1e-3, momentum: float = 0, *, weight_decay: float = 0
    ) -> None:
        super().__init__(ours.SGD, params, lr=lr, momentum=momentum, weight_decay=weight_decay)


class Adam(Optimizer):
    """Adam, whose weight decay is added to the gradient."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: Any = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(ours.Adam, params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)


class AdamW(Adam):
    """Adam, whose weight decay shrinks the weights directly."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: Any = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def _update(self, params: list[Any]) -> None:
        decay, self._ours.weight_decay = self._ours.lr * self._ours.weight_decay, 0
        for p in params:
            if p.grad is not None and p.requires_grad:
                assign(p, p.value - decay * p.value)
        self._ours._update(params)


class RMSprop(Optimizer):
    """The gradient, divided by its running root mean square."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
    ) -> None:
        settings = {"alpha": alpha, "eps": eps, "weight_decay": weight_decay, "momentum": momentum}
        super().__init__(ours.RMSprop, params, lr=lr, **settings)
