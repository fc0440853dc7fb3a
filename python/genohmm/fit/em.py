"""The EM driver: stopping, acceleration, and the result."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from genohmm.display import Result
from genohmm.errors import FitWarning, ImpossibleDataError, InputError
from genohmm.fit.checkpoint import identify
from genohmm.fit.cluster import on_cluster
from genohmm.fit.conditional import ConditionalObjective
from genohmm.fit.constraints import Constraints
from genohmm.fit.expectation import Statistics
from genohmm.fit.extrapolate import extrapolate
from genohmm.fit.objective import M, Objective
from genohmm.fit.prior import Prior
from genohmm.model.base import Method, Model
from genohmm.model.checks import Floats, whole_number
from genohmm.model.emissions.external import CustomEmission

if TYPE_CHECKING:
    from distributed import Client

FitProgress: TypeAlias = Callable[[float, float], None]  # the share done, and the log-likelihood
Stop: TypeAlias = Literal["converged", "max_iter", "objective fell"]

ROUNDING = 1e-12  # of an objective, relative to its size
STEP_GROWTH = 4.0
LEAST_VISITS = 1e-6


@dataclass(frozen=True, repr=False)
class Fit(Result, Generic[M]):
    """A fitted model, and how the fit went."""

    model: M
    log_likelihood: float  # of `model`, without any prior
    history: Floats  # the objective of the first model and of each one accepted after it
    stop: Stop
    passes: int  # E steps made
    n_parameters: int
    positions: int

    _also_shown = ("converged", "aic", "bic")

    @property
    def converged(self) -> bool:
        return self.stop == "converged"

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.positions) * self.n_parameters - 2 * self.log_likelihood


class _Point(NamedTuple, Generic[M]):
    model: M
    log_likelihood: float
    value: float  # with the prior
    statistics: Statistics | None
    floored: list[int]


class Climb(Generic[M]):
    """One run of EM, which can be advanced a little at a time."""

    def __init__(
        self, model: M, objective: Objective, *, max_iter: int, tol: float, accelerate: bool = True
    ) -> None:
        if not tol >= 0:
            raise InputError(f"tol must be zero or more, not {tol!r}")
        self.objective = objective
        self.max_iter = whole_number("max_iter", max_iter, 0)
        self.tol = tol
        # A custom emission has no parameters that we could extrapolate.
        self.accelerate = accelerate and not isinstance(model.emission, CustomEmission)
        self.passes = 0
        self.longest_step = STEP_GROWTH
        self.current = self.best = self._evaluate(model, [])
        self.history = [self.current.value]
        self._last_statistics = self.current.statistics
        self._stalled: Stop | None = None

    @property
    def stop(self) -> Stop | None:
        return self._stalled or ("max_iter" if self.current.statistics is None else None)

    def advance(self) -> None:
        """One plain update, and then a long step if there are passes left for it."""
        before = self.current
        self._accept(self._update(before))
        # The first update moves too far for three models in a row to lie on a simple curve.
        if self.accelerate and len(self.history) > 2 and self.passes + 2 < self.max_iter:
            self._accept(self._leap(before.model, self.current))
        gain, rounding = self.current.value - before.value, self._rounding(self.current)
        if self.tol > 0 and abs(gain) < max(self.tol, rounding):
            is_best = gain >= -rounding and self.current.value >= self.best.value - max(
                self.tol, rounding
            )
            # Such updates settle beside the maximum, so the last few may well lose a little.
            is_settled = is_best or self.objective.freedom.is_approximate
            self._stalled = "converged" if is_settled else "objective fell"

    def finish(self, progress: FitProgress | None = None) -> Fit[M]:
        while self.stop is None:
            self.advance()
            if progress:
                progress(self.passes / self.max_iter, self.current.log_likelihood)
        return Fit(
            self.best.model,
            self.best.log_likelihood,
            np.array(self.history),
            self.stop,
            self.passes,
            self.objective.freedom.count(self.best.model),
            self.objective.data.positions,
        )

    def warn(self) -> None:
        """Tells the user of what the data did not determine."""
        model, statistics = self.best.model, self._last_statistics
        floored = sorted(set(self.best.floored))
        _warn_of(model, floored, "has next to no spread, so its variance was raised to a floor")
        if statistics is None:
            return
        moves = statistics.transitions(model.n_states)
        if (never_left := moves.sum(axis=1) < LEAST_VISITS).any():
            entered = statistics.first_states(model.n_states) + moves.sum(axis=0) >= LEAST_VISITS
            unseen, last = (np.flatnonzero(never_left & m).tolist() for m in (~entered, entered))
            _warn_of(model, unseen, "is never visited, so the data say nothing of it")
            _warn_of(model, last, "occurs only where a sequence ends, so no data show what follows")

    def _rounding(self, point: _Point[M]) -> float:
        return ROUNDING * max(abs(point.value), self.objective.data.positions / 100)

    def _evaluate(self, model: M, floored: list[int]) -> _Point[M]:
        if self.passes < self.max_iter:
            self.passes += 1
            statistics = self.objective.expect(model)
            score = statistics.log_likelihood
        else:
            statistics, score = None, self.objective.log_likelihood(model)
        return _Point(model, score, score + self.objective.log_prior(model), statistics, floored)

    def _update(self, point: _Point[M]) -> _Point[M]:
        assert point.statistics is not None
        return self._evaluate(*self.objective.maximise(point.model, point.statistics))

    def _leap(self, first: M, second: _Point[M]) -> _Point[M]:
        """A long step and an update after it or, if that loses, a plain update."""
        assert second.statistics is not None
        third = self.objective.maximise(second.model, second.statistics)
        models = (first, second.model, third.model)
        far, length = extrapolate(models, self.objective.freedom.fixed, self.longest_step)
        if length == 1:
            return self._evaluate(*third)
        try:
            landed = self._update(self._evaluate(far, []))
        except ImpossibleDataError:
            landed = second._replace(value=-math.inf)
        if landed.value >= second.value:
            self.longest_step *= STEP_GROWTH if length == self.longest_step else 1
            return landed
        self.longest_step = max(length / STEP_GROWTH, 2.0)
        return self._evaluate(*third)

    def _accept(self, point: _Point[M]) -> None:
        is_first_lawful = len(self.history) == 1 and self.objective.freedom.reshapes_start
        if is_first_lawful or point.value >= self.best.value - self._rounding(point):
            self.best = point
        self.current = point
        self.history.append(point.value)
        self._last_statistics = point.statistics or self._last_statistics


def _warn_of(model: Model, states: list[int], trouble: str) -> None:
    if states:
        names = ", ".join(model.names[state] if model.names else str(state) for state in states)
        subject = f"state {names}" if len(states) == 1 else f"each of states {names}"
        warnings.warn(f"{subject} {trouble}", FitWarning, stacklevel=4)


def fit_em(
    model: M,
    x: Any,
    max_iter: int = 200,
    tol: float = 1e-3,
    accelerate: bool = True,
    labels: Any = None,
    *,
    lengths: ArrayLike | None = None,
    positions: Any = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    conditional: bool = False,
    method: Method = "auto",
    client: "Client | str | None" = None,
    progress: FitProgress | None = None,
) -> Fit[M]:
    """Fits `model` to `x` by expectation-maximisation, starting from its parameters.

    Args:
        model: Where to start. It is not changed.
        x: One sequence, or a list of them.
        max_iter: The most E steps. Without acceleration, each gives one Baum-Welch update.
        tol: Stop when a round gains less than this, in nats. With 0, only `max_iter` stops.
        accelerate: Take long steps where they raise the objective.
        labels: Each position's class, or -1 where it is unknown.
        lengths: Cuts one array into sequences.
        positions: Each observation's place, in steps of the chain.
        constraints: Fixed and tied parameters.
        prior: Pseudo-counts. Without them, the fit is by maximum likelihood.
        conditional: Maximise ln P(labels | x), which `log_likelihood` then reports. This suits
            prediction, and works best from a model that was first fitted without it.
        method: "log" forces log space.
        client: A Dask client or a scheduler's address, whose workers make the passes.
        progress: Called after each round with the share of `max_iter` used and the log-likelihood.
    """
    kind = ConditionalObjective if conditional else Objective
    data = model.prepare(x, lengths, labels, positions)
    identify(data, model, max_iter, tol, accelerate, constraints, prior, conditional, method)
    objective = kind(model, data, constraints, prior, method)
    with on_cluster(client, data):
        # Conditional training takes long steps of its own.
        climb = Climb(
            model, objective, max_iter=max_iter, tol=tol, accelerate=accelerate and not conditional
        )
        fit = climb.finish(progress)
    climb.warn()
    return fit
