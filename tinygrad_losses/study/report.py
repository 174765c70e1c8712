"""`compare`, and the study that it returns: a table, findings, figures, JSON and a page."""

from __future__ import annotations

import base64
import io
import json
import os
import textwrap
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from .. import __version__
from .._files import write_files
from .._pages import page
from ..data import Dataset, load_iris
from ..engine.modes import recording, setting
from ..engine.ops.softmax import softmax
from ..engine.tensor import Tensor
from ..losses.table import Losses, chosen, title
from ..views.drawing import draw
from ..views.render import NoGraphvizError, TooLargeError, render
from . import plots
from . import settings as fixed
from .conditions import Condition, cells, steps, table
from .findings import findings
from .settings import Settings
from .training import Results, Run, measure, prepare, total_steps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 88
UNTRAINED_NETWORKS = 5


def compare(
    data: Dataset | None = None,
    losses: Losses = ("ce", "mse"),
    *,
    progress: bool = True,
    **options: Any,
) -> Study:
    """Train a small network with each loss, from both starts, at a shared and a tuned rate.

    `data` is Iris unless given. A loss is a built-in name or a function of (logits, labels);
    a dict names them. The options are optimizer, label_noise, hidden, steps, seeds, seed and
    target_accuracy.

    >>> study = compare(steps=5, seeds=2, progress=False)
    >>> [(c.start, c.rate, c.loss) for c in study.conditions[:2]]
    [('ordinary', 'shared', 'ce'), ('ordinary', 'shared', 'mse')]
    """
    if not isinstance(data, Dataset | None):
        raise TypeError(f"data is a {type(data).__name__}; pass tl.data.load_csv(path), or None")
    data, settings, functions = data or load_iris(), Settings(**options), chosen(losses)
    prepare(data, settings, Run("ordinary", 0, 0))  # data that cannot be split is refused here
    with Progress(console=Console(stderr=True), disable=not progress) as bar:
        task = bar.add_task("Training", total=total_steps(settings, len(functions)))
        return Study(measure(data, settings, functions, lambda steps: bar.advance(task, steps)))


class Study:
    """The `conditions` that were measured, and the `findings`: sentences that follow from them."""

    def __init__(self, results: Results) -> None:
        self.conditions: list[Condition] = list(results.outcomes)
        self.findings: list[str] = findings(results)
        self._results = results

    def __str__(self) -> str:
        wrapped = (textwrap.fill(f"- {s}", WIDTH, subsequent_indent="  ") for s in self.findings)
        return "\n".join([table(self.conditions), "", *wrapped]).rstrip()

    __repr__ = __str__

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write report.html, results.json and the figures: all of them, or none."""
        exhibits = Exhibits(self._results)
        files = exhibits.files | {"results.json": self._json(), "report.html": self._page(exhibits)}
        write_files({Path(folder, name): content for name, content in files.items()})

    def _json(self) -> bytes:
        results, data = self._results, self._results.data
        fields = ["start", "rate", "loss", "learning_rate", "steps_to_target", "test_accuracy"]
        content = {
            "version": __version__,
            "settings": {
                "data": data.name,
                "losses": list(results.losses),
                **asdict(results.settings),
                "shared_rate": results.settings.shared_rate,
                "grid": results.settings.grid,
            },
            "data": {
                "rows": len(data.labels),
                "features": data.feature_names,
                "classes": data.class_names,
                "left_out": data.left_out,
            },
            "tuning": [
                {"start": start, "loss": loss, "validation_accuracy": scores.tolist()}
                for (start, loss), scores in results.tuning.items()
            ],
            "conditions": [
                {name: getattr(c, name) for name in [*fields, "diverged"]} for c in self.conditions
            ],
            "findings": self.findings,
        }
        return json.dumps(content, indent=1, allow_nan=False, default=np.generic.item).encode()

    def _page(self, exhibits: Exhibits) -> bytes:
        results = self._results
        return page(
            "study/report.html",
            title=f"{' against '.join(map(title, results.losses))} on {results.data.name}",
            losses=len(results.losses),
            data=results.data,
            settings=results.settings,
            fixed=fixed,
            cells=cells(self.conditions),
            findings=self.findings,
            exhibits=exhibits,
            images={name: base64.b64encode(png).decode() for name, png in exhibits.files.items()},
        ).encode()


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
