"""How many states the data support, judged by independent fits to two halves of the genome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.fit import em
from genohmm.fit.em import Climb, Fit
from genohmm.fit.merging import best_merge
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import race
from genohmm.fit.rearranging import rearranged
from genohmm.fit.samples import sample_of
from genohmm.fit.starts import starting_models
from genohmm.methods.chromatin.nesting import smoothed
from genohmm.model.base import Model
from genohmm.model.checks import Floats, seed_of, whole_number
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent

if TYPE_CHECKING:
    import polars as pl

MOST_STATES = 25
LEAST_RECURRENCE, FIRM_RECURRENCE = 0.65, 0.95
"""Of a model's states, on average."""
FORGONE_GAIN = 0.02
"""The share of the held-out gain over one state that is not worth states which recur loosely."""
STANDARD_ERRORS = 2
FEWEST_BINS = 1000

_BLOCK_BINS = 1024
_FEWEST_BLOCKS = 64
_HALF_BINS = 1 << 18
_GLIMPSE_BINS = 1 << 16
_SPARE_STATES = 3
_STARTS = 2
_MERGES_TRIED = 5
_PASSES = 30
_GAIN_PER_BIN = 1e-5
_PRIOR = Prior(1e-3, 1e-3, 1e-3)


class Evidence(NamedTuple):
    """For or against one number of states."""

    held_out: Floats
    """The log-likelihood of each block, under the fit to the half that lacks it."""
    recurrence: Floats
    """Of each state of one fit, in the other."""


@dataclass(frozen=True, repr=False)
class StateChoice(Result):
    """The evidence for each number of states, and the number that it supports."""

    evidence: Mapping[int, Evidence]
    bins: int
    """In both halves together."""

    @property
    def states(self) -> int:
        """The states that recur firmly and predict better, and others while they gain much.

        On real data recurrence wavers over many sizes, so a single bar would choose by chance.
        """
        return max(self._fewest(FIRM_RECURRENCE, 0), self._fewest(LEAST_RECURRENCE, FORGONE_GAIN))

    def _fewest(self, recurrence: float, forgone: float) -> int:
        """Of the sizes that recur so well, the smallest that predicts about as well as the best."""
        held_out = {
            size: each.held_out
            for size, each in sorted(self.evidence.items())
            if each.recurrence.mean() >= recurrence
        }
        best = max(held_out.values(), key=lambda each: each.sum())
        losses = {size: best - each for size, each in held_out.items()}
        slack = forgone * losses[min(losses)].sum()
        return next(
            size
            for size, loss in losses.items()
            if loss.sum() <= max(slack, STANDARD_ERRORS * loss.std() * np.sqrt(len(loss)))
        )

    def table(self) -> "pl.DataFrame":
        """A row for each size. `held_out` is the log-likelihood a bin."""
        import polars as pl

        return pl.DataFrame(
            {
                "states": size,
                "held_out": each.held_out.sum() / self.bins,
                "mean_recurrence": each.recurrence.mean(),
                "least_recurrence": each.recurrence.min(),
                "chosen": size == self.states,
            }
            for size, each in sorted(self.evidence.items())
        )


class Halves:
    """Blocks of the data in two sets, each of which is fitted with no knowledge of the other.

    Each has a model of each of the `sizes`. They come from a larger one, by merging two states at
    a time, since a model with states to spare seldom misses one.
    """

    def __init__(
        self,
        blank: Emission,
        data: Data,
        sizes: range,
        seed: int,
        progress: Progress = silent,
        starts: int | None = None,
    ) -> None:
        self._random = random = np.random.default_rng(seed_of(seed))
        starts = whole_number("starts", _STARTS if starts is None else starts, 1)
        self._halves = _split(data, random)
        self._glimpse = sample_of(data, _GLIMPSE_BINS, random)
        descents = [
            _descend(blank, half, sizes[-1] + _SPARE_STATES, starts, own)
            for half, own in zip(self._halves, random.spawn(2), strict=True)
        ]
        self.models: dict[int, tuple[HMM, HMM]] = {}
        progress("Fitting two halves", 0)
        for one, other in zip(*descents, strict=True):
            if one.n_states in sizes:
                self.models[one.n_states] = one, other
                progress("Fitting two halves", len(self.models) / len(sizes))
            if one.n_states == sizes[0]:
                break

    def choice(self) -> StateChoice:
        """Scores each model on the other half, and against the other model of its size."""
        evidence = {}
        for size, models in self.models.items():
            crossed = zip(models, self._halves[::-1], strict=True)
            held_out = [model.problem(half).log_likelihoods() for model, half in crossed]
            recurrence = _agreement(*models, self._glimpse)
            evidence[size] = Evidence(np.concatenate(held_out), recurrence)
        return StateChoice(evidence, sum(half.positions for half in self._halves))

    def recurrence(self, model: Model) -> Floats:
        """(K,): how well each of the model's states is found in the half that has it less."""
        fits = self.models[model.n_states]
        least: Floats = np.min([_agreement(model, fit, self._glimpse) for fit in fits], axis=0)
        return least

    def fit_all(
        self, data: Data, states: int, prior: Prior, progress: em.FitProgress, **effort: Any
    ) -> Fit[HMM]:
        """The better fit to all of `data` from the two models of this size, in canonical order."""
        models = [_loosened(model) for model in self.models[states]]
        winner = race(models, Objective(models[0], data, prior=prior), **effort)
        fit = rearranged(winner, _HALF_BINS, self._random).finish(progress)
        order = np.argsort(fit.model.emission.sort_keys(), kind="stable")
        return replace(fit, model=fit.model.permute(order))


