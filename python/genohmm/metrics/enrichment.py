"""How much more often than by chance states lie in features, or at a distance from anchors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from genohmm.io.chromosomes import MAX_POSITION
from genohmm.io.columns import Names
from genohmm.io.segmentation import SegmentTable

if TYPE_CHECKING:
    import polars as pl

# All chromosomes lie on one axis, so far apart that nothing reaches from one to the next.
_CHROMOSOME_STRIDE = 4 * MAX_POSITION


@dataclass(frozen=True)
class Features:
    """0-based, half-open intervals, in any order. They may overlap."""

    chromosomes: Names
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    weights: NDArray[np.float64] | None = None
    """What each base of an interval counts for; by default 1."""

    @classmethod
    def of(cls, intervals: "pl.DataFrame") -> Self:
        """From a table with `chrom`, `start` and `end`."""
        starts, ends = intervals["start"].to_numpy(), intervals["end"].to_numpy()
        return cls(_names(intervals["chrom"]), starts, ends)

    def merged(self) -> "Features":
        """With intervals that overlap made one, so that no base counts twice."""
        offsets = _CHROMOSOME_STRIDE * self.chromosomes.codes.astype(np.int64)
        # Sorted apart, starts and ends still bound the same union.
        starts, ends = np.sort(offsets + self.starts), np.sort(offsets + self.ends)
        opens = np.ones(len(starts) + 1, np.bool_)
        opens[1:-1] = starts[1:] >= ends[:-1]
        codes, starts = np.divmod(starts[opens[:-1]], _CHROMOSOME_STRIDE)
        chromosomes = Names(codes.astype(np.uint32), self.chromosomes.names)
        return Features(chromosomes, starts, ends[opens[1:]] % _CHROMOSOME_STRIDE)

    def centers(self) -> Self:
        """The middle base of each interval."""
        middles = (self.starts + self.ends - 1).clip(0) // 2
        return replace(self, starts=middles, ends=middles + 1)

    def widened(self, bin_size: int) -> Self:
        """Each interval grown to the bins that it touches."""
        starts, ends = self.starts // bin_size, -(-self.ends // bin_size)
        return replace(self, starts=starts * bin_size, ends=ends * bin_size)


@dataclass(frozen=True)
class Anchors:
    """Single bases with a direction, such as transcription start sites."""

    chromosomes: Names
    positions: NDArray[np.int64]
    directions: NDArray[np.int64]
    """1 on the plus strand and -1 on the minus strand."""
    weights: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, sites: "pl.DataFrame") -> Self:
        """From a table with `chrom`, `position` and `strand`."""
        directions = np.where((sites["strand"] == "-").fill_null(False).to_numpy(), -1, 1)
        return cls(_names(sites["chrom"]), sites["position"].to_numpy(), directions)


class StateMap:
    """Segments, indexed so that features and anchors can be counted by state.

    With `posteriors` (segments by states), a segment counts towards each state in proportion.
    """

    def __init__(
        self, segments: SegmentTable, posteriors: NDArray[np.float64] | None = None
    ) -> None:
        self.states = segments.states.names
        self._codes = {name: code for code, name in enumerate(segments.chromosomes.names)}
        self._starts = _CHROMOSOME_STRIDE * segments.chromosomes.codes.astype(np.int64)
        self._starts += segments.starts
        self._lengths = segments.ends - segments.starts
        self._state_of = segments.states.codes.astype(np.intp)
        self._posteriors = posteriors

    @property
    def chromosomes(self) -> list[str]:
        return list(self._codes)

    def sizes(self) -> NDArray[np.float64]:
        """The bases in each state."""
        return self._by_state(slice(None), self._lengths)

    def overlap(self, features: Features) -> NDArray[np.float64]:
        """The weighted bases of the features in each state. O(features log + segments) time."""
        offsets, known = self._offsets(features.chromosomes)
        weights = np.ones(len(offsets)) if features.weights is None else features.weights[known]
        # What lies in an interval is what lies before its end, less what lies before its start.
        edges = np.concatenate([offsets + features.starts[known], offsets + features.ends[known]])
        signs = np.concatenate([-weights, weights])
        order = edges.argsort(kind="stable")
        edges, signs = edges[order], signs[order]
        index = self._locate(edges)
        into = (edges - self._starts[index]).clip(0, self._lengths[index])
        partial = self._by_state(index, signs * into)
        covering = -np.bincount(index, signs, len(self._starts)).cumsum()
        bases: NDArray[np.float64] = partial + self._by_state(slice(None), covering * self._lengths)
        return bases

    def around(
        self, anchors: Anchors, distances: Sequence[int], margin: int = 0
    ) -> NDArray[np.float64]:
        """(states, distances): the weight of anchors that have a state this far downstream.

        A position up to `margin` bases before a chromosome counts as its first.
        """
        offsets, known = self._offsets(anchors.chromosomes)
        # Searches for ascending positions stay in the cache.
        order = (offsets + anchors.positions[known]).argsort()
        offsets, rows = offsets[order], np.flatnonzero(known)[order]
        positions, directions = anchors.positions[rows], anchors.directions[rows]
        weights = 1.0 if anchors.weights is None else anchors.weights[rows]
        counts = np.empty((len(self.states), len(distances)))
        index, starts, ends = np.zeros((3, len(rows)), np.int64)
        for column, distance in enumerate(distances):
            points = positions + distance * directions
            points[(points < 0) & (points >= -margin)] = 0
            points += offsets
            # From one distance to the next, most points stay in their segments.
            moved = np.flatnonzero((points < starts) | (points >= ends))
            index[moved] = found = self._locate(points[moved])
            starts[moved] = self._starts[found]
            ends[moved] = starts[moved] + self._lengths[found]
            inside = (starts <= points) & (points < ends)
            counts[:, column] = self._by_state(index, weights * inside)
        return counts

    def _offsets(self, chromosomes: Names) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Where on the axis the rows on known chromosomes are counted from, and which they are."""
        codes = np.array([self._codes.get(name, -1) for name in chromosomes.names], np.int64)
        codes = codes[chromosomes.codes]
        return _CHROMOSOME_STRIDE * codes[codes >= 0], codes >= 0

    def _locate(self, points: NDArray[np.int64]) -> NDArray[np.intp]:
        """The last segment to start by each point, or else the first."""
        return (np.searchsorted(self._starts, points, side="right") - 1).clip(0)

    def _by_state(self, segments: slice | NDArray[np.intp], amounts: NDArray[Any]) -> NDArray[Any]:
        if self._posteriors is None:
            return np.bincount(self._state_of[segments], amounts, len(self.states)).astype(float)
        totals: NDArray[np.float64] = amounts @ self._posteriors[segments]
        return totals


def fold_enrichment(counts: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each state's share of a column of `counts`, over its share of the genome; NaN for 0/0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        folds: NDArray[np.float64] = counts / counts.sum(axis=0) / (sizes / sizes.sum())[:, None]
    return folds


def scaled(values: NDArray[np.float64], *, by_column: bool) -> NDArray[np.float64]:
    """From 0 at the least to 1 at the greatest, of each column or of all. NaN counts as 0."""
    known = np.nan_to_num(values, posinf=0, neginf=0)
    axis = 0 if by_column else None
    spans = np.ptp(known, axis=axis)
    shades: NDArray[np.float64] = (known - known.min(axis=axis)) / np.where(spans > 0, spans, 1)
    return shades


def _names(column: "pl.Series") -> Names:
    codes = column.rank("dense") - 1
    return Names(codes.to_numpy().astype(np.uint32), column.unique().sort().to_list())
