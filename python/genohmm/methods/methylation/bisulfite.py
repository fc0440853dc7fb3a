"""`methylation strands`: four states from the bisulfite counts of both strands of each CpG."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.prior import Prior
from genohmm.io.cytosines import read_cpgs
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File
from genohmm.io.loci import Loci
from genohmm.methods.methylation.levels import LOW_LEVELS, LevelMixture, Likelihoods
from genohmm.methods.methylation.states import Methylation, sticky
from genohmm.model.checks import Floats, number, one_of
from genohmm.model.data import Coded
from genohmm.model.emissions.counts import Binomial
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent
from genohmm.signal.distances import chain_positions
from genohmm.signal.regions import Runs
from genohmm.signal.sampling import sample_windows

STATES = ("unmethylated", "methylated", "upper_only", "lower_only")

_IS_METHYLATED = np.array([[0, 0], [1, 1], [1, 0], [0, 1]], bool)  # by state and strand
_START = (0.45, 0.45, 0.05, 0.05)
_REACH = 10_000  # bases without a CpG that end a segment and a sequence
_TRAINING_SITES = 300_000
_TOLERANCE = 1e-5  # nats a site
_ROUGH_PASSES = 10
# Bases in a step, relative to the median gap: from distance alone to one step for each CpG.
_SPACINGS = (1 / 8, 1 / 2, 2, 8, 128)
_BLOCK_ROWS = 1 << 14
_PRIOR = Prior(start=1, transitions=0.01)


@takes_tables
def strands(
    report: File,
    *,
    method: Literal["default", "paper"] = "default",
    non_conversion: float = 0.01,
    over_conversion: float = 0.05,
    seed: int = 1,
    progress: Progress = silent,
) -> Methylation:
    """Give each CpG of a Bismark report or bedMethyl file a state, even one without reads.

    The two error rates are for the paper's method; the default learns them.
    """
    is_paper = one_of("method", method, ("default", "paper")) == "paper"
    low = number("non_conversion", non_conversion, 1e-9, 0.49)
    high = 1 - number("over_conversion", over_conversion, 1e-9, 0.49)

    progress("Reading", 0)
    cpgs = read_cpgs(report)
    loci = Loci.of_sites(cpgs.lengths, cpgs.starts, 2, _REACH)
    distinct = Coded.of(cpgs.counts)

    progress("Fitting", 0)
    windows = sample_windows(loci.unbroken, _TRAINING_SITES, seed)
    training = cpgs.counts[windows.positions()]
    if is_paper:
        binomial = Binomial(np.where(_IS_METHYLATED, high, low))
        fit = _fit_fixed(binomial, training, windows)
        table, spacing = binomial.log_densities(distinct.rows.reshape(-1, 2, 2)), None
    else:
        fit, mixture, spacing = _fit_mixture(Coded.of(training), loci, windows)
        table, (low, high) = _mixture_table(mixture, distinct.rows), mixture.mean_levels

    model = fit.model.replace(emission=Precomputed())
    posterior = np.empty((len(loci), len(STATES)), np.float32)
    score = 0.0
    for block, lengths in loci.blocks():
        progress("Decoding", block.start / len(loci))
        positions = None if spacing is None else chain_positions(loci.starts[block], spacing)
        emissions = Coded(distinct.codes[block], table)
        posterior[block], own = model.smooth(emissions, lengths, positions=positions)
        score += own

    upper, lower = np.where(_IS_METHYLATED, high, low).T
    levels = pl.DataFrame({"state": STATES, "upper strand": upper, "lower strand": lower})
    return Methylation(loci, cpgs.counts, posterior, levels, fit, score, has_strands=True)


def _fit_fixed(emission: Binomial, counts: NDArray[np.int32], windows: Runs) -> Fit[HMM]:
    return fit_em(
        HMM(_START, sticky(4), emission, names=STATES),
        counts.reshape(-1, 2, 2),
        tol=_TOLERANCE * len(counts),
        lengths=windows.lengths,
        constraints=Constraints(fixed=["emission"]),
        prior=_PRIOR,
    )


def _fit_mixture(counts: Coded, loci: Loci, windows: Runs) -> tuple[Fit[HMM], LevelMixture, float]:
    """Rough levels at the median spacing; then the spacing that fits best; then both again."""
    starts = loci.starts[windows.positions()]
    usual = float(np.median(np.diff(starts))) if len(starts) > len(windows.first) else 1.0

    def climb(
        model: HMM, x: NDArray[np.generic] | Coded, spacing: float, passes: int = 200
    ) -> Fit[HMM]:
        data = model.prepare(x, windows.lengths, positions=chain_positions(starts, spacing))
        return fit_em(model, data, passes, _TOLERANCE * len(starts), prior=_PRIOR)

    first = HMM(_START, sticky(4), LevelMixture.starting(counts.rows), names=STATES)
    mixture = climb(first, counts.codes, usual, _ROUGH_PASSES).model.emission
    emissions, frozen = Coded(counts.codes, mixture.table), first.replace(emission=Precomputed())
    fits = {usual * ratio: climb(frozen, emissions, usual * ratio) for ratio in _SPACINGS}
    spacing = max(fits, key=lambda spacing: fits[spacing].log_likelihood)
    fit = climb(fits[spacing].model.replace(emission=mixture), counts.codes, spacing)
    mixture = fit.model.emission
    notes = {"bases_a_step": spacing, "low_levels": LOW_LEVELS, "level_weights": mixture.weights}
    model = fit.model.replace(emission=Precomputed(), metadata=notes)
    return replace(fit, model=model), mixture, spacing


def _mixture_table(mixture: LevelMixture, counts: NDArray[np.int32]) -> Floats:
    blocks = np.split(counts, range(_BLOCK_ROWS, len(counts), _BLOCK_ROWS))
    return np.concatenate([replace(mixture, likelihoods=Likelihoods.of(b)).table for b in blocks])
