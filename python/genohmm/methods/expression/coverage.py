"""RNA-seq coverage, from tracks or reads, in bins and in units of one read."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from genohmm import cache
from genohmm.errors import InputError
from genohmm.io.bigwig import Intervals, bigwig_sizes, cached_chromosome, is_bigwig
from genohmm.io.chromosomes import check_same_lengths, shared_chromosomes
from genohmm.io.reads import FAILED_QC, SECONDARY, SUPPLEMENTARY, Counting, count_reads, genome_of
from genohmm.methods.expression.axis import STRIDE, Axis
from genohmm.methods.expression.sites import Block, Score, block_cores
from genohmm.signal.regions import equal_runs
from genohmm.signal.spans import Spans, Steps

Library: TypeAlias = Literal["unstranded", "forward", "reverse"]

BIN = 10
PADDING = 8
"""Empty bins kept on each side of the covered ones, so that a call can bridge a small hole."""

_SAMPLE_INTERVALS = 100_000
_MOST_SAMPLED = 1_000_000
_NONE = Intervals(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))


class Coverage:
    """A `Signal` that reads one lane at a time."""

    score: Score = "coverage"
    step = BIN

    def __init__(self, path: Path, axis: Axis, read: Callable[[str, str], Intervals]) -> None:
        self.path, self.axis = path, axis
        self._read = lru_cache(maxsize=1)(lambda lane: read(*axis.lanes[lane]))

    @cached_property
    def measured(self) -> Spans:
        """A chromosome without any read was most likely cut out of the file."""
        lanes = np.arange(len(self.axis.lanes)).reshape(-1, len(self.axis.strands))
        covered = [any(map(self._has_reads, own)) for own in lanes.tolist()]
        return self.axis.whole(lanes[covered].ravel())

    @cached_property
    def _sample(self) -> Steps:
        """Of the longest chromosomes, whatever regions are asked for."""
        parts: list[Steps] = []
        lengths = [self.axis.sizes[chrom] for chrom, _ in self.axis.lanes]
        for lane in np.argsort(np.negative(lengths), kind="stable").tolist():
            parts.append(self._steps(lane, slice(_MOST_SAMPLED)))
            if sum(map(len, parts)) >= _SAMPLE_INTERVALS:
                break
        return Steps.concatenate(sorted(parts, key=lambda p: p.start[:1].tolist())).compacted()

    @cached_property
    def unit(self) -> float:
        """The height of one read, which is what most of the lowest plateaus have."""
        plateaus = self._sample.value[self._sample.lengths >= 2 * BIN]
        heights = plateaus if 100 * len(plateaus) > len(self._sample) else self._sample.value
        return float(np.quantile(heights, 0.1, method="lower"))

    @cached_property
    def read_length(self) -> int:
        """The commonest area of an island of coverage, which is a lone read's."""
        areas = np.rint(self._sample.sums(self._sample.joined()) / self.unit)
        values, counts = np.unique(areas, return_counts=True)
        return max(int(values[counts.argmax()]), 1)

    def anchors(self, sites: Spans) -> NDArray[np.int64]:
        return sites.start + BIN // 2

    def blocks(self, within: Spans, *, every_bin: bool = False) -> Iterator[Block]:
        for lane in np.unique(within.start // STRIDE).tolist():
            offset, size = lane * STRIDE, self.axis.sizes[self.axis.lanes[lane][0]]
            if not self._has_reads(lane):
                continue
            for core, low, high in cache.paged(block_cores(within, offset, offset + size)):
                first, stop = np.searchsorted(
                    self._read(lane).start, np.array([low - offset, high - offset], np.uint32)
                )
                steps = self._steps(lane, slice(max(first - 1, 0), stop))
                wanted = Spans.of([low // BIN], [-(-high // BIN)])
                if not every_bin:
                    covered = Spans(steps.start // BIN - PADDING, -(-steps.end // BIN) + PADDING)
                    wanted &= covered.joined()
                starts = wanted.positions() * BIN
                bins = Spans(starts, np.minimum(starts + BIN, high))
                depth = (steps.sums(bins) / (BIN * self.unit)).astype(np.float32)
                yield Block(core, Steps(bins.start, bins.end, np.log1p(depth)), steps)

    def _has_reads(self, lane: int) -> bool:
        return any(piece.any() for piece in cache.pieces(self._read(lane).value))

    def _steps(self, lane: int, part: slice) -> Steps:
        start, end, value = self._read(lane)
        offset = np.int64(lane * STRIDE)
        # The minus strand is often stored upside down, for browsers.
        steps = Steps(start[part] + offset, end[part] + offset, abs(value[part]))
        return steps if steps.value.all() else steps[steps.value != 0]


def track_coverage(path: Path, minus: Path | None) -> Coverage:
    """From a bigWig, bedGraph or wiggle file, or from one for each strand."""
    paths = {".": path} if minus is None else {"+": path, "-": minus}
    tracks = {strand: _Track(file) for strand, file in paths.items()}
    first, last = tracks[min(tracks)], tracks[max(tracks)]
    is_exact = first.is_bigwig and last.is_bigwig
    if first.sizes.keys().isdisjoint(last.sizes):
        shared_chromosomes(first.sizes, first.path, last.sizes, last.path)
    if is_exact:
        check_same_lengths(first.sizes, first.path, last.sizes, last.path)
    names = sorted(first.sizes | last.sizes)
    sizes = {name: max(first.sizes.get(name, 0), last.sizes.get(name, 0)) for name in names}
    axis = Axis(sizes, tuple(paths), is_exact)
    return Coverage(path, axis, lambda chrom, strand: tracks[strand].read(chrom))


class _Track:
    def __init__(self, path: Path) -> None:
        self.path, self.is_bigwig = path, is_bigwig(path)
        if self.is_bigwig:
            self.sizes = bigwig_sizes(path)
        else:
            from genohmm.io.tracks import cached_text_track

            self._parts = cached_text_track(path)
            self.sizes = {
                chrom: int(part.end[-1]) for chrom, part in cache.paged(self._parts.items())
            }

    def read(self, chrom: str) -> Intervals:
        if chrom not in self.sizes:
            return _NONE
        if self.is_bigwig:
            start, end, value = cached_chromosome(self.path, chrom, self.sizes[chrom])
        else:
            start, end, value = self._parts[chrom]
        extremes = np.array([(0, 0), *((part.min(), part.max()) for part in cache.pieces(value))])
        low, high = extremes.min(), extremes.max()
        if low < 0 < high or not np.isfinite([low, high]).all():
            place = start[value.argmin() if low < 0 else value.argmax()] + 1
            cause = f"{low if low < 0 else high:g} at {chrom}:{place:,} cannot be a depth of reads"
            raise InputError.at(self.path, f"{cause}; give log ratios as a probe table")
        return Intervals(start, end, value)


def read_coverage(path: Path, library: Library) -> Coverage:
    """From aligned reads. Duplicates count, since a strong transcript is bound to have them."""
    genome = genome_of([path])
    counting = Counting(
        bin_size=BIN,
        place="bases",
        pairs="separate",
        excluded_flags=SECONDARY | FAILED_QC | SUPPLEMENTARY,
        by_strand=library != "unstranded",
        partial_bin=True,
    )
    counts = count_reads([[path]], genome, counting)[0].counts
    strands = {"unstranded": ".", "forward": "+-", "reverse": "-+"}[library]
    lanes = {}
    for chrom, size in genome.sizes.items():
        for strand, bases in zip(strands, np.atleast_2d(counts.pop(chrom)), strict=True):
            runs = equal_runs(bases)
            first, stop = runs.select(bases[runs.first] > 0)
            ends = np.minimum(stop * BIN, size).astype(np.uint32)
            depth = (bases[first] / BIN).astype(np.float32)
            lanes[chrom, strand] = Intervals((first * BIN).astype(np.uint32), ends, depth).kept()
    axis = Axis(dict(sorted(genome.sizes.items())), tuple(sorted(strands)), True)
    return Coverage(path, axis, lambda chrom, strand: lanes[chrom, strand])


def sharpened(calls: Spans, coverage: Steps) -> Spans:
    """Calls with each border moved to the steepest step within a bin, where a splice site is."""
    if not len(coverage):
        return calls
    touches = coverage.start[1:] == coverage.end[:-1]
    rise, fall = coverage.value.copy(), coverage.value.copy()
    rise[1:] -= coverage.value[:-1] * touches
    fall[:-1] -= coverage.value[1:] * touches

    def moved(
        borders: NDArray[np.int64], places: NDArray[np.int64], steps: NDArray[np.floating]
    ) -> NDArray[np.int64]:
        first = np.searchsorted(places, borders - BIN)
        nearby = np.minimum(first[:, None] + np.arange(2 * BIN + 1), len(places) - 1)
        heights = steps[nearby] * (abs(places[nearby] - borders[:, None]) <= BIN)
        steepest = nearby[np.arange(len(borders)), heights.argmax(axis=1)]
        return np.where(heights.max(axis=1) > 0, places[steepest], borders)

    start, end = moved(calls.start, coverage.start, rise), moved(calls.end, coverage.end, fall)
    return Spans.of(
        np.where(start < end, start, calls.start), np.where(start < end, end, calls.end)
    )
