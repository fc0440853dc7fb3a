"""Chromatin models over a range of sizes, by two-stage nested initialisation, scored by BIC."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from genohmm.display import Result
from genohmm.errors import FitWarning
from genohmm.fit.checkpoint import identify
from genohmm.fit.em import Climb, Fit
from genohmm.fit.learn import in_canonical_order
from genohmm.fit.merging import cheapest_merges
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import race
from genohmm.fit.samples import sample_of
from genohmm.fit.starts import starting_models
from genohmm.io.binary import BinaryMarks
from genohmm.io.chromosomes import some
from genohmm.io.frames import takes_tables
from genohmm.methods.chromatin.inputs import MarkSource, placed_marks, warn_of_unseen_marks
from genohmm.methods.chromatin.learning import PSEUDO_COUNT, LearnedStates, named_model
from genohmm.methods.chromatin.nesting import pruned_models, smoothed, split_model
from genohmm.methods.chromatin.segmentation import decode
from genohmm.metrics.similarity import euclidean_distances
from genohmm.model.checks import seed_of, whole_number
from genohmm.model.data import Data
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent

if TYPE_CHECKING:
    import polars as pl

MAX_SELECTED_STATES = 200

_SAMPLE_BINS = 1 << 17
_SAMPLE_PASSES = 30
_MERGES_SCORED, _MERGES_TRIED = 6, 2
_TRIAL_PASSES = 4
_MAX_PASSES = 200
_GAIN_PER_BIN = 1e-6  # that ends a fit; the likelihoods of two sizes differ by far more


@dataclass(frozen=True, repr=False)
class Selection(Result):
    """A fit for each number of states, and the segmentation by the one of lowest BIC."""

    fits: Mapping[int, Fit[HMM]]
    best: LearnedStates

    def table(self) -> "pl.DataFrame":
        """A row for each size, with two signs of a needless state.

        `rarest_share` is the least long-run share of any state. `closest_pair` is the least
        Euclidean distance between the mark probabilities of two states.
        """
        import polars as pl

        return pl.DataFrame(
            {
                "states": states,
                "log_likelihood": fit.log_likelihood,
                "parameters": fit.n_parameters,
                "aic": fit.aic,
                "bic": fit.bic,
                "converged": fit.converged,
                "rarest_share": fit.model.stationary().min(),
                "closest_pair": _closest_pair(fit.model),
            }
            for states, fit in self.fits.items()
        )


@takes_tables
def select(
    binary_dir: MarkSource,
    *,
    min_states: int = 2,
    max_states: int = 25,
    starts: int = 3,
    bin_size: int | None = None,
    chrom_sizes: str | os.PathLike[str] | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> Selection:
    """Fit a model of each size, and segment the genome with the one of lowest BIC.

    The first stage fits random starts of each size. The second prunes the best of those models to
    a nested start for each size. Both run on a sample of the bins; then the winners, and merges
    of the next larger model, compete on all of them.

    Args:
        binary_dir: A folder of ChromHMM's binary files, or one such file.
        min_states, max_states: The range of sizes.
        starts: Random starts for each size.
        bin_size: In bases. By default what the data record, else 200.
        chrom_sizes: A file of chromosome lengths, to check the bins and cut the last segments.
    """
    min_states = whole_number("min_states", min_states, 2, MAX_SELECTED_STATES)
    max_states = whole_number("max_states", max_states, min_states, MAX_SELECTED_STATES)
    starts = whole_number("starts", starts, 1, 1000)
    marks, bin_size = placed_marks(binary_dir, bin_size, chrom_sizes)
    warn_of_unseen_marks(marks)
    search = _Search(marks, range(min_states, max_states + 1), seed, progress)

    first = search.random_stage(starts)
    found = search.final_stage(first, search.nested_stage(first))
    fits = {states: _presented(found[states], marks, bin_size) for states in sorted(found)}
    if unfinished := [str(states) for states, fit in fits.items() if not fit.converged]:
        message = f"the fit of {some(unfinished)} states stopped before it converged"
        warnings.warn(message, FitWarning, stacklevel=2)
    best = min(fits.values(), key=lambda fit: fit.bic)
    return Selection(fits, LearnedStates(**vars(decode(best.model, marks, progress)), fit=best))


class _Search:
    """The stages of `select`. Each gives a fit for each size."""

    def __init__(self, marks: BinaryMarks, sizes: range, seed: int, progress: Progress) -> None:
        self._blank = Bernoulli(np.full((1, len(marks.marks)), 0.5))
        self._random = np.random.default_rng(seed_of(seed))
        self._data = self._blank.prepare(marks.sequences)
        self._sample = sample_of(self._data, _SAMPLE_BINS, self._random)
        identify(self._data, sizes, seed)
        self._sizes, self._progress = sizes, progress

    def random_stage(self, starts: int) -> dict[int, Fit[HMM]]:
        fits = {}
        for states in self._counting("Random starts", self._sizes):
            endless = starting_models(self._blank, self._sample, states, self._random)
            models = list(islice(endless, starts))
            objective, tol = _objective(models[0], self._sample), _tolerance(self._sample)
            fits[states] = race(models, objective, max_iter=_SAMPLE_PASSES, tol=tol).finish()
        return fits

    def nested_stage(self, first: Mapping[int, Fit[HMM]]) -> dict[int, Fit[HMM]]:
        top = max(first.values(), key=lambda fit: fit.log_likelihood)
        others = [fit.model.emission.probs for fit in first.values() if fit is not top]
        pruned = {model.n_states: model for model in pruned_models(top.model, others)}
        return {
            states: _climb(smoothed(pruned[states]), self._sample, _SAMPLE_PASSES).finish()
            for states in self._counting("Nested starts", [k for k in pruned if k in self._sizes])
        }

    def final_stage(self, *stages: Mapping[int, Fit[HMM]]) -> dict[int, Fit[HMM]]:
        fits: dict[int, Fit[HMM]] = {}
        for states in self._counting("Fitting all bins", self._sizes[::-1]):
            entrants = (stage[states] for stage in stages if states in stage)
            models = [max(entrants, key=lambda fit: fit.log_likelihood).model]
            if larger := fits.get(states + 1):
                merges = sorted(
                    cheapest_merges(larger.model, _MERGES_SCORED), key=self._sample_loss
                )
                models += merges[:_MERGES_TRIED]
            fits[states] = self._best_of(models)
        # A larger model can do all that a smaller one does, so one that scores less is stuck.
        for states in self._sizes[1:]:
            if fits[states].log_likelihood <= fits[states - 1].log_likelihood:
                split = split_model(fits[states - 1].model, self._random)
                again = _climb(split, self._data, _MAX_PASSES).finish()
                fits[states] = max(fits[states], again, key=lambda fit: fit.log_likelihood)
        return fits

    def _sample_loss(self, model: HMM) -> float:
        return -model.log_likelihood(self._sample)

    def _best_of(self, models: Sequence[HMM]) -> Fit[HMM]:
        # What a sample or a larger model never needed is close to zero, and would be slow to grow.
        climbs = [_climb(smoothed(m, 1e-4, 1e-3, 0.5), self._data, _MAX_PASSES) for m in models]
        for climb in climbs:
            while climb.stop is None and climb.passes < _TRIAL_PASSES:
                climb.advance()
        return max(climbs, key=lambda climb: climb.best.value).finish()

    def _counting(self, stage: str, sizes: Sequence[int]) -> Iterator[int]:
        for done, states in enumerate(sizes):
            self._progress(f"{stage} ({states} states)", done / len(sizes))
            yield states


def _objective(model: HMM, data: Data) -> Objective:
    return Objective(model, data, prior=Prior(PSEUDO_COUNT, PSEUDO_COUNT, PSEUDO_COUNT))


def _tolerance(data: Data) -> float:
    return max(_GAIN_PER_BIN * data.positions, 0.01)


def _climb(model: HMM, data: Data, passes: int) -> Climb[HMM]:
    return Climb(model, _objective(model, data), max_iter=passes, tol=_tolerance(data))


def _presented(fit: Fit[HMM], marks: BinaryMarks, bin_size: int) -> Fit[HMM]:
    return replace(fit, model=named_model(in_canonical_order(fit), marks, bin_size))


def _closest_pair(model: HMM) -> float:
    probs = model.emission.probs
    return float(euclidean_distances(probs, probs)[np.triu_indices(len(probs), 1)].min())
