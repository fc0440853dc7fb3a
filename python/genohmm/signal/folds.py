"""Where two samples differ: each state draws a bin's fold change from a learned distribution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.model.checks import Floats
from genohmm.model.data import Coded
from genohmm.model.emissions.external import Precomputed
from genohmm.model.emissions.tabulated import TabulatedEmission
from genohmm.model.hmm import HMM
from genohmm.signal.regions import Runs, true_runs
from genohmm.signal.regression import sigmoid
from genohmm.signal.replicates import Counts, common_dispersion, pooled_dispersions

STATES = ("unchanged", "higher_in_A", "higher_in_B")

_WITHIN_TAU = np.array([-0.85, -0.55, -0.25, 0, 0.25, 0.55, 0.85])  # shares of ln tau
_BEYOND_TAU = np.log([1.5, 2, 3, 5, 10, 50])  # added to ln tau, as is what mirrors the last above
# A few regions of ten bins, so that a fit without differences stays a usable model.
_PSEUDO_BINS = np.array([[1, 2, 8, 30, 8, 2, 1], *[[6, 6, 6, 4, 2, 1, 1]] * 2], float)
_PSEUDO_TRANSITIONS = np.array([[1_000, 1, 1], [1, 9, 0.01], [1, 0.01, 9]])
EXTENT = 0.5  # the posterior above which bins make a region
_LEAST_LOG = -600.0
_INNER_UPDATES = 8
_TOLERANCE = 0.5


@dataclass(frozen=True, eq=False)
class FoldMixture(TabulatedEmission):
    """How a bin's reads divide between A and B, given their total, which makes depth harmless."""

    likelihoods: Floats
    """(states, distinct counts, fold changes), relative to the best for those counts."""
    weights: Floats
    """(states, fold changes)"""

    @property
    def n_parameters(self) -> int:
        return self.weights.size - len(STATES)

    @cached_property
    def table(self) -> Floats:
        return np.log(self._mixed(self.weights)).T.copy()

    def refit(self, weights: Floats) -> Self:
        shares = self.weights
        for _ in range(_INNER_UPDATES):
            bins = np.einsum("snf,sn->sf", self.likelihoods, weights.T / self._mixed(shares))
            shares = _normalised(shares * bins + _PSEUDO_BINS)
        return replace(self, weights=shares)

    def log_prior(self) -> float:
        return float((_PSEUDO_BINS * np.log(self.weights)).sum())

    def _mixed(self, shares: Floats) -> Floats:
        mixed: Floats = np.einsum("snf,sf->sn", self.likelihoods, shares)
        return mixed


def log_folds(tau: float) -> Floats:
    """(states, fold changes): what each state may draw."""
    edge = np.log(tau)
    higher = edge + np.append(edge * (1 - _WITHIN_TAU[-1]), _BEYOND_TAU)
    return np.array([edge * _WITHIN_TAU, higher, -higher])


def fold_likelihoods(counts: Counts, scales: Floats, dispersions: Floats, folds: Floats) -> Floats:
    """Binomial, where a count x of variance x + φ x² is worth x / (1 + φ x) reads."""
    inflation = 1 + dispersions * counts
    a, b = (counts / inflation).T[..., None]
    exposures = np.log(scales / inflation).T[..., None]
    odds = folds[:, None] + (exposures[0] - exposures[1])
    logs = a * odds - (a + b) * np.log1p(np.exp(odds))
    likelihoods: Floats = np.exp((logs - logs.max(axis=(0, 2))[:, None]).clip(_LEAST_LOG))
    return likelihoods


def smooth_folds(
    counts: NDArray[np.int32],
    scales: Floats,
    dispersions: Floats,
    tau: float,
    lengths: NDArray[np.int64],
    windows: Runs,
) -> tuple[Fit[HMM], Floats, float]:
    """The fit on `windows`, and all bins' posterior and score. One with few reads says little."""
    folds, pairs = log_folds(tau), Coded.of(counts)
    likelihoods = fold_likelihoods(pairs.rows, scales, dispersions, folds)
    seen, codes = np.unique(pairs.codes[windows.positions()], return_inverse=True)
    mixture = FoldMixture(likelihoods[:, seen], _normalised(_PSEUDO_BINS))
    fit = fit_em(
        HMM([0.98, 0.01, 0.01], _normalised(_PSEUDO_TRANSITIONS), mixture, names=STATES),
        codes,
        tol=_TOLERANCE,
        lengths=windows.lengths,
        constraints=Constraints(fixed=["start"]),
        prior=Prior(transitions=_PSEUDO_TRANSITIONS),
    )
    mixture = replace(fit.model.emission, likelihoods=likelihoods)
    notes = {"log_folds": folds, "fold_weights": mixture.weights}
    model = fit.model.replace(emission=Precomputed(), metadata=notes)
    posterior, score = model.smooth(Coded(pairs.codes, mixture.table), lengths)
    return replace(fit, model=model), posterior, score


def discount_regions(
    posterior: Floats,
    model: HMM,
    samples: Sequence[NDArray[np.int32]],
    factors: Sequence[Floats],
    lengths: NDArray[np.int64],
) -> None:
    """Lowers `posterior` so that no region is surer than its replicates' totals allow.

    The chain takes each bin for new evidence, but a whole domain may be stronger in one culture.
    So each region is also one observation, whose dispersion is that of all the regions' totals.
    """
    by_state = [true_runs(column > EXTENT, lengths) for column in posterior.T[1:]]
    replicated = [side for side, own in enumerate(factors) if len(own) > 1]
    states = np.repeat([1, 2], [len(runs.first) for runs in by_state])
    if not (replicated and len(states)):
        return
    totals = [
        np.hstack([[runs.reduce(np.add, library) for library in side] for runs in by_state])
        for side in samples
    ]
    dispersion = common_dispersion([(totals[side], factors[side]) for side in replicated], 1)
    likelihoods = fold_likelihoods(
        np.column_stack([side.sum(axis=0) for side in totals]),
        np.array([own.sum() for own in factors]),
        pooled_dispersions(factors, dispersion),
        np.array(model.metadata["log_folds"]),
    )
    table = FoldMixture(likelihoods, np.array(model.metadata["fold_weights"])).table
    for state, runs in enumerate(by_state, 1):
        own = table[states == state]
        # The prior odds are those that a change begins somewhere in a stretch so long.
        log_odds = np.log(model.transitions[0, state] * runs.lengths) + own[:, state] - own[:, 0]
        bins = runs.positions()
        excess = (posterior[bins, state] - np.repeat(sigmoid(log_odds), runs.lengths)).clip(0)
        posterior[bins, state] -= excess
        posterior[bins, 0] += excess


def _normalised(rows: Floats) -> Floats:
    shares: Floats = rows / rows.sum(axis=1, keepdims=True)
    return shares
