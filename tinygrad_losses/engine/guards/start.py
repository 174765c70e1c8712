"""Why a backward pass cannot start."""

from __future__ import annotations

import numpy as np

from ..graph import Node


def check_start(output: object, seed: np.ndarray | None) -> None:
    """The output needs gradients, and is one number unless its own gradient is given."""
    if not (isinstance(output, Node) and output.requires_grad):
        raise RuntimeError(
            "nothing here requires gradients; create the inputs with "
            "Tensor(..., requires_grad=True) and compute the result outside no_grad()"
        )
    if seed is None and output.size != 1:
        raise ValueError(
            f"the backward pass starts from one number, but this tensor has shape "
            f"{output.shape}; take its .sum() or .mean(), or call backward(gradient)"
        )
    if seed is not None and seed.shape != output.shape:
        raise ValueError(f"gradient has shape {seed.shape}; it needs the tensor's, {output.shape}")
