"""A sample's reads, peak calls and signal tracks, as values in bins."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from genohmm.errors import InputError
from genohmm.io.bigwig import bigwig_sizes, is_bigwig
from genohmm.io.chromosomes import some
from genohmm.io.kept_reads import KeptReads
from genohmm.io.reads import (
    Counting,
    Genome,
    Tally,
    count_reads,
    declared_lengths,
    genome_of,
    merge_sizes,
)
from genohmm.io.tracks import read_track
from genohmm.signal.binarization import Bins
from genohmm.signal.samples import Pool, Sample, SampleBins
from genohmm.signal.track_bins import bin_means

Kind = Literal["reads", "peaks", "signal"]
_PEAK_SUFFIXES = {".narrowpeak", ".broadpeak", ".gappedpeak"}
_SIGNAL_SUFFIXES = {".bedgraph", ".bdg", ".bg", ".wig", ".wiggle"}


def kind_of_file(path: Path, *, peaks: bool) -> Kind:
    """With `peaks`, a BED file holds peak calls whatever its suffix."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & _SIGNAL_SUFFIXES or is_bigwig(path):
        return "signal"
    is_peaks = suffixes & _PEAK_SUFFIXES or (peaks and not declared_lengths(path))
    return "peaks" if is_peaks else "reads"


def genome_of_files(
    files: Sequence[Path], kinds: Mapping[Path, Kind], sizes: str | os.PathLike[str] | None
) -> Genome:
    """As `genome_of`, where some of the files may be signal tracks."""
    signals = [path for path in files if kinds[path.resolve()] == "signal"]
    others = [path for path in files if path not in signals]
    if sizes is None and (bigwigs := [path for path in signals if is_bigwig(path)]):
        declared = {path: declared_lengths(path) for path in others}
        return merge_sizes(declared | {path: bigwig_sizes(path) for path in bigwigs})
    genome = genome_of(others, sizes)
    if genome.measured:
        reaches = {genome.source: genome.sizes} | {path: read_track(path).sizes for path in signals}
        return merge_sizes(reaches, measured=True)
    return genome


class SampleReader:
    """Reads samples into bins, whatever their kinds of file, and keeps the files' tallies."""

    def __init__(
        self, genome: Genome, counting: Counting, kinds: Mapping[Path, Kind], kept: KeptReads | None
    ) -> None:
        self._count = kept.count if kept else count_reads
        self._genome, self._kinds, self._bin_size = genome, kinds, counting.bin_size
        spans = replace(counting, place="span", pairs="separate")
        self._countings = {"reads": counting, "peaks": spans}
        self.tallies: dict[Path, Tally] = {}

    def kind_of(self, pool: Pool) -> Kind:
        kind, *others = {self._kinds[path.resolve()] for path in pool}
        if others:
            raise InputError(f"cannot pool {kind} with {others[0]}: {some(list(map(str, pool)))}")
        return kind

    def read(self, sample: Sample) -> SampleBins:
        for pool in sample.controls.values():
            if self.kind_of(pool) == "peaks":
                raise InputError.at(pool[0], "peak calls cannot be a control")
        bins: dict[Pool, Bins] = {}
        for kind, counting in self._countings.items():
            pools = [pool for pool in sample.pools() if self.kind_of(pool) == kind]
            for pool, binned in zip(pools, self._count(pools, self._genome, counting), strict=True):
                bins[pool] = binned.counts
                self.tallies |= {tally.path: tally for tally in binned.tallies}
        bins |= {pool: self._signal(pool) for pool in sample.pools() if pool not in bins}
        return sample.with_bins(bins)

    def _signal(self, pool: Pool) -> Bins:
        means = [bin_means(path, read_track(path), self._genome, self._bin_size) for path in pool]
        return {name: np.sum([m[name] for m in means], axis=0) for name in self._genome.sizes}
