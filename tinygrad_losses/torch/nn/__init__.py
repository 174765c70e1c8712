"""torch.nn."""

from .._coverage import uncovered_in
from . import functional, init, utils
from ._layers import STATELESS, BatchNorm1d, Embedding, LayerNorm, Linear
from ._module import Module, ModuleList, Parameter, Sequential

__all__ = [
    "BatchNorm1d", "Embedding", "LayerNorm", "Linear", "Module", "ModuleList", "Parameter",
    "Sequential", "functional", "init", "utils",
]  # fmt: skip
__all__ += [*STATELESS]
globals().update(STATELESS)
__getattr__ = uncovered_in("torch.nn", __all__)
