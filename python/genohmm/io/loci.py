"""Where on a genome the observations of a chain lie: its bins, probes or CpGs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.io.bigwig import BigWigWriter

_BLOCK_LOCI = 1 << 21


@dataclass(frozen=True, eq=False)
class Loci:
    """Disjoint intervals in order, with all chromosomes end to end."""

    sizes: dict[str, int]
    """Each chromosome's length, or else where its data end."""
    lengths: NDArray[np.int64]
    """How many loci each chromosome has: at least one."""
    starts: NDArray[np.uint32]
    ends: NDArray[np.uint32]
    width: int
    """How far the last locus of a region reaches, at most."""

    @classmethod
    def of_sites(cls, counts: dict[str, int], starts: NDArray[Any], width: int, reach: int) -> Self:
        """Each site stands for the bases up to the next, or for `width` if that is out of `reach`.

        `counts` says how many of the increasing `starts` each chromosome has.
        """
        lengths = np.fromiter(counts.values(), np.int64)
        starts, lasts = starts.astype(np.uint32, copy=False), np.cumsum(lengths) - 1
        ends = np.roll(starts, -1)
        is_last = ends - starts > max(reach, width)
        is_last[lasts] = True
        ends[is_last] = starts[is_last] + width
        sizes = dict(zip(counts, ends[lasts].tolist(), strict=True))
        return cls(sizes, lengths, starts, ends, width)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def _stops(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths)

    @cached_property
    def unbroken(self) -> NDArray[np.int64]:
        """How many loci each stretch without a hole has."""
        closes = np.append(self.ends[:-1] != self.starts[1:], True)
        closes[self._stops - 1] = True
        return np.diff(np.flatnonzero(closes), prepend=-1)

    def chromosomes(self) -> Iterator[tuple[str, slice]]:
        stops = self._stops.tolist()
        return zip(self.sizes, map(slice, [0, *stops], stops), strict=True)

    def blocks(self) -> Iterator[tuple[slice, NDArray[np.int64]]]:
        """A few million loci at a time, and the lengths of their `unbroken` stretches."""
        stops = np.cumsum(self.unbroken)
        first = 0
        for own in np.split(stops, np.flatnonzero(np.diff(stops // _BLOCK_LOCI)) + 1):
            yield slice(first, int(own[-1])), np.diff(own, prepend=first)
            first = int(own[-1])

    def intervals(self, first: NDArray[np.intp], stop: NDArray[np.intp]) -> pl.DataFrame:
        """`chrom`, `start` and `end` of each run of loci `first[i]:stop[i]`."""
        chrom = pl.Series(list(self.sizes)).gather(np.searchsorted(self._stops, first, "right"))
        starts, lasts = (self.starts[index].astype(np.int64) for index in (first, stop - 1))
        ends = np.minimum(self.ends[stop - 1], lasts + self.width)
        return pl.DataFrame({"chrom": chrom, "start": starts, "end": ends})

    def overlapping(self, chrom: str, start: int, end: int) -> slice:
        own = dict(self.chromosomes())[chrom]
        first = np.searchsorted(self.ends[own], max(start, 0), "right")
        return slice(own.start + first, own.start + np.searchsorted(self.starts[own], end))

    def write_track(
        self, path: str | os.PathLike[str], values: NDArray[Any], decimals: int = 3
    ) -> None:
        """Write a value for each locus as a bigWig."""
        with BigWigWriter(path, self.sizes) as track:
            for chrom, own in self.chromosomes():
                track.add(chrom, self.starts[own], self.ends[own], values[own].round(decimals))
