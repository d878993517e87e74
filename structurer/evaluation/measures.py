"""Measures of agreement and of retrieval, on arrays of counts."""

import numpy as np
from numpy.typing import ArrayLike

from structurer.arrays import Floats, Ints


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """0 where the whole is 0, so an empty answer scores 0."""
    shares: Floats = np.divide(part, np.where(whole, whole, 1))
    return shares


def nmi(confusion: Floats) -> float:
    """The mutual information of rows and columns, over the mean of their two entropies."""
    rows, columns, both = (_entropy(counts) for counts in (confusion.sum(axis=1), confusion.sum(axis=0), confusion))
    return max(0.0, 2 * (rows + columns - both) / (rows + columns)) if rows + columns else 1.0


def majority(confusion: Floats) -> Ints:
    """For each row, the column that it stands for: its largest, or -1 if the row is empty."""
    return np.where(confusion.any(axis=1), confusion.argmax(axis=1), -1)


def accuracy(confusion: Floats) -> float:
    """The share that is right when each row stands for its largest column."""
    return float(ratio(confusion.max(axis=1).sum(), confusion.sum()))


def _entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())
