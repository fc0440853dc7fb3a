"""Binarised marks in ChromHMM's format: one file for each cell type and chromosome."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from genohmm import cache
from genohmm._core import marks as native
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import MISSING
from genohmm.io.chromosomes import shared_chromosomes, some
from genohmm.io.names import file_name
from genohmm.model.data import Array, Coded
from genohmm.model.emissions.exposed import MISSING_COUNT
from genohmm.model.marks import CodedMarks
from genohmm.threads import get_threads

NO_COUNTS = "a model of counts needs the counts; `chromatin binarize --counts` keeps them"
_FILES_A_THREAD = 4


@dataclass(frozen=True)
class MarkedChromosome:
    """One cell type's marks along one chromosome."""

    cell: str
    chrom: str
    marks: tuple[str, ...]
    bins: Coded
    """Rows of 0, 1 or `MISSING`, with a column for each of `marks`."""
    path: Path | None = None
    counts: NDArray[np.int32] | None = None
    """(bins, marks) for `ExposedCounts`. If they are here, they are what a model sees."""

    @property
    def observations(self) -> Coded | NDArray[np.int32]:
        return self.bins if self.counts is None else self.counts

    def __str__(self) -> str:
        return str(self.path or f"{self.cell} {self.chrom}")

    def with_marks(self, marks: tuple[str, ...], drop_others: bool = False) -> Self:
        """With exactly these columns, matched by name in any letter case. New ones are missing."""
        if marks == self.marks:
            return self
        column_of = {mark.casefold(): column for column, mark in enumerate(marks)}
        extra = [mark for mark in self.marks if mark.casefold() not in column_of]
        if len(extra) == len(self.marks) or (extra and not drop_others):
            raise InputError(f"{self}: the model lacks {some(extra)}; its marks are {some(marks)}")

        def aligned(old: Array, missing: int) -> Array:
            new = np.full((len(old), len(marks)), missing, old.dtype)
            for mark, values in zip(self.marks, old.T, strict=True):
                if mark not in extra:
                    new[:, column_of[mark.casefold()]] = values
            return new

        bins = self.bins.map_rows(lambda rows: aligned(rows, MISSING))
        counts = None if self.counts is None else aligned(self.counts, MISSING_COUNT)
        return replace(self, marks=marks, bins=bins, counts=counts)

    def piece(self, first: int, stop: int) -> Self:
        """These bins, as a chromosome of their own."""
        bins = self.bins.piece(slice(first, stop))
        counts = None if self.counts is None else self.counts[first:stop]
        return replace(self, chrom=f"{self.chrom}:{first}-{stop}", bins=bins, counts=counts)

    def missing_marks(self) -> list[str]:
        """The marks that no bin has a value for."""
        missing = np.arange(len(self.marks))
        for rows in self.bins.row_blocks():
            if not (missing := missing[rows[:, missing].min(axis=0) == MISSING]).size:
                break
        return [self.marks[i] for i in missing]


@dataclass(frozen=True)
class BinaryMarks:
    """Chromosomes that have the same columns, in order of cell type and then chromosome name."""

    chromosomes: tuple[MarkedChromosome, ...]
    bin_size: int | None = None
    """ChromHMM's files do not record it; the summary beside those that genohmm writes does."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The chromosome lengths that are known."""

    @property
    def marks(self) -> tuple[str, ...]:
        return self.chromosomes[0].marks

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(part.cell for part in self.chromosomes))

    @property
    def sequences(self) -> list[Coded | NDArray[np.int32]]:
        """The observations, for the engine."""
        return [part.observations for part in self.chromosomes]

    def with_marks(self, marks: Sequence[str], drop_others: bool = False) -> Self:
        """With exactly these columns. Warns of those that a file lacks, which become missing."""
        wanted = tuple(marks)
        aligned = tuple(part.with_marks(wanted, drop_others) for part in self.chromosomes)
        names = {mark.casefold() for mark in wanted}
        short = (p for p in self.chromosomes if names - {mark.casefold() for mark in p.marks})
        for cell in dict.fromkeys(part.cell for part in short):
            lacking = {m: None for p in aligned if p.cell == cell for m in p.missing_marks()}
            message = f"{cell} has no data for {some(lacking)}; taken as missing, not as absent"
            warnings.warn(message, InputWarning, stacklevel=2)
        return replace(self, chromosomes=aligned)

    def missing_marks(self) -> dict[str, list[str]]:
        """For each cell type that has any, the marks without data on some chromosome."""
        missing: dict[str, set[str]] = {}
        for part in self.chromosomes:
            missing.setdefault(part.cell, set()).update(part.missing_marks())
        return {cell: sorted(marks) for cell, marks in missing.items() if marks}

    def check_lengths(self, bin_size: int) -> None:
        """Refuse bins that do not fit the known lengths; warn if two cell types disagree."""
        if self.sizes:
            chroms = (part.chrom for part in self.chromosomes)
            shared_chromosomes(
                chroms, "the binary files", self.sizes, "the chromosome sizes", warn=False
            )
        first_of: dict[str, MarkedChromosome] = {}
        disagreements = []
        for part in self.chromosomes:
            bins, length = len(part.bins), self.sizes.get(part.chrom)
            if length is not None and abs(bins * bin_size - length) >= bin_size:
                raise InputError(
                    f"{part}: {bins:,} bins of {bin_size:,} bp make {bins * bin_size:,} bp, but "
                    f"{part.chrom} has {length:,}; is the bin size or the assembly another?"
                )
            first = first_of.setdefault(part.chrom, part)
            if gap := abs(len(first.bins) - bins):
                cause = (
                    "one keeps the last, partial bin" if gap == 1 else "assemblies or bins differ"
                )
                disagreements.append(
                    f"{part} has {bins:,} bins but {first} has {len(first.bins):,}; likely {cause}"
                )
        if disagreements:
            warnings.warn(disagreements[0], InputWarning, stacklevel=2)


