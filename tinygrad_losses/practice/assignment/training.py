"""A tiny network, trained on Iris by a student's engine. Ours checks every gradient on the way."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import losses
from ..._plumbing.text import number
from ...data import load_iris
from ...engine.ops.elementwise import tanh
from ...engine.ops.softmax import softmax
from ...engine.tensor import Tensor
from .running import Engine, limited, read_grad

NEEDS = ("a + b", "a * b", "a ** 2", "a.exp()", "a.log()", "a.tanh()", "-a", "a - b", "a / b")
HIDDEN, STEPS, EVERY, RATE = 3, 60, 15, 0.5
LINES_IN_A_STEP = 1_000_000
BIAS = [8.0, 0.0, 0.0]  # the saturated start: sure that every flower is of the first species


def train(engine: Engine, loss: str, seed: int = 0) -> dict[int, float]:
    """The accuracy on all the flowers, at some steps. Each step sees one flower of each species."""
    iris, rng = load_iris(), np.random.default_rng(seed)
    petals = iris.features[:, 2:]
    x = (petals - petals.mean(axis=0)) / petals.std(axis=0)
    weights = {
        "W1": rng.normal(0, 0.5, (2, HIDDEN)), "b1": np.zeros(HIDDEN),
        "W2": rng.normal(0, 0.5, (HIDDEN, 3)), "b2": np.array(BIAS),
    }  # fmt: skip
    accuracy = {}
    for step in range(STEPS + 1):
        if step % EVERY == 0:
            accuracy[step] = float(np.mean(_logits(x, weights).argmax(axis=1) == iris.labels))
        if step < STEPS:
            batch = x[[rng.choice(np.flatnonzero(iris.labels == k)) for k in range(3)]]
            with limited(LINES_IN_A_STEP):
                gradients = _on_theirs(engine, loss, batch, weights)
            _compare(gradients, _on_ours(loss, batch, weights), f"at step {step + 1}")
            weights = {name: w - RATE * gradients[name] for name, w in weights.items()}
    return accuracy


def _logits(x: np.ndarray, w: dict[str, Any]) -> Any:
    return tanh(x @ w["W1"] + w["b1"]) @ w["W2"] + w["b2"]


def _on_ours(loss: str, batch: np.ndarray, weights: dict[str, np.ndarray]) -> dict[str, Any]:
    w = {name: Tensor(array, requires_grad=True) for name, array in weights.items()}
    logits = _logits(batch, w)
    if loss == "CE":
        losses.cross_entropy(logits, np.arange(3)).backward()
    else:
        (((softmax(logits) - np.eye(3)) ** 2).sum() / 3).backward()
    return {name: tensor.grad for name, tensor in w.items()}


def _on_theirs(
    engine: Engine, loss: str, batch: np.ndarray, weights: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """New values at every step, since an engine need have no way to reset a gradient."""
    w = {name: [engine(float(x)) for x in array.flat] for name, array in weights.items()}

    def layer(inputs: list[Any], matrix: list[Any], bias: list[Any]) -> list[Any]:
        columns = [matrix[j :: len(bias)] for j in range(len(bias))]
        return [
            sum((x * weight for x, weight in zip(inputs, column, strict=True)), b)
            for column, b in zip(columns, bias, strict=True)
        ]

    terms = []
    for label, flower in enumerate(batch):
        hidden = [z.tanh() for z in layer([engine(float(x)) for x in flower], w["W1"], w["b1"])]
        exps = [z.exp() for z in layer(hidden, w["W2"], w["b2"])]
        total = sum(exps[1:], exps[0])
        if loss == "CE":
            terms.append(-(exps[label] / total).log())
        else:
            terms += [(e / total - engine(float(k == label))) ** 2 for k, e in enumerate(exps)]
    (sum(terms[1:], terms[0]) / engine(3.0)).backward()
    return {
        name: np.reshape([read_grad(x, ()) for x in w[name]], array.shape)
        for name, array in weights.items()
    }


class WrongGradient(Exception):
    """The student's gradient differs from ours, for the same weights."""


def _compare(theirs: dict[str, np.ndarray], ours: dict[str, np.ndarray], when: str) -> None:
    # Against the largest, since a small gradient may be what is left of large terms.
    tolerance = 1e-3 * max(np.abs(g).max() for g in ours.values()) + 1e-6
    for name, right in ours.items():
        for index in np.ndindex(right.shape):
            if not abs(theirs[name][index] - right[index]) <= tolerance:
                raise WrongGradient(
                    f"{when}, the gradient of {name}{list(index)} is "
                    f"{number(theirs[name][index], 5)}, but should be {number(right[index], 5)}"
                )
