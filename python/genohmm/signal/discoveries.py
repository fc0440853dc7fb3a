"""False discovery rates of regions."""

import numpy as np

from genohmm.model.checks import Floats


def discovery_rates(scores: Floats, false: Floats) -> Floats:
    """Each region's least false discovery rate, over the cut-offs on `scores` that keep it.

    `false` is how many false regions are expected to score as high as each.
    """
    order = np.argsort(scores, kind="stable")
    kept = len(scores) - np.searchsorted(scores[order], scores[order])
    rates = np.empty(len(scores))
    rates[order] = np.minimum.accumulate(false[order] / kept).clip(max=1)
    return rates


def expected_false(scores: Floats, posteriors: Floats) -> Floats:
    """For `discovery_rates`, from the probability that each region is real."""
    order = np.argsort(-scores, kind="stable")
    totals = np.cumsum(1 - posteriors[order].clip(max=1))
    return totals[np.searchsorted(-scores[order], -scores, "right") - 1]
