"""Explicit state lengths for a fitted chromatin model."""

from dataclasses import replace

import numpy as np

from genohmm.errors import InputError
from genohmm.fit.durations import fit_durations
from genohmm.fit.em import Climb, Fit, FitProgress
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.samples import sample_of
from genohmm.model.checks import seed_of
from genohmm.model.data import Data
from genohmm.model.durations import Duration, TabulatedDuration
from genohmm.model.hmm import HMM
from genohmm.model.hsmm import HSMM

_LONGEST_TABLE = 64  # a pass costs as much as the tables are long
_MEANS_A_TABLE = 6
_SEGMENTS_AN_ENTRY = 10
_LENGTH_PSEUDO_COUNT = 0.1
_TRIAL_BINS = 1 << 17
GAIN_A_BIN = 1e-5
"""Ends a fit. A table's thin tail would take hundreds of passes more to settle."""


def fit_lengths(
    model: HMM,
    data: Data,
    prior: Prior,
    seed: int,
    progress: FitProgress | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Fit[HSMM]:
    """Gives each state a distribution of lengths, and fits all parameters again.

    A short, common state gets a table, which can take any shape. Any other gets a negative
    binomial, if that suits it better than the geometric distribution that it has.
    """
    if model.n_states < 2:
        raise InputError("durations need at least two states, since a single one never ends")
    trial = sample_of(data, _TRIAL_BINS, np.random.default_rng(seed_of(seed)))
    start = fit_durations(model, trial, max_iter=0, prior=prior).model
    shares = zip(start.durations, start.stationary(), strict=True)
    start = start.replace(durations=[_freed(own, share * data.positions) for own, share in shares])
    objective = Objective(start, data, prior=replace(prior, durations=_LENGTH_PSEUDO_COUNT))
    return Climb(
        start,
        objective,
        max_iter=200 if max_iter is None else max_iter,
        tol=GAIN_A_BIN * data.positions if tol is None else tol,
    ).finish(progress)


def _freed(duration: Duration, bins: float) -> Duration:
    """As the longest table that the state's `bins` can fill, if that has room for a tail."""
    longest = int(min(_LONGEST_TABLE, bins / duration.mean / _SEGMENTS_AN_ENTRY))
    if longest < _MEANS_A_TABLE * (duration.mean + 1):
        return duration
    # A length that a negative binomial rules out must still be able to grow.
    probabilities = duration.probabilities(longest).clip(1e-4)
    return TabulatedDuration(probabilities / probabilities.sum())
