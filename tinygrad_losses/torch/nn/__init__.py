"""torch.nn."""

from .._coverage import uncovered_in
from . import functional, init, utils
from ._containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from ._layers import STATELESS, BatchNorm1d, Embedding, LayerNorm, LazyLinear, Linear
from ._module import Module, Parameter

__all__ = [
    "BatchNorm1d", "Embedding", "LayerNorm", "LazyLinear", "Linear", "Module", "ModuleDict",
    "ModuleList", "Parameter", "ParameterDict", "ParameterList", "Sequential", "functional", "init",
    "utils",
]  # fmt: skip
__all__ += [*STATELESS]
globals().update(STATELESS)
__getattr__ = uncovered_in("torch.nn", __all__)
