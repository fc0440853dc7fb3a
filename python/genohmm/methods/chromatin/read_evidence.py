"""Where any mark's reads differ between two sides, beyond depth and the noise of replicates."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import FitWarning, InputError, InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.kept_reads import KeptReads
from genohmm.io.sample_sheet import Library, distinct_files
from genohmm.methods.chromatin.binarization import Binarization
from genohmm.methods.chromatin.roles import Role, role_of
from genohmm.progress import Progress
from genohmm.signal.folds import discount_regions, smooth_folds
from genohmm.signal.replicates import dispersion_within, pooled_dispersions, scale_factors
from genohmm.signal.samples import Pool
from genohmm.signal.sampling import sample_windows

_TRAINING_BINS = 250_000


class Span(NamedTuple):
    """A stretch of bins."""

    chrom: str
    first: int
    stop: int


class Evidence(NamedTuple):
    """For each bin of the spans, end to end."""

    probability: NDArray[np.float32]
    """That a mark differs: the greatest, over marks and directions."""
    cause: NDArray[np.int32]
    """Twice that mark's row in `marks`, plus 1 if it is higher in B."""
    marks: pl.DataFrame


def replicates_of(
    libraries: Sequence[Library], sides: list[list[str]], binned: Binarization, marks: Sequence[str]
) -> dict[str, list[list[Pool]]]:
    """For each of the model's marks that both sides have reads of: each side's replicates.

    Those of a group are its samples; those of one sample, its `replicate`s or else its files.
    """
    counted = set(binned.marks.filter(kind="reads").select("sample", "mark").rows())

    def of(side: list[str], mark: str) -> list[Pool]:
        units: dict[object, list[Path]] = {}
        for row in libraries:
            if row.sample in side and row.mark == mark and (row.sample, mark) in counted:
                unit = row.sample if len(side) > 1 else row.replicate or row.file.resolve()
                units.setdefault(unit, []).append(row.file)
        return list(map(distinct_files, units.values()))

    modelled = {mark.casefold() for mark in marks if role_of(mark) != Role.CONTROL}
    found = {
        mark: [of(side, mark) for side in sides]
        for mark in binned.marks["mark"].unique(maintain_order=True)
        if mark.casefold() in modelled
    }
    shared = {mark: pools for mark, pools in found.items() if all(pools)}
    if not shared:
        raise InputError("the two sides share no mark that has reads; peaks and tracks have none")
    if lacking := [mark for mark in found if mark not in shared]:
        message = f"changes of {some(lacking)} cannot be found without reads on both sides"
        warnings.warn(message, InputWarning, stacklevel=3)
    return shared


def compare_reads(
    replicates: Mapping[str, list[list[Pool]]],
    kept: KeptReads,
    spans: Sequence[Span],
    min_fold: float,
    seed: int,
    progress: Progress,
) -> Evidence:
    """Each mark gets a chain of three states: unchanged, higher in A, and higher in B."""
    lengths = np.array([span.stop - span.first for span in spans])
    windows = sample_windows(lengths, _TRAINING_BINS, seed)
    probability, cause = np.zeros(lengths.sum(), np.float32), np.zeros(lengths.sum(), np.int32)
    rows = []
    for index, (mark, (a, b)) in enumerate(replicates.items()):
        progress(f"Comparing {mark}", index / len(replicates))
        counts = np.array([_within(kept, pool, spans) for pool in a + b])
        sides, factors = (np.split(each, [len(a)]) for each in (counts, scale_factors(counts)))
        dispersion = dispersion_within(sides, factors, windows)
        pooled = np.column_stack([side.sum(axis=0, dtype=np.int32) for side in sides])
        scales, extra = (
            np.array([f.sum() for f in factors]),
            pooled_dispersions(factors, dispersion),
        )
        # A state that is never visited is an ordinary result here.
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            fit, posterior, _ = smooth_folds(pooled, scales, extra, min_fold, lengths, windows)
        discount_regions(posterior, fit.model, sides, factors, lengths)
        for side, column in enumerate(posterior.T[1:]):
            cause[column > probability] = 2 * index + side
            np.maximum(probability, column, out=probability, casting="same_kind")
        rows.append((mark, len(a), len(b), scales[1] / scales[0], dispersion))
    schema = {"mark": pl.String(), "replicates_A": pl.Int64(), "replicates_B": pl.Int64()}
    numbers = dict.fromkeys(["relative_depth", "dispersion"], pl.Float64())
    return Evidence(probability, cause, pl.DataFrame(rows, schema | numbers, orient="row"))


def _within(kept: KeptReads, pool: Pool, spans: Sequence[Span]) -> NDArray[np.int32]:
    counts = kept.counts_of(pool)
    bins = np.concatenate([counts[chrom][first:stop] for chrom, first, stop in spans])
    if not bins.any():
        raise InputError.at(pool[0], "it has no read in the parts of the genome that are compared")
    return bins
