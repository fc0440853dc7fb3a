"""Sequencing libraries, as reads or as counts in bins, on one grid of bins."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm._core import reads
from genohmm.errors import InputError, InputWarning
from genohmm.io.bigwig import is_bigwig
from genohmm.io.chromosomes import check_same_lengths, shared_chromosomes, some
from genohmm.io.intervals import on_genome, read_sizes
from genohmm.io.listed import File
from genohmm.io.loci import Loci
from genohmm.io.reads import MITOCHONDRIAL, Counting, Tally, count_reads, genome_of
from genohmm.io.text import TextFile, refuse_rows
from genohmm.io.tracks import Track, read_track
from genohmm.io.wiggle import is_wiggle

_SMALLEST_TRACK_BIN = 10
_LONGEST_CHROMOSOME = 2**32 - 1
_BEDGRAPH_ROW = re.compile(r'[^\t;,]+?(["\s;,]+[-+]?\.?\d[\d.eE+-]*){3}["\s;,]*')
_HEAD_LINES = 20


@dataclass(frozen=True)
class Libraries:
    """Counts in the bins from each chromosome's first read to its last."""

    paths: list[Path]
    replicates: list[int]
    """How many of them each sample has."""
    counts: NDArray[np.int32]
    """(libraries, bins)"""
    loci: Loci
    tallies: list[Tally]
    """Of those that were given as reads."""
    genome_bins: int
    """How many bins the whole genome has, with or without reads."""

    def by_sample(self) -> list[NDArray[np.int32]]:
        """Each sample's (replicates, bins)."""
        return np.split(self.counts, np.cumsum(self.replicates)[:-1])

    def describe(self) -> list[dict[str, object]]:
        """For a summary: each file's reads in the bins, and its records left out by reason."""
        left_out = {tally.path: tally.left_out for tally in self.tallies}
        return [
            {"file": path, "reads": int(counts.sum()), "left_out": left_out.get(path, {})}
            for path, counts in zip(self.paths, self.counts, strict=True)
        ]

    def pooled(self) -> NDArray[np.int32]:
        """(bins, samples): with replicates added up."""
        return np.column_stack([own.sum(axis=0, dtype=np.int32) for own in self.by_sample()])


class _Binned(NamedTuple):
    counts: dict[str, NDArray[np.int32]]
    sizes: Mapping[str, int]
    origins: Mapping[str, int]  # where each chromosome's first bin starts


def read_libraries(
    samples: Sequence[Sequence[File]], counting: Counting, resize: bool, chrom_sizes: File | None
) -> Libraries:
    """Read BAM, SAM or BED reads, and bedGraph, wiggle or bigWig counts, told apart by content.

    Counts keep their own bins, unless `resize` adds them up to those of `counting`.
    """
    for files in samples:
        if len({Path(file).resolve() for file in files}) < len(files):
            raise InputError(f"{some(list(map(str, files)))}: a file cannot be its own replicate")
    paths = [Path(file) for files in samples for file in files]
    tracks = {p: _read_counts(p, chrom_sizes) for p in dict.fromkeys(paths) if _holds_counts(p)}
    widths = {path: _bin_size(path, track) for path, track in tracks.items()}
    size = counting.bin_size if resize or not widths else max(widths.values())
    binned = {path: _on_grid(path, track, widths[path], size) for path, track in tracks.items()}
    tallies = []
    if read_files := [path for path in dict.fromkeys(paths) if path not in tracks]:
        genome = genome_of(read_files, chrom_sizes).select()
        for path, track in tracks.items():
            if track.sizes_are_exact and not genome.measured:
                check_same_lengths(track.sizes, path, genome.sizes, genome.source)
        counting = replace(counting, bin_size=size, partial_bin=True)
        pools = count_reads([[path] for path in read_files], genome, counting)
        for path, pool in zip(read_files, pools, strict=True):
            # Without a list of chromosomes, a file is known to cover only those that it names.
            known = {c: n for c, n in pool.counts.items() if not genome.measured or n.any()}
            binned[path] = _Binned(known, genome.sizes, dict.fromkeys(known, 0))
            tallies += pool.tallies
    counts, loci, genome_bins = _aligned(paths, binned, size)
    return Libraries(paths, list(map(len, samples)), counts, loci, tallies, genome_bins)


def _holds_counts(path: Path) -> bool:
    if is_bigwig(path):
        return True
    if reads.declared_lengths(path):
        return False
    file = TextFile(path)
    rows = file.head(_HEAD_LINES)["text"]
    is_bedgraph = any(_BEDGRAPH_ROW.fullmatch(row) and len(row.split()) <= 4 for row in rows)
    return is_bedgraph or is_wiggle(file)


