"""Races starting models, and drops the losers early."""

import contextlib
import contextvars
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from genohmm.errors import ImpossibleDataError
from genohmm.fit.em import Climb, FitProgress
from genohmm.fit.objective import M, Objective
from genohmm.fit.rearranging import rearranged
from genohmm.fit.samples import SAMPLE_TOLERANCE, positive, sample_of
from genohmm.model.data import Data
from genohmm.model.hmm import HMM
from genohmm.threads import get_threads

# Passes before the first cut, and between cuts. Each cut halves the field.
FIRST_HEAT, LATER_HEATS = 14, 9
# Starts that have each climbed on a sample of their own are near their ends, and soon judged.
SAMPLE_PASSES, FIRST_JUDGEMENT, LATER_JUDGEMENTS = 26, 2, 3
JUDGE_SAMPLES = 16  # how many times larger the data that judge them are
SAMPLE_GROWTH = 8
# Jobs with fewer multiply-adds run side by side, which hides Python's share of them.
SHORT_JOB = 1 << 29


def race(
    models: Sequence[M],
    objective: Objective,
    *,
    max_iter: int = 200,
    tol: float = 1e-3,
    progress: FitProgress | None = None,
) -> Climb[M]:
    """The climb that leads when all others are dropped. `finish` runs it to its end."""
    climbs = [Climb(model, objective, max_iter=max_iter, tol=tol) for model in models]
    return _thin(climbs, FIRST_HEAT, LATER_HEATS, progress)


def race_on_samples(
    models: Sequence[HMM],
    objective: Objective,
    size: int,
    random: np.random.Generator,
    *,
    max_iter: int,
    tol: float,
    progress: FitProgress | None = None,
) -> Climb[HMM]:
    """As `race`, after which the winner's states are `rearranged`.

    Where the data are much larger than the `size` that a start needs, each start gets a sample of
    its own, since a sample favours its own optimum, and larger data judge them. The winner climbs
    through ever larger samples to all the data.
    """
    data, prior = objective.data, positive(objective.given_prior, models[0].emission)

    def enter(model: HMM, sample: Data, passes: int = max_iter) -> Climb[HMM]:
        if sample is data:
            return Climb(model, objective, max_iter=passes, tol=tol)
        on_sample = Objective(model, sample, objective.constraints, prior, objective.method)
        return Climb(
            model, on_sample, max_iter=passes, tol=max(tol, SAMPLE_TOLERANCE * sample.positions)
        )

    def climb_alone(model: HMM, own: np.random.Generator) -> HMM:
        return enter(model, sample_of(data, size, own), min(SAMPLE_PASSES, max_iter)).finish().model

    # A structured model may find stretches from here and there impossible.
    with contextlib.suppress(ImpossibleDataError):
        if data.positions >= 4 * size:
            judge, entered = sample_of(data, JUDGE_SAMPLES * size, random), []
            with _mapping(SAMPLE_PASSES * size * models[0].n_states ** 2) as each:
                for model in each(climb_alone, models, random.spawn(len(models))):
                    entered.append(enter(model, judge))
                    if progress:
                        progress(0.5 * len(entered) / len(models), entered[-1].best.log_likelihood)
            winner = judged(entered, part_of(progress, 0.5, 0.8))
            thorough = data.positions >= JUDGE_SAMPLES * judge.positions
            moving = part_of(progress, 0.8, 1)
            winner = rearranged(winner, 2 * size, random, moving, thorough=thorough)
            while (sample := winner.objective.data) is not data:
                winner = enter(
                    winner.finish().model, sample_of(data, SAMPLE_GROWTH * sample.positions, random)
                )
            return winner
    winner = race(models, objective, max_iter=max_iter, tol=tol, progress=part_of(progress, 0, 0.8))
    return rearranged(winner, 2 * size, random, part_of(progress, 0.8, 1))


def judged(climbs: list[Climb[M]], progress: FitProgress | None = None) -> Climb[M]:
    """The best of some climbs on one objective, whose models were each fitted to a sample."""
    return _thin(climbs, FIRST_JUDGEMENT, LATER_JUDGEMENTS, progress)


def part_of(progress: FitProgress | None, low: float, high: float) -> FitProgress | None:
    """Reports one stage's progress as that share of the whole."""
    return progress and (lambda done, score: progress(low + (high - low) * done, score))


def _thin(climbs: list[Climb[M]], passes: int, heat: int, progress: FitProgress | None) -> Climb[M]:
    entered = len(climbs)
    with _mapping(
        3 * climbs[0].objective.data.positions * climbs[0].best.model.n_states ** 2
    ) as each:
        while len(climbs) > 1:
            while running := [c for c in climbs if c.stop is None and c.passes < passes]:
                list(each(Climb.advance, running))
            climbs = sorted(climbs, key=lambda climb: -climb.best.value)[: len(climbs) // 2]
            passes += heat
            if progress:
                progress(1 - (len(climbs) - 1) / entered, climbs[0].best.log_likelihood)
    return climbs[0]


@contextlib.contextmanager
def _mapping(work: int) -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` that runs short jobs side by side. Long ones stay where Ctrl-C reaches them."""
    context = contextvars.copy_context()

    def inherit() -> None:
        for variable, value in context.items():
            variable.set(value)

    with ThreadPoolExecutor(get_threads(), initializer=inherit) as pool:
        try:
            yield pool.map if work < SHORT_JOB else map
        finally:
            pool.shutdown(cancel_futures=True)
