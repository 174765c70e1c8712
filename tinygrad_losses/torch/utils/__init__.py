"""torch.utils."""

from .._coverage import uncovered_in
from . import data

__all__ = ["data"]
__getattr__ = uncovered_in("torch.utils", __all__)
