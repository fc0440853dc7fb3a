"""Baum-Welch on labels, then again beside a shadow model that takes the doubtful ones."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import FitWarning
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.methods.expression.caller import posterior_of
from genohmm.methods.expression.topologies import core_topology, shadow_topology, without_shadow
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent

# With a few thousand probes, first-order emissions would otherwise learn wrong labels by heart.
_PRIOR = Prior(transitions=0.1, emission=3)
_TOLERANCE = 1e-7  # nats a position


class ShadowFit(NamedTuple):
    model: HMM
    """The core alone, after both stages."""
    first: Fit[HMM]
    """Of the first stage."""
    doubted: NDArray[np.bool_]
    """For each position, whether it is more likely in the shadow model than not."""


def fit_beside_shadow(
    uniform: Emission,
    x: NDArray[np.generic],
    labels: NDArray[np.int8],
    lengths: NDArray[np.int64] | None = None,
    *,
    borders: bool,
    updates: int,
    progress: Progress = silent,
) -> ShadowFit:
    """All states start from the one-state emission `uniform`."""
    progress("Training", 0)
    core, constraints = core_topology(borders=borders).build(uniform)
    data = core.prepare(x, lengths, labels)
    tol = _TOLERANCE * data.positions
    first = fit_em(core, data, tol=tol, constraints=constraints, prior=_PRIOR)
    if not updates:
        return ShadowFit(first.model, first, np.zeros(data.positions, dtype=bool))
    both, constraints = shadow_topology(borders=borders).build(first.model.emission)
    # The updates are plain and counted, because the likelihood's true maximum discards every label.
    # Shadow states that are never visited only mean good labels, and need no warning.
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        both = fit_em(
            both,
            data,
            max_iter=updates,
            tol=0,
            accelerate=False,
            constraints=constraints,
            prior=_PRIOR,
            progress=lambda share, _: progress("Retraining", share),
        ).model
    _, doubt = posterior_of(both, data, np.arange(both.n_states) >= core.n_states)
    return ShadowFit(without_shadow(both, core.n_states), first, doubt > 0.5)
