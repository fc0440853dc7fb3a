"""Reads in BAM, SAM, BED and tagAlign files, counted in bins."""

import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from genohmm._core import reads
from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import (
    MAX_POSITION,
    PAST_ANY_CHROMOSOME,
    check_same_lengths,
    shared_chromosomes,
    some,
)

MITOCHONDRIAL = frozenset({"chrm", "chrmt", "m", "mt", "mito", "mtdna", "chrmito"})
SECONDARY, FAILED_QC, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800
MAX_BINS = 2**33
_MAX_BASES = 10**9


@dataclass(frozen=True, kw_only=True)
class Counting:
    """Which reads count, and where. The defaults suit ChIP-seq."""

    bin_size: int = 200
    place: Literal["shifted", "center", "span", "bases"] = "shifted"
    """A read counts `shift` bases after its 5' end; at its middle; once in each bin that it
    touches; or with each aligned base, introns aside, which in bins of 1 is coverage."""
    shift: int = 100
    pairs: Literal["mixed", "only", "separate"] = "mixed"
    """A proper pair counts once, at the fragment's middle, and single reads count too; or they
    do not; or each mate is a single read, as "span" and "bases" need."""
    excluded_flags: int = SECONDARY | FAILED_QC | DUPLICATE | SUPPLEMENTARY
    """SAM flags that leave a record out. An unmapped one never counts."""
    deduplicate: bool = False
    """Also leave out unflagged copies: reads of one file with the same 5' end, strand and length
    of fragment."""
    min_mapq: int = 0
    fragment_lengths: tuple[int, int] = (0, 2**62)
    """The shortest and longest pair that counts."""
    by_strand: bool = False
    """Count in two rows, plus and minus. A second mate takes the strand of the first."""
    partial_bin: bool = False
    """Give a bin to what is left at the end of a chromosome."""
    refuse_overhang: bool = True
    """Refuse a BED row that passes the end of its chromosome."""
    offsets: tuple[int, int] = (0, 0)
    """Added to each start and end to make them 0-based and half-open."""
    columns: tuple[int, int, int, int | None] | None = None
    """Where text rows hold chromosome, start, end and strand, if not in BED's order."""
    strand_advice: str = "use --center to count reads at their middle"
    """Ends the message about a BED row that lacks a needed strand."""

    def __post_init__(self) -> None:
        ranges = [
            ("the bin size", self.bin_size, 1, _MAX_BASES),
            ("the shift", self.shift, -_MAX_BASES, _MAX_BASES),
            ("the least mapping quality", self.min_mapq, 0, 255),
            *(("an offset", offset, -_MAX_BASES, _MAX_BASES) for offset in self.offsets),
            *(("a fragment length", length, 0, 2**62) for length in self.fragment_lengths),
        ]
        for name, value, low, high in ranges:
            if not low <= value <= high:
                raise InputError(f"{name} must be from {low:,} to {high:,}, not {value:,}")
        if self.place in ("span", "bases") and self.pairs != "separate":
            raise InputError(f'place="{self.place}" needs pairs="separate"')
        if self.place == "bases" and self.deduplicate:
            raise InputError('place="bases" cannot deduplicate')

    def with_duplicates(self) -> "Counting":
        """Counting also the reads that are flagged as duplicates."""
        return replace(self, excluded_flags=self.excluded_flags & ~DUPLICATE)

    def bins(self, length: int) -> int:
        """How many bins a chromosome of this length has."""
        return -(-length // self.bin_size) if self.partial_bin else length // self.bin_size


@dataclass(frozen=True)
class Genome:
    """The chromosomes on which reads are counted."""

    sizes: dict[str, int]
    source: object = "the genome"
    """Where the sizes come from, for messages."""
    excluded: frozenset[str] = frozenset()
    """Chromosomes that were left out on purpose, so that reads on them need no warning."""
    measured: bool = False
    """Whether the sizes are only how far the data reach."""

    def select(self, chromosomes: Collection[str] | None = None) -> "Genome":
        """With only these chromosomes; by default, with all but the mitochondrial one."""
        if chromosomes is None:
            chromosomes = {name for name in self.sizes if name.lower() not in MITOCHONDRIAL}
        if unknown := [name for name in chromosomes if name not in self.sizes]:
            raise InputError(f"{self.source} lacks {some(unknown)}; it has {some(self.sizes)}")
        sizes = {name: length for name, length in self.sizes.items() if name in chromosomes}
        excluded = self.excluded | (self.sizes.keys() - sizes.keys())
        return Genome(sizes, self.source, excluded, self.measured)


@dataclass(frozen=True)
class Tally:
    """What became of one file's records."""

    path: Path
    counted: int
    left_out: dict[str, int]
    """Records by reason. A pair counts through its first mate, so its second is among these."""


@dataclass(frozen=True)
class BinnedReads:
    """The reads of one or more files, pooled."""

    counts: dict[str, NDArray[np.int32]]
    """By chromosome: (bins,), or (2, bins) by strand."""
    tallies: list[Tally]


def declared_lengths(path: str | os.PathLike[str]) -> dict[str, int]:
    """The chromosome lengths in a BAM or SAM header; none for other files."""
    return dict(reads.declared_lengths(path))


def genome_of(
    paths: Iterable[str | os.PathLike[str]], sizes: str | os.PathLike[str] | None = None
) -> Genome:
    """The genome of a `sizes` file, else of the files' headers, else as far as their reads reach.

    Refuses files that give one chromosome different lengths.
    """
    paths = list(dict.fromkeys(paths))
    declared = {path: declared_lengths(path) for path in paths}
    if sizes is not None:
        from genohmm.io.intervals import read_sizes

        genome = Genome(read_sizes(sizes), sizes)
        for path, lengths in declared.items():
            check_same_lengths(lengths, path, genome.sizes, sizes)
        return genome
    if any(declared.values()):
        return merge_sizes(declared)
    return merge_sizes({path: dict(reads.extents(path)) for path in paths}, measured=True)


def merge_sizes(files: Mapping[Any, dict[str, int]], *, measured: bool = False) -> Genome:
    """Every chromosome of the files, each of which must share one with those before it."""
    sizes: dict[str, int] = {}
    source = next((path for path, lengths in files.items() if lengths), "the input")
    for path, lengths in files.items():
        for name, length in lengths.items():
            if length > MAX_POSITION:
                raise InputError.at(path, f"{name} reaches {length:,}, {PAST_ANY_CHROMOSOME}")
        if sizes and sizes.keys().isdisjoint(lengths):
            shared_chromosomes(lengths, path, sizes, source)
        if not measured:
            check_same_lengths(lengths, path, sizes, source)
        sizes |= {name: max(length, sizes.get(name, 0)) for name, length in lengths.items()}
    return Genome(sizes, source, measured=measured)


def count_reads(
    pools: Sequence[Sequence[str | os.PathLike[str]]], genome: Genome, counting: Counting
) -> list[BinnedReads]:
    """Count each pool of files into bins of its own, all in parallel.

    Warns of reads on chromosomes that the genome lacks, and refuses a file of which none counts.
    """
    chromosomes = [(name, size, counting.bins(size)) for name, size in genome.sizes.items()]
    if (total := sum(bins for *_, bins in chromosomes)) > MAX_BINS:
        raise InputError(f"{total:,} bins are more than {MAX_BINS:,}; use larger bins")
    shape = (2, -1) if counting.by_strand else (-1,)
    return [
        BinnedReads(
            {name: bins.reshape(shape) for name, bins in zip(genome.sizes, counts, strict=True)},
            [_tally(Path(path), *found, genome) for path, found in zip(pool, tallies, strict=True)],
        )
        for pool, (counts, tallies) in zip(
            pools, reads.count(pools, chromosomes, counting), strict=True
        )
    ]


def _tally(
    path: Path, fates: list[tuple[str, int]], elsewhere: dict[str, int], genome: Genome
) -> Tally:
    left_out = dict(fates)
    counted = left_out.pop("counted")
    unlisted = {name: n for name, n in sorted(elsewhere.items()) if name not in genome.excluded}
    left_out["unlisted_chromosome"] = sum(unlisted.values())
    left_out["excluded_chromosome"] = left_out.pop("other_chromosome") - sum(unlisted.values())
    left_out = {reason: records for reason, records in left_out.items() if records}
    if not left_out and not counted:
        raise InputError.at(path, "it holds no reads")
    if not counted:
        if unlisted.keys() == elsewhere.keys() and "outside_bins" not in left_out:
            shared_chromosomes(unlisted, path, genome.sizes, genome.source)
        reasons = ", ".join(f"{records:,} {reason}" for reason, records in left_out.items())
        raise InputError.at(path, f"every record was left out: {reasons}")
    if unlisted:
        warnings.warn(
            f"{path}: left out {left_out['unlisted_chromosome']:,} reads on {some(unlisted)}, "
            f"which {genome.source} lacks",
            InputWarning,
            stacklevel=3,
        )
    return Tally(path, counted, left_out)