def recurrence_of(model: Model, x: Any, seed: int = 1) -> Floats:
    """(K,): from 0 to 1, how well each state comes back in new fits to two halves of `x`."""
    sizes = range(model.n_states, model.n_states + 1)
    return Halves(model.emission.select([0]), model.prepare(x), sizes, seed).recurrence(model)


def _split(data: Data, random: np.random.Generator) -> Sequence[Data]:
    """Blocks take turns, so that cell types have the same places in the same half."""
    if data.positions < FEWEST_BINS:
        raise InputError(
            f"{data.positions:,} bins are too few to compare independent fits, "
            f"which takes {FEWEST_BINS:,}; give the number of states"
        )
    block = min(_BLOCK_BINS, data.positions // _FEWEST_BLOCKS, -(-int(data.lengths.max()) // 2))
    counts = -(-data.lengths // block)
    ends = np.cumsum(data.lengths)
    turns = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.repeat(ends - data.lengths, counts) + block * turns
    lengths = np.minimum(block, np.repeat(ends, counts) - starts)
    # A sequence of one block has no turns to take.
    sides = np.where(np.repeat(counts == 1, counts), np.arange(len(turns)), turns) % 2
    halves = []
    for side in range(2):
        own = np.flatnonzero(sides == side)
        own = np.sort(random.permutation(own)[: int(_HALF_BINS / lengths[own].mean())])
        halves.append(data.windows(starts[own], lengths[own]))
    return halves


def _descend(
    blank: Emission, data: Data, states: int, starts: int, random: np.random.Generator
) -> Iterator[HMM]:
    """Fitted models of `states` states, then of one fewer, and so on down to one."""
    models = list(islice(starting_models(blank, data, states, random), starts))
    tol = _GAIN_PER_BIN * data.positions
    objective = Objective(models[0], data, prior=_PRIOR)
    model = race(models, objective, max_iter=2 * _PASSES, tol=tol).finish().model
    while True:
        yield model
        if model.n_states == 1:
            return
        glimpse = sample_of(data, _GLIMPSE_BINS, random)
        merged = best_merge(model, glimpse, _MERGES_TRIED)
        objective = Objective(merged, data, prior=_PRIOR)
        model = Climb(_loosened(merged), objective, max_iter=_PASSES, tol=tol).finish().model


def _loosened(model: HMM) -> HMM:
    """What a larger model or other data never needed is near zero, and would be slow to grow."""
    return smoothed(model, 1e-4, 1e-3, 0.1)


def _agreement(model: Model, other: Model, data: Data) -> Floats:
    """The cosine between each state's posterior and that of its partner in the other model.

    Unlike a correlation of marks, it tells a weak form of a state from a strong one.
    """
    from scipy.optimize import linear_sum_assignment

    ours, theirs = (each.posterior(replace(data, is_list=False)) for each in (model, other))
    norms = [np.sqrt(np.einsum("tk,tk->k", each, each)) for each in (ours, theirs)]
    cosines: Floats = ours.T @ theirs / np.outer(*norms).clip(1e-300)
    paired: Floats = cosines[linear_sum_assignment(cosines, maximize=True)].clip(max=1)
    return paired