class _Binning(msgspec.Struct):
    """What the summary in a folder of binary files says of them."""

    bin_size: int | None = None
    chromosome_sizes: dict[str, int] = {}
    has_counts: bool = False


def read_binary(
    source: str | os.PathLike[str] | Sequence[Path], counts: bool = False
) -> BinaryMarks:
    """Read a folder's files that have `_binary` in their name, or one file, or a list of files.

    Marks are matched by name, and take the order of the first file that has them. With `counts`,
    those beside the files are read too.
    """
    paths = _find(Path(source)) if isinstance(source, str | os.PathLike) else list(source)
    parts: dict[tuple[str, str], MarkedChromosome] = {}
    spelling: dict[str, str] = {}
    for path, contents in zip(paths, _read_in_turns(paths), strict=True):
        cell, chrom, marks, codes, rows = contents
        name, count = Counter(mark.casefold() for mark in marks).most_common(1)[0]
        if count > 1:
            raise InputError.at(path, f"the mark {name} is named twice")
        if other := parts.get((cell, chrom)):
            raise InputError.at(path, f"{cell} {chrom} is also in {other}; remove one of them")
        spelling |= {mark.casefold(): mark for mark in marks if mark.casefold() not in spelling}
        bins = CodedMarks(codes, rows, len(marks))
        parts[cell, chrom] = MarkedChromosome(cell, chrom, tuple(marks), bins, path)
    binning = _binning(paths[0].parent)
    if counts and not binning.has_counts:
        raise InputError.at(paths[0].parent, NO_COUNTS)
    if counts:
        parts = {key: _with_counts(part, paths[0].parent) for key, part in parts.items()}
    chromosomes = tuple(parts[key] for key in sorted(parts))
    data = BinaryMarks(chromosomes, binning.bin_size, binning.chromosome_sizes)
    return data.with_marks(list(spelling.values()))


def _read_in_turns(paths: list[Path]) -> Iterator[tuple[str, str, list[str], Array, Array]]:
    at_once = _FILES_A_THREAD * get_threads()
    for first in range(0, len(paths), at_once):
        for cell, chrom, marks, codes, rows in native.read_binary_files(
            paths[first : first + at_once]
        ):
            yield cell, chrom, marks, cache.keep(codes), cache.keep(rows)


def counts_name(cell: str, chrom: str) -> str:
    """Of the file that holds a `MarkedChromosome`'s counts."""
    return f"{cell}_{chrom}_counts.npy"


def _with_counts(part: MarkedChromosome, folder: Path) -> MarkedChromosome:
    path = folder / file_name(counts_name(part.cell, part.chrom))
    try:
        counts = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError.at(path, f"the counts cannot be read: {error}") from None
    if counts.dtype != np.int32 or counts.shape != (len(part.bins), len(part.marks)):
        raise InputError.at(path, f"these are not the counts of {part}")
    return replace(part, counts=cache.keep(np.array(counts)))


def _find(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    named = (p for p in source.iterdir() if "_binary" in p.name and not p.name.startswith("."))
    if paths := sorted(path for path in named if not path.is_dir()):
        return paths
    raise InputError.at(source, "no file there has _binary in its name, as in K562_chr1_binary.txt")


def _binning(folder: Path) -> _Binning:
    try:
        return msgspec.json.decode((folder / "summary.json").read_bytes(), type=_Binning)
    except (OSError, ValueError, RecursionError):
        return _Binning()
