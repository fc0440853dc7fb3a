"""Sets of positions on one axis, and values that are constant on stretches of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.model.checks import Floats
from genohmm.ranges import Positions, positions_in

_FAR = 2**61


@dataclass(frozen=True)
class Spans:
    """Half-open intervals, in order and not overlapping. They combine as sets, by & and -."""

    start: Positions
    end: Positions

    @staticmethod
    def of(start: ArrayLike, end: ArrayLike) -> "Spans":
        """The union of any intervals."""
        start, end = np.asarray(start, np.int64), np.asarray(end, np.int64)
        order = np.argsort(start, kind="stable")
        order = order[start[order] < end[order]]
        return Spans(start[order], np.maximum.accumulate(end[order])).joined()

    @staticmethod
    def union(parts: "list[Spans]") -> "Spans":
        none = np.zeros(0, np.int64)
        return Spans.of(
            np.concatenate([none, *(part.start for part in parts)]),
            np.concatenate([none, *(part.end for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | NDArray[Any]) -> Self:
        return type(self)(**{name: column[which] for name, column in vars(self).items()})

    @property
    def lengths(self) -> Positions:
        return self.end - self.start

    @property
    def bases(self) -> int:
        return int(self.lengths.sum())

    def firsts(self, max_gap: int = 0) -> NDArray[np.intp]:
        """The index of each interval that starts over `max_gap` after the one before it ends."""
        opens = np.ones(len(self), dtype=bool)
        np.greater(self.start[1:], self.end[:-1] + max_gap, out=opens[1:])
        return np.flatnonzero(opens)

    def joined(self, max_gap: int = 0) -> "Spans":
        """With gaps of up to `max_gap` filled."""
        firsts = self.firsts(max_gap)
        return Spans(self.start[firsts], self.end[np.roll(firsts, -1) - 1])

    def near(self, low: int, high: int) -> Self:
        """The intervals that overlap `low:high`, whole."""
        return self[np.searchsorted(self.end, low, "right") : np.searchsorted(self.start, high)]

    def overlaps(self, other: "Spans") -> NDArray[np.bool_]:
        """For each of our intervals, whether it shares a position with `other`."""
        first, stop = other._reached_by(self)
        return first < stop

    def contains(self, positions: Positions) -> NDArray[np.bool_]:
        inside: NDArray[np.bool_] = (
            positions < np.r_[-_FAR, self.end][np.searchsorted(self.start, positions, "right")]
        )
        return inside

    def __and__(self, other: "Spans") -> Self:
        """Our intervals, cut to those of `other`."""
        first, stop = self._reached_by(other)
        ours = positions_in(first, stop - first)
        cut, theirs = self[ours], other[np.repeat(np.arange(len(other)), stop - first)]
        np.maximum(cut.start, theirs.start, out=cut.start)
        np.minimum(cut.end, theirs.end, out=cut.end)
        return cut

    def __sub__(self, other: "Spans") -> Self:
        return self & Spans.of(np.r_[-_FAR, other.end], np.r_[other.start, _FAR])

    def positions(self) -> Positions:
        """Every position in the set."""
        return positions_in(self.start, self.lengths)

    def _reached_by(self, other: "Spans") -> tuple[Positions, Positions]:
        """For each interval of `other`, the first and the stop index of ours that it overlaps."""
        first = np.searchsorted(self.end, other.start, "right")
        return first, np.searchsorted(self.start, other.end)


@dataclass(frozen=True)
class Steps(Spans):
    """A value on each interval."""

    value: NDArray[np.floating]

    @staticmethod
    def concatenate(parts: "list[Steps]") -> "Steps":
        """One of at least one part, in order."""
        return Steps(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def compacted(self) -> "Steps":
        """With touching intervals of equal value made one."""
        opens = np.ones(len(self), dtype=bool)
        opens[1:] = (self.start[1:] != self.end[:-1]) | (self.value[1:] != self.value[:-1])
        firsts = np.flatnonzero(opens)
        return Steps(self.start[firsts], self.end[np.roll(firsts, -1) - 1], self.value[firsts])

    def filled(self, spans: Spans) -> "Steps":
        """With zero wherever in `spans` there is no value."""
        holes = spans - self
        both = Steps.concatenate([self, Steps(holes.start, holes.end, np.zeros(len(holes)))])
        return both[np.argsort(both.start, kind="stable")]

    def sums(self, spans: Spans) -> Floats:
        """The sum of our values over the positions of each of `spans`, which may overlap."""
        if not len(self):
            return np.zeros(len(spans))
        before = running_sum(self.start, self.end, self.value)
        return before(spans.end) - before(spans.start)


def running_sum(
    starts: Positions, ends: Positions, values: NDArray[np.floating] | float
) -> Callable[[Positions], Floats]:
    """The sum over all bases before a position, of `values` on sorted, disjoint intervals."""
    # It is linear between the ends of the intervals.
    sums = np.concatenate([[0.0], np.cumsum(values * (ends - starts))]).repeat(2)[1:-1]
    borders = np.column_stack([starts, ends]).ravel().astype(np.float64)
    return lambda positions: np.interp(positions, borders, sums)
