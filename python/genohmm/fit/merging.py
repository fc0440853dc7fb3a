"""Models with two states joined into one, and which two to join, from the parameters alone."""

import numpy as np
from numpy.typing import NDArray

from genohmm.fit.prior import has_probabilities, refit
from genohmm.fit.starts import side_by_side
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.counts import NegativeBinomial
from genohmm.model.hmm import HMM

PARTNERS = 3  # that are weighed for each state, by likeness and again by traffic
TINY = 1e-300


def best_merge(model: HMM, data: Data, tried: int) -> HMM:
    """Of the `cheapest_merges`, the one that explains `data` best."""
    return max(cheapest_merges(model, tried), key=lambda merged: merged.log_likelihood(data))


def cheapest_merges(model: HMM, count: int) -> list[HMM]:
    """The `count` merges that least raise the entropy of emissions, and that of the whole chain.

    The second finds one state that was cut in two by a mark, whose pieces look quite unlike.
    """
    shares = model.stationary() + 1e-12
    flows = shares[:, None] * model.transitions
    rows, weights = model.emission.pseudo_observations()
    pairs = _likely_pairs(_scores(model.emission, rows).T @ weights, flows)

    def entropies(emission: Emission, masses: Floats) -> Floats:
        summed: Floats = -(weights @ masses.T * _scores(emission, rows)).sum(axis=0)
        return summed

    masses = np.eye(model.n_states)[pairs].sum(axis=1) * shares
    mixed = _mixtures(model.emission, masses / masses.sum(axis=1, keepdims=True))
    apart = entropies(model.emission, np.diag(shares))[pairs].sum(axis=1)
    of_emissions = entropies(mixed, masses) - apart
    of_steps = [_step_entropy(_joined_flows(flows, *pair)) for pair in pairs]

    choices = side_by_side([model.emission, mixed])

    def merged(pair: int) -> HMM:
        (keeper, dropped), states = pairs[pair], np.arange(model.n_states)
        states[keeper] = model.n_states + pair
        emission = choices.select(np.delete(states, dropped))
        return chain_of(_joined_flows(flows, keeper, dropped), emission)

    ranks = np.argsort([of_emissions, of_emissions + of_steps], kind="stable")
    return [merged(pair) for pair in np.unique(ranks[:, :count])]


def chain_of(flows: Floats, emission: Emission) -> HMM:
    """The model that makes each step as often as `flows` (K, K) has it."""
    visits = flows.sum(axis=1)
    return HMM(visits / visits.sum(), flows / visits[:, None], emission)


def _likely_pairs(crossed: Floats, flows: Floats) -> NDArray[np.intp]:
    """(pairs, 2): each state with those that explain it best, and with those that it leads to.

    `crossed[i, j]` is the mean log-density, in state i, of what state j emits.
    """
    states = np.arange(len(flows))
    nearness = np.where(np.eye(len(flows), dtype=bool), -np.inf, [crossed.T, flows])
    partners = np.argsort(-nearness, kind="stable")[..., : min(PARTNERS, len(flows) - 1)]
    pairs = np.stack(np.broadcast_arrays(states[:, None], partners), axis=-1).reshape(-1, 2)
    return np.unique(np.sort(pairs), axis=0)


def _mixtures(emission: Emission, parts: Floats) -> Emission:
    """For each row of `parts`, the one state that is most like that mixture of states."""
    if isinstance(emission, NegativeBinomial):
        # Its pseudo-observations have the right moments, but are likeliest at another size.
        means = parts @ emission.means
        squares = parts @ (emission.means**2 * (1 + 1 / emission.sizes))
        dispersions = squares / means.clip(1e-100) ** 2 - 1
        return emission.replace(means=means, sizes=1 / dispersions.clip(1e-6, 1e6))
    rows, weights = emission.pseudo_observations()
    evidence = [(rows, weights @ parts.T, list(range(len(parts))))]
    mixed = emission.select(parts.argmax(axis=1))
    # Some families only take a step towards their best parameters.
    for _ in range(1 if has_probabilities(emission) else 4):
        mixed = refit(mixed, mixed.native.tally(evidence))
    return mixed


def _scores(emission: Emission, rows: Data) -> Floats:
    """Log-densities that can be multiplied by a weight of zero."""
    return emission.log_densities(rows).clip(-1e100)


def _joined_flows(flows: Floats, keeper: int, dropped: int) -> Floats:
    joined = flows.copy()
    joined[keeper] += joined[dropped]
    joined[:, keeper] += joined[:, dropped]
    return np.delete(np.delete(joined, dropped, axis=0), dropped, axis=1)


def _step_entropy(flows: Floats) -> float:
    return -float((flows * np.log((flows / flows.sum(axis=1, keepdims=True)).clip(TINY))).sum())
