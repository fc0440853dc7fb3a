"""OverlapEnrichment and NeighborhoodEnrichment."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import argument, flag, listed, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import (
    Binned,
    Drawing,
    LowMemory,
    decimals,
    labelled,
    ordering_of,
    read_names,
    write_rows,
)
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import find_tables, read_bin_table
from genohmm.io.chromosomes import shared_chromosomes, some
from genohmm.io.columns import Field, Names, read_columns
from genohmm.io.segmentation import (
    SegmentTable,
    check_intervals,
    interval_fields,
    natural_order,
    read_segments,
)
from genohmm.io.state_notes import state_number
from genohmm.metrics.enrichment import Anchors, Features, StateMap, fold_enrichment, scaled

_MAX_STEPS = 10**5


@dataclass(frozen=True)
class _Counts:
    """A table of counts by state, summed over a whole segmentation."""

    corner: str
    states: list[str]
    sizes: NDArray[np.float64]
    counts: NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class _Enrichment(Binned, Drawing, LowMemory):
    segments: Path = argument(Path, "a segmentation or, with -posterior, a POSTERIOR folder")
    posterior: bool = switch("-posterior", "weigh each bin by its posterior probabilities")
    cell: str | None = flag("-a", str, None, "with -posterior: only this cell")
    browser: bool = switch("-browser", "accepted; track and browser lines are always skipped")
    free_labels: bool = switch("-labels", "column 4 is free text")
    label_file: Path | None = flag("-m", Path, None, "rows of state, such as E2, and label")
    signal: bool = switch("-signal", "weigh by a column of the annotation")
    title: str = flag("-t", str, "Fold Enrichments", "title of the image")

    def count(
        self, chromosomes: Mapping[Path, Names], count: Callable[[StateMap], NDArray[np.float64]]
    ) -> _Counts:
        """Sum `count` over the segmentation, which must share chromosomes with the annotation."""
        states: list[str] = []
        sizes, counts, known = [], [], []
        for part in self._posteriors() if self.posterior else [self._segments()]:
            if states and part.states != states:
                raise InputError.at(self.segments, "its files have different states")
            states = part.states
            sizes.append(part.sizes())
            counts.append(count(part))
            known += part.chromosomes
        names = dict.fromkeys(name for column in chromosomes.values() for name in column.names)
        if names:
            shared_chromosomes(known, self.segments, names, next(iter(chromosomes)), warn=False)
        occurs = np.sum(sizes, axis=0) > 0
        occurring = np.array(states)[occurs].tolist()
        shown = labelled(occurring, self.label_file, numbered=not self.free_labels)
        corner = f"State ({ordering_of(states[0])} order)"
        return _Counts(corner, shown, np.sum(sizes, axis=0)[occurs], np.sum(counts, axis=0)[occurs])

    def _segments(self) -> StateMap:
        segments = read_segments(self.segments, self.bin_size)
        names = segments.states.names
        numbered = [name.partition("_") for name in names]
        if all(
            state_number(n) is not None and (rest or not self.free_labels)
            for n, rest, _ in numbered
        ):
            segments = segments.with_state_order(natural_order(names))
        whole_bins = (segments.ends + (self.bin_size - 1)) // self.bin_size * self.bin_size
        return StateMap(replace(segments, ends=whole_bins))

    def _posteriors(self) -> Iterator[StateMap]:
        found = find_tables(self.segments, "posterior")
        paths = [path for (cell, _), path in found.items() if self.cell in (None, cell)]
        if not paths:
            raise InputError.at(self.segments, f"it has no file for the cell {self.cell}")
        for path in paths:
            table = read_bin_table(path, np.float64)
            starts = self.bin_size * np.arange(table.bins)
            first = np.zeros(table.bins, np.uint32)
            chromosomes, states = Names(first, [table.chromosome]), Names(first, [*table.columns])
            bins = SegmentTable(chromosomes, starts, starts + self.bin_size, states)
            yield StateMap(bins, np.array(list(table.columns.values())).T)

    def draw_folds(
        self,
        outputs: Outputs,
        prefix: str,
        found: _Counts,
        values: NDArray[np.float64],
        columns: list[str],
        column_title: str,
        *,
        by_column: bool,
    ) -> None:
        self.draw(
            outputs,
            prefix,
            scaled(values, by_column=by_column),
            found.states,
            columns,
            title=self.title,
            row_title=found.corner,
            column_title=column_title,
        )


@dataclass(frozen=True, kw_only=True)
class OverlapEnrichment(_Enrichment):
    """Fold enrichment of each state in sets of intervals."""

    coordinates: Path = argument(Path, "a BED file, or a folder of them")
    out_prefix: str = argument(str, "comes before .txt, .png and .svg")
    file_list: Path | None = flag("-f", Path, None, "the folder's files to use, in order")
    columns: tuple[int, ...] = flag(
        "-colfields", listed(whole(0), 3, 4), (0, 1, 2, 3), "chromosome,start,end[,signal]"
    )
    start_offset: int = flag("-s", whole(), 0, "subtracted from starts to make them 0-based")
    end_offset: int = flag("-e", whole(), 1, "subtracted from ends to make them 0-based, inclusive")
    whole_bins: bool = switch("-binres", "an interval counts for every bin that it touches")
    bases: bool = switch("-baseres", "accepted; counting bases is the default")
    center: bool = switch("-center", "only an interval's middle base counts")
    multicount: bool = switch("-multicount", "overlapping intervals each count")
    uniform_scale: bool = switch("-uniformscale", "one colour scale for all columns")
    no_p_values: bool = switch("-nopvals", "accepted; no p-values are written")

    def run(self, outputs: Outputs) -> None:
        files = self._files()
        outputs.protect(files.values())
        features = {path: self._features(path) for path in files.values()}
        found = self.count(
            {path: each.chromosomes for path, each in features.items()},
            lambda part: np.column_stack([part.overlap(features[p]) for p in files.values()]),
        )
        totals = found.counts.sum(axis=0)
        if idle := [name for name, total in zip(files, totals, strict=True) if total == 0]:
            warnings.warn(f"no segment overlaps {some(idle)}", InputWarning, stacklevel=1)

        values, columns = fold_enrichment(found.counts, found.sizes), list(files)
        header = [found.corner, "Genome %", *columns]
        if not self.uniform_scale:
            values = np.column_stack([100 * found.sizes / found.sizes.sum(), values])
            columns = header[1:]
        base = ["Base", "100", *decimals(100 * totals / found.sizes.sum(), 10)]
        write_rows(outputs.path(f"{self.out_prefix}.txt"), [header, *_rows(found, values), base])
        by_column = not self.uniform_scale
        self.draw_folds(
            outputs, self.out_prefix, found, values, columns, "Category", by_column=by_column
        )

    def _files(self) -> dict[str, Path]:
        """By the title of their column."""
        if not self.coordinates.is_dir():
            return {str(self.coordinates): self.coordinates}
        if self.file_list:
            names = read_names(self.file_list)
        else:
            names = sorted(p.name for p in self.coordinates.glob("[!.]*") if p.is_file())
        if not names:
            raise InputError.at(self.file_list or self.coordinates, "it has no files")
        return {name: self.coordinates / name for name in names}

    def _features(self, path: Path) -> Features:
        fields = interval_fields(*self.columns[:3])
        if self.signal:
            if len(self.columns) < 4:
                raise InputError("with -signal, -colfields needs a fourth column")
            fields.append(Field(self.columns[3], "number", "the signal"))
        (chromosomes, starts, ends, *signal), rows = read_columns(path, fields)
        starts, ends = starts - self.start_offset, ends + (1 - self.end_offset)
        check_intervals(rows, starts, ends)
        features = Features(chromosomes, starts, ends, *signal)
        if self.center:
            features = features.centers()
        if not (self.multicount or self.signal):
            features = features.merged()
        # A middle base that is not merged with others counts for a whole bin.
        if self.whole_bins or (self.center and (self.multicount or self.signal)):
            features = features.widened(self.bin_size)
        return features


@dataclass(frozen=True, kw_only=True)
class NeighborhoodEnrichment(_Enrichment):
    """Fold enrichment of each state at fixed distances from anchor positions."""

    anchors: Path = argument(Path, "rows of chromosome, position and strand")
    out_prefix: str = argument(str, "comes before .txt, .png and .svg")
    left: int = flag("-l", whole(0, _MAX_STEPS), 10, "steps upstream")
    right: int = flag("-r", whole(0, _MAX_STEPS), 10, "steps downstream")
    step: int | None = flag("-s", whole(1, 10**7), None, "bases in a step [default: a bin]")
    offset: int = flag("-o", whole(), 0, "subtracted from positions to make them 0-based")
    no_strand: bool = switch("-nostrand", "anchors have no strand")
    columns: tuple[int, ...] = flag(
        "-colfields", listed(whole(0), 2, 4), (0, 1, 2, 3), "chromosome,position[,strand][,signal]"
    )

    def run(self, outputs: Outputs) -> None:
        anchors = self._anchors()
        distances = [k * (self.step or self.bin_size) for k in range(-self.left, self.right + 1)]
        # ChromHMM rounds a position towards zero to find its bin.
        margin = self.bin_size - 1
        found = self.count(
            {self.anchors: anchors.chromosomes},
            lambda part: part.around(anchors, distances, margin),
        )
        if not found.counts.any():
            message = f"no segment lies near an anchor of {self.anchors}"
            warnings.warn(message, InputWarning, stacklevel=1)
        folds, columns = fold_enrichment(found.counts, found.sizes), list(map(str, distances))
        rows = [[found.corner, *columns], *_rows(found, folds)]
        write_rows(outputs.path(f"{self.out_prefix}.txt"), rows)
        self.draw_folds(
            outputs, self.out_prefix, found, folds, columns, "Position", by_column=False
        )

    def _anchors(self) -> Anchors:
        wanted = [Field(0, "name", "the chromosome"), Field(0, "integer", "the position")]
        if not self.no_strand:
            wanted.append(Field(0, "name", "the strand, which -nostrand does without,"))
        if self.signal:
            wanted.append(Field(0, "number", "the signal"))
        if len(self.columns) < len(wanted):
            raise InputError(f"with these flags, -colfields needs {len(wanted)} columns")
        fields = [f._replace(position=at) for f, at in zip(wanted, self.columns, strict=False)]
        (chromosomes, positions, *more), rows = read_columns(self.anchors, fields)
        check_intervals(rows, positions, positions)
        directions = np.ones_like(positions)
        if not self.no_strand:
            strands = more.pop(0)
            signs = np.array([{"+": 1, "-": -1}.get(s, 0) for s in strands.names], np.int64)
            directions = signs[strands.codes]
            rows.refuse(directions == 0, "the strand is {!r}, not + or -; try -nostrand", strands)
        return Anchors(chromosomes, positions - self.offset, directions, *more)


def _rows(found: _Counts, values: NDArray[np.float64]) -> list[list[str]]:
    return [[state, *decimals(row, 5)] for state, row in zip(found.states, values, strict=True)]
