"""What a fit works on: the E step from a model to statistics, and the M step back."""

from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from genohmm._core import engine
from genohmm.fit.checkpoint import identify, remembered
from genohmm.fit.cluster import total
from genohmm.fit.constraints import Constraints, Freedom
from genohmm.fit.expectation import Statistics, expect, log_likelihood
from genohmm.fit.prior import Evidence, Prior, PseudoData
from genohmm.model.base import Method, Model
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.durations import Duration
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.external import CustomEmission
from genohmm.model.hsmm import HSMM

M = TypeVar("M", bound=Model)


class Update(NamedTuple, Generic[M]):
    model: M
    floored: list[int]  # states whose spread was raised to its floor


class Objective:
    """Data, constraints and a prior, for a `model` and all that are fitted from it."""

    def __init__(
        self,
        model: Model,
        data: Data,
        constraints: Constraints | None = None,
        prior: Prior | None = None,
        method: Method = "auto",
    ) -> None:
        identify(data, model, constraints, prior, method)
        self.data = data
        self.constraints = constraints
        self.given_prior = prior or Prior()
        self.method = method
        self.freedom = Freedom(model, constraints)
        self.prior = PseudoData(model, data, prior, self.freedom.leaders)
        if self.freedom.ties:
            # Ties that have no closed form fail now, and not after the first pass.
            self.update_rows("transitions", model, model.transitions, None)

    def expect(self, model: Model) -> Statistics:
        inputs = model, self.data, self.freedom.estimates, self.method
        return remembered(
            partial(total, expect, *inputs), Statistics.pack, Statistics.unpack, *inputs
        )

    def log_likelihood(self, model: Model) -> float:
        return total(log_likelihood, model, self.data, self.method)

    def log_prior(self, model: Model) -> float:
        own = model.emission.log_prior() if isinstance(model.emission, CustomEmission) else 0.0
        return own + self.prior.log_density(model, self.freedom.fixed)

    def maximise(self, model: M, statistics: Statistics) -> Update[M]:
        """The M step."""
        return self._update(model, statistics, None, [])

    def sweep(self, model: M, random: np.random.Generator) -> tuple[M, NDArray[np.int32], float]:
        """Draws a path, and then parameters. Also returns the log-likelihood of `model`."""
        path, score = model.problem(self.data, self.method).sample_paths(1, _seed(random))
        evidence: list[Evidence] = [(self.data, path, self.freedom.estimates)]
        if isinstance(model.emission, CustomEmission):
            tally = np.eye(model.n_states)[path]
        else:
            tally = (
                model.emission.native.tally(evidence)
                if isinstance(model.emission, Emission)
                else np.empty(0)
            )
        if (gaps := self.data.gaps) is None:
            counts = model.step.count_paths(path, self.data.lengths, _seed(random))
        else:
            counts = gaps.drawn_steps(path, self.data.lengths, model.transitions, _seed(random))
        statistics = Statistics(score, counts, tally)
        return self._update(model, statistics, random, evidence).model, path, score

    def _update(
        self,
        model: M,
        statistics: Statistics,
        random: np.random.Generator | None,
        evidence: list[Evidence],
    ) -> Update[M]:
        emission = model.emission
        floored: list[int] = []
        if isinstance(emission, Emission):
            emission, floored = self._update_emission(
                emission, statistics.emission, random, evidence
            )
        elif isinstance(emission, CustomEmission) and not self.freedom.fixes_emission:
            x, weights = self.data.rows, statistics.emission.reshape(-1, model.n_states)
            emission = (
                emission.update(x, weights) if random is None else emission.draw(x, weights, random)
            )
        updated = model.evolve(
            start=self.update_rows("start", model, statistics.first_states(model.n_states), random),
            transitions=self.update_rows(
                "transitions", model, statistics.transitions(model.n_states), random
            ),
            emission=emission,
        )
        if isinstance(model, HSMM):
            updated = updated.evolve(durations=self._update_durations(model, statistics, random))
        if "start" in self.freedom.stationary:
            updated = updated.replace(start=updated.stationary())
        if "initial" in self.freedom.stationary:
            updated = updated.with_parameters({"initial": emission.stationary_words()})
        return Update(updated, floored)

    def update_rows(
        self, name: str, model: Model, counts: Floats, random: np.random.Generator | None
    ) -> Floats:
        old = getattr(model, name)
        counts, fixed = counts + self.prior.counts[name], self.freedom.fixed[name]
        ties = self.freedom.ties if name == "transitions" else []
        return engine.update_rows(old, counts, fixed, ties, _seed(random) if random else None)

    def _update_durations(
        self, model: HSMM, statistics: Statistics, random: np.random.Generator | None
    ) -> tuple[Duration, ...]:
        states, updated = model.n_states, []
        under_way = statistics.first_states(states) * (model.edges == "censored")
        rest = statistics.step[states + states**2 :]
        for state, (name, duration) in enumerate(model.named_durations.items()):
            own, rest = np.split(rest, [duration.native.statistics_len()])
            values = duration.native.update(
                own,
                under_way[state],
                self.prior.durations[state],
                np.ravel(self.freedom.fixed[name]),
                _seed(random) if random else None,
            )
            updated.append(duration.with_values(values))
        return tuple(updated)

    def _update_emission(
        self,
        emission: Emission,
        statistics: Floats,
        random: np.random.Generator | None,
        evidence: list[Evidence],
    ) -> tuple[Emission, list[int]]:
        old, freedom = emission.parameters, self.freedom
        if self.prior.evidence:
            statistics = statistics + emission.native.tally(self.prior.evidence)
        if freedom.mirrors:
            statistics = _pool_mirrors(statistics, old["probs"].shape, freedom.mirrors)
        masks = [freedom.fixed[name].ravel() for name in old]
        seed = _seed(random) if random else None
        new, floored = emission.native.update(
            statistics, masks, seed, evidence + self.prior.evidence if evidence else []
        )
        arrays = {name: flat.reshape(old[name].shape) for name, flat in zip(old, new, strict=True)}
        if freedom.shares_emissions:
            arrays = {name: array[freedom.leaders] for name, array in arrays.items()}
        return emission.evolve(**arrays), floored


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


def _pool_mirrors(
    statistics: Floats, shape: tuple[int, ...], pairs: list[tuple[int, int]]
) -> Floats:
    """Gives both states of a pair the word counts of both, each in its own direction."""
    states, contexts, symbols = shape
    pooled = statistics.copy()
    counts = pooled[: states * contexts * symbols].reshape(states, -1)
    mirror = _reverse_complements(contexts * symbols, symbols)
    for one, other in pairs:
        counts[one] = (counts[one] + counts[other, mirror]) / (1 + (one == other))
        counts[other] = counts[one, mirror]
    return pooled


@cache
def _reverse_complements(words: int, symbols: int) -> NDArray[np.intp]:
    length = round(np.log(words) / np.log(max(symbols, 2)))
    return np.arange(words)[::-1].reshape((symbols,) * length).T.ravel()
