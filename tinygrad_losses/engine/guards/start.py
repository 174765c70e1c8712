"""Why a backward pass cannot start."""

from __future__ import annotations

import numpy as np

from ..graph import Node
from .leaks import check_leaks
from .notes import cut_by


def check_start(output: object, seed: np.ndarray | None) -> None:
    """The output needs gradients, and is one number unless its own gradient is given."""
    if not (isinstance(output, Node) and output.requires_grad):
        raise RuntimeError(
            why_cut(output)
            or "nothing here requires gradients; create the inputs with "
            "Tensor(..., requires_grad=True), use them and not their .data, and compute the "
            "result outside no_grad()"
        )
    if seed is None and output.size != 1:
        raise ValueError(
            f"the backward pass starts from one number, but this tensor has shape "
            f"{output.shape}; take its .sum() or .mean(), or call backward(gradient)"
        )
    if seed is not None and seed.shape != output.shape:
        raise ValueError(f"gradient has shape {seed.shape}; it needs the tensor's, {output.shape}")
    check_leaks(output)


def why_cut(x: object) -> str:
    """A sentence, if `x` came from a tensor that requires gradients and yet has none."""
    return cut_by(x) and (
        f"the graph was cut at `{cut_by(x)}`, which passes no gradient back; give the loss the "
        "scores from before it, and keep hard choices for measuring accuracy"
    )
