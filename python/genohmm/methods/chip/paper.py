"""The two-state model of Li, Meyer and Liu, on scores that are N(0, 1) without enrichment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genohmm.io.loci import Loci
from genohmm.methods.chip.arrays import centre_and_spread, moderated_variances
from genohmm.model.checks import Floats, number
from genohmm.model.emissions.continuous import Gaussian
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hmm import HMM
from genohmm.signal.probes import quantile_normalise, replicate_moments
from genohmm.signal.regions import Runs, true_runs

STATES = ("background", "enriched")

_PROBES_A_SITE = 3000


@dataclass(frozen=True)
class Recipe:
    """The constants of the published model."""

    sites: float | None
    effect: float
    spread: float
    control_log_odds: float

    def model(self, probes: int) -> HMM:
        sites = probes / _PROBES_A_SITE if self.sites is None else self.sites
        switch = number("sites", sites, 1e-9, probes / 2) / probes
        emission = Gaussian([0, self.effect], [1, self.spread**2])
        stay = 1 - switch
        return HMM([stay, switch], [[stay, switch], [switch, stay]], emission, names=STATES)

    def smooth(self, z: Floats, lengths: NDArray[np.int64]) -> tuple[Floats, float]:
        """The posterior of enrichment and the log-likelihood, from `z` (probes, replicates)."""
        model = self.model(len(z))
        # Below its minimum, the wider enriched density would gain again, and call dark probes.
        darkest = self.effect / (1 - self.spread**2) if self.spread > 1 else -np.inf
        emissions = sum(model.emission.log_densities(column.clip(darkest)) for column in z.T)
        emissions /= (~np.isnan(z)).sum(axis=1, keepdims=True).clip(1)
        averaged = model.replace(emission=Precomputed())
        posterior, score = averaged.smooth(emissions, lengths)
        return posterior[:, 1], score

    def runs(self, posterior: Floats, control: Floats, loci: Loci) -> Runs:
        """Two or more enriched probes, of which the `control` scores find one clearly not."""
        runs = true_runs(posterior > 0.5, loci.unbroken)
        runs = runs.select(runs.lengths > 1)
        if not control.size:
            return runs
        least = runs.reduce(np.minimum, self.smooth(control, loci.lengths)[0])
        return runs.select(least < (1 - least) * np.exp(self.control_log_odds))


def probe_scores(values: Floats, treated: int) -> Floats:
    """Each array against each probe's own background, which the control arrays give."""
    values = quantile_normalise(values)
    controls = values[:, treated:]
    means, squares, counts = replicate_moments(
        controls if controls.size else np.zeros((len(values), 1))
    )
    residuals: Floats = values - means[:, None]
    if controls.shape[1] > 1:
        return residuals / np.sqrt(moderated_variances(squares, (counts - 1).clip(0)))[:, None]
    # With no spread of its own, a probe takes that of all probes about their backgrounds.
    centre, spread = centre_and_spread(residuals[:, :treated])
    return (residuals - (0 if controls.size else centre.mean())) / float(spread.mean())
