"""Module, its parameters and buffers, and the modules that only hold others."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ..._contents import Members
from ...engine.graph import writable
from ...engine.operands import unwrapped
from ...module import Kind, find, is_of_kind, load, unpaired
from ...module import Module as Base
from .._coverage import Strict, uncovered_in
from .._kinds import DTYPES
from .._tensor import Tensor, plain, sharing, wrap


class Parameter(Tensor):
    """A tensor that a module counts among its parameters."""

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        self._tensor = type(data.tensor)(plain(data))
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Mismatch(NamedTuple):
    """What `load_state_dict` could not pair."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        return f"_IncompatibleKeys{tuple(self)}" if any(self) else "<All keys matched successfully>"


class Module(Base, Strict):
    """A function with parameters. They are its Parameter attributes, and those of its modules."""

    _buffers: Mapping[str, bool] = {}  # each name, and whether it is saved
    _train_is_called = True

    def __getattr__(self, name: str) -> Any:
        return uncovered_in(type(self).__name__, [*dir(type(self)), *vars(self)])(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(
                f"{name} is a Parameter, and a plain tensor in its place would never train; "
                f"change it in place under no_grad(), or wrap the new one in nn.Parameter"
            )
        super().__setattr__(name, value)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Hold a tensor that is part of the state, but is not trained."""
        self._buffers = {**self._buffers, name: persistent}
        setattr(self, name, tensor)

    def add_module(self, name: str, module: Any) -> None:
        """Hold a module, or a parameter, under this name."""
        setattr(self, name, module)

    register_parameter = add_module

    def _held_directly(self, kind: Kind) -> Members:
        """As in PyTorch: parameters, then buffers, then modules, and nothing that is in a list."""
        attributes = vars(self).items()
        for name, x in sorted(attributes, key=lambda pair: pair[0] in self._buffers):
            if self._is_of_kind(name, x, kind):
                yield name, x
        yield from ((name, x) for name, x in attributes if isinstance(x, Base))

    def _is_of_kind(self, name: str, x: object, kind: Kind) -> bool:
        if not isinstance(x, Tensor):
            return is_of_kind(x, kind)  # one of tl's
        is_saved = self._buffers.get(name, isinstance(x, Parameter))
        kinds = {"tensors": True, "parameters": isinstance(x, Parameter), "state": is_saved}
        return kinds.get(kind, False)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly inside this one."""
        return iter(self._held_directly("modules"))

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, Module]]:
        """This module and all inside it."""
        yield prefix, self
        yield from ((f"{prefix}.{p}".lstrip("."), x) for p, x in find(self, "modules").items())

    def named_parameters(self) -> Iterator[tuple[str, Tensor]]:  # type: ignore[override]
        """Each parameter once, with its path."""
        return ((path, wrap(x)) for path, x in find(self, "parameters").items())

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """Each buffer once, with its path."""
        holders = dict(self.named_modules())
        for path, x in find(self, "tensors").items():
            holder, _, name = path.rpartition(".")
            if name in getattr(holders.get(holder), "_buffers", ()):
                yield path, x

    def children(self) -> Iterator[Module]:
        """The modules directly inside this one."""
        return (x for _, x in self.named_children())

    def modules(self) -> Iterator[Module]:
        """This module and all inside it."""
        return (x for _, x in self.named_modules())

    def parameters(self) -> Iterator[Tensor]:  # type: ignore[override]
        """Each parameter once."""
        return (x for _, x in self.named_parameters())

    def buffers(self) -> Iterator[Tensor]:
        """Each buffer once."""
        return (x for _, x in self.named_buffers())

    def state_dict(self) -> OrderedDict[str, Tensor]:  # type: ignore[override]
        """The parameters and buffers by path. They share the model's memory."""
        state = find(self, "state", once=False)
        return OrderedDict((path, sharing(writable(unwrapped(x)))) for path, x in state.items())

    def load_state_dict(  # type: ignore[override]
        self, state_dict: Mapping[str, Any], strict: bool = True
    ) -> Mismatch:
        """Take the values from a `state_dict`. If any does not fit, nothing is changed."""
        own = find(self, "state", once=False)
        odd = Mismatch(*unpaired(self, own, state_dict))
        if strict and any(odd):
            raise RuntimeError(f"this state lacks {odd[0]} and has extra {odd[1]}")
        arrays = {path: plain(state_dict[path]) for path in own if path in state_dict}
        load(own, arrays, RuntimeError)
        return odd

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call a function on every module, the innermost first."""
        _apply(fn, self)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, or fill them with zeros."""
        for p in (x.tensor for x in self.parameters()):
            p.grad = None if set_to_none or p.grad is None else np.zeros_like(p.grad)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or thaw every parameter."""
        for p in self.parameters():
            vars(p.tensor)["_is_parameter"] = True  # once frozen, one of tl's looks like a buffer
        for x in map(unwrapped, find(self, "tensors").values()):
            if "_is_parameter" in vars(x):
                wrap(x).requires_grad = requires_grad
        return self

    def to(self, *targets: Any, **options: Any) -> Self:
        """Convert the floating parameters and buffers. Only the CPU is a device."""
        sharing(np.zeros(0)).to(*targets, **options)
        for x in (*map(wrap, find(self, "state").values()), *self.buffers()):
            if x.dtype.is_floating_point:
                x.tensor.value = x.to(*targets, **options).tensor.value
        return self

    def cpu(self) -> Self:
        """It is there already."""
        return self

    def double(self) -> Self:
        """Convert to float64."""
        return self.to(DTYPES["float64"])

    def float(self) -> Self:
        """Convert to float32."""
        return self.to(DTYPES["float32"])

    def extra_repr(self) -> str:
        """The settings that printing shows."""
        return ""

    def _settings(self) -> str:
        return self.extra_repr()


def _apply(fn: Callable[[Any], object], module: Base) -> None:
    for _, child in module._held_directly("modules"):
        _apply(fn, child)
    fn(module)


class ModuleList(Module):
    """Modules in a list, whose parameters count as the holder's."""

    def __init__(self, modules: Any = ()) -> None:
        self.extend(modules)

    def append(self, module: Base) -> Self:
        """Add a module at the end."""
        if not isinstance(module, Base):
            raise TypeError(f"{module!r} is not a module; write nn.ReLU(), with its brackets")
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Any) -> Self:
        """Add each of these at the end."""
        for module in modules:
            self.append(module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __len__(self) -> int:
        return len([*self.children()])

    def __getitem__(self, key: Any) -> Any:
        chosen = [*self][key]
        if not isinstance(key, slice):
            return chosen
        return Sequential(*chosen) if isinstance(self, Sequential) else ModuleList(chosen)

    def __setitem__(self, position: int, module: Module) -> None:
        self.add_module([name for name, _ in self.named_children()][position], module)


class Sequential(ModuleList):
    """Modules applied one after another."""

    def __init__(self, *modules: Any) -> None:
        if len(modules) == 1 and isinstance(modules[0], dict):
            vars(self).update(modules[0])
        else:
            self.extend(modules)

    def forward(self, input: Any) -> Any:
        """Each module's output is the next one's input."""
        for module in self:
            input = module(input)
        return input
