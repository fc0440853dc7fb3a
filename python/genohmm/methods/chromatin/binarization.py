"""From reads, peak calls or signal tracks to marks that are present or absent in each bin."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import MISSING, BinTable, tables_of
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.chromosomes import some
from genohmm.io.frames import takes_tables
from genohmm.io.kept_reads import KeptReads
from genohmm.io.reads import (
    Tally,
)
from genohmm.io.sample_sheet import files_of, read_sample_sheet, spelled_alike, stack
from genohmm.methods.chromatin.reading import ReadingOptions
from genohmm.methods.chromatin.sample_reader import (
    Kind,
    SampleReader,
    genome_of_files,
    kind_of_file,
)
from genohmm.model.data import Coded
from genohmm.model.emissions.exposed import MISSING_COUNT
from genohmm.progress import Progress, silent
from genohmm.signal.binarization import Bins, Threshold, call_bins, call_peaks
from genohmm.signal.exposure import Masks, exposed_counts
from genohmm.signal.samples import SampleBins, samples_of
from genohmm.signal.track_bins import touched_bins

# A stretch this long without a read in any library cannot have been sequenced.
_UNSEQUENCED_BASES = 1_000_000


@dataclass(frozen=True, repr=False)
class Binarization(Result):
    """Marks called in bins."""

    tables: list[BinTable]
    """For each sample and chromosome, a column of 0, 1 or 2 (missing) for each mark."""
    marks: pl.DataFrame
    """For each sample and mark: its `kind` of input, whether it has a `control`, the bins that
    are `present`, `absent` and `missing`, and the `reads` (or signal) that are `blacklisted` and
    `in_present_bins`."""
    tallies: list[Tally]
    """What became of the records of each file of reads or peaks."""
    bin_size: int
    sizes: dict[str, int]
    """Chromosome lengths, unless they could only be guessed from the reads."""
    files: tuple[Path, ...]
    unsequenced: dict[tuple[str, str], NDArray[np.bool_]]
    """By sample and chromosome, where there are any: the bins of megabases without a read."""
    counts: dict[tuple[str, str], NDArray[np.int32]]
    """By sample and chromosome, if asked for: (bins, marks) for a model of counts."""

    def binary_marks(self) -> BinaryMarks:
        """What reading the binary files would give."""
        parts = (
            MarkedChromosome(
                table.cell,
                table.chromosome,
                tuple(table.columns),
                Coded.of(np.column_stack(list(table.columns.values()))),
                counts=self.counts.get((table.cell, table.chromosome)),
            )
            for table in sorted(self.tables, key=lambda table: (table.cell, table.chromosome))
        )
        return BinaryMarks(tuple(parts), self.bin_size, self.sizes)

    def missing_marks(self) -> dict[str, list[str]]:
        """For each sample that lacks any, the marks that only others have."""
        marks = set(self.marks["mark"])
        by_sample = self.marks.group_by("sample", maintain_order=True).agg("mark").rows()
        return {sample: sorted(marks - set(own)) for sample, own in by_sample if marks - set(own)}


@takes_tables
def binarize(
    sample_sheet: str | os.PathLike[str],
    *,
    bin_size: int = 200,
    stacked: bool = False,
    min_fold: float = 0,
    min_count: float = 0,
    counts: bool = False,
    kept: KeptReads | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Binarization:
    """Call each mark of a sample sheet present or absent in each bin.

    The parameters are those of `genohmm chromatin binarize`; `reading` takes the fields of
    `ReadingOptions`. With `kept`, files that were counted before are not read again.
    """
    options = ReadingOptions(**reading)
    threshold = Threshold(options.p_value, min_fold=min_fold, min_count=min_count)
    counting, peaks, blacklist = options.counting(bin_size), options.peaks, options.blacklist
    libraries = spelled_alike(read_sample_sheet(sample_sheet))
    files = files_of(libraries)
    controls = {library.control for library in libraries}
    kinds = {
        path.resolve(): kind_of_file(path, peaks=peaks and path not in controls) for path in files
    }
    if counts and (others := [path for path in files if kinds[path.resolve()] != "reads"]):
        raise InputError.at(others[0], "counts need reads, not peak calls or signal")
    genome = genome_of_files(files, kinds, options.chrom_sizes).select(options.chromosomes)
    if short := [name for name, size in genome.sizes.items() if size < bin_size]:
        warnings.warn(f"left out {some(short)}: shorter than a bin", InputWarning, stacklevel=2)
    reader = SampleReader(genome, counting, kinds, kept)
    blacklisted = touched_bins(Path(blacklist), genome, bin_size) if blacklist else {}

    samples = samples_of(stack(libraries) if stacked else libraries)
    marks = sorted({mark for sample in samples for mark in sample.files})
    tables, rows = [], []
    gaps: dict[tuple[str, str], NDArray[np.bool_]] = {}
    exposed: dict[tuple[str, str], NDArray[np.int32]] = {}
    for done, sample in enumerate(samples):
        progress(f"Counting {sample.name}", done / len(samples))
        bins = reader.read(sample)
        usable = bins.usable_chromosomes()
        # A stretch without peaks may well have been sequenced.
        only_peaks = all(reader.kind_of(pool) == "peaks" for pool in sample.files.values())
        window = max(_UNSEQUENCED_BASES // bin_size, 1)
        unsequenced = {} if only_peaks else _unsequenced(bins, usable, window)
        gaps |= {(sample.name, name): mask for name, mask in unsequenced.items()}
        calls = {}
        for mark, pool in sorted(sample.files.items()):
            own, kind = {name: bins.counts[mark][name] for name in usable}, reader.kind_of(pool)
            control = bins.controls.get(mark)
            calls[mark] = _call(own, control, kind, threshold, blacklisted, unsequenced)
            controlled = control is not None and kind != "peaks"
            about = {"sample": sample.name, "mark": mark, "kind": kind, "control": controlled}
            rows.append(about | _totals(own, calls[mark]))
        sample.warn_of_absent(marks)
        tables += tables_of(sample.name, marks, calls, usable, MISSING)
        if counts:
            by_mark = exposed_counts(bins, usable, bin_size, [blacklisted, unsequenced])
            for table in tables_of(sample.name, marks, by_mark, usable, MISSING_COUNT):
                exposed[table.cell, table.chromosome] = np.column_stack([*table.columns.values()])
    sizes = {} if genome.measured else {t.chromosome: genome.sizes[t.chromosome] for t in tables}
    tallies = list(reader.tallies.values())
    return Binarization(tables, pl.DataFrame(rows), tallies, bin_size, sizes, files, gaps, exposed)


def _unsequenced(bins: SampleBins, chromosomes: list[str], window: int) -> Masks:
    """For chromosomes that have any, the windows in which no library has a read."""
    masks = {}
    for name in chromosomes:
        length = bins.lengths[name]
        firsts = np.arange(0, length, window)
        most = np.max([np.maximum.reduceat(each[name], firsts) for each in bins.libraries], 0)
        if not most.all():
            masks[name] = np.repeat(most == 0, window)[:length]
    return masks


def _call(
    counts: Bins,
    control: Bins | None,
    kind: Kind,
    threshold: Threshold,
    blacklisted: Masks,
    unsequenced: Masks,
) -> dict[str, NDArray[np.uint8]]:
    """Blacklisted and unsequenced bins stay out of the background; the first are missing."""
    if kind == "peaks":
        calls = call_peaks(counts)
    else:
        usable = _filled(_filled(counts, blacklisted, np.nan), unsequenced, np.nan)
        if control is not None and blacklisted:
            # A typical control there keeps an artefact from changing its neighbours' background.
            known = [control[name][~np.isnan(bins)] for name, bins in usable.items()]
            typical = sum(each.sum(dtype=float) for each in known) / max(sum(map(len, known)), 1)
            control = _filled(control, blacklisted, typical)
        calls = call_bins(usable, control, threshold)
    for masks, value in ((unsequenced, 0), (blacklisted, MISSING)):
        for name in masks.keys() & calls.keys():
            calls[name][masks[name]] = value
    return calls


def _filled(bins: Bins, masks: Masks, value: float) -> Bins:
    return {
        name: np.where(masks[name], np.float32(value), values.astype(np.float32, copy=False))
        if name in masks
        else values
        for name, values in bins.items()
    }


def _totals(counts: Bins, calls: Bins) -> dict[str, int]:
    totals = dict.fromkeys(["present", "absent", "missing"], 0)
    reads = dict.fromkeys(["reads", "in_present_bins", "blacklisted"], 0.0)
    for name, called in calls.items():
        present, missing = counts[name][called == 1], counts[name][called == MISSING]
        totals["present"] += len(present)
        totals["missing"] += len(missing)
        totals["absent"] += len(called) - len(present) - len(missing)
        for key, values in zip(reads, (counts[name], present, missing), strict=True):
            reads[key] += values.sum(dtype=float)
    return totals | {key: round(total) for key, total in reads.items()}
