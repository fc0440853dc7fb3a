"""What both ways of calling give: dyads, free regions and occupancy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.nucleosome.occupancy import Occupancy
from genohmm.model.checks import Floats
from genohmm.model.hsmm import HSMM
from genohmm.ranges import Positions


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
