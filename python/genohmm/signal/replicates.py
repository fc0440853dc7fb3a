"""How deep each library is, and how much replicates differ beyond counting noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats
from genohmm.signal.regions import Runs

Counts = NDArray[np.int32] | NDArray[np.int64]

_POOLED_READS = 50  # of the shallowest library in a pool of bins, whose ratios are then precise
_FEWEST_POOLS, _MOST_POOLS = 10, 100_000
_AGREEMENT = np.log(1.5)
_NEIGHBOURS = 10  # bins over which the noise of replicates may be correlated
_DISPERSIONS = (1e-6, 100.0)


def scale_factors(counts: NDArray[np.int32]) -> Floats:
    """(libraries,): their depths where they agree, with a geometric mean of 1.

    Totals would let a strong change in part of the genome shift all the rest.
    """
    depths = counts.sum(axis=1)
    reads = np.cumsum(counts.sum(axis=0))
    targets = np.arange(
        0, reads[-1], reads[-1] * max(_POOLED_READS / depths.min(), 1 / _MOST_POOLS)
    )
    pools = np.add.reduceat(counts, np.unique(reads.searchsorted(targets, "right")), 1, np.int64)
    if (complete := pools[:, pools.all(axis=0)]).shape[1] >= _FEWEST_POOLS:
        ratios = _centred(np.log(complete))
        agree = np.ptp(ratios - np.median(ratios, axis=1, keepdims=True), axis=0)
        depths = complete[:, agree <= max(_AGREEMENT, np.median(agree))].sum(axis=1)
    return np.exp(_centred(np.log(depths)))


def _centred(logs: Floats) -> Floats:
    centred: Floats = logs - logs.mean(axis=0)
    return centred


def dispersion_within(
    samples: Sequence[NDArray[np.int32]], factors: Sequence[Floats], windows: Runs
) -> float | None:
    """`common_dispersion` in the `windows` of those samples that have replicates, if any has."""
    bins = windows.positions()
    groups = zip(samples, factors, strict=True)
    replicated = [(counts[:, bins], own) for counts, own in groups if len(own) > 1]
    return common_dispersion(replicated) if replicated else None


def pooled_dispersions(factors: Sequence[Floats], dispersion: float | None) -> Floats:
    """Of each sample's sum. Pooling replicates averages their extra noise."""
    return np.array([(dispersion or 0) * (own**2).sum() / own.sum() ** 2 for own in factors])


def common_dispersion(
    groups: Sequence[tuple[Counts, Floats]], neighbours: int = _NEIGHBOURS
) -> float:
    """The φ of variance = mean + φ mean², from the (counts, scale factors) of sets of replicates.

    It is the value at which Pearson's statistic meets its degrees of freedom. Residuals are added
    over neighbouring bins first: noise that they share counts in full against a long region.
    """
    squares, poisson, extra = np.concatenate(
        [_residuals(*group, neighbours) for group in groups], axis=1
    )
    low, high = _DISPERSIONS

    def is_too_low(dispersion: float) -> bool:
        return bool((squares / (poisson + dispersion * extra)).sum() > len(squares))

    if not is_too_low(low):
        return 0.0
    while high > 1.001 * low:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return low


def _residuals(counts: Counts, scales: Floats, neighbours: int) -> Floats:
    """For each block of bins: its statistic, and that one's mean as `poisson + φ extra`."""
    totals, shares = counts.sum(axis=0), (scales / scales.sum())[:, None]
    expected = shares * totals
    residuals = (counts - expected) / np.sqrt(np.where(totals > 0, expected, 1))
    blocks = np.arange(0, len(totals), neighbours)
    squares = (np.add.reduceat(residuals, blocks, axis=1) ** 2).sum(axis=0)
    poisson = (len(scales) - 1) * np.add.reduceat(totals > 0, blocks, dtype=np.int64)
    extra = (1 - (shares**2).sum()) * np.add.reduceat(totals, blocks)
    return np.array([squares, poisson, extra])[:, poisson > 0]
