"""`compare`, and the study that it returns: a verdict, a table, findings, JSON and a page."""

from __future__ import annotations

import json
import os
import textwrap
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from .._files import write_files
from .._pages import page
from .._progress import progress_bar
from .._text import listed, plural, with_powers
from ..data import Dataset, load_iris
from ..losses.table import BUILT_IN, Losses, chosen, title
from . import settings as fixed
from . import statistics
from .conditions import Condition, cells, table
from .exhibits import Exhibits
from .findings import findings
from .mistakes import Mistakes
from .settings import Settings
from .training import Results, Run, measure, prepare, total_steps
from .tuning import NEARLY_AS_FAST
from .verdict import verdict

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
    with progress_bar(progress) as bar:
        task = bar.add_task("Training", total=total_steps(settings, len(functions)))
        return Study(measure(data, settings, functions, lambda steps: bar.advance(task, steps)))


class Study:
    """What `compare` found. Print it, show it in a notebook, or save its report.

    `verdict` is the answer in plain words, `findings` are the comparisons behind it, and
    `conditions` hold every run.
    """

    def __init__(self, results: Results) -> None:
        mistakes = Mistakes(results)
        self._paragraphs = verdict(results, mistakes)
        self.verdict: str = " ".join(self._paragraphs)
        self.findings: list[str] = findings(results)
        self.conditions: list[Condition] = list(results.outcomes)
        self._results, self._mistakes = results, mistakes

    def __str__(self) -> str:
        rest = [finding for finding in self.findings if finding != self.verdict]
        bullets = (textwrap.fill(f"- {s}", WIDTH, subsequent_indent="  ") for s in rest)
        paired = "Paired runs have the same samples and initial weights, and differ in their loss."
        tests = [paired, *bullets] if any("paired" in finding for finding in rest) else bullets
        parts = [
            *(textwrap.fill(p, WIDTH) for p in self._paragraphs),
            table(self.conditions),
            "\n".join(tests),
        ]
        return "\n\n".join(parts).rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        exhibits = Exhibits(self._results, self._mistakes)
        return page(
            "study/notebook.html", verdict=self._paragraphs,
            exhibits=[exhibits.answer, exhibits.curves], cells=cells(self.conditions),
        )  # fmt: skip

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write report.html, results.json and the figures: all of them, or none."""
        exhibits = Exhibits(self._results, self._mistakes)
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
                "notes": data.notes,
            },
            "tuning": [
                {"start": start, "loss": loss, **asdict(tuning)}
                for (start, loss), tuning in results.tuning.items()
            ],
            "conditions": [
                {name: getattr(c, name) for name in [*fields, "diverged"]} for c in self.conditions
            ],
            "findings": self.findings,
            "verdict": self.verdict,
        }
        return json.dumps(content, indent=1, allow_nan=False, default=lambda x: x.tolist()).encode()

    def _page(self, exhibits: Exhibits) -> bytes:
        results = self._results
        first, *others = map(title, results.losses)
        typed = [first, *others, *results.data.class_names, *results.data.feature_names]
        against = f" against {listed(others)}" if others else ""
        return page(
            "study/report.html", title=f"{first}{against} on {results.data.name}",
            terms=[BUILT_IN[name] for name in results.losses if name in BUILT_IN],
            verdict=self._paragraphs, findings=self.findings, cells=cells(self.conditions),
            exhibits=exhibits, losses=len(results.losses), data=results.data,
            settings=results.settings, fixed=fixed, statistics=statistics,
            nearly_as_fast=NEARLY_AS_FAST, plural=plural, shown=partial(with_powers, keep=typed),
        ).encode()  # fmt: skip
