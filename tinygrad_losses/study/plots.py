"""The study's figures. Each loss has one colour, and no axis holds the values of two losses."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.hints import Like
from ..engine.operands import as_array
from ..engine.ops.softmax import softmax
from ..engine.tensor import Tensor
from ..losses.table import BUILT_IN, Losses, chosen, title
from ..views.notation import norm
from .conditions import Condition
from .settings import STARTS
from .training import Results, gradients_at

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888"]
# Matplotlib's own font, and those that have the scripts it lacks on Linux, Windows and macOS.
_FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS"]
_START_TITLES = {"saturated": "saturated start (a stress test)"}
SPREAD = (10, 90)  # percentiles over the seeds
MOST_POINTS, MOST_NAMED_CLASSES = 1500, 10


def plot_accuracy(conditions: Iterable[Condition]) -> Figure:
    """Training accuracy at each step, with a panel for each start and each choice of rate."""
    listed = list(conditions)
    starts, rates = (
        list(dict.fromkeys(getattr(c, by) for c in listed)) for by in ("start", "rate")
    )
    colours = _colours(c.loss for c in listed)
    heading = f"Training accuracy: the median, and the middle {SPREAD[1] - SPREAD[0]}% of seeds"
    figure, panels = _figure(heading, len(rates), len(starts), "step", "training accuracy (%)")
    for (row, column), axes in np.ndenumerate(panels):
        here = [c for c in listed if (c.rate, c.start) == (rates[row], starts[column])]
        for i, c in enumerate(here):
            repeated = c.loss == "kl" or c.loss in (other.loss for other in here[:i])
            label = f"{title(c.loss)}, rate {c.learning_rate:g}"
            _band(axes, 100 * np.array(c.train_accuracy), colours[c.loss], label, dashed=repeated)
        axes.axhline(100 * listed[0].target_accuracy, color="grey", linestyle=":", label="target")
        axes.set(title=f"{_start_title(starts[column])}, {rates[row]} rate", ylim=(0, 102))
        _legend(axes, "lower right")
    return figure


def plot_gradient_against_confidence(
    logits: Like[Tensor], labels: Like[Tensor], losses: Losses = ("ce", "mse")
) -> Figure:
    """For each row of logits, the size of each loss's gradient against the true class's share."""
    functions = chosen(losses)
    logits, labels = as_array(logits), as_array(labels)
    stride = -(-len(labels) // MOST_POINTS)
    logits, labels = logits[::stride], labels[::stride]
    q = np.take_along_axis(softmax(logits), labels[:, None], axis=1)[:, 0]
    figure, panels = _figure(
        "The gradient that each sample sends back", 1, 2, "probability of the true class",
        "gradient norm at the logits", share=False,
    )  # fmt: skip
    for name, colour in _colours(functions).items():
        gradients = gradients_at(functions[name], logits[:, None], labels[:, None])
        sizes = [size if size < 1e100 else np.nan for size in map(norm, gradients)]
        dot = 2 if name == "kl" else 5  # with labels, KL lies exactly on CE
        for axes in panels[0]:
            axes.plot(q, sizes, ".", color=colour, markersize=dot, alpha=0.6, label=title(name))
    linear, logarithmic = panels[0]
    linear.set(title="Linear axes: confidently wrong is on the left", xlim=(-0.02, 1.02))
    logarithmic.set(title="The same on logarithmic axes", xscale="log", yscale="log")
    logarithmic.set(xlim=(max(q.min(), 1e-12) / 2, 2), ylim=(1e-12, 100))
    _legend(linear, "upper center")
    return figure


def plot_rates(results: Results) -> Figure:
    """The tuning: validation accuracy at every rate of the grid."""
    grid, colours = results.settings.grid, _colours(results.losses)
    heading = "Tuning: each ring is the rate that was picked"
    figure, panels = _figure(
        heading, 1, len(STARTS), "learning rate", "mean validation accuracy (%)"
    )
    for axes, start in zip(panels[0], STARTS, strict=True):
        for name, colour in colours.items():
            scores = 100 * results.tuning[start, name]
            axes.plot(
                grid, scores, ".--" if name == "kl" else ".-", color=colour, label=title(name)
            )
            axes.plot(grid[scores.argmax()], scores.max(), "o", color=colour, mfc="none", ms=12)
        axes.axvline(results.settings.shared_rate, color="grey", linestyle=":", label="shared rate")
        axes.set(title=_start_title(start), xscale="log")
        axes.set_xticks(grid, [f"{rate:g}" for rate in grid])
        axes.minorticks_off()
    _legend(panels[0, 0], "best")
    return figure


def plot_layer_gradients(results: Results) -> Figure:
    """The norm of each layer's gradient during training, at the shared rate."""
    layers, colours = ("hidden", "output"), _colours(results.losses)
    heading = "Gradient of each layer's weights at the shared rate, with its spread over seeds"
    figure, panels = _figure(heading, len(layers), len(STARTS), "step", "gradient norm")
    for (row, column), axes in np.ndenumerate(panels):
        start = list(STARTS)[column]
        for c in results.under(start, "shared"):
            norms = [run.gradient_norms[row] for run in results.outcomes[c] if not run.diverged]
            if norms:
                _band(axes, np.array(norms), colours[c.loss], title(c.loss), dashed=c.loss == "kl")
        axes.set(title=f"{_start_title(start)}, {layers[row]} layer", yscale="log")
        axes.minorticks_off()
    _legend(panels[0, 0], "upper right")
    return figure


