"""A pickle names the module of each function and class in it. These modules have moved since."""

import sys

from .engine import isolation
from .engine.ops import arrays, elementwise, reductions, softmax

for _old, _module in {
    "engine.arrays": arrays,
    "engine.elementwise": elementwise,
    "engine.reductions": reductions,
    "engine.softmax": softmax,
    "engine.guards.rules": isolation,
}.items():
    sys.modules[f"{__package__}.{_old}"] = _module
