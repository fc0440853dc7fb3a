"""Chromatin models with two states joined into one."""

import numpy as np

from genohmm.model.checks import Floats
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.model.hmm import HMM


def merged_model(model: HMM, keeper: int, dropped: int) -> HMM:
    """`model` with the state `dropped` joined to the earlier state `keeper`."""
    return _merged(model, _shares(model), keeper, dropped)


def _merged(model: HMM, shares: Floats, keeper: int, dropped: int) -> HMM:
    states = np.arange(model.n_states)
    new = np.where(states == dropped, keeper, states - (states > dropped))
    members = np.eye(len(states) - 1)[new]
    weights = (members * shares[:, None] / (shares @ members)).T
    moves = (weights @ model.transitions @ members).clip(max=1)
    start = (shares / shares.sum() @ members).clip(max=1)
    return HMM(start, moves, _mixtures(model.emission, weights))


def cheapest_merges(model: HMM, count: int) -> list[HMM]:
    """The `count` merges that least raise the entropy of marks, and of states and marks together.

    The second finds one state that was split by a mark, whose pieces look quite unlike.
    """
    shares, own = _shares(model), np.eye(model.n_states)
    first, second = np.triu_indices(model.n_states, 1)
    pairs = own[first] + own[second]
    joint = pairs @ shares
    mixed = _mixtures(model.emission, pairs * shares / joint[:, None])
    of_marks = joint * _entropies(mixed) - pairs @ (shares * _entropies(model.emission))

    members = np.tile(own, (len(pairs), 1, 1))
    members[np.arange(len(pairs)), second] = own[first]
    flows = members.transpose(0, 2, 1) @ (shares[:, None] * model.transitions) @ members
    of_states = _entropy_terms(flows).sum(axis=(1, 2)) - _entropy_terms(flows.sum(axis=2)).sum(1)
    cheapest = np.unique(np.argsort([of_marks, of_marks + of_states], kind="stable")[:, :count])
    return [_merged(model, shares, first[pair], second[pair]) for pair in cheapest]


def _shares(model: HMM) -> Floats:
    return model.stationary() + 1e-12


def _mixtures(emission: Bernoulli | ExposedCounts, weights: Floats) -> Bernoulli | ExposedCounts:
    """For each row of `weights`, a state like that mixture of states."""
    if isinstance(emission, ExposedCounts):
        return emission.mixed(weights)
    return Bernoulli((weights @ emission.probs).clip(max=1))


def _entropies(emission: Bernoulli | ExposedCounts) -> Floats:
    """Of each state. For counts, roughly and up to a constant."""
    if isinstance(emission, ExposedCounts):
        by_mark = np.log(emission.means * (1 + emission.means / emission.sizes) + 1 / 12) / 2
    else:
        by_mark = _entropy_terms(emission.probs) + _entropy_terms(1 - emission.probs)
    entropies: Floats = by_mark.sum(axis=1)
    return entropies


def _entropy_terms(probabilities: Floats) -> Floats:
    terms: Floats = -probabilities * np.log(probabilities.clip(1e-300))
    return terms
