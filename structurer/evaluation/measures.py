"""Measures of agreement and of retrieval, on arrays of counts."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from structurer.arrays import Floats, Ints

CUTOFF = 10


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """0 where the whole is 0, so an empty answer scores 0."""
    shares: Floats = np.divide(part, np.where(whole, whole, 1))
    return shares


def share(part: float, whole: float) -> float | None:
    """None where there is nothing to measure."""
    return float(part / whole) if whole else None


def f1(precision: float | None, recall: float | None) -> float | None:
    if precision is None or recall is None:
        return 0.0 if 0 in (precision, recall) else None
    return share(2 * precision * recall, precision + recall) or 0.0


def paired_test(gains: Floats) -> tuple[float | None, float | None, float | None]:
    """Student's 95% interval for the mean gain, and the two-sided p-value. They need gains that vary."""
    if len(gains) < 2 or np.ptp(gains) < 1e-12:
        return None, None, None
    # scipy.stats takes several times longer to import.
    from scipy.special import stdtr, stdtrit

    mean, freedom, error = gains.mean(), len(gains) - 1, gains.std(ddof=1) / np.sqrt(len(gains))
    margin = stdtrit(freedom, 0.975) * error
    return float(mean - margin), float(mean + margin), float(2 * stdtr(freedom, -abs(mean) / error))


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> tuple[float, float | None]:
    """The share of pairs of answers that are the same, and Cohen's kappa."""
    first, second = (Counter(answers) for answers in zip(*pairs, strict=True))
    same = sum(one == other for one, other in pairs) / len(pairs)
    by_chance = sum(count * second[answer] for answer, count in first.items()) / len(pairs) ** 2
    return same, share(same - by_chance, 1 - by_chance)


def ranked_measures(returned: Ints, known: Ints) -> tuple[float, float, float]:
    """AP, nDCG@10 and P@10 as trec_eval has them, from the grades of a run in order and all the known grades."""
    ranks = np.flatnonzero(returned > 0) + 1
    average_precision = (np.arange(1, len(ranks) + 1) / ranks).sum() / np.count_nonzero(known)
    gain, ideal = (_discounted(grades[:CUTOFF]) for grades in (returned, np.sort(known)[::-1]))
    return float(average_precision), gain / ideal, int((ranks <= CUTOFF).sum()) / CUTOFF


def _discounted(grades: Ints) -> float:
    return float((grades / np.log2(np.arange(len(grades)) + 2)).sum())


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
