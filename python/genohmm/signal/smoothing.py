"""Smoothed signals and their peaks. Importing scipy's would take longer than a small job."""

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats
from genohmm.signal.regions import Runs


def bell(distances: np.ndarray, spread: float) -> Floats:
    """The normal density."""
    density: Floats = np.exp(-0.5 * (distances / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
    return density


def bell_kernel(spread: float) -> Floats:
    """Normal weights that sum to 1, out to three standard deviations."""
    reach = int(3 * spread + 0.5)
    weights = bell(np.arange(-reach, reach + 1), spread)
    return weights / float(weights.sum())


def smoothed(values: np.ndarray, kernel: Floats) -> Floats:
    """The sum around each position, weighted by `kernel`, with zeros beyond the ends."""
    return np.correlate(np.pad(values.astype(np.float64, copy=False), len(kernel) // 2), kernel)


def peaks(heights: Floats, least: float, distance: int) -> NDArray[np.intp]:
    """Local maxima above `least`, kept from the highest down, at least `distance` apart."""
    walled = np.r_[-np.inf, heights, -np.inf]
    tops = np.flatnonzero((heights > least) & (heights > walled[:-2]) & (heights >= walled[2:]))
    while (np.diff(tops) < distance).any():
        near = Runs(*np.searchsorted(tops, [tops - distance + 1, tops + distance]))
        ranks = np.argsort(np.argsort(heights[tops]))
        is_highest = ranks == near.reduce(np.maximum, np.r_[ranks, 0])
        tops = tops[is_highest | ~near.reduce(np.logical_or, np.r_[is_highest, False])]
    return tops
