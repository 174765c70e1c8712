"""Tensors as PyTorch prints them."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from ._kinds import default

WIDTH, MOST_ELEMENTS, EDGE = 80, 1000, 3
# grad_fn is the function's name in capitals, except for these.
_MADE_BY = {
    "matmul": "Mm", "linear": "Addmm", "cross_entropy": "NllLoss", "l1_loss": "Mean",
    "square": "Pow", "clamp": "ClampBackward1", "norm": "LinalgVectorNorm", "to": "ToCopy",
    "kl_div": "Div", "layer_norm": "NativeLayerNorm", "batch_norm": "NativeBatchNorm",
    "dropout": "Mul",
}  # fmt: skip


class Made:
    """What `grad_fn` shows. `tl.draw` and `tl.explain` show the graph itself."""

    def __init__(self, function: str) -> None:
        self._name = _MADE_BY.get(function) or re.sub(
            "(?:^|_)(.)", lambda m: m[1].upper(), function
        )
        self._name += "" if "Backward" in self._name or function == "CopySlices" else "Backward0"

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<{self._name}>"


def printed(values: np.ndarray, notes: list[str]) -> str:
    """tensor(values, notes)."""
    if values.dtype not in (default.dtype, np.int64, np.bool_)[: 3 if values.size else 1]:
        notes = [f"dtype=torch.{values.dtype.name}", *notes]
    if values.size == 0:
        text = "[]"
        if values.ndim > 1:
            notes = [f"size={values.shape}", *notes]
    else:
        shortened = values.size > MOST_ELEMENTS
        ends = (np.r_[:EDGE, -EDGE:0] if n > 2 * EDGE else np.arange(n) for n in values.shape)
        shown = values[np.ix_(*ends)] if shortened else values
        text = _nested(values, *_style(shown), shortened, len("tensor("))
    text = f"tensor({text}"
    for note in notes:
        last_line = len(text) - text.rfind("\n") + 1
        text += f",\n       {note}" if last_line + len(note) + 2 > WIDTH else f", {note}"
    return f"{text})"


def _style(values: np.ndarray) -> tuple[Callable[[np.ndarray], str], int]:
    """One format for all the elements, and the width of a column."""
    if values.dtype.kind != "f":
        return lambda x: str(x.item()), max(len(str(x)) for x in values.ravel().tolist())
    usual = values[np.isfinite(values) & (values != 0)].astype(float)
    whole, sizes = bool((usual == np.ceil(usual)).all()), abs(usual)
    scientific = bool(usual.size) and (
        sizes.max() / sizes.min() > 1000 or sizes.max() > 1e8 or sizes.min() < 1e-4
    )
    spec = ".4e" if scientific else "#.0f" if whole else ".4f"
    return lambda x: format(x.item(), spec), max((len(format(x, spec)) for x in usual), default=1)


def _nested(
    values: np.ndarray, style: Callable[[np.ndarray], str], width: int, short: bool, indent: int
) -> str:
    if values.ndim == 0:
        return style(values)
    cut = short and len(values) > 2 * EDGE
    parts = [*values[:EDGE], None, *values[-EDGE:]] if cut else list(values)
    gap = "\n" * max(values.ndim - 1, 1) + " " * (indent + 1)
    if values.ndim > 1:
        rows = ("..." if v is None else _nested(v, style, width, short, indent + 1) for v in parts)
        return f"[{f',{gap}'.join(rows)}]"
    cells = [" ..." if v is None else style(v).rjust(width) for v in parts]
    count = max(1, (WIDTH - indent) // (width + 2))
    lines = (", ".join(cells[i : i + count]) for i in range(0, len(cells), count))
    return f"[{f',{gap}'.join(lines)}]"
