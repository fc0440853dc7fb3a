"""Intervals and signal tracks as values in bins."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.io.chromosomes import check_same_lengths
from genohmm.io.intervals import on_genome, read_bed
from genohmm.io.reads import Genome
from genohmm.io.tracks import Track
from genohmm.signal.spans import running_sum


def bin_means(
    path: Path, track: Track, genome: Genome, bin_size: int
) -> dict[str, NDArray[np.float32]]:
    """The track's mean in each whole bin of the genome. Bases without a value count as 0."""
    if track.sizes_are_exact:
        check_same_lengths(track.sizes, path, genome.sizes, genome.source)
    if (track.table["value"] < 0).any():
        raise InputError.at(path, "it has negative values; give read depth, not a log ratio")
    means = {name: np.zeros(size // bin_size, np.float32) for name, size in genome.sizes.items()}
    for name, rows in _by_chromosome(path, track.table, genome).items():
        starts, ends, values = (rows[column].to_numpy() for column in ("start", "end", "value"))
        borders = bin_size * np.arange(len(means[name]) + 1)
        means[name][:] = np.diff(running_sum(starts, ends, values)(borders)) / bin_size
    return means


def touched_bins(path: Path, genome: Genome, bin_size: int) -> dict[str, NDArray[np.bool_]]:
    """For each chromosome that a BED file has, the whole bins that its intervals touch."""
    masks = {}
    intervals = read_bed(path).filter(pl.col("start") < pl.col("end"))
    for name, rows in _by_chromosome(path, intervals, genome).items():
        masks[name] = bins_under(rows, bin_size, genome.sizes[name] // bin_size)
    return masks


def bins_under(intervals: pl.DataFrame, bin_size: int, bins: int) -> NDArray[np.bool_]:
    """Which of a chromosome's `bins` its intervals touch."""
    firsts, stops = intervals["start"] // bin_size, -(-intervals["end"] // bin_size)
    opened, closed = (np.bincount(edges, minlength=bins)[:bins] for edges in (firsts, stops))
    return np.cumsum(opened - closed) > 0


def _by_chromosome(path: Path, intervals: pl.DataFrame, genome: Genome) -> dict[str, pl.DataFrame]:
    wanted = intervals.filter(~pl.col("chrom").is_in(list(genome.excluded)))
    # Sizes that were measured from the data are no limit to another file.
    sizes = dict.fromkeys(genome.sizes, 2**62) if genome.measured else genome.sizes
    kept = on_genome(path, wanted, sizes, genome.source)
    return {str(name): rows for (name,), rows in kept.group_by("chrom")}
