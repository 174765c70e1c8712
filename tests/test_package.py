import ast
import inspect
import re
import subprocess
import sys
import tracemalloc
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pytest

import tinygrad_losses as tl

PACKAGE = Path(tl.__file__).parent
# From the bottom up. A module may import from its own part and from those before it.
PARTS = [
    "_allocator", "_text", "_files", "_contents", "_pages", "data", "engine", "_renamed",
    "losses", "info", "module", "nn", "optim",
    "watch", "formulas", "checking", "compiler", "views",
    "torch", "playground", "practice", "study", "cli", "__main__", "__init__",
]  # fmt: skip
LAYER = {name: height for height, name in enumerate(PARTS)}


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
            assert home != "data" or rest[0] in ("data", "_text")
        elif home != "_pages" and LAYER[home] <= LAYER["compiler"]:
            assert top in ("numpy", "typing_extensions") or top in sys.stdlib_module_names


def test_importing_the_package_loads_numpy_alone():
    program = (
        "import sys, numpy; before = set(sys.modules); import tinygrad_losses; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded - sys.stdlib_module_names - {"numpy"} == {"tinygrad_losses"}


def test_every_public_name_has_its_own_docstring_and_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    for module in (tl, tl.info, tl.nn, tl.optim, tl.data, tl.study):
        for name in module.__all__:
            thing = getattr(module, name)
            assert thing.__doc__ and thing.__doc__ != type(thing).__doc__, name
            assert not thing.__doc__.startswith("The operation"), name
            assert re.search(rf"`(\w+\.)?{name}[`(]|`tl\.{name}`|`{name}\.", reference), name
            members = vars(thing).items() if isinstance(thing, type) else []
            for key, member in members:
                if key[0] != "_" and key != "forward" and inspect.isfunction(member):
                    assert member.__doc__ and re.search(rf"[.`]{key}\b", reference), (name, key)


def test_the_type_checker_knows_a_tensor_from_an_array(tmp_path):
    api = pytest.importorskip("mypy.api")
    program = """
from typing import assert_type
import numpy as np
import tinygrad_losses as tl
x = tl.Tensor([1.0, 2.0])
assert_type(tl.softmax(x), tl.Tensor)
assert_type(tl.exp(x) * 2 + x.sum(), tl.Tensor)
assert_type(tl.cross_entropy(x, 1), tl.Tensor)
assert_type(tl.softmax([1.0, 2.0]), np.ndarray)
"""
    report, _, status = api.run(["--cache-dir", str(tmp_path), "--config-file=", "-c", program,
                                 "--follow-imports=silent"])  # fmt: skip
    assert status == 0, report


def peak_memory(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_loop_over_a_tensor_takes_memory_in_proportion(create_graph):
    def used(length):
        x = tl.Tensor(np.ones(length), requires_grad=True)
        x.data -= 0.5
        return peak_memory(lambda: tl.grad(sum(v * v for v in x), x, create_graph))

    assert used(2000) < 5 * used(500)


def test_cross_entropy_with_labels_builds_no_table_of_classes():
    logits = tl.Tensor(np.zeros((4, 5000)), requires_grad=True)
    peak = peak_memory(lambda: tl.cross_entropy(logits, [0, 1, 2, 3]).backward())
    assert peak < 10 * logits.data.nbytes
