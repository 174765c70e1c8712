"""Scene 2: two losses train the same network from the same start."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..data.dataset import mislabelled
from ..engine.no_grad import no_grad
from ..losses.table import BUILT_IN
from ..nn import MLP
from ..optim import SGD, Adam
from .points import TITLES, points
from .state import State, shown

HIDDEN, MOST_STEPS = 16, 500
STARTS = {"saturated": 20.0, "ordinary": 1.0}  # the factor on the output weights, as in the study
OPTIMIZERS: dict[str, type[SGD | Adam]] = {"sgd": SGD, "adam": Adam}
DIVERGED = 1e12
CELLS = 56  # on each side of the grid that shows the decision regions
_CENTRES = (2 * np.arange(CELLS) + 1) / CELLS - 1
_GRID = np.stack(np.meshgrid(_CENTRES, _CENTRES), axis=-1).reshape(-1, 2)


def view(state: State) -> dict[str, Any]:
    """Both runs at one step, with their curves up to it."""
    name, start = state.choice("data", TITLES), state.choice("start", STARTS)
    shared = (
        name, start, state.choice("optimizer", OPTIMIZERS), state.number("noise", 0, 0, 0.5),
        state.whole("seed", 0, 9999),
    )  # fmt: skip
    runs = [
        _run(
            *shared,
            state.choice(f"loss{i}", BUILT_IN, loss),
            state.number(f"rate{i}", 0.3, 1e-4, 100),
        )
        for i, loss in enumerate(["ce", "mse"])
    ]
    step, data = state.whole("step", 0, MOST_STEPS), points(name)
    return {
        "offered": {name: entry.title for name, entry in BUILT_IN.items()},
        "sets": TITLES,
        "step": step,
        "most_steps": MOST_STEPS,
        "classes": data.class_names,
        "axes": data.feature_names,
        "points": ((data.features / _reach(data.features) + 1) / 2)
        .round(4)
        .tolist(),  # in the unit square
        "labels": runs[0].labels.tolist(),
        "changed": int((runs[0].labels != data.labels).sum()),
        "runs": [run.at(step) for run in runs],
    }


def _reach(features: np.ndarray) -> float:
    """How far from its centre the map goes."""
    return 1.1 * float(np.abs(features).max())


class Run:
    """One network's training, taken only as far as it has been asked about."""

    def __init__(
        self, name: str, start: str, optimizer: str, noise: float, seed: int, loss: str, rate: float
    ) -> None:
        data, rng = points(name), np.random.default_rng(seed)
        self._features, self._loss, classes = data.features, loss, len(data.class_names)
        self._model, self._viewed = (MLP([2, HIDDEN, classes], rng=rng) for _ in range(2))
        self._model[-1].weight.data *= STARTS[start]
        self.labels = mislabelled(data, noise, rng)
        self._optimizer = OPTIMIZERS[optimizer](self._model.parameters(), lr=rate)
        self._states: list[dict[str, np.ndarray]] = []
        self._curves: list[list[float]] = []  # accuracy, and each layer's gradient, at each step

    def _advance(self) -> bool:
        """Take one step. False once the run has diverged."""
        logits = self._model(self._features)
        if not np.abs(logits.value).max() < DIVERGED:
            return False
        self._states.append(self._model.state_dict())
        self._optimizer.zero_grad()
        BUILT_IN[self._loss].function(logits, self.labels).backward()
        sizes = [float(np.linalg.norm(self._model[i].weight.grad)) for i in (0, -1)]
        self._curves.append([float((logits.value.argmax(axis=1) == self.labels).mean()), *sizes])
        self._optimizer.step()
        return True

    @no_grad
    def _outputs(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        self._viewed.load_state_dict(self._states[step])
        grid = _GRID * _reach(self._features)
        return self._viewed(grid).value.argmax(axis=1), self._viewed(self._features).value

    def at(self, step: int) -> dict[str, Any]:
        """The network after this many steps or, if it diverged, the last one that had not."""
        while len(self._states) <= step and self._advance():
            pass
        last = min(step, len(self._states) - 1)
        (regions, logits), curves = self._outputs(last), np.transpose(self._curves[: last + 1])
        accuracy, hidden, output = curves[:, -1]
        return {
            "name": self._loss,
            "title": BUILT_IN[self._loss].title,
            "regions": ["".join(map(str, row)) for row in regions.reshape(CELLS, CELLS).tolist()],
            "logits": logits.clip(-1000, 1000).round(2).tolist(),
            "curves": dict(zip(["accuracy", "hidden", "output"], curves.tolist(), strict=True)),
            "now": {
                "accuracy": f"{accuracy:.0%}",
                "hidden": shown(hidden, 2),
                "output": shown(output, 2),
            },
            "diverged_at": last + 1 if last < step else None,
        }


_run = functools.lru_cache(maxsize=8)(Run)
