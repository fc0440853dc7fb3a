"""bigWig files, written from blocks and read a chromosome at a time."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm import cache
from genohmm._core import tracks
from genohmm.errors import InputError

_MAGIC = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
_BLOCK_VALUES = 1 << 18
_BLOCK_BASES = 1 << 22
_FARTHEST = 2**32 - 1


class BigWigWriter:
    """A context that takes a track in blocks: each chromosome's together, and in order.

    NaN leaves a gap. Equal neighbours are stored as one interval, so rounding saves time and space.
    """

    def __init__(self, path: str | os.PathLike[str], sizes: Mapping[str, int]) -> None:
        self._sizes = sizes
        self._writer = tracks.BigWigWriter(Path(path), list(sizes.items()))

    def add(self, chrom: str, starts: ArrayLike, ends: ArrayLike, values: ArrayLike) -> None:
        """Add values on 0-based, half-open intervals that do not overlap."""
        self._writer.add(
            chrom,
            np.ascontiguousarray(starts, np.uint32),
            np.ascontiguousarray(ends, np.uint32),
            np.ascontiguousarray(values, np.float32),
        )

    def add_bins(self, chrom: str, values: ArrayLike, *, start: int = 0, step: int = 1) -> None:
        """Add a value for every `step` bases from `start`. The chromosome's end cuts the last."""
        values = np.asarray(values)
        for first in range(0, len(values), _BLOCK_VALUES):
            block = values[first : first + _BLOCK_VALUES]
            borders = start + step * np.arange(first, first + len(block) + 1)
            borders[-1] = min(borders[-1], self._sizes[chrom])
            self.add(chrom, borders[:-1], borders[1:], block)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._writer.finish()
        except InputError:
            if error is None:
                raise


class Intervals(NamedTuple):
    """One chromosome's values, in order."""

    start: NDArray[np.uint32]
    end: NDArray[np.uint32]
    value: NDArray[np.float32]

    def rows(self, which: slice) -> Self:
        return type(self)(self.start[which], self.end[which], self.value[which])

    def kept(self) -> Self:
        """The same, in the cache."""
        return type(self)(cache.keep(self.start), cache.keep(self.end), cache.keep(self.value))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """At least one part, end to end, and in the cache if they are long."""
        spools = [cache.Spool() for _ in cls._fields]
        for part in parts:
            for spool, column in zip(spools, part, strict=True):
                spool.append(column)
        return cls(*(spool.array() for spool in spools))


def is_bigwig(path: str | os.PathLike[str]) -> bool:
    """Whatever its suffix."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(4) in _MAGIC


def bigwig_sizes(path: str | os.PathLike[str]) -> dict[str, int]:
    """Each chromosome's length, in order of name."""
    return dict(sorted(tracks.bigwig_sizes(Path(path))))


def read_bigwig(
    path: str | os.PathLike[str], chroms: Sequence[str], start: int = 0, end: int = _FARTHEST
) -> list[Intervals]:
    """The values on each of `chroms`, without NaN, and cut to the bases from `start` to `end`."""
    return [Intervals(*columns) for columns in tracks.bigwig_values(Path(path), chroms, start, end)]


def cached_chromosome(path: str | os.PathLike[str], chrom: str, size: int) -> Intervals:
    """One chromosome's values, which take little memory however many there are."""
    edges = [0, *range(_BLOCK_BASES, size, _BLOCK_BASES), _FARTHEST]
    return Intervals.joined(read_bigwig(path, [chrom], *span)[0] for span in pairwise(edges))
