"""torch.optim: our optimisers, with their settings in `param_groups`."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any

import numpy as np

from ... import optim as ours
from ...engine import events
from ...engine.graph import assign
from ...engine.modes import recording, setting
from ...engine.op import SILENT
from ...engine.operands import unwrapped
from .._coverage import Strict, only, uncovered_in
from .._tensor import Tensor, forget_gradients, plain, sharing
from . import lr_scheduler

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]
__getattr__ = uncovered_in("torch.optim", __all__)

# A group may hold any key, but these would change PyTorch's step.
_UNCOVERED = {"amsgrad", "centered", "dampening", "decoupled_weight_decay", "maximize"}


class Optimizer(Strict):
    """Groups of parameters, each with its settings. An optimiser of one's own adds `step`."""

    def __init__(self, params: Any, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params is a list of tensors, not one tensor; write [w]")
        given = list(params)
        self.defaults, self.param_groups = defaults, list[dict[str, Any]]()
        for group in given if given and isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)
        self.state: dict[Tensor, Any] = defaultdict(dict)

    def __getattr__(self, name: str) -> Any:
        return uncovered_in("Optimizer", [*dir(type(self)), *vars(self)])(name)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        params = param_group["params"]
        listed = [params] if isinstance(params, Tensor) else list(params)
        param_group["params"] = [p[1] if isinstance(p, tuple) else p for p in listed]  # named ones
        if not set(self._params()).isdisjoint(map(unwrapped, param_group["params"])):
            raise ValueError("a parameter is in two groups; put each in one")
        param_group.update(self.defaults | param_group)
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        forget_gradients(self._params(), set_to_none)

    def state_dict(self) -> dict[str, Any]:
        """The groups and what is remembered, with each parameter as its number."""
        numbers, states = {p: n for n, p in enumerate(self._params())}, self._states()
        groups = [
            g | {"params": [numbers[unwrapped(p)] for p in g["params"]]} for g in self.param_groups
        ]
        state = {number: states[p] for p, number in numbers.items() if p in states}
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        own, saved = self.param_groups, copy.deepcopy(state_dict)
        if [len(g["params"]) for g in own] != [len(g["params"]) for g in saved["param_groups"]]:
            raise ValueError("this state is from an optimiser with other groups of parameters")
        params = [p for group in own for p in group["params"]]
        self._take_states({params[number]: state for number, state in saved["state"].items()})
        self.param_groups = [
            new | {"params": old["params"]}
            for old, new in zip(own, saved["param_groups"], strict=True)
        ]

    def _states(self) -> dict[Any, Any]:
        return {unwrapped(p): state for p, state in self.state.items()}

    def _take_states(self, states: dict[Any, Any]) -> None:
        self.state = defaultdict(dict, states)

    def _params(self) -> list[Any]:
        return [unwrapped(p) for group in self.param_groups for p in group["params"]]


class _BuiltIn(Optimizer):
    """Each step reads `param_groups` anew, and hands each group's settings to one of ours."""

    _STATE: tuple[str, ...]  # PyTorch's names for what ours remembers of a parameter

    def __init__(self, kind: type[ours.Optimizer], params: Any, **defaults: Any) -> None:
        super().__init__(params, defaults)
        del self.state  # ours keeps it, and an empty one would mislead
        self._ours = kind(self._params(), **defaults)

    def step(self, closure: Any = None) -> Any:
        """Update every parameter that has a gradient, and return what `closure` gives."""
        loss = closure and setting(recording, True)(closure)()
        for group in self.param_groups:
            for key in _UNCOVERED.intersection(group):
                only(key, group[key], 0 if key == "dampening" else False)
            if group.get("momentum") and len({*group["params"]}) < len(group["params"]):
                raise ValueError("momentum for a parameter that is listed twice is not covered")
        for listener in events.step_starts:
            listener(self._params())
        SILENT.copy().run(self._update_groups)
        if "_shown" in vars(self):
            self._states()
        return loss

    def _update_groups(self) -> None:
        for group in self.param_groups:
            for key in self.defaults:
                setattr(self._ours, key, float(group[key]) if key == "lr" else group[key])
            for p in map(unwrapped, group["params"]):
                if p.grad is not None:
                    self._update(p)

    def _update(self, p: Any) -> None:
        self._ours._update(p)

    def _states(self) -> dict[Any, Any]:
        """Each stays the same dict, since in PyTorch a `state_dict` follows the later steps."""
        states = vars(self).setdefault("_shown", {})
        for p, kept in self._kept().items():
            arrays = map(np.array, kept if len(self._STATE) > 1 else [kept])
            states.setdefault(p, {}).update(zip(self._STATE, map(sharing, arrays), strict=True))
        return dict(states)

    def _take_states(self, states: dict[Any, Any]) -> None:
        kept = {}
        for p, state in states.items():
            values = [int(state[k]) if k == "step" else plain(state[k]) for k in self._STATE]
            kept[unwrapped(p)] = tuple(values) if len(values) > 1 else values[0]
        vars(self).pop("_shown", None)
        self._kept().clear()
        self._kept().update(kept)

    def _kept(self) -> Any:
        return getattr(self._ours, "_velocity" if isinstance(self, SGD) else "_moments")


class SGD(_BuiltIn):
    """Gradient descent, with momentum."""

    _STATE = ("momentum_buffer",)

    def __init__(
        self, params: Any, lr: float = 1e-3, momentum: float = 0, *, weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(
            ours.SGD, params, lr=lr, momentum=momentum, weight_decay=weight_decay, nesterov=nesterov
        )


class Adam(_BuiltIn):
    """Adam, whose weight decay is added to the gradient."""

    _STATE = ("step", "exp_avg", "exp_avg_sq")

    def __init__(
        self, params: Any, lr: float = 1e-3, betas: Any = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:  # fmt: skip
        super().__init__(ours.Adam, params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)


class AdamW(Adam):
    """Adam, whose weight decay shrinks the weights directly."""

    def __init__(
        self, params: Any, lr: float = 1e-3, betas: Any = (0.9, 0.999), eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:  # fmt: skip
        super().__init__(params, lr, betas, eps, weight_decay)

    def _update(self, p: Any) -> None:
        decay, self._ours.weight_decay = self._ours.weight_decay, 0
        assign(p, p.value - self._ours.lr * decay * p.value)
        self._ours._update(p)
        self._ours.weight_decay = decay


class RMSprop(_BuiltIn):
    """The gradient, divided by its running root mean square."""

    _STATE = ("square_avg", "momentum_buffer")

    def __init__(
        self, params: Any, lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8,
        weight_decay: float = 0, momentum: float = 0,
    ) -> None:  # fmt: skip
        settings = {"alpha": alpha, "eps": eps, "weight_decay": weight_decay, "momentum": momentum}
        super().__init__(ours.RMSprop, params, lr=lr, **settings)
