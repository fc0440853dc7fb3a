"""Scores and calls of two classes, judged against a truth or against each other."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.errors import InputError
from genohmm.model.checks import Floats


class Roc(NamedTuple):
    """A point for each distinct score, from (0, 0) to (1, 1)."""

    false_positive_rate: Floats
    true_positive_rate: Floats

    @property
    def auc(self) -> float:
        """The chance that a positive outscores a negative, with a tie as half."""
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))


class Confusion(NamedTuple):
    """Counts of calls by truth. A rate with nothing to count is NaN."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @property
    def sensitivity(self) -> float:
        return _share(self.true_positives, self.false_negatives)

    @property
    def specificity(self) -> float:
        return _share(self.true_negatives, self.false_positives)

    @property
    def precision(self) -> float:
        return _share(self.true_positives, self.false_positives)

    @property
    def f1(self) -> float:
        return _share(2 * self.true_positives, self.false_positives + self.false_negatives)

    @property
    def accuracy(self) -> float:
        right = self.true_positives + self.true_negatives
        return _share(right, sum(self) - right)

    @property
    def predicted_share(self) -> float:
        """The share called positive."""
        called = self.true_positives + self.false_positives
        return _share(called, sum(self) - called)


def roc_curve(truth: ArrayLike, scores: ArrayLike) -> Roc:
    """`truth` is true for positives, which should have the higher `scores`."""
    positive, values = _paired(truth, np.asarray(scores, dtype=np.float64))
    if np.isnan(values).any():
        raise InputError("a ROC curve needs scores without NaN")
    if positive.all() or not positive.any():
        raise InputError("a ROC curve needs both classes in the truth")
    thresholds = np.unique(values)[::-1]

    def rate(own: Floats) -> Floats:
        reached = len(own) - np.searchsorted(np.sort(own), thresholds)
        return np.asarray(np.r_[0, reached] / len(own), np.float64)

    return Roc(rate(values[~positive]), rate(values[positive]))


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The area under `roc_curve`."""
    return roc_curve(truth, scores).auc


def confusion(truth: ArrayLike, calls: ArrayLike) -> Confusion:
    """With another method's calls as `truth`, its `accuracy` is the two methods' agreement."""
    positive, called = _paired(truth, np.asarray(calls, dtype=bool))
    return Confusion(*np.bincount(2 * ~called + ~positive, minlength=4).tolist())


def match_points(truth: ArrayLike, calls: ArrayLike, tolerance: float) -> Confusion:
    """The most one-to-one pairs of a true and a called position at most `tolerance` apart."""
    true, called = np.sort(truth).tolist(), np.sort(calls).tolist()
    pairs = passed = 0
    for position in true:
        while passed < len(called) and called[passed] < position - tolerance:
            passed += 1
        if passed < len(called) and called[passed] <= position + tolerance:
            pairs, passed = pairs + 1, passed + 1
    return Confusion(pairs, len(called) - pairs, len(true) - pairs, 0)


def _paired(truth: ArrayLike, values: np.ndarray) -> tuple[NDArray[np.bool_], np.ndarray]:
    positive = np.asarray(truth, dtype=bool)
    if positive.shape != values.shape:
        raise InputError(f"the truth has shape {positive.shape}, but the results {values.shape}")
    return positive.ravel(), values.ravel()


def _share(part: int, rest: int) -> float:
    return part / (part + rest) if part + rest else math.nan
