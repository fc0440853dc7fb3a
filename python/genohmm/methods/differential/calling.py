"""`diff call`: a three-state chain on the bins of two samples."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import FitWarning, InputError
from genohmm.fit.em import Fit
from genohmm.io.frames import takes_tables
from genohmm.io.libraries import Libraries, read_libraries
from genohmm.io.listed import File, Listed, listed
from genohmm.io.loci import Loci
from genohmm.io.reads import Counting
from genohmm.methods.differential.chipdiff import chipdiff
from genohmm.model.checks import Floats, number, one_of, whole_number
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent
from genohmm.signal.discoveries import discovery_rates, expected_false
from genohmm.signal.folds import EXTENT, STATES, discount_regions, smooth_folds
from genohmm.signal.regions import true_runs
from genohmm.signal.replicates import dispersion_within, pooled_dispersions, scale_factors
from genohmm.signal.sampling import sample_windows

_BIN_SIZE = 1000
_TAU = {"default": 2.0, "paper": 3.0}
_MAX_FDR = {"default": 0.02, "paper": 1.0}
_TRAINING_BINS = 250_000


@dataclass(frozen=True, repr=False)
class Differences(Result):
    """What `call` found."""

    regions: pl.DataFrame
    """Position, direction, raw and normalised counts, fold change (A over B), posterior, FDR."""
    posterior: Floats
    """(bins, 3), in the order of `STATES`."""
    counts: NDArray[np.int32]
    """(bins, 2): of A and B, with replicates pooled."""
    scales: Floats
    """(2,): what those counts are divided by to be comparable."""
    libraries: Libraries
    depths: pl.DataFrame
    """Each library's sample, file, reads and scale factor."""
    dispersion: float | None
    """None where it was neither given nor estimated."""
    tau: float
    fit: Fit[HMM]
    """Of the transitions, on the bins that they were trained on."""
    log_likelihood: float
    """Of all bins, up to a term that no transition changes."""


@takes_tables
def call(
    a: Listed,
    b: Listed,
    *,
    method: Literal["default", "paper"] = "default",
    tau: float | None = None,
    max_fdr: float | None = None,
    dispersion: float | None = None,
    threshold: float = 0.95,
    eta: float = 0.7,
    training_regions: int = 10_000,
    bin_size: int | None = None,
    shift: int = 100,
    center: bool = False,
    deduplicate: bool = False,
    min_mapq: int = 0,
    chrom_sizes: File | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> Differences:
    """Find the regions where samples `a` and `b` differ more than `tau`-fold.

    Each is one file of reads or bin counts, or those of its replicates.
    """
    is_paper = one_of("method", method, _TAU) == "paper"
    tau = number("tau", _TAU[method] if tau is None else tau, 1.01, 1000)
    max_fdr = number("max_fdr", _MAX_FDR[method] if max_fdr is None else max_fdr, 0, 1)
    number("threshold", threshold, 0.5, 1)
    number("eta", eta, 0.001, 1)
    whole_number("training_regions", training_regions, 1)
    if dispersion is not None:
        number("dispersion", dispersion, 0, 100)
        if is_paper:
            raise InputError("the paper's method has no dispersion")
    files = [listed(a), listed(b)]
    if not all(files):
        raise InputError("each of the two samples needs a file")

    progress("Reading", 0)
    counting = Counting(
        bin_size=_BIN_SIZE if bin_size is None else bin_size,
        place="center" if center else "shifted",
        shift=shift,
        deduplicate=deduplicate or is_paper,
        min_mapq=min_mapq,
    )
    libraries = read_libraries(files, counting, bin_size is not None, chrom_sizes)
    reads = libraries.counts.sum(axis=1)
    factors = reads / np.exp(np.log(reads).mean()) if is_paper else scale_factors(libraries.counts)
    own_factors = np.split(factors, [len(files[0])])
    scales = np.array([own.sum() for own in own_factors])
    counts, loci = libraries.pooled(), libraries.loci

    progress("Fitting", 0)
    # A state that is never visited is an ordinary result here.
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        if is_paper:
            fit, posterior, score = chipdiff(counts, libraries, tau, eta, training_regions, seed)
        else:
            windows = sample_windows(loci.lengths, _TRAINING_BINS, seed)
            if is_estimated := dispersion is None:
                dispersion = dispersion_within(libraries.by_sample(), own_factors, windows)
            extra = pooled_dispersions(own_factors, dispersion)
            fit, posterior, score = smooth_folds(counts, scales, extra, tau, loci.lengths, windows)
            if is_estimated:
                discount_regions(
                    posterior, fit.model, libraries.by_sample(), own_factors, loci.lengths
                )

    depths = pl.DataFrame(
        {
            "sample": [name for name, own in zip("AB", files, strict=True) for _ in own],
            "file": files[0] + files[1],
            "reads": reads,
            "scale_factor": factors,
        }
    )
    extent, least_fold = (threshold, 1) if is_paper else (EXTENT, tau)
    regions = _regions(loci, counts, scales, posterior, extent, least_fold)
    regions = regions.filter(pl.col("fdr") <= max_fdr)
    return Differences(
        regions, posterior, counts, scales, libraries, depths, dispersion, tau, fit, score
    )


def _regions(
    loci: Loci,
    counts: NDArray[np.int32],
    scales: Floats,
    posterior: Floats,
    extent: float,
    least_fold: float,
) -> pl.DataFrame:
    """The runs of bins whose posterior of one direction is above `extent`."""
    tables = []
    for direction, own in zip(STATES[1:], posterior.T[1:], strict=True):
        runs = true_runs(own > extent, loci.lengths)
        raw = [runs.reduce(np.add, column) for column in counts.T]
        a, b = (count / scale for count, scale in zip(raw, scales, strict=True))
        tables.append(
            loci.intervals(*runs).with_columns(
                direction=pl.lit(direction),
                count_A=raw[0],
                count_B=raw[1],
                normalised_A=a,
                normalised_B=b,
                fold_change=(a + 0.5) / (b + 0.5),
                log2_fold_change=np.log2(a + 0.5) - np.log2(b + 0.5),
                posterior=runs.mean(own),
                peak=runs.reduce(np.maximum, own),
            )
        )
    # A long, mild change can suit a differential state better than the unchanged one.
    regions = pl.concat(tables).filter(pl.col("log2_fold_change").abs() >= np.log2(least_fold))
    # A region is at least as likely to hold a change as its likeliest bin.
    peaks = regions["peak"].to_numpy()
    rates = discovery_rates(peaks, expected_false(peaks, peaks)).round(10)
    return regions.drop("peak").with_columns(fdr=rates).sort("chrom", "start")
