"""What a quiz can be about. A topic draws numbers from a generator, and returns a loss.

A seed's sheets are on paper, so what a topic draws and which draws it keeps must never change.
"""

from __future__ import annotations

import contextlib
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from ..._plumbing.signatures import parameters_of
from ...engine.graph import Node, topological_order
from ...engine.modes import recording_constants
from ...engine.ops.arrays import pick
from ...engine.ops.elementwise import log, relu, sigmoid
from ...engine.ops.softmax import softmax
from ...engine.tensor import Tensor
from ...losses import mse_loss
from ..marking.descent import descended

Draw = Callable[[Generator], Any]
WHOLE = (-3, -2, -1, 1, 2, 3)
USUAL_SLIPS = (
    "sign", "scale", "lost route", "transpose", "unsummed broadcast", "diagonal softmax",
    "forgot upstream", "skipped derivative", "extra derivative", "wrong point", "swapped inputs",
    "wrong axis", "missing target", "updated weight",
)  # fmt: skip


class Topic(NamedTuple):
    """A sheet's `title`, its graph, the `slips` that it must show, and which draws it `suits`."""

    name: str
    title: str
    draw: Draw
    slips: tuple[str, ...] = USUAL_SLIPS
    suits: Callable[[Node], bool] = lambda loss: True


def _given(
    rng: Generator,
    name: str,
    shape: tuple[int, ...] = (),
    among: tuple[float, ...] = WHOLE,
    learned: bool = True,
) -> Tensor:
    """A tensor of numbers from `among`. Those of a vector all differ."""
    return Tensor(rng.choice(np.array(among, float), shape, replace=len(shape) != 1), learned, name)


def _value_of(name: str, loss: Node) -> np.ndarray:
    return next(x.value for x in topological_order(loss) if x.name == name)


def _chain(rng: Generator) -> Tensor:
    x, w, b = (_given(rng, name, among=(-4, -3, -2, 2, 3, 4)) for name in "xwb")
    u = (w * x).named("u")
    v = (u - b).named("v")
    s = (v**2).named("s")
    return (s + _given(rng, "c", learned=False) * u).named("L")


def _mse(rng: Generator) -> Tensor:
    x, target = _given(rng, "X", (4, 2), learned=False), _given(rng, "target", (4,), learned=False)
    prediction = (x @ _given(rng, "w", (2,)) + _given(rng, "b")).named("prediction")
    return (((prediction - target).named("error") ** 2).mean()).named("MSE")


def _probabilities(rng: Generator) -> Tensor:
    return softmax(_given(rng, "logits", (3,), (-1, -0.5, 0, 0.5, 1, 1.5, 2))).named("q")


def _softmax(rng: Generator) -> Tensor:
    target = Tensor(np.eye(3)[rng.integers(3)], name="target")
    return (((_probabilities(rng) - target).named("error") ** 2).sum()).named("L")


def _ce(rng: Generator) -> Tensor:
    true: Tensor = pick(_probabilities(rng), Tensor(rng.integers(3), name="label"))
    return (-log(true.named("q_true"))).named("CE")


def _kl(rng: Generator) -> Tensor:
    mixtures = [(0.5, 0.3, 0.2), (0.1, 0.2, 0.7), (0.1, 0.6, 0.3), (0.4, 0.1, 0.5)]
    p = Tensor(mixtures[rng.integers(len(mixtures))], name="p")
    return (p * log((p / _probabilities(rng)).named("ratio"))).sum().named("KL")


def _mlp(rng: Generator) -> Tensor:
    small = (-2, -1, 1, 2)
    x, target = (_given(rng, name, (2, 2), small, learned=False) for name in ("X", "target"))
    z = (x @ _given(rng, "W1", (2, 2), small) + _given(rng, "b1", (2,), small)).named("z")
    y = (relu(z).named("h") @ _given(rng, "W2", (2, 2), small)).named("y")
    return mse_loss(y, target)


def _has_one_unit_off(loss: Node) -> bool:
    z = _value_of("z", loss)
    return bool(z.all() and (z < 0).sum() == 1)


