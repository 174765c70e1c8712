"""What a result with no gradient still knows of its making, though it keeps no graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .graph import Node, snapshot
from .modes import recording

ATTRIBUTES = ("_cut_at", "_logits")


def note(y: Node, inputs: Sequence[Any], options: Mapping[str, Any]) -> None:
    """Note which operation, such as argmax, lost the gradient, and the logits of a sigmoid."""
    op, first = y.origin.op, inputs[0]
    for x in inputs if recording.get() else ():
        if cut_at := op.name if getattr(x, "requires_grad", False) else getattr(x, "_cut_at", ""):
            vars(y)["_cut_at"] = cut_at
    if op.about.gives == "probability" and isinstance(first, Node):
        vars(y)["_logits"] = snapshot(first)
    elif op.about.role == "moves" and hasattr(first, "_logits"):
        others = (x.value if isinstance(x, Node) else x for x in inputs[1:])
        vars(y)["_logits"] = op.compute([first._logits, *others], options)
    elif op.name in ("cast", "clone", "detach") and isinstance(first, Node):
        is_sigmoid = first.origin.op.about.gives == "probability" and not first.is_leaf
        if (
            logits := first.origin.seen[0] if is_sigmoid else vars(first).get("_logits")
        ) is not None:
            vars(y)["_logits"] = logits


def why_cut(x: object) -> str:
    """A sentence, if `x` came from a tensor that requires gradients and yet has none."""
    if not (op := getattr(x, "_cut_at", "")):
        return ""
    return (
        f"the graph was cut at `{op}`, which passes no gradient back; give the loss the "
        "scores from before it, and keep hard choices for measuring accuracy"
    )
