"""What both ways of calling give: dyads, free regions and occupancy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.nucleosome.occupancy import Occupancy
from genohmm.model.checks import Floats
from genohmm.model.hsmm import HSMM
from genohmm.ranges import Positions
from genohmm.signal.regions import Runs


class Fitted(NamedTuple):
    """A chain, fitted on the data or on a sample of them."""

    chain: HSMM
    log_likelihood: float
    converged: bool
    facts: dict[str, object]


class Called(NamedTuple):
    """One chromosome's calls."""

    dyads: Positions
    is_positioned: NDArray[np.bool_]
    probabilities: Floats
    free: Positions  # (regions, 2): start and end
    free_probabilities: Floats
    occupancy: Occupancy
    signal: Occupancy  # what was called from, on the same grid


def peaks(heights: Floats, least: float, distance: int) -> NDArray[np.intp]:
    """Local maxima above `least`, kept from the highest down, at least `distance` apart."""
    # This is scipy's find_peaks, whose import takes longer than calling a yeast chromosome.
    walled = np.r_[-np.inf, heights, -np.inf]
    tops = np.flatnonzero((heights > least) & (heights > walled[:-2]) & (heights >= walled[2:]))
    while (np.diff(tops) < distance).any():
        near = Runs(*np.searchsorted(tops, [tops - distance + 1, tops + distance]))
        ranks = np.argsort(np.argsort(heights[tops]))
        is_highest = ranks == near.reduce(np.maximum, np.r_[ranks, 0])
        tops = tops[is_highest | ~near.reduce(np.logical_or, np.r_[is_highest, False])]
    return tops
