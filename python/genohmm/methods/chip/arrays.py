"""Arrays on one scale, and each probe's enrichment in standard deviations of its own noise."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from genohmm.model.checks import Floats
from genohmm.signal.probes import replicate_moments

_HIGHEST_LOG = 32  # no scanner's log2 intensity is above it, and all raw intensities reach it
_SAMPLE = 100_000
_BLOCK_PROBES = 1 << 14
_NORMAL_QUARTILES = 1.349


class Contrast(NamedTuple):
    difference: Floats
    """log2 of treatment over background"""
    z: Floats


def is_raw(values: Floats) -> bool:
    return bool(np.nanquantile(_thinned(values), 0.9) > _HIGHEST_LOG)


def centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Of each column: the median, and a standard deviation that ignores the tails."""
    sample = _thinned(values)
    low, median, high = np.nanquantile(sample, [0.25, 0.5, 0.75], axis=0)
    spread = np.where(high > low, (high - low) / _NORMAL_QUARTILES, np.nanstd(sample, axis=0))
    return median, np.where(spread > 0, spread, 1)


def standardised(values: Floats) -> Floats:
    centre, spread = centre_and_spread(values)
    return (values - centre) / spread


def contrast(logs: Floats, treated: int) -> Contrast:
    """The first `treated` columns against the others, if there are any.

    Arrays are matched in median and spread. Matching all their quantiles would cut the peaks down
    to the control's highest values.
    """
    centres, spreads = centre_and_spread(logs)
    scales = spreads.mean() / spreads
    blocks = np.split(logs, range(_BLOCK_PROBES, len(logs), _BLOCK_PROBES))
    # Column by column and in the cache, numpy is several times faster.
    matched = (np.subtract(block, centres, order="F") * scales for block in blocks)
    parts = [_compared(block, treated) for block in matched]
    difference, squares, freedom, noise = map(np.concatenate, zip(*parts, strict=True))
    noise *= moderated_variances(squares, freedom)
    difference -= centre_and_spread(difference)[0]
    return Contrast(difference, standardised(difference / np.sqrt(noise)))


def _compared(matched: Floats, treated: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The groups' difference, their squares and its freedom, and its variance for unit noise."""
    groups = [group for group in np.split(matched, [treated], axis=1) if group.size]
    means, squares, counts = zip(*map(replicate_moments, groups), strict=True)
    difference = means[0] - means[1] if len(groups) > 1 else means[0]
    freedom = reduce(np.add, (np.maximum(count - 1, 0) for count in counts))
    with np.errstate(divide="ignore"):
        return difference, reduce(np.add, squares), freedom, reduce(np.add, np.reciprocal(counts))


def moderated_variances(squares: Floats, freedom: Floats) -> Floats:
    """Each probe's variance, drawn toward the common one as far as the probes agree (Smyth 2004).

    All are 1 if no probe has replicates.
    """
    from scipy.special import digamma, polygamma

    sample, halves = _thinned(squares), _thinned(freedom) / 2
    sample, halves = sample[sample > 0], halves[sample > 0]
    if len(sample) < 2:
        return np.ones(len(squares))
    logs = np.log(sample / 2) - digamma(halves)
    distinct, counts = np.unique(halves, return_counts=True)
    excess = logs.var() - np.average(polygamma(1, distinct), weights=counts)
    # Half the prior's degrees of freedom are where the trigamma function equals that excess.
    grid = np.geomspace(1e3, 1, 200)
    half = np.interp(excess, polygamma(1, grid), grid)
    prior_squares = 2 * np.exp(logs.mean() + digamma(half))
    variances: Floats = (squares + prior_squares) / (freedom + 2 * half)
    return variances


def _thinned(values: Floats) -> Floats:
    """Evenly spaced probes, enough to fix a quantile."""
    return values[:: max(len(values) // _SAMPLE, 1)]
