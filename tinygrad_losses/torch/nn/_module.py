"""Module, its parameters and buffers, and the modules that only hold others."""

from __future__ import annotations

import textwrap
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from ...engine import memory
from ...engine.guards import parameters
from .._coverage import Strict, uncovered_in
from .._kinds import DTYPES
from .._tensor import Tensor, plain, sharing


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


class Module(Strict):
    """A function with parameters. They are its Parameter attributes, and those of its modules."""

    training = True
    _buffers: Mapping[str, bool] = {}  # each name, and whether it is saved

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        parameters.note_inputs([x.tensor for x in inputs if isinstance(x, Tensor)])
        return self.forward(*inputs, **options)

    def __getattr__(self, name: str) -> Any:
        if not hasattr(type(self), "forward") and name == "forward":
            raise NotImplementedError(f"{type(self).__name__} needs a forward method")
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

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly inside this one."""
        return ((name, x) for name, x in vars(self).items() if isinstance(x, Module))

    def named_modules(self, prefix: str = "") -> Iterator[tuple[str, Module]]:
        """This module and all inside it."""
        yield prefix, self
        for name, child in self.named_children():
            yield from child.named_modules(f"{prefix}.{name}".lstrip("."))

    def named_parameters(self) -> Iterator[tuple[str, Tensor]]:
        """Each parameter once, with its path."""
        held = self._tensors(lambda module, name, x: True)
        parameters.check_members({path: x.tensor for path, x in held})
        return _once_each(self._tensors(lambda module, name, x: isinstance(x, Parameter)))

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """Each buffer once, with its path."""
        return _once_each(self._tensors(lambda module, name, x: name in module._buffers))

    def children(self) -> Iterator[Module]:
        """The modules directly inside this one."""
        return (x for _, x in self.named_children())

    def modules(self) -> Iterator[Module]:
        """This module and all inside it."""
        return (x for _, x in _once_each(list(self.named_modules())))

    def parameters(self) -> Iterator[Tensor]:
        """Each parameter once."""
        return (x for _, x in self.named_parameters())

    def buffers(self) -> Iterator[Tensor]:
        """Each buffer once."""
        return (x for _, x in self.named_buffers())

    def _tensors(self, wanted: Callable[[Module, str, Tensor], bool]) -> list[tuple[str, Tensor]]:
        return [
            (f"{path}.{name}".lstrip("."), x)
            for path, module in self.named_modules()
            for name, x in sorted(vars(module).items(), key=lambda kv: kv[0] in module._buffers)
            if isinstance(x, Tensor) and wanted(module, name, x)
        ]

    def _state(self) -> dict[str, Tensor]:
        saved = self._tensors(lambda m, name, x: m._buffers.get(name, isinstance(x, Parameter)))
        return dict(saved)

    def state_dict(self) -> OrderedDict[str, Tensor]:
        """The parameters and buffers by path. They share the model's memory."""
        return OrderedDict(
            (path, sharing(memory.lent(x.tensor))) for path, x in self._state().items()
        )

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> Mismatch:
        """Take the values from a `state_dict`. If any does not fit, nothing is changed."""
        own = self._state()
        odd = Mismatch(
            [k for k in own if k not in state_dict], [k for k in state_dict if k not in own]
        )
        if strict and any(odd):
            raise RuntimeError(f"this state lacks {odd[0]} and has extra {odd[1]}")
        arrays = {path: plain(state_dict[path]) for path in own if path in state_dict}
        for path, array in arrays.items():
            if array.shape != own[path].shape:
                raise RuntimeError(
                    f"size mismatch for {path}: {array.shape}, not {own[path].shape}"
                )
        for path, array in arrays.items():
            memory.overwrite(own[path].tensor, array)
        return odd

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call a function on every module, the innermost first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Set the mode that Dropout and BatchNorm1d heed."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Leave training mode."""
        return self.train(False)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, or fill them with zeros."""
        for p in (x.tensor for x in self.parameters()):
            p.grad = None if set_to_none or p.grad is None else np.zeros_like(p.grad)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or thaw every parameter."""
        for p in self.parameters():
            p.requires_grad = requires_grad
        return self

    def to(self, *targets: Any, **options: Any) -> Self:
        """Convert the floating parameters and buffers. Only the CPU is a device."""
        sharing(np.zeros(0)).to(*targets, **options)
        for x in (*self.parameters(), *self.buffers()):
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

    def __repr__(self) -> str:
        lines = "".join(f"\n({name}): {child!r}" for name, child in self.named_children())
        inside = f"{textwrap.indent(lines, '  ')}\n" if lines else self.extra_repr()
        return f"{type(self).__name__}({inside})"


def _once_each(named: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    first = {id(x): path for path, x in reversed(named)}
    return ((path, x) for path, x in named if first[id(x)] == path)


class ModuleList(Module):
    """Modules in a list, whose parameters count as the holder's."""

    def __init__(self, modules: Any = ()) -> None:
        self.extend(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        if not isinstance(module, Module):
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
