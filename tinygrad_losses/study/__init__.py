"""The loss study: which loss trains a small classifier better, and how sure that is."""

from .comparisons import Comparison
from .conditions import Condition, table
from .plots import plot_accuracy, plot_gradient_against_confidence
from .report import Study, compare

__all__ = [
    "Comparison", "Condition", "Study", "compare", "plot_accuracy",
    "plot_gradient_against_confidence", "table",
]  # fmt: skip
