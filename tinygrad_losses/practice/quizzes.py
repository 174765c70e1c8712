"""`quiz`: worksheets on a topic, each with numbers of its own that are kind to a pencil."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._files import write_files
from ..engine.ops.arrays import pick
from ..engine.ops.elementwise import log, relu
from ..engine.ops.softmax import softmax
from ..engine.tensor import Tensor
from ..losses import mse_loss
from ..views.folding import Folding
from ..views.trace import Trace
from .attempts import Numbers, rework
from .sheets import FORMATS, Worksheet
from .slips import backward_slips

MOST_SHEETS = 200
WHOLE = (-3, -2, -1, 1, 2, 3)


class Dice:
    """Small numbers for one sheet, remembered so that no two sheets are alike."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self.drawn = rng, list[float]()

    def draw(
        self,
        name: str,
        shape: tuple[int, ...] = (),
        among: tuple[float, ...] = WHOLE,
        learned: bool = True,
    ) -> Tensor:
        """A tensor in which a vector has no ties."""
        values = self._rng.choice(np.array(among, float), shape, replace=len(shape) != 1)
        self.drawn += np.ravel(values).tolist()
        return Tensor(values, learned, name)

    def index(self, count: int) -> int:
        """One of `count` choices."""
        self.drawn.append(choice := int(self._rng.integers(count)))
        return choice


def _chain(dice: Dice) -> Tensor:
    x, w, b = (dice.draw(name, among=(-4, -3, -2, 2, 3, 4)) for name in "xwb")
    u = (w * x).named("u")
    v = (u - b).named("v")
    s = (v**2).named("s")
    return (s + dice.draw("c", learned=False) * u).named("L")


def _mse(dice: Dice) -> Tensor:
    x, target = dice.draw("X", (4, 2), learned=False), dice.draw("target", (4,), learned=False)
    prediction = (x @ dice.draw("w", (2,)) + dice.draw("b")).named("prediction")
    return (((prediction - target).named("error") ** 2).mean()).named("MSE")


def _probabilities(dice: Dice) -> Tensor:
    return softmax(dice.draw("logits", (3,), (-1, -0.5, 0, 0.5, 1, 1.5, 2))).named("q")


def _softmax(dice: Dice) -> Tensor:
    target = Tensor(np.eye(3)[dice.index(3)], name="target")
    return (((_probabilities(dice) - target).named("error") ** 2).sum()).named("L")


def _ce(dice: Dice) -> Tensor:
    true: Tensor = pick(_probabilities(dice), Tensor(dice.index(3), name="label"))
    return (-log(true.named("q_true"))).named("CE")


def _kl(dice: Dice) -> Tensor:
    mixtures = [(0.5, 0.3, 0.2), (0.1, 0.2, 0.7), (0.1, 0.6, 0.3), (0.4, 0.1, 0.5)]
    p = Tensor(mixtures[dice.index(len(mixtures))], name="p")
    return (p * log((p / _probabilities(dice)).named("ratio"))).sum().named("KL")


def _mlp(dice: Dice) -> Tensor:
    small = (-2, -1, 1, 2)
    x, target = (dice.draw(name, (2, 2), small, learned=False) for name in ("X", "target"))
    z = (x @ dice.draw("W1", (2, 2), small) + dice.draw("b1", (2,), small)).named("z")
    y = (relu(z).named("h") @ dice.draw("W2", (2, 2), small)).named("y")
    return mse_loss(y, target)


class Topic(NamedTuple):
    """A sheet's title, its graph, and the slips that its numbers must show up."""

    title: str
    build: Callable[[Dice], Tensor]
    slips: tuple[str, ...]


TOPICS = {
    "chain": Topic("The chain rule", _chain, ("sign", "scale", "lost route", "forgot upstream")),
    "mse": Topic("Mean squared error", _mse, ("sign", "scale", "unsummed broadcast")),
    "softmax": Topic("Back through a softmax", _softmax, ("diagonal softmax", "forgot upstream")),
    "ce": Topic("Cross-entropy", _ce, ("sign", "diagonal softmax", "forgot upstream")),
    "kl": Topic("KL divergence", _kl, ("sign", "diagonal softmax")),
    "mlp": Topic("A hidden layer", _mlp, ("transpose", "unsummed broadcast", "forgot upstream")),
}


def quiz(topic: str, seed: int = 0, count: int = 1) -> list[Worksheet]:
    """`count` different worksheets on chain, mse, softmax, ce, kl or mlp. A seed repeats them."""
    if topic not in TOPICS:
        raise ValueError(f"there is no topic {topic!r}; choose from {', '.join(TOPICS)}")
    if not 1 <= count <= MOST_SHEETS or seed < 0:
        raise ValueError(
            f"count is from 1 to {MOST_SHEETS} and seed from 0, not {count} and {seed}"
        )
    rng, (title, build, slips) = np.random.default_rng(seed), TOPICS[topic]
    sheets: dict[tuple[float, ...], Worksheet] = {}
    while len(sheets) < count:
        trace = Trace(build(dice := Dice(rng)))
        if tuple(dice.drawn) not in sheets and _is_kind(trace) and _shows_up(trace, slips):
            heading = f"{title}, sheet {len(sheets) + 1} of set {seed}"
            sheets[tuple(dice.drawn)] = Worksheet(Folding(trace, "named"), heading)
    return list(sheets.values())


def save_quiz(topic: str, seed: int, count: int, folder: str | os.PathLike[str]) -> None:
    """Write each sheet and its key in every format: all of them, or none."""
    files = {}
    for number, sheet in enumerate(quiz(topic, seed, count), start=1):
        for format in FORMATS:
            name = f"{topic}-{number:02}"
            files[Path(folder, f"{name}.{format}")] = sheet.written(format).encode()
            files[Path(folder, f"{name}-key.{format}")] = sheet.written(format, True).encode()
    write_files(files)


def _is_kind(trace: Trace) -> bool:
    """No number is large, nothing lies on a kink, and no gradient is nothing."""
    kinked = [node.origin.seen[0] for node in trace.operations if node.origin.op is relu]
    off_kinks = all(z.all() and 0 < (z < 0).sum() < z.size / 2 for z in kinked)
    small = all(np.abs(x).max() <= 150 for x in [*trace.values.values(), *trace.gradients.values()])
    return off_kinks and small and all(np.abs(g).max() > 0.02 for g in trace.gradients.values())


def _shows_up(trace: Trace, kinds: tuple[str, ...]) -> bool:
    """Whether every slip of these kinds clearly changes the gradient of some input.

    This picks the sheets of a seed, and those are on paper, so what it decides must never change.
    """
    right = {x: g for x, g in trace.gradients.items() if x.is_leaf}

    def hides(numbers: Numbers) -> bool:
        pairs = [(numbers["gradient", x], g) for x, g in right.items()]
        return all(
            a.shape == b.shape and np.allclose(a, b, atol=0.05 * np.abs(b).max()) for a, b in pairs
        )

    slips = (slip for slip in backward_slips(trace) if slip.kind in kinds)
    # A forgotten gradient that is only a constant may well be 1, and then nothing can show it.
    slips = (slip for slip in slips if not (slip.kind == "forgot upstream" and slip.rare))
    return not any(hides(rework(trace, slip)) for slip in slips)
