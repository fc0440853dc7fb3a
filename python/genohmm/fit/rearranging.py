"""Split-and-merge moves, which take a fit out of a local optimum.

EM cannot move a state from where there are too many to where there are too few. A move gives the
model some more states by splitting, lets them settle, and merges until there are as many as before.
"""

import contextlib
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from genohmm.errors import ImpossibleDataError
from genohmm.fit.em import Climb, Fit, FitProgress
from genohmm.fit.merging import best_merge, cheapest_merges
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.samples import SAMPLE_TOLERANCE, positive, sample_of
from genohmm.fit.splitting import Splits
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM

# The most states that a move adds, and how many times larger its sample is: at first, and after
# each failure. Two optima may be too close for a small sample to tell which is higher.
ATTEMPTS = ((4, 1), (1, 4), (2, 4))
# Where one pass over all the data costs more than many moves, these follow.
FURTHER_ATTEMPTS = ((8, 2), (3, 4), (6, 4), (12, 2))
MOST_MOVES = 10
# Models that take more multiply-adds a position than this get fewer starts and moves.
CHEAP_WORK = 1000
GROWN_PASSES, MERGED_PASSES, TRIAL_PASSES, LAST_PASSES = 14, 2, 5, 8
MERGES_TRIED, LAST_MERGES_TRIED, LAST_MERGES_FITTED = 2, 5, 3
# A climb is given up when it is behind by more than this many of its last round.
CATCHING_UP = 3
LEAST_TOLERANCE = 0.05  # nats
CLEAR_GAIN = 10  # tolerances; less may be the same optimum, climbed a little further


def rearranged(
    climb: Climb[HMM],
    size: int,
    random: np.random.Generator,
    progress: FitProgress | None = None,
    *,
    thorough: bool = False,
) -> Climb[HMM]:
    """`climb`, or a higher one on the same objective, with as many states.

    Each move is worked out on a new sample of `size` positions, and judged on the climb's own data.
    """
    objective, failures = climb.objective, 0
    if objective.constraints or climb.best.model.n_states == 1:
        return climb
    attempts = ATTEMPTS + FURTHER_ATTEMPTS if thorough else ATTEMPTS
    most_moves = 2 * MOST_MOVES if thorough else MOST_MOVES
    moves = math.ceil(most_moves * effort(climb.best.model.n_states, climb.best.model.emission))
    prior = positive(Prior(), climb.best.model.emission)
    _settle(climb)
    # A structured model may find stretches from here and there impossible.
    with contextlib.suppress(ImpossibleDataError):
        for move in range(moves):
            if climb.stop == "max_iter" or failures == len(attempts):
                break
            depth, growth = attempts[failures]
            sample = sample_of(objective.data, growth * size, random)
            if not failures or failures >= len(ATTEMPTS):
                splits = Splits(climb.best.model, sample, prior, random)
            if not splits.ranked:
                # Only a further attempt looks for splits again, in a larger sample.
                failures = max(failures + 1, len(ATTEMPTS))
                continue
            grown = splits.applied(splits.ranked[:depth])
            fitted = partial(_fitted, sample=sample, prior=prior)
            moved = _shrunk(grown, climb.best.model.n_states, sample, fitted)
            # Most moves lead back, which the sample shows for less than the larger data would cost.
            if sample is not objective.data:
                lead = moved.log_likelihood - fitted(climb.best.model, GROWN_PASSES).log_likelihood
                if lead < CLEAR_GAIN * _tolerance(sample):
                    failures += 1
                    continue
            rival = Climb(moved.model, objective, max_iter=climb.max_iter, tol=climb.tol)
            _settle(rival, climb.best.value)
            # A state that has shrunk to a point has a likelihood as high as its floor allows.
            has_collapsed = len(rival.best.floored) > len(climb.best.floored)
            gain = -np.inf if has_collapsed else rival.best.value - climb.best.value
            failures = 0 if gain > CLEAR_GAIN * _tolerance(objective.data) else failures + 1
            climb = rival if gain > 0 else climb
            if progress:
                progress((move + 1) / moves, climb.best.log_likelihood)
    return climb


def effort(states: int, emission: Emission) -> float:
    """The share of the usual search that is worth making, which falls as a pass gets dear."""
    return min(math.sqrt(CHEAP_WORK / (states * (states + math.prod(emission.row_shape)))), 1)


def _shrunk(
    grown: HMM, states: int, sample: Data, fitted: Callable[[HMM, int], Fit[HMM]]
) -> Fit[HMM]:
    """`grown`, fitted to the sample and merged down to so many `states`."""
    model = fitted(grown, GROWN_PASSES).model
    while model.n_states > states + 1:
        model = fitted(best_merge(model, sample, MERGES_TRIED), MERGED_PASSES).model
    # A state whose positions would go to several others looks dear until EM has shared them out.
    merges = cheapest_merges(model, LAST_MERGES_TRIED)
    merges.sort(key=lambda merged: -merged.log_likelihood(sample))
    trials = [fitted(merged, TRIAL_PASSES) for merged in merges[:LAST_MERGES_FITTED]]
    return fitted(max(trials, key=lambda fit: fit.log_likelihood).model, LAST_PASSES)


def _fitted(model: HMM, passes: int, sample: Data, prior: Prior) -> Fit[HMM]:
    objective = Objective(model, sample, prior=prior)
    return Climb(model, objective, max_iter=passes, tol=_tolerance(sample)).finish()


def _settle(climb: Climb[HMM], goal: float = -np.inf) -> None:
    """Advances until the climb is near its end, or has no hope of reaching `goal`."""
    least = _tolerance(climb.objective.data)
    while climb.stop is None:
        before = climb.best.value
        climb.advance()
        if climb.best.value - before < max(least, (goal - climb.best.value) / CATCHING_UP):
            return


def _tolerance(data: Data) -> float:
    return max(SAMPLE_TOLERANCE * data.positions, LEAST_TOLERANCE)
