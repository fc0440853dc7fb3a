"""The one-to-one pairing of two sets of states that scores highest."""

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats


def best_pairs(scores: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The paired rows, ascending, and their columns. The shorter side is paired in full."""
    is_wide = len(scores) <= scores.shape[1]
    favourites = scores.argmax(axis=1 if is_wide else 0)
    # Mostly no two have the same favourite, which saves half a second of importing scipy.
    if len(set(favourites.tolist())) == len(favourites):
        order = favourites.argsort()
        return (np.arange(len(scores)), favourites) if is_wide else (favourites[order], order)
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(scores, maximize=True)
    return rows, columns
