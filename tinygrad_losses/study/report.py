"""`compare`, and the study that it returns: a table, findings, figures, JSON and a page."""

from __future__ import annotations

import base64
import json
import os
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from .. import __version__
from ..data import Dataset, load_iris
from ..files import write_files
from ..views.pages import page
from . import settings as fixed
from .conditions import Condition, cells, table
from .contenders import Losses, chosen, title
from .exhibits import Exhibits
from .findings import findings
from .protocol import Results, measure, total_steps
from .settings import Settings
from .training import Run, prepare

WIDTH = 88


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
            "report.html",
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
