"""The Iris flowers."""

from dataclasses import replace
from pathlib import Path

from .dataset import Dataset
from .table import load_csv


def load_iris() -> Dataset:
    """150 flowers of three species, with four lengths each in centimetres.

    Measured by Edgar Anderson (1935) and published by R. A. Fisher (1936). From the UCI Machine
    Learning Repository, doi:10.24432/C56C76 (CC BY 4.0), with rows 35 and 38 corrected as in R.

    >>> load_iris().class_names
    ('setosa', 'versicolor', 'virginica')
    """
    return replace(load_csv(Path(__file__).with_name("iris.csv")), name="Iris")
