"""Labelled tables: Iris, or a CSV file of your own."""

from .batching import batches
from .dataset import Dataset
from .iris import load_iris
from .table import load_csv

__all__ = ["Dataset", "batches", "load_csv", "load_iris"]
