"""Where the positions of each state go in a second annotation with the same states."""

import numpy as np

from genohmm.model.checks import Floats
from genohmm.model.data import Array


def state_flows(first: Array, second: Array, states: int) -> Floats:
    """(K, K): how many positions are in each state of `first` and each of `second`."""
    counts = np.bincount(first.astype(np.intp) * states + second, minlength=states**2)
    return counts.reshape(states, states).astype(np.float64)


def posterior_flows(first: Floats, second: Floats) -> Floats:
    """The same for (T, K) posteriors.

    A state keeps what it has in both, and its loss goes to the others in proportion to their gain.
    """
    kept = np.minimum(first, second)
    gains = second - kept
    totals = gains.sum(axis=1, keepdims=True)
    gains /= np.where(totals > 0, totals, 1)
    flows: Floats = np.diag(kept.sum(axis=0)) + (first - kept).T @ gains
    return flows