def _neuron(rng: Generator) -> Tensor:
    weights = (-1.2, -0.8, -0.5, -0.3, 0.3, 0.5, 0.8, 1.2)
    w, x = _given(rng, "w", (2,), weights), _given(rng, "x", (2,), (-3, -2, 2, 3), learned=False)
    b = Tensor(rng.integers(11, 100) / 100 * rng.choice([-1, 1]), True, "b")  # so that z varies
    a = sigmoid((w @ x + b).named("z")).named("a")
    y = Tensor(1.0, name="y")  # at 0, one who leaves the target out would be right
    if rng.integers(2):
        return ((a - y) ** 2).named("L")
    with recording_constants():
        return (-(y * log(a) + (1 - y) * log(1 - a))).named("L")


def _has_a_telling_output(loss: Node) -> bool:
    """Near a = 1, three figures of a leave only one of 1 - a. At a = 0.5 the two are alike."""
    z = _value_of("z", loss)
    return bool(-2.05 < z < 1.05 and abs(z) > 0.25)


def _update(rng: Generator) -> Tensor:
    x, target = (_given(rng, name, among=(-3, -2, 2, 3), learned=False) for name in ("x", "target"))
    w1, w2 = (_given(rng, name, among=(-2, -1.5, -0.5, 0.5, 1.5, 2)) for name in ("w1", "w2"))
    y = (w2 * (w1 * x).named("h")).named("y")
    loss = ((y - target) ** 2).named("L")
    rate = _given(rng, "rate", among=(0.005, 0.01, 0.02, 0.05), learned=False)
    w1_new, w2_new = descended(w1, loss, rate), descended(w2, loss, rate)
    return (((w2_new * w1_new * x).named("y_new") - target) ** 2).named("L_new")


def _is_a_fair_step(last: Node) -> bool:
    """The loss clearly falls, but not so far that the new error cancels."""
    before, after = _value_of("L", last), last.value
    return bool(0.1 * before < after < 0.8 * before)


_BUILT_IN = [
    Topic("chain", "The chain rule", _chain, ("sign", "scale", "lost route", "forgot upstream")),
    Topic("mse", "Mean squared error", _mse, ("sign", "scale", "unsummed broadcast")),
    Topic("softmax", "Back through a softmax", _softmax, ("diagonal softmax", "forgot upstream")),
    Topic("ce", "Cross-entropy", _ce, ("sign", "diagonal softmax", "forgot upstream")),
    Topic("kl", "KL divergence", _kl, ("sign", "diagonal softmax")),
    Topic("mlp", "A hidden layer", _mlp, ("transpose", "unsummed broadcast", "forgot upstream"),
          _has_one_unit_off),
    Topic("neuron", "A sigmoid neuron", _neuron, suits=_has_a_telling_output),
    Topic("update", "One step of descent", _update, suits=_is_a_fair_step),
]  # fmt: skip
TOPICS = {topic.name: topic for topic in _BUILT_IN}


def topic_for(topic: str | Draw) -> Topic:
    """A built-in topic by its name, or a lecturer's own function as a topic."""
    if callable(topic):
        name = getattr(topic, "__name__", "")
        name = name if name.isidentifier() and name.strip("_") else "backprop"
        draw = (
            topic if parameters_of(topic) else lambda rng: cast("Any", topic)()
        )  # a fixed problem
        return Topic(name, name.replace("_", " ").strip().capitalize(), draw)
    if topic not in TOPICS:
        raise ValueError(
            f"there is no topic {topic!r}; choose from {', '.join(TOPICS)}, or give a function "
            "(in a command, as FILE.py:FUNCTION)"
        )
    return TOPICS[topic]


def load_topic(text: str) -> Topic:
    """The topic that a command names: a built-in one, or FILE.py:FUNCTION."""
    file, _, name = text.rpartition(":")
    if not file:
        return topic_for(text.lower())
    if not Path(file).is_file():
        raise ValueError(f"there is no file {file}; write the topic as FILE.py:FUNCTION")
    sys.path.append(str(Path(file).resolve().parent))  # it may import the files beside it
    with _reporting_errors_in(file):
        function = runpy.run_path(file).get(name)
    if not callable(function):
        raise ValueError(f"{file} has no function {name!r}; write the topic as FILE.py:FUNCTION")
    topic = topic_for(function)
    return topic._replace(draw=_reporting_errors_in(file)(topic.draw))


@contextlib.contextmanager
def _reporting_errors_in(file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from error
