"""Priors, as made-up data that are added to the real ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm import cache
from genohmm.errors import InputError
from genohmm.fit.shards import shards_of
from genohmm.model.base import Model
from genohmm.model.checks import Domain, Floats, parameter
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission

Evidence = tuple[Data, Floats | NDArray[np.int32], list[int]]


@dataclass(frozen=True)
class Prior:
    """Pseudo-counts: c of them make a Dirichlet or beta prior of concentration 1 + c.

    Args:
        start: Added to the expected first states; a number or (K,).
        transitions: Added to the expected transitions; a number or (K, K).
        emission: How many made-up observations each state gets; a number or (K,). Without
            `centre`, an emission of probabilities gets that many of each outcome, and any other
            gets them from the distribution of all the data.
        centre: An emission like the model's, for those observations to come from.
        durations: Added to each entry of a table of lengths, and to the successes and the failures
            behind a `p`; a number or (K,).
    """

    start: ArrayLike = 0.0
    transitions: ArrayLike = 0.0
    emission: ArrayLike = 0.0
    centre: Emission | None = None
    durations: ArrayLike = 0.0


def has_probabilities(emission: Emission) -> bool:
    return set(emission.domains.values()) <= {Domain.SIMPLEX, Domain.PROBABILITY}


def refit(emission: Emission, statistics: Floats) -> Emission:
    """One unconstrained M step."""
    old = emission.parameters
    new, _ = emission.native.update(statistics, [np.zeros(a.size, bool) for a in old.values()])
    return emission.evolve(
        **{n: flat.reshape(old[n].shape) for n, flat in zip(old, new, strict=True)}
    )


def pooled(emission: Emission, data: Data) -> Emission:
    """One state that fits all the data, starting from the first of `emission`."""
    emission = emission.select([0])
    # Some families only take a step towards their best parameters.
    for _ in range(1 if has_probabilities(emission) else 4):
        tallies = [
            emission.native.tally([(shard.data, np.zeros(shard.data.positions, np.int32), [0])])
            for shard in cache.paged(shards_of(data))
        ]
        emission = refit(emission, np.sum(tallies, axis=0))
    return emission


class PseudoData:
    """A prior worked out for one model, and for those that are fitted from it."""

    def __init__(self, model: Model, data: Data, prior: Prior | None, leaders: list[int]) -> None:
        prior = prior or Prior()
        self.counts = {
            name: _counts(name, getattr(prior, name), getattr(model, name).shape)
            for name in ("start", "transitions")
        }
        self.durations = _counts("durations", prior.durations, model.start.shape)
        self.evidence: list[Evidence] = []
        states = list(range(model.n_states))
        # States that share an emission share one prior too.
        strengths = _counts("emission", prior.emission, (len(states),)) * np.equal(leaders, states)
        self._by_state = (strengths, self.counts["start"], self.durations)
        self._has_centre = prior.centre is not None
        self._given = {name: counts for name, counts in self.counts.items() if counts.any()}
        if not strengths.any():
            return
        if not isinstance(model.emission, Emission):
            raise InputError("only a built-in emission takes a prior; a custom one has its own")
        if prior.centre is not None:
            shapes = [
                {n: p.shape for n, p in e.parameters.items()}
                for e in (prior.centre, model.emission)
            ]
            if type(prior.centre) is not type(model.emission) or shapes[0] != shapes[1]:
                raise InputError("the prior's centre must have the type and shape of the emission")
            rows, weights = prior.centre.pseudo_observations()
        elif has_probabilities(model.emission):
            rows, weights = model.emission.pseudo_observations()
            weights = np.ones_like(weights)
        else:
            rows, weights = (
                pooled(model.emission, data).select([0] * len(states)).pseudo_observations()
            )
        possible = np.isfinite(model.emission.log_densities(rows))
        self.evidence = [(rows, weights * strengths * possible, states)]

    def log_density(self, model: Model, fixed: dict[str, NDArray[np.bool_]]) -> float:
        """Up to a constant."""
        total = 0.0
        for name, counts in self._given.items():
            used = (counts > 0) & ~fixed[name]
            with np.errstate(divide="ignore"):
                total += float(counts[used] @ np.log(model.parameters[name][used]))
        for count, (name, own) in zip(self.durations, model.named_durations.items(), strict=False):
            if count:
                free = own.values[~fixed[name]]
                with np.errstate(divide="ignore"):
                    shares = free if own.domain is Domain.SIMPLEX else free * (1 - free)
                    total += count * np.log(shares).sum()
        for rows, weights, _ in self.evidence:
            total += weights[weights > 0] @ model.emission.log_densities(rows)[weights > 0]
        return float(total)

    def is_symmetric(self, order: NDArray[np.intp]) -> bool:
        """Whether renumbering the states by `order` leaves the prior as it is."""
        counts = self.counts["transitions"]
        alike = not (self._has_centre or any(map(np.ptp, self._by_state)))
        return alike and np.array_equal(counts, counts[np.ix_(order, order)])


def _counts(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    if isinstance(values, float) and values == 0:
        return np.zeros(shape)
    counts = parameter(f"the prior's {name}", values, Domain.NONNEGATIVE, 0, len(shape))
    if counts.shape not in ((), shape):
        raise InputError(f"the prior's {name} must be one number or have shape {shape}")
    return np.broadcast_to(counts, shape)
