"""How each operation's forward function is written in NumPy. There are no derivatives here."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from ..engine import arrays, elementwise, kernels, reductions
from ..engine.op import Node

INFIX = {
    np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/", np.power: "**", np.matmul: "@",
    np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=", np.equal: "==",
    np.not_equal: "!=", np.bitwise_and: "&", np.bitwise_or: "|",
}  # fmt: skip

# {0}, {1}: an input. {all}: all of them. {along}: the axis and keepdims, where they matter.
_TEMPLATES: dict[Any, str] = {
    **{function: f"{{0}} {symbol} {{1}}" for function, symbol in INFIX.items()},
    np.negative: "-{0}",
    np.invert: "~{0}",
    np.square: "{0} ** 2",
    np.abs: "np.abs({0})",
    arrays.detach.forward: "{0}",
    np.where: "np.where({all})",
    elementwise.clip_op.forward: "np.clip({all})",
    elementwise.relu.forward: "np.maximum({0}, 0)",
    elementwise.softplus.forward: "np.logaddexp(0, {0})",
    arrays.cast.forward: "np.array({0}, {dtype})",
    arrays.reshape_op.forward: "{0}.reshape({shape})",
    arrays.transpose_op.forward: "{0}.transpose({axes})",
    arrays.broadcast_op.forward: "np.full({shape}, {0})",
    arrays.concatenate_op.forward: "np.concatenate([{all}], axis={axis})",
    arrays.stack_op.forward: "np.stack([{all}], axis={axis})",
    arrays.index_op.forward: "{0}[{key}]",
    reductions.sum_op.forward: "{0}.sum({along})",
    reductions.mean_op.forward: "{0}.sum({along}) / {count}",
    reductions.max_op.forward: "{0}.max({along})",
    reductions.min_op.forward: "{0}.min({along})",
    reductions.argmax_op.forward: "{0}.argmax({along})",
}
_VIEWS = (*arrays.REARRANGING, arrays.detach.forward)

# The functions that are printed in full below the step.
HELPERS: dict[str, Callable[..., Any]] = {
    name: function
    for module in (kernels, checks)
    for name, function in vars(module).items()
    if getattr(function, "__module__", None) == module.__name__
}


def forward_of(node: Node) -> Callable[..., Any]:
    assert node.op is not None
    return node.op.forward


def spell(node: Node, inputs: list[str]) -> str | None:
    """The expression for `node`, given those for its inputs. None for a user's own function."""
    forward, options = forward_of(node), node.options
    if not is_spelled(node):
        return None
    if forward not in _TEMPLATES:
        name = forward.__name__ if forward in HELPERS.values() else f"np.{forward.__name__}"
        return f"{name}({', '.join(inputs + [f'{k}={literal(v)}' for k, v in options.items()])})"
    if options.get("axes") == (1, 0):
        return f"{inputs[0]}.T"
    fields = {name: literal(value) for name, value in options.items()}
    if "keepdims" in options:
        given = (k for k, v in options.items() if v is not None and v is not False)
        fields["along"] = ", ".join(f"{k}={fields[k]}" for k in given)
        fields["count"] = str(reductions.count(node.seen[0], options["axis"]))
    if forward is arrays.index_op.forward:
        parts = zip(node.inputs[1:], inputs[1:], strict=True)
        fields["key"] = (
            ", ".join(slice_text(x) if isinstance(x, slice) else s for x, s in parts) or "()"
        )
    return _TEMPLATES[forward].format(*inputs, all=", ".join(inputs), **fields)


def is_spelled(node: Node) -> bool:
    """Whether NumPy alone can compute the node."""
    forward = forward_of(node)
    if isinstance(forward, np.ufunc):
        return getattr(np, forward.__name__, None) is forward and not node.options
    return forward in _TEMPLATES or forward in HELPERS.values()


def is_new_array(node: Node) -> bool:
    """Whether the node's code is sure to make an array that shares no memory with another."""
    return (
        bool(node.inputs) and node.ndim > 0 and is_spelled(node) and forward_of(node) not in _VIEWS
    )


def shape_may_vary(node: Node) -> bool:
    """Whether other values could give the node another shape, as they can for x[x > 0]."""
    if forward_of(node) is arrays.index_op.forward:
        return any(isinstance(x, Node) and x.dtype == bool for x in node.inputs[1:])
    return not is_spelled(node)


def literal(value: Any) -> str:
    """Source for a number, a small array, a part of an index or an option."""
    if isinstance(value, np.ndarray):
        if value.ndim == 0:
            return f"{literal(value.dtype)}({literal(value.item())})"
        return f"np.array({literal(value.tolist())}, {literal(value.dtype)})"
    if isinstance(value, np.dtype):
        return f"np.{value.type.__name__}"
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(f'{literal(item)}, ' for item in value)})"
    if isinstance(value, slice):
        return f"slice({', '.join(_bounds(value, 'None'))})"
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return "..." if value is ... else repr(value)


def _bounds(part: slice, absent: str) -> list[str]:
    return [absent if n is None else str(int(n)) for n in (part.start, part.stop, part.step)]


def slice_text(part: slice) -> str:
    """A slice as it is written inside square brackets."""
    return ":".join(_bounds(part, "")[: 2 if part.step is None else 3])
