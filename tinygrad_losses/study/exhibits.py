"""Choosing what the report shows, and turning it into files."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING

import numpy as np

from ..engine.op import recording, setting
from ..engine.softmax import softmax
from ..engine.tensor import Tensor
from ..views.drawing import TooLargeError, draw
from ..views.render import NoGraphvizError, render
from . import plots
from .conditions import steps
from .contenders import title
from .protocol import Results
from .training import Run, prepare

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNTRAINED_NETWORKS = 5


class Exhibits:
    """The figures as `files`, with the facts that their captions need."""

    def __init__(self, results: Results) -> None:
        self._results = results
        logits, labels = self._untrained_predictions()
        figures = {
            "learning_curves.png": plots.plot_accuracy(results.outcomes),
            "learning_rates.png": plots.plot_rates(results),
            "layer_gradients.png": plots.plot_layer_gradients(results),
            "gradient_against_confidence.png": plots.plot_gradient_against_confidence(
                logits, labels, results.losses
            ),
            "worst_run.png": self._worst_run(),
        }
        self.files = {name: _png(figure) for name, figure in figures.items()}
        self.no_graphs = ""
        try:
            self._add_graphs(logits, labels)
        except (NoGraphvizError, TooLargeError) as problem:
            self.no_graphs = str(problem)

    def _untrained_predictions(self) -> tuple[np.ndarray, np.ndarray]:
        """Logits and labels of the training samples, from the first few saturated starts."""
        data, settings, logits, labels = self._results.data, self._results.settings, [], []
        for seed in range(UNTRAINED_NETWORKS):
            model, train, _, _ = prepare(data, settings, Run("saturated", 0, seed))
            logits.append(model(train.features).value)
            labels.append(train.labels)
        return np.concatenate(logits), np.concatenate(labels)

    def _worst_run(self) -> Figure:
        """The worst tuned run from the saturated start, beside CE's (or the first loss's)."""
        conditions = self._results.under("saturated", "tuned")
        reference = next((c for c in conditions if c.loss == "ce"), conditions[0])
        others = [c for c in conditions if c is not reference] or [reference]
        worst = min(others, key=lambda c: min(c.test_accuracy))
        seed = int(np.argmin(worst.test_accuracy))
        self.worst_loss, self.worst_is_stuck = title(worst.loss), np.isinf(steps(worst)[seed])
        return plots.plot_confusion(self._results, list(dict.fromkeys([reference, worst])), seed)

    def _add_graphs(self, logits: np.ndarray, labels: np.ndarray) -> None:
        """The first two losses of one sample: of the wrong ones, that of median confidence."""
        q = softmax(logits)
        wrong = np.flatnonzero(q.argmax(axis=1) != labels)
        rows = wrong if wrong.size else np.arange(len(labels))
        row = rows[q[rows].max(axis=1).argsort()[len(rows) // 2]]
        names = self._results.data.class_names
        self.sample = names[labels[row]], names[q[row].argmax()], q[row].max()

        x = Tensor(logits[[row]], requires_grad=True, name="logits")
        with setting(recording, True):
            pair = list(self._results.losses.items())[:2]
            drawing = draw(*(loss(x, labels[[row]]).named(title(name)) for name, loss in pair))
        self.files["graphs.dot"] = drawing.source.encode()
        self.files["graphs.png"] = render(drawing.source, "png")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # Names in a script that the font lacks, and all-zero gradients on a logarithmic axis.
        warnings.filterwarnings("ignore", "Glyph .* missing|Data has no positive values")
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
