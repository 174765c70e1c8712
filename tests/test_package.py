import ast
import subprocess
import sys
import tracemalloc
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

import tinygrad_losses as tl

PACKAGE = Path(tl.__file__).parent
# From the bottom up. A module may import from its own layer and from those before it.
LAYERS = [
    ["text", "files"],
    ["engine"],
    ["checks", "mistakes", "losses", "info", "nn", "optim", "differences", "gradient_check"],
    ["compiler"],
    ["views"],
    ["data"],
    ["study"],
    ["cli", "__main__", "__init__"],
]
LAYER = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: path.name)
def test_imports_point_down(path):
    home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for top, *rest in imports(path):
        if top == PACKAGE.name and rest != ["__version__"]:
            assert LAYER[rest[0]] <= LAYER[home]
            assert home != "data" or rest[0] in ("data", "text")
        elif home == "data" or LAYER[home] <= LAYER["compiler"]:
            assert top == "numpy" or top in sys.stdlib_module_names


def test_importing_the_package_loads_numpy_alone():
    program = (
        "import sys, numpy; before = set(sys.modules); import tinygrad_losses; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded - sys.stdlib_module_names - {"numpy"} == {"tinygrad_losses"}


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    for module in (tl, tl.info, tl.nn, tl.optim, tl.data, tl.study):
        for name in module.__all__:
            assert getattr(module, name) is not None and name in reference


def peak_memory(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_cross_entropy_with_labels_builds_no_table_of_classes():
    logits = tl.Tensor(np.zeros((4, 5000)), requires_grad=True)
    peak = peak_memory(lambda: tl.cross_entropy(logits, [0, 1, 2, 3]).backward())
    assert peak < 10 * logits.data.nbytes
