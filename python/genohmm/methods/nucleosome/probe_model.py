"""The hierarchical model of a probe's replicates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genohmm.model.checks import Floats
from genohmm.model.data import Array
from genohmm.model.emissions.external import CustomEmission
from genohmm.signal.probes import replicate_moments

DEGREES = 8.0  # of freedom: how alike the probes' variances are


def summarise(values: Floats) -> Floats:
    """(probes, 3): the number of replicates, their mean, and their squares about it."""
    means, squares, counts = replicate_moments(values)
    return np.column_stack([counts, np.nan_to_num(means), squares])


@dataclass(frozen=True)
class ProbeModel(CustomEmission):
    """Each probe has its own variance v and its own mean, both of which are integrated out.

    v is scaled inverse chi-squared around `variance`. The mean is normal around its state's, with
    variance `spread` * v. Replicates are normal around that mean, with variance v. So they are
    jointly t-distributed, and a noisy probe counts for less. Observations come from `summarise`.
    """

    means: tuple[float, ...]
    variance: float
    spread: float
    least_variance: float

    def log_densities(self, x: Array) -> Floats:
        from scipy.special import gammaln

        counts = x[:, :1]
        densities: Floats = (
            gammaln((DEGREES + counts) / 2)
            - gammaln(DEGREES / 2)
            - counts / 2 * np.log(DEGREES * np.pi * self.variance)
            - np.log1p(counts * self.spread) / 2
            - (DEGREES + counts) / 2 * np.log1p(self._distances(x) / DEGREES)
        )
        return densities

    def update(self, x: Array, weights: Floats) -> Self:
        counts, observed, squares = np.hsplit(x, 3)
        weights = weights * (counts > 0)
        trust = weights * (DEGREES + counts) / (DEGREES + self._distances(x))  # E[variance / v]
        pulls = trust * counts / (1 + counts * self.spread)
        held = 1e-12 + pulls.sum(axis=0)
        means = self.means + (pulls * (observed - self.means)).sum(axis=0) / held
        variance = (trust * squares + pulls * (observed - means) ** 2).sum() / (
            weights * counts
        ).sum()
        variance = max(float(variance), self.least_variance)
        # Given the replicates, a probe's own mean has this expected square about its state's.
        shrunk = self.spread / (1 + counts * self.spread)
        own = trust * (counts * shrunk * (observed - means)) ** 2 / variance + weights * shrunk
        spread = float(own.sum() / weights.sum())
        return type(self)(tuple(means.tolist()), variance, spread, self.least_variance)

    @property
    def n_parameters(self) -> int:
        return len(self.means) + 2

    def _distances(self, x: Array) -> Floats:
        counts, observed, squares = np.hsplit(x, 3)
        between = counts / (1 + counts * self.spread) * (observed - self.means) ** 2
        distances: Floats = (squares + between) / self.variance
        return distances
