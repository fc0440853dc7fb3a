"""BinarizeBed, BinarizeBam and BinarizeSignal."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import argument, flag, listed, number, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Binned
from genohmm.compat.chromhmm.tables import WritingTables
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import MISSING, BinTable, find_tables, read_bin_table, tables_of
from genohmm.io.chromosomes import check_same_lengths, some
from genohmm.io.reads import Counting, Genome, count_reads, declared_lengths, genome_of
from genohmm.io.sample_sheet import Library, files_of, read_sample_sheet, stack
from genohmm.signal.binarization import Bins, Threshold, call_bins, call_peaks
from genohmm.signal.samples import Sample, SampleBins, samples_of

_MISSING_SIGNAL = -1


@dataclass(frozen=True, kw_only=True)
class _Thresholding(WritingTables):
    tail: float = flag("-p", number(0, 1), 1e-4, "Poisson tail probability")
    strict: bool = switch("-strictthresh", "require one more read")
    min_fold: float = flag("-f", number(0), 0, "least fold over the expected count")
    min_count: float = flag("-g", number(0), 0, "least count")
    pseudocount: float = flag("-u", number(0), 1, "added to each control bin")
    flank: int = flag("-w", whole(0), 5, "control bins summed on each side")

    @property
    def threshold(self) -> Threshold:
        return Threshold(
            self.tail, self.strict, self.min_fold, self.min_count, self.pseudocount, self.flank
        )


@dataclass(frozen=True, kw_only=True)
class _BinarizeReads(_Thresholding, Binned):
    sizes: Path = argument(Path, "chromosome lengths")
    read_dir: Path = argument(Path, "folder of the read files")
    table: Path = argument(Path, "rows of cell, mark, file and optionally control file")
    out_dir: Path = argument(Path, "folder for the binary files")
    control_dir: Path | None = flag("-c", Path, None, "folder of the control files")
    signal_out: Path | None = flag("-t", Path, None, "also write counts to this folder")
    control_out: Path | None = flag("-o", Path, None, "also write control counts to this folder")
    shift: int | None = flag("-n", whole(), None, "shift towards the 3' end [default: 100]")
    center: bool = switch("-center", "count reads at their middle")
    peaks: bool = switch("-peaks", "the intervals are peak calls")
    start_offset: int = flag("-s", whole(), 0, "subtracted from starts to make them 0-based")
    end_offset: int = flag("-e", whole(), 1, "subtracted from ends to make them 0-based, inclusive")
    stacked: bool = switch("-stacked", "one cell, genome, with marks CELL_MARK")
    only_piece: int | None = flag("-i", whole(0), None, "with -peaks -splitrows: only this piece")
    split_columns: bool = switch("-splitcols", "write groups of table rows to SET1, SET2, ...")
    group_rows: int = flag("-m", whole(1), 10, "rows in each such group")
    only_group: int | None = flag("-k", whole(0), None, "only this group, from 0")

    def counting(self) -> Counting:
        return Counting(
            bin_size=self.bin_size,
            place="span" if self.peaks else "center" if self.center else "shifted",
            shift=100 if self.shift is None else self.shift,
            pairs="separate",
            excluded_flags=0,
            refuse_overhang=False,
            offsets=(-self.start_offset, 1 - self.end_offset),
            strand_advice="use -center to count reads at their middle",
        )

    def run(self, outputs: Outputs) -> None:
        if self.only_piece is not None and not (self.peaks and self.split_rows):
            raise InputError("-i needs -peaks and -splitrows")
        if self.only_group is not None and not self.split_columns:
            raise InputError("-k needs -splitcols")
        counting = self.counting()
        libraries = read_sample_sheet(self.table, self.read_dir, self.control_dir)
        outputs.protect(files_of(libraries))
        genome = self._genome(files_of(libraries))
        groups = dict(self._groups(stack(libraries) if self.stacked else libraries))
        cells = [cell for group in groups.values() for cell in {row.sample for row in group}]
        # ChromHMM lets a cell's later group overwrite the signal files of an earlier one.
        signals_collide = len(cells) > len(set(cells))
        for subfolder, group in groups.items():
            marks = sorted({library.mark for library in group})
            for sample in samples_of(group):
                bins = _count(sample, genome, counting)
                self._write_calls(outputs, subfolder, bins, marks)
                self._write_signals(outputs, subfolder if signals_collide else "", bins, marks)

    def _genome(self, files: Iterable[Path]) -> Genome:
        """Scripts shorten chromosomes on purpose, so another length in a header only warns."""
        genome = genome_of([], self.sizes)
        for path in files:
            declared = declared_lengths(path)
            try:
                check_same_lengths(declared, path, genome.sizes, self.sizes)
            except InputError as mismatch:
                warnings.warn(str(mismatch), InputWarning, stacklevel=1)
        return genome

    def _groups(self, libraries: list[Library]) -> Iterator[tuple[str, list[Library]]]:
        if not self.split_columns:
            yield "", libraries
            return
        if len({(row.sample, row.mark) for row in libraries}) < len(libraries):
            raise InputError.at(self.table, "-splitcols needs one row for each cell and mark")
        firsts = range(0, len(libraries), self.group_rows)
        if self.only_group is not None and self.only_group >= len(firsts):
            raise InputError(f"-k counts from 0, and {self.table} makes {len(firsts)} group(s)")
        for index, first in enumerate(firsts):
            if self.only_group in (None, index):
                yield f"SET{index + 1}", libraries[first : first + self.group_rows]

    def _write_calls(
        self, outputs: Outputs, subfolder: str, bins: SampleBins, marks: list[str]
    ) -> None:
        kept = bins.usable_chromosomes() if self.only_piece is None else list(bins.lengths)
        controls = _padded_controls(bins, marks)
        calls = {
            mark: call_peaks(_on(counts, kept))
            if self.peaks
            else call_bins(_on(counts, kept), controls.get(mark), self.threshold)
            for mark, counts in bins.counts.items()
        }
        bins.sample.warn_of_absent(marks)
        tables = tables_of(bins.sample.name, marks, calls, kept, MISSING)
        self.write(outputs, self.out_dir / subfolder, "binary", tables, self.only_piece)

    def _write_signals(
        self, outputs: Outputs, subfolder: str, bins: SampleBins, marks: list[str]
    ) -> None:
        def write(folder: Path, kind: str, marks: list[str], counts: Mapping[str, Bins]) -> None:
            chromosomes = bins.chromosomes_with_reads()
            tables = tables_of(bins.sample.name, marks, counts, chromosomes, _MISSING_SIGNAL)
            self.write(outputs, folder / subfolder, kind, tables)

        if self.signal_out:
            write(self.signal_out, "signal", marks, bins.counts)
        if self.control_out and bins.controls:
            controls = _padded_controls(bins, marks)
            if len({bins.sample.controls.get(mark) for mark in bins.counts}) == 1:
                controls = {"Control": next(iter(bins.controls.values()))}
            write(self.control_out, "controlsignal", list(controls), controls)


def _padded_controls(bins: SampleBins, marks: list[str]) -> dict[str, Bins]:
    """Where one mark of a cell has a control, the others have one of zeros."""
    if not bins.controls:
        return {}
    zeros = {name: np.zeros(length, np.int32) for name, length in bins.lengths.items()}
    return {mark: bins.controls.get(mark, zeros) for mark in marks}


def _count(sample: Sample, genome: Genome, counting: Counting) -> SampleBins:
    pools = sample.pools()
    binned = count_reads(pools, genome, counting)
    for tally in (tally for pool in binned for tally in pool.tallies):
        if "unpaired" in tally.left_out:
            raise InputError.at(tally.path, "it has reads that are not paired; use -mixed")
        if outside := tally.left_out.get("outside_bins"):
            message = f"{tally.path}: left out {outside:,} reads outside the whole bins"
            warnings.warn(message, InputWarning, stacklevel=1)
    return sample.with_bins({pool: b.counts for pool, b in zip(pools, binned, strict=True)})


def _on(counts: Bins, chromosomes: list[str]) -> Bins:
    return {name: counts[name] for name in chromosomes}


@dataclass(frozen=True, kw_only=True)
class BinarizeBed(_BinarizeReads):
    """Call marks present or absent in each bin, from BED reads or peaks."""

    columns: tuple[int, ...] | None = flag(
        "-colfields", listed(whole(0), 3, 4), None, "chromosome,start,end[,strand], from 0"
    )

    def counting(self) -> Counting:
        if self.columns is None:
            return super().counting()
        chromosome, start, end, *strand = self.columns
        columns = (chromosome, start, end, strand[0] if strand else None)
        return replace(super().counting(), columns=columns)


@dataclass(frozen=True, kw_only=True)
class BinarizeBam(_BinarizeReads):
    """Call marks present or absent in each bin, from BAM reads."""

    paired: bool = switch("-paired", "count each proper pair once, at its middle")
    mixed: bool = switch("-mixed", "the same, and count single reads too")

    def counting(self) -> Counting:
        if self.paired and (self.mixed or self.center or self.peaks or self.shift is not None):
            raise InputError("-paired excludes -mixed, -center, -n and -peaks")
        if self.peaks or not (self.paired or self.mixed):
            return super().counting()
        return replace(super().counting(), pairs="only" if self.paired else "mixed")


@dataclass(frozen=True, kw_only=True)
class BinarizeSignal(_Thresholding):
    """Call marks present or absent in each bin, from files of counts."""

    signal_dir: Path = argument(Path, "folder of *_signal* files")
    out_dir: Path = argument(Path, "folder for the binary files")
    control_dir: Path | None = flag("-c", Path, None, "folder of *_controlsignal* files")

    def run(self, outputs: Outputs) -> None:
        signals = find_tables(self.signal_dir, "signal")
        controls = find_tables(self.control_dir, "controlsignal") if self.control_dir else {}
        outputs.protect([*signals.values(), *controls.values()])
        if self.control_dir and (bare := [" ".join(k) for k in signals if k not in controls]):
            raise InputError.at(self.control_dir, f"it has no control for {some(bare)}")
        for cell in dict.fromkeys(cell for cell, _ in signals):
            files = {key[1]: (signals[key], controls.get(key)) for key in signals if key[0] == cell}
            self.write(outputs, self.out_dir, "binary", self._binarize(cell, files))

    def _binarize(self, cell: str, files: Mapping[str, tuple[Path, Path | None]]) -> list[BinTable]:
        counts: dict[str, dict[str, NDArray[Any]]] = {}
        controls: dict[str, dict[str, NDArray[Any]]] = {}
        for chromosome, (path, control_path) in files.items():
            table = read_bin_table(path, np.float32)
            if counts and counts.keys() != table.columns.keys():
                cause = f"its marks are {some(table.columns)}, but {cell} has {some(counts)}"
                raise InputError.at(path, cause, 2)
            for mark, column in table.columns.items():
                counts.setdefault(mark, {})[chromosome] = column
            for mark, column in _controls(table, control_path).items():
                controls.setdefault(mark, {})[chromosome] = column
        calls = {m: call_bins(bins, controls.get(m), self.threshold) for m, bins in counts.items()}
        # As in ChromHMM, -1 has counted as a number towards the mean.
        for mark, bins in calls.items():
            for chromosome, column in bins.items():
                column[counts[mark][chromosome] == _MISSING_SIGNAL] = MISSING
        return tables_of(cell, list(counts), calls, list(files), MISSING)


def _controls(signal: BinTable, path: Path | None) -> Mapping[str, NDArray[Any]]:
    """Each mark's control: the file's only column, or else the one of the mark's name."""
    if path is None:
        return {}
    control = read_bin_table(path, np.float32)
    if control.bins != signal.bins:
        raise InputError.at(path, f"it has {control.bins:,} bins, but its signal {signal.bins:,}")
    if len(control.columns) == 1:
        return dict.fromkeys(signal.columns, *control.columns.values())
    if absent := [mark for mark in signal.columns if mark not in control.columns]:
        raise InputError.at(path, f"it has no column for {some(absent)}", 2)
    return control.columns
