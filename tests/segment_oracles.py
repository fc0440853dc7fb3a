"""Semi-Markov answers from the definition, segment by segment, with none of the engine's code."""

import itertools

import numpy as np
from scipy import stats
from scipy.special import logsumexp

import genohmm as gh
from oracles import log


def log_pmf(duration, longest):
    """For lengths from 1 to `longest` at least, and on until the rest is negligible."""
    if isinstance(duration, gh.TabulatedDuration):
        return log(np.pad(duration.pmf, (0, longest)))
    r, p, most = getattr(duration, "r", 1), duration.p, getattr(duration, "max", None)
    logs = stats.nbinom.logpmf(
        np.arange(1, 1 + (most or longest + int((60 + 4 * r) / p))) - r, r, p
    )
    return np.pad(logs - logsumexp(logs), (0, longest), constant_values=-np.inf)


def length_weights(model, longest):
    """Log weights by [is first, is last, state, length - 1]."""
    weights = np.empty((2, 2, model.n_states, longest))
    for state, duration in enumerate(model.durations):
        pmf = log_pmf(duration, longest)
        survival = np.logaddexp.accumulate(pmf[::-1])[::-1]
        spanning = np.logaddexp.accumulate(survival[::-1])[::-1]
        censored = [[pmf, survival], [survival - spanning[0], spanning - spanning[0]]]
        weights[:, :, state] = np.array(censored if model.edges == "censored" else pmf)[
            ..., :longest
        ]
    return weights


def path_score(model, densities, path, weights=None):
    path = np.asarray(path)
    weights = length_weights(model, len(path)) if weights is None else weights
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    states, lengths = path[starts], np.diff(starts, append=len(path))
    first, last = (starts == 0).astype(int), (starts == starts[-1]).astype(int)
    return (
        log(model.start[path[0]])
        + log(model.transitions[states[:-1], states[1:]]).sum()
        + weights[first, last, states, lengths - 1].sum()
        + densities[np.arange(len(path)), path].sum()
    )


def enumerate_paths(model, densities):
    """Every segmentation, as a path, and its joint log-probability with the data."""
    paths = np.array(list(itertools.product(range(model.n_states), repeat=len(densities))))
    weights = length_weights(model, len(densities))
    return paths, np.array([path_score(model, densities, path, weights) for path in paths])


def _segments(model, densities, add):
    """For each end: the log weights (start, state) of its segments, and of what precedes them."""
    total, moves = len(densities), log(model.transitions)
    weights = length_weights(model, total)
    begins, emitted = np.empty((total + 1, model.n_states)), np.zeros_like(densities)
    begins[0] = log(model.start)
    for end in range(total):
        emitted[: end + 1] += densities[end]
        own = weights[0, int(end == total - 1), :, end::-1].T.copy()
        own[0] = weights[1, int(end == total - 1), :, end]
        own += emitted[: end + 1]
        begins[end + 1] = add(add(begins[: end + 1] + own, axis=0)[:, None] + moves, axis=0)
        yield own, begins[: end + 1]


def best_score(model, densities):
    *_, (own, begins) = _segments(model, densities, np.max)
    return (own + begins).max()


def forward_backward(model, densities):
    """The log-likelihood, the posterior and the expected jumps, in O(T² K) time and memory."""
    add, moves = np.logaddexp.reduce, log(model.transitions)
    shifts = densities.max(axis=1)
    segments = list(_segments(model, densities - shifts[:, None], add))
    score = add((segments[-1][0] + segments[-1][1]).ravel())
    after_begin = np.full(densities.shape, -np.inf)
    posterior, jumps = np.zeros(densities.shape), np.zeros_like(moves)
    after_end = np.zeros(model.n_states)
    for end, (own, begins) in reversed(list(enumerate(segments))):
        if end + 1 < len(densities):
            after_end = add(moves + after_begin[end + 1], axis=1)
            jumps += np.exp(add(begins + own)[:, None] + moves + after_begin[end + 1] - score)
        after_begin[: end + 1] = np.logaddexp(after_begin[: end + 1], own + after_end)
        posterior[: end + 1] += np.exp(begins + own + after_end - score).cumsum(axis=0)
    return score + shifts.sum(), posterior, jumps
