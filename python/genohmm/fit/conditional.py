"""Conditional training: the labels' probability given the data, in place of that of both."""

from dataclasses import dataclass, replace

import numpy as np

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.fit.expectation import Statistics
from genohmm.fit.extrapolate import flatten, unflatten
from genohmm.fit.objective import M, Objective, Update
from genohmm.fit.prior import Prior
from genohmm.model.base import Method, Model
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.external import CustomEmission

# How much made-up data that agree with the model dilute the real ones, so that an M step is linear.
DILUTION = 1e6
MEMORY = 8
MOST_HALVINGS = 20


@dataclass(frozen=True)
class _Contrast(Statistics):
    """The statistics under the labels, and those without them."""

    free: Statistics


class ConditionalObjective(Objective):
    """ln P(x, labels) - ln P(x). Its gradient is the labelled statistics less the free ones.

    So the difference between two heavily diluted M steps, one on each, is the natural gradient in
    any family. Each step is halved until the objective rises. Durations stay as they are.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        constraints: Constraints | None,
        prior: Prior | None,
        method: Method,
    ) -> None:
        if data.labels is None or data.labels.max() < 0:
            raise InputError("conditional training needs labels")
        if isinstance(model.emission, CustomEmission):
            raise InputError("conditional training needs a built-in or precomputed emission")
        super().__init__(model, data, constraints, prior, method)
        self._free = Objective(model, replace(data, labels=None), constraints, None, method)
        self._step = 1.0
        self._trail: list[tuple[Floats, Floats]] = []

    def expect(self, model: Model) -> Statistics:
        labelled, free = super().expect(model), self._free.expect(model)
        return _Contrast(
            labelled.log_likelihood - free.log_likelihood, labelled.step, labelled.emission, free
        )

    def log_likelihood(self, model: Model) -> float:
        return super().log_likelihood(model) - self._free.log_likelihood(model)

    def maximise(self, model: M, statistics: Statistics) -> Update[M]:
        assert isinstance(statistics, _Contrast)
        agreeing = self._agreeing(model, statistics + statistics.free)
        towards = super().maximise(model, agreeing + statistics).model
        away = self._free.maximise(model, agreeing + statistics.free).model
        fixed = {
            name: mask
            for name, mask in self.freedom.fixed.items()
            if not name.startswith("durations")
        }
        direction = 2 * DILUTION * (flatten(towards, fixed) - flatten(away, fixed))
        here, value = flatten(model, fixed), statistics.log_likelihood + self.log_prior(model)
        self._trail = [*self._trail[-MEMORY:], (here, direction)]
        for move, attempts in ((self._mixed_move(), 2), (self._step * direction, MOST_HALVINGS)):
            for halvings in range(attempts):
                try:
                    moved = self._with_ties(unflatten(here + move / 2**halvings, model, fixed))
                except InputError:  # such as a covariance that is no longer positive definite
                    continue
                if self.log_likelihood(moved) + self.log_prior(moved) > value:
                    self._step *= 2 / 2**halvings if attempts == MOST_HALVINGS else 1
                    return Update(moved, [])
        return Update(model, [])

    def _mixed_move(self) -> Floats:
        """Anderson's step: to where the last few gradients, taken as linear, vanish."""
        points, directions = (np.array(column) for column in zip(*self._trail, strict=True))
        moves, changes = np.diff(points, axis=0).T, np.diff(directions, axis=0).T
        weights = np.linalg.lstsq(changes, directions[-1], rcond=1e-8)[0]
        move: Floats = self._step * (directions[-1] - changes @ weights) - moves @ weights
        return move

    def _agreeing(self, model: Model, both: Statistics) -> Statistics:
        """Statistics whose M step gives `model` back."""
        states = model.n_states
        first = DILUTION * both.first_states(states).sum() * model.start
        leaving = DILUTION * (both.transitions(states).sum(axis=1) + 1)
        step = np.zeros_like(both.step)
        step[: states + states**2] = np.append(first, leaving[:, None] * model.transitions)
        if not isinstance(model.emission, Emission):
            return Statistics(0.0, step, both.emission)
        rows, weights = model.emission.pseudo_observations()
        evidence = (rows, weights * leaving, self.freedom.leaders)
        return Statistics(0.0, step, model.emission.native.tally([evidence]))

    def _with_ties(self, model: M) -> M:
        if not self.freedom.ties:
            return model
        return model.replace(
            transitions=self._free.update_rows("transitions", model, model.transitions, None)
        )
