"""Called intervals, judged against annotated ones or against other calls."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.metrics.classification import Confusion, Roc
from genohmm.signal.spans import Spans, Steps

JOINED_GAP = 49
"""Calls under 50 bases apart count as one segment."""


class Accuracy(NamedTuple):
    """Shares of the truth that was found, and of the calls that are novel; NaN if of nothing."""

    base_sensitivity: float
    base_novel: float
    base_f1: float
    segment_sensitivity: float
    segment_novel: float
    segment_f1: float
    border_sensitivity: float


class Lengths(NamedTuple):
    segments: int
    bases: int
    mean_length: float
    median_length: float


class Overlap(NamedTuple):
    """Shares of two sets of calls that the other one overlaps."""

    first_segments: float
    second_segments: float
    first_bases: float
    second_bases: float


def accuracy(calls: Spans, truth: Spans, *, border_slack: int = 0) -> Accuracy:
    """A segment is found if any call overlaps it, and a border if one ends within the slack."""
    both = (calls & truth).bases
    bases = Confusion(both, calls.bases - both, truth.bases - both, 0)
    found = _mean(truth.overlaps(calls))
    known = _mean(calls.joined(JOINED_GAP).overlaps(truth))
    borders = [
        Spans(ours - border_slack, ours + border_slack + 1).contains(true)
        for ours, true in [(calls.start, truth.start), (calls.end, truth.end)]
    ]
    return Accuracy(
        bases.sensitivity,
        1 - bases.precision,
        bases.f1,
        found,
        1 - known,
        2 * found * known / (found + known) if found > 0 else 0.0,
        _mean(np.concatenate(borders)),
    )


def length_statistics(spans: Spans) -> Lengths:
    if not len(spans):
        return Lengths(0, 0, math.nan, math.nan)
    lengths = spans.lengths
    return Lengths(len(spans), spans.bases, float(lengths.mean()), float(np.median(lengths)))


def overlap(first: Spans, second: Spans) -> Overlap:
    both = (first & second).bases
    return Overlap(
        _mean(first.overlaps(second)),
        _mean(second.overlaps(first)),
        *(both / spans.bases if len(spans) else math.nan for spans in (first, second)),
    )


def base_roc(curve: Steps, truth: Spans) -> Roc:
    """The ROC of a curve's values over the bases that it covers, which must hold both classes."""
    thresholds = np.unique(-curve.value)

    def rate(part: Steps) -> NDArray[np.float64]:
        bases = np.bincount(np.searchsorted(thresholds, -part.value), part.lengths, len(thresholds))
        return np.concatenate([[0], np.cumsum(bases / part.bases, dtype=np.float64)])

    return Roc(rate(curve - truth), rate(curve & truth))


def _mean(flags: NDArray[np.bool_]) -> float:
    return float(flags.mean()) if len(flags) else math.nan
