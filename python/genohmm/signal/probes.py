"""What every analysis of tiling arrays needs: comparable arrays, and unbroken runs of probes."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.io.loci import Loci
from genohmm.io.probes import Probes
from genohmm.model.checks import Floats

_REACH_BASES, _REACH_SPACINGS = 1000, 5


def quantile_normalise(values: Floats) -> Floats:
    """Give each column of (probes, arrays) the columns' mean distribution.

    Missing values stay missing, and equal values of one array stay equal.
    """
    orders = [np.argsort(column)[: np.count_nonzero(~np.isnan(column))] for column in values.T]
    ranked = [column[order] for column, order in zip(values.T, orders, strict=True)]
    present = [column for column in ranked if len(column)]
    target = sum((_stretched(c, len(values)) for c in present), np.zeros(len(values)))
    normalised = np.full(values.shape, np.nan)
    for result, order, column in zip(normalised.T, orders, ranked, strict=True):
        if len(column):
            firsts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]])
            ties = np.diff(firsts, append=len(column))
            sums = np.add.reduceat(_stretched(target, len(column)), firsts)
            result[order] = np.repeat(sums / ties / len(present), ties)
    return normalised


def _stretched(ranked: Floats, length: int) -> Floats:
    if len(ranked) == length:
        return ranked
    return np.interp(np.linspace(0, len(ranked) - 1, length), np.arange(len(ranked)), ranked)


def mean_of_arrays(values: Floats) -> Floats:
    """Each probe's mean over the arrays that measured it; NaN if none did."""
    means: Floats = np.einsum("pa->p", values) / values.shape[1]
    partial = values[gaps := np.isnan(means)]
    with np.errstate(invalid="ignore"):
        means[gaps] = np.nansum(partial, axis=1) / (~np.isnan(partial)).sum(axis=1)
    return means


def run_lengths(table: pl.DataFrame, max_gap: float = np.inf) -> NDArray[np.int64]:
    """How many probes each run has, for `lengths=`. `table` is in the order of `Probes.table`.

    A run ends with its chromosome or strand, or where the next probe starts over `max_gap` later.
    """
    closes = np.zeros(table.height, bool)
    if max_gap < np.inf:
        np.greater(np.diff(table["start"].to_numpy()), max_gap, out=closes[:-1])
    for name in ("chrom", "strand"):
        closes[table[name].rle().struct.field("len").cum_sum().to_numpy() - 1] = True
    return np.diff(np.flatnonzero(closes), prepend=-1)


def average_repeats(probes: Probes) -> Probes:
    """One probe for each position and strand, with the mean of those that share it."""
    starts = probes.table["start"].to_numpy()
    if (starts[1:] != starts[:-1]).all():
        return probes
    repeats = run_lengths(probes.table, max_gap=0)
    firsts = np.cumsum(repeats) - repeats
    measured = np.add.reduceat(~np.isnan(probes.values), firsts, dtype=np.int64)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.nan_to_num(probes.values), firsts) / measured
    return replace(probes, table=probes.table[firsts], values=means)


def usual_spacing(table: pl.DataFrame) -> int:
    """The median distance from a probe to the next on its strand; 1 if none has a neighbour."""
    steps = np.diff(table["start"].to_numpy())
    steps[np.cumsum(run_lengths(table))[:-1] - 1] = 0
    return int(np.median(steps[steps > 0], overwrite_input=True)) if steps.any() else 1


def unstranded(probes: Probes) -> Probes:
    """One probe for each position, whatever its strand."""
    if (probes.table["strand"] == ".").all():
        return average_repeats(probes)
    table = probes.table.with_columns(strand=pl.lit("."))
    order = table.select(pl.arg_sort_by("chrom", "start", maintain_order=True)).to_series()
    return average_repeats(replace(probes, table=table[order], values=probes.values[order]))


def without_nearby_copies(probes: Probes, distance: int) -> Probes:
    """Drop each probe whose sequence another has at most `distance` bases before it."""
    if probes.table["sequence"].null_count() == len(probes):
        return probes
    sequence = pl.col("sequence")
    known = probes.table.with_row_index().filter(sequence.is_not_null())
    copies = (
        known.filter(sequence.hash().is_duplicated())
        .sort("start", maintain_order=True)
        .filter(pl.col("start").diff().over("chrom", sequence) <= distance)
    )
    if copies.is_empty():
        return probes
    keep = np.ones(len(probes), bool)
    keep[copies["index"].to_numpy()] = False
    return probes.filter(keep)


def probe_loci(table: pl.DataFrame) -> Loci:
    """Where `unstranded` probes lie. A hole of several spacings belongs to none."""
    lengths, spacing = run_lengths(table), usual_spacing(table)
    counts = dict(zip(table["chrom"][np.cumsum(lengths) - 1], lengths.tolist(), strict=True))
    reach = max(_REACH_BASES, _REACH_SPACINGS * spacing)
    return Loci.of_sites(counts, table["start"].to_numpy(), min(spacing, 2**15), reach)


def replicate_moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each probe's mean, sum of squares about it, and number of values."""
    means = mean_of_arrays(values)
    deviations = values - means[:, None]
    squares = np.einsum("pa,pa->p", deviations, deviations)
    counts = np.full(len(values), float(values.shape[1]))
    partial = deviations[gaps := np.isnan(squares)]
    squares[gaps], counts[gaps] = np.nansum(partial**2, axis=1), (~np.isnan(partial)).sum(axis=1)
    return means, squares, counts