def _read_counts(path: Path, chrom_sizes: File | None) -> Track:
    track = read_track(path, lines=True)
    value, where = pl.col("value"), "{chrom}:{start}-{end} has "
    refuse_rows(path, track.table, value < 0, where + "a negative count, {value:g}")
    refuse_rows(
        path,
        track.table,
        (value != value.floor()) | (value >= 2**31),
        where + "{value:g}, which is not a count of reads; give raw counts, not normalised ones",
    )
    too_far = pl.col("end") > _LONGEST_CHROMOSOME
    refuse_rows(path, track.table, too_far, "the end, {end:,}, is past any chromosome")
    if not track.table["value"].max():
        raise InputError.at(path, "it holds no reads: every count is 0")
    if chrom_sizes is None:
        return track
    sizes = read_sizes(chrom_sizes)
    return Track(on_genome(path, track.table, sizes, chrom_sizes), sizes, True)


def _chromosome_rows(track: Track) -> dict[str, slice]:
    runs = track.table["chrom"].rle().struct.unnest()
    stops = runs["len"].cum_sum().to_list()
    return dict(zip(runs["value"], map(slice, [0, *stops], stops), strict=False))


def _bin_size(path: Path, track: Track) -> int:
    """Bins of equal count may be merged or, if it is 0, absent; a chromosome's last may be cut."""
    starts, ends = (track.table[name].to_numpy() for name in ("start", "end"))
    size = widest = 0
    for rows in _chromosome_rows(track).values():
        widths = ends[rows] - starts[rows]
        for lengths in (widths[:-1], np.diff(starts[rows])):
            size = np.gcd.reduce(lengths[lengths != size], initial=size)
        widest = max(widest, widths.max())
    size = int(size or widest)
    if size < _SMALLEST_TRACK_BIN:
        cause = "its intervals are not bins of one size; give reads, or their counts in bins"
        raise InputError.at(path, f"{cause} (0-based, half-open), rather than coverage")
    return size


def _on_grid(path: Path, track: Track, width: int, size: int) -> _Binned:
    """The track's bins of `width` bases, added up to bins of `size`."""
    if size % width:
        raise InputError.at(path, f"its bins of {width:,} bases do not add up to bins of {size:,}")
    columns = [track.table[name].to_numpy() for name in ("start", "end", "value")]
    counts, origins = {}, {}
    for chrom, rows in _chromosome_rows(track).items():
        if chrom.lower() in MITOCHONDRIAL:
            continue
        starts, ends, values = (column[rows] for column in columns)
        origins[chrom] = origin = int(starts[0] % width)
        bins = (starts - origin) // width
        if (spans := (ends - starts + width - 1) // width).max() > 1:
            bins = np.repeat(bins - (np.cumsum(spans) - spans), spans) + np.arange(spans.sum())
            values = np.repeat(values, spans)
        counts[chrom] = np.bincount(bins // (size // width), values).astype(np.int32)
    return _Binned(counts, track.sizes, origins)


def _aligned(
    paths: list[Path], binned: dict[Path, _Binned], size: int
) -> tuple[NDArray[np.int32], Loci, int]:
    parts = [binned[path] for path in paths]
    blocks, starts, sizes, genome_bins = [], [], {}, 0
    for chrom in _common_chromosomes({path: part.counts for path, part in binned.items()}):
        origin, *others = {part.origins[chrom] for part in parts}
        if others:
            raise InputError(f"the bins of {some(list(map(str, paths)))} differ on {chrom}")
        genome_bins += max(len(part.counts[chrom]) for part in parts)
        if not (spans := [span for part in parts if (span := _occupied(part.counts[chrom]))]):
            continue
        first, stop = min(span.start for span in spans), max(span.stop for span in spans)
        block = np.zeros((len(parts), stop - first), np.int32)
        for row, part in zip(block, parts, strict=True):
            own = part.counts[chrom][first:stop]
            row[: len(own)] = own
        blocks.append(block)
        starts.append(origin + size * np.arange(first, stop))
        sizes[chrom] = max(part.sizes[chrom] for part in parts)
    counts = np.concatenate([np.zeros((len(parts), 0), np.int32), *blocks], axis=1)
    for path, row in zip(paths, counts, strict=True):
        if not row.any():
            raise InputError.at(path, "it has no reads on the chromosomes that all files share")
    ends = [np.minimum(own + size, end) for own, end in zip(starts, sizes.values(), strict=True)]
    lengths = np.array([len(own) for own in starts])
    left, right = (np.concatenate(b, dtype=np.uint32, casting="unsafe") for b in (starts, ends))
    loci = Loci(sizes, lengths, left, right, size)
    return counts, loci, genome_bins


def _occupied(counts: NDArray[np.int32]) -> range:
    has = counts > 0
    return range(has.argmax(), len(has) - has[::-1].argmax()) if has.any() else range(0)


def _common_chromosomes(files: Mapping[Path, Mapping[str, object]]) -> list[str]:
    (first, names), *others = files.items()
    for path, own in others:
        if names.keys().isdisjoint(own):
            shared_chromosomes(own, path, names, first)
    common = set(names).intersection(*files.values())
    for path, own in files.items():
        if lacking := sorted({name for other in files.values() for name in other} - own.keys()):
            message = f"left out {some(lacking)}, which {path} lacks"
            warnings.warn(message, InputWarning, stacklevel=1)
    return sorted(common)
