"""From an HMM to an HSMM, with a choice of each state's r."""

import math
from typing import Any

from numpy.typing import ArrayLike

from genohmm.fit.em import Climb, Fit, FitProgress, fit_em
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.model.checks import whole_number
from genohmm.model.data import Data
from genohmm.model.durations import MAX_PHASES, NegativeBinomialDuration
from genohmm.model.hmm import HMM
from genohmm.model.hsmm import HSMM

PASSES_BETWEEN_SEARCHES = 5


def fit_durations(
    model: HMM,
    x: Any,
    largest_r: int = 8,
    *,
    max_iter: int = 200,
    tol: float = 1e-3,
    lengths: ArrayLike | None = None,
    labels: Any = None,
    prior: Prior | None = None,
    progress: FitProgress | None = None,
) -> Fit[HSMM]:
    """Gives the states of a fitted HMM negative binomial durations, where those fit better.

    Each state's r is raised, at the same mean length, for as long as that raises the likelihood.
    A try costs one forward pass. EM and this search take turns until no r changes.

    Args:
        model: An HMM that has been fitted to `x`.
        x: One sequence, or a list of them.
        largest_r: Where to stop. The time of inference grows with the sum of all r.
        max_iter: The most E steps of the last fit.
        tol: Stop when a round gains less than this, in nats.
        lengths: Cuts one array into sequences.
        labels: Each position's class, or -1 where it is unknown.
        prior: Pseudo-counts.
        progress: Called in the last fit, with the share of `max_iter` used and the log-likelihood.
    """
    largest_r = whole_number("largest_r", largest_r, 1, MAX_PHASES)
    best, data = HSMM.from_hmm(model), model.prepare(x, lengths, labels)
    while (raised := _raise_each_r(best, data, largest_r)) is not best:
        objective = Objective(raised, data, prior=prior)
        best = Climb(raised, objective, max_iter=PASSES_BETWEEN_SEARCHES, tol=tol).finish().model
    return fit_em(best, data, max_iter, tol, prior=prior, progress=progress)


def _raise_each_r(model: HSMM, data: Data, largest_r: int) -> HSMM:
    best, best_score = model, model.log_likelihood(data)
    for state, duration in enumerate(model.durations):
        present = duration.r if isinstance(duration, NegativeBinomialDuration) else 1
        for r in range(present + 1, min(largest_r + 1, math.ceil(duration.mean))):
            durations = list(best.durations)
            durations[state] = NegativeBinomialDuration(r, r / duration.mean)
            candidate = best.replace(durations=durations)
            if (score := candidate.log_likelihood(data)) <= best_score:
                break
            best, best_score = candidate, score
    return best
