"""Enriched regions of a ChIP-seq library."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import FitWarning
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.io.libraries import Libraries
from genohmm.io.loci import Loci
from genohmm.methods.chip.counts import RelativeCounts, count_pairs, expected_reads
from genohmm.methods.chip.paper import STATES, Recipe
from genohmm.methods.chip.peaks import Candidates, Peaks, judged
from genohmm.model.checks import Floats
from genohmm.model.data import Coded
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hmm import HMM
from genohmm.signal.discoveries import discovery_rates
from genohmm.signal.regions import Runs, true_runs
from genohmm.signal.sampling import sample_windows

_TRAINING_BINS = 400_000
_PSEUDO_TRANSITIONS = np.array([[200.0, 1], [1, 4]])
_TOLERANCE = 0.1


def call_reads(
    libraries: Libraries, *, paper: Recipe | None, min_fold: float, max_fdr: float, seed: int
) -> Peaks:
    """`libraries` are the treatment's and, if it has any, the control's."""
    loci, (treatment, *controls) = libraries.loci, np.ascontiguousarray(libraries.pooled().T)
    control = controls[0] if controls else None
    expected = expected_reads(treatment, control, loci)
    if paper is None:
        pairs = count_pairs(treatment, expected)
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # of unused states
            fit = _fit(pairs, loci, min_fold, seed)
        model, posterior, score = _smooth(fit.model, Coded.of(pairs), loci)
        runs, converged = true_runs(posterior > 0.5, loci.lengths), fit.converged
    else:
        # The root of a Poisson count has a standard deviation of a half.
        z = 2 * (np.sqrt(treatment + 3 / 8) - np.sqrt(expected + 3 / 8))
        model, converged = paper.model(len(loci)), True
        posterior, score = paper.smooth(z[:, None], loci.lengths)
        runs = paper.runs(posterior, np.empty(0), loci)
    found = _candidates(runs, loci, treatment, control, expected)
    details = {"bins": len(loci), "bin_size": loci.width, "libraries": libraries.describe()}
    regions = judged(found, loci, posterior, max_fdr)
    signal = treatment.astype(np.float32)
    return Peaks(*regions, loci, posterior, signal, expected, model, score, converged, details)


def _fit(pairs: NDArray[np.int32], loci: Loci, min_fold: float, seed: int) -> Fit[HMM]:
    windows = sample_windows(loci.lengths, _TRAINING_BINS, seed)
    training = Coded.of(pairs[windows.positions()])
    transitions = _PSEUDO_TRANSITIONS / _PSEUDO_TRANSITIONS.sum(axis=1, keepdims=True)
    emission = RelativeCounts.starting(training.rows, min_fold)
    return fit_em(
        HMM(transitions[0], transitions, emission, names=STATES),
        training.codes,
        tol=_TOLERANCE,
        lengths=windows.lengths,
        constraints=Constraints(fixed=["start"]),
        prior=Prior(transitions=_PSEUDO_TRANSITIONS),
    )


def _smooth(fitted: HMM, pairs: Coded, loci: Loci) -> tuple[HMM, Floats, float]:
    """The model in a form that can be saved, its posterior of enrichment, and its score."""
    table = replace(fitted.emission, pairs=pairs.rows).table
    background, fold, *sizes = np.exp(fitted.emission.parameters).tolist()
    notes = {"bin_size": loci.width, "multiples": [background, background * fold], "sizes": sizes}
    model = fitted.replace(emission=Precomputed(), metadata=notes)
    posterior, score = np.empty(len(loci)), 0.0
    for block, lengths in loci.blocks():
        both, own = model.smooth(Coded(pairs.codes[block], table), lengths)
        posterior[block] = both[:, 1]
        score += own
    return model, posterior, score


def _candidates(
    runs: Runs,
    loci: Loci,
    treatment: NDArray[np.int32],
    control: NDArray[np.int32] | None,
    expected: Floats,
) -> Candidates:
    """Tests each region on its raw counts, which holds however well the chain fits them."""
    from scipy.special import betainc, gammainc

    reads, background = (runs.reduce(np.add, values) for values in (treatment, expected))
    if control is None:
        tails = gammainc(reads, background)
    else:
        share = treatment.sum() / (treatment.sum() + control.sum())
        tails = betainc(reads, runs.reduce(np.add, control) + 1, share)
    tails = np.where(reads > 0, tails, 1).clip(1e-300)
    # The chain could have chosen a region that starts at any bin.
    false = tails * np.count_nonzero(expected)
    summits = runs.summits(treatment - expected)
    return Candidates(
        runs,
        (loci.starts[summits].astype(np.int64) + loci.ends[summits]) // 2,
        reads / background.clip(1e-9),
        -np.log10(tails),
        discovery_rates(-tails, false),
    )