def plot_confusion(results: Results, conditions: Sequence[Condition], seed: int) -> Figure:
    """What each condition's network from one seed makes of the test samples."""
    heading = f"Test samples of seed {seed}: saturated start, tuned rate"
    figure, panels = _figure(heading, 1, len(conditions), "predicted class", "true class")
    figure.set_figheight(4.6)
    for axes, c in zip(panels[0], conditions, strict=True):
        run = results.outcomes[c][seed]
        _counts(axes, run.confusion, results.data.class_names, _colours(results.losses)[c.loss])
        verdict = "diverged" if run.diverged else f"{run.test_accuracy:.0%} right"
        axes.set_title(f"{title(c.loss)}: {verdict}", parse_math=False)
    return figure


def _counts(axes: Axes, counts: np.ndarray, classes: Sequence[str], colour: str) -> None:
    from matplotlib import colors, font_manager

    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = colors.LinearSegmentedColormap.from_list("", ["white", colour])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1, aspect="auto")
    axes.grid(False)
    if len(classes) > MOST_NAMED_CLASSES:
        return
    names = [textwrap.fill(name, 14, max_lines=2, placeholder="…") for name in classes]
    fonts = [font for font in _FONTS if font in font_manager.get_font_names()]
    as_text: dict[str, Any] = {"parse_math": False, "fontfamily": fonts}
    axes.set_xticks(range(len(names)), names, rotation=90 * (len(names) > 4), **as_text)
    axes.set_yticks(range(len(names)), names, **as_text)
    for (true, predicted), count in np.ndenumerate(counts):
        ink = "white" if shares[true, predicted] > 0.6 else "black"
        axes.text(predicted, true, str(count), ha="center", va="center", color=ink)


def _colours(losses: Iterable[str]) -> dict[str, str]:
    """A built-in loss has the same colour in every figure. Users' own take those after them."""
    names = list(dict.fromkeys(losses))
    order = list(dict.fromkeys([*BUILT_IN, *names]))
    return {name: _COLOURS[order.index(name) % len(_COLOURS)] for name in names}


def _figure(
    heading: str, rows: int, columns: int, x: str, y: str, share: bool = True
) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure  # slow to import, and `--help` has no use for it

    figure = Figure((1 + 4.6 * columns, 1 + 2.9 * rows), dpi=130, layout="constrained")
    figure.suptitle(heading, fontweight="bold")
    panels = figure.subplots(rows, columns, sharex=share, sharey=share, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        axes.set(xlabel=x if row == rows - 1 else "", ylabel="" if column and share else y)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, panels


def _band(axes: Axes, curves: np.ndarray, colour: str, label: str, dashed: bool) -> None:
    """The median of some curves and their spread. Dashes keep a line from hiding its twin."""
    low, median, high = np.percentile(curves, [SPREAD[0], 50, SPREAD[1]], axis=0)
    axes.fill_between(range(len(median)), low, high, color=colour, alpha=0.15, linewidth=0)
    axes.plot(median, "--" if dashed else "-", color=colour, label=label)
    axes.margins(x=0.01)


def _legend(axes: Axes, place: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        for text in axes.legend(loc=place).get_texts():
            text.set_parse_math(False)


def _start_title(start: str) -> str:
    return _START_TITLES.get(start, f"{start} start").capitalize()
