"""The E step: from a model and data to statistics that add."""

import contextlib
from dataclasses import dataclass

import numpy as np

from genohmm.errors import ImpossibleDataError
from genohmm.fit.runs import Skipping, skipping
from genohmm.model.base import Method, Model
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.emissions.external import CustomEmission


@dataclass(frozen=True)
class Statistics:
    """Expected counts. Those of separate data under one model add."""

    log_likelihood: float
    step: Floats  # first states (K), transitions (K x K), then each duration's own
    emission: Floats  # in the family's own layout; for a custom emission, the posterior

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.log_likelihood + other.log_likelihood,
            self.step + other.step,
            self.emission + other.emission,
        )

    def pack(self) -> list[bytes]:
        return [np.asarray(v).tobytes() for v in (self.log_likelihood, self.step, self.emission)]

    @staticmethod
    def unpack(packed: list[bytes]) -> "Statistics":
        score, step, emission = (np.frombuffer(part).copy() for part in packed)
        return Statistics(score.item(), step, emission)

    def first_states(self, states: int) -> Floats:
        return self.step[:states]

    def transitions(self, states: int) -> Floats:
        return self.step[states : states + states**2].reshape(states, states)


def expect(
    model: Model, data: Data, estimates: list[int] | None = None, method: Method = "auto"
) -> Statistics:
    """`estimates` names the state whose emission each state helps to estimate, or -1."""
    states = list(range(model.n_states))
    estimates = estimates or states
    if method == "auto" and (short := skipping(model, data)):
        # Only a pass over every position can name the impossible one.
        with contextlib.suppress(ImpossibleDataError):
            return _expect_skipping(model, short, estimates)
    # With codes, the engine adds the posterior up by code.
    is_custom = isinstance(model.emission, CustomEmission) and data.codes is None
    score, step, emission, posterior = model.problem(data, method).smooth(
        estimates, states if is_custom else None
    )
    if data.gaps is not None:
        step, _ = data.gaps.expected_steps(
            step, data.gaps.crossings(model.transitions), len(states)
        )
    return Statistics(score, step, posterior if is_custom else emission)


def log_likelihood(model: Model, data: Data, method: Method = "auto") -> float:
    short = skipping(model, data) if method == "auto" else None
    return (short.problem if short else model.problem(data, method)).log_likelihood()


def _expect_skipping(model: Model, short: Skipping, estimates: list[int]) -> Statistics:
    score, step, emission, _ = short.problem.smooth(estimates)
    step, visits = short.runs.gaps.expected_steps(step, short.crossings, model.n_states)
    skipped = model.emission.native.tally([(short.runs.background, visits[None], estimates)])
    return Statistics(score, step, emission + skipped)
