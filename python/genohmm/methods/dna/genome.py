"""All records end to end, so that no step loops over the contigs of a draft assembly."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from genohmm import cache
from genohmm.errors import InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.sequences import Record, Symbols
from genohmm.ranges import Positions
from genohmm.signal.words import count_words_in

GROUP_BASES = 1 << 24


@dataclass(frozen=True, eq=False)
class Tiles:
    """The pieces of `size` bases of each sequence, numbered in order. Its last may be short."""

    borders: Positions  # of the sequences
    size: int

    @cached_property
    def firsts(self) -> Positions:
        """The number of each sequence's first tile, and then how many there are."""
        return np.concatenate([[0], np.cumsum(-(-np.diff(self.borders) // self.size))])

    def starts(self, numbers: Positions) -> Positions:
        sequence = self.firsts.searchsorted(numbers, side="right") - 1
        return self.borders[sequence] + (numbers - self.firsts[sequence]) * self.size

    def middles(self, numbers: Positions) -> Positions:
        return (self.starts(numbers) + self.starts(numbers + 1)) // 2

    def before(self, positions: ArrayLike) -> Positions:
        """How many tiles have their middle before each position."""
        places = np.asarray(positions, np.int64)
        sequence = self.borders[:-1].searchsorted(places, side="right") - 1
        own = self.firsts[sequence] + (places - self.borders[sequence]) // self.size
        own = np.minimum(own, self.firsts[-1] - 1)
        return np.asarray(own + (self.middles(own) < places))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences of these `lengths`, end to end in `symbols`."""

    symbols: Symbols
    lengths: Positions

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def borders(self) -> Positions:
        """Where each sequence starts, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def parts(self) -> list[Symbols]:
        return np.split(self.symbols, self.borders[1:-1])

    def stretch(self, start: int, stop: int) -> "Sequences":
        """A view of these bases, in which the first and last sequence may be cut."""
        within = self.borders[slice(*self.borders.searchsorted([start + 1, stop]))]
        return Sequences(self.symbols[start:stop], np.diff(within, prepend=start, append=stop))

    def chunks(self) -> Iterator[tuple[int, "Sequences"]]:
        """Stretches of a few Mb that make up the whole, each with its start."""
        for start in cache.paged(range(0, len(self.symbols), cache.PIECE_BYTES)):
            yield start, self.stretch(start, min(start + cache.PIECE_BYTES, len(self.symbols)))

    def tiles(self, size: int) -> tuple[Positions, Positions]:
        """Starts and ends of all `Tiles` of this size."""
        tiles = Tiles(self.borders, size)
        edges = tiles.starts(np.arange(tiles.firsts[-1] + 1))
        return edges[:-1], edges[1:]

    def pieces(self, starts: Positions, ends: Positions) -> "Sequences":
        """Each stretch as a sequence of its own."""
        parts = (self.symbols[start:end] for start, end in zip(starts, ends, strict=True))
        return Sequences(cache.joined(parts), ends - starts)

    def sequence_at(self, positions: Positions) -> Positions:
        return np.searchsorted(self.borders, positions, side="right") - 1

    def gc(self, starts: Positions, ends: Positions) -> NDArray[np.float64]:
        """The share of g and c among each stretch's known bases; NaN if it has none."""
        letters = np.zeros((len(starts), 4), np.int64)
        for first, chunk in self.chunks():
            low, high = ((edges - first).clip(0, len(chunk.symbols)) for edges in (starts, ends))
            if (here := low < high).any():
                letters[here] += count_words_in(chunk.symbols, low[here], high[here], 1)
        return gc_share(letters)


@dataclass(frozen=True, eq=False)
class Genome(Sequences):
    """Sequences with names."""

    names: pl.Series

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        """The records that have an a, c, g or t. Warns of the others."""
        symbols, sizes, blank = cache.Spool(), {}, []
        for record in records:
            if record.has_bases:
                symbols.append(record.symbols)
                sizes[record.name] = len(record.symbols)
            else:
                blank.append(record.name)
        if blank:
            warnings.warn(f"left out {some(blank)}: empty or all N", InputWarning, stacklevel=2)
        lengths = np.array(list(sizes.values()), np.int64)
        return cls(symbols.array(), lengths, pl.Series("chrom", list(sizes)))

    def groups(self) -> list["Genome"]:
        """Views of whole records that make up the genome: a long one, or many short ones."""
        firsts = np.flatnonzero(np.diff(self.borders[:-1] // GROUP_BASES, prepend=-1)).tolist()
        return [
            Genome(
                self.symbols[self.borders[a] : self.borders[b]], self.lengths[a:b], self.names[a:b]
            )
            for a, b in pairwise([*firsts, len(self)])
        ]

    @cached_property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.names, self.lengths.tolist(), strict=True))

    def intervals(self, starts: Positions, ends: Positions) -> pl.DataFrame:
        """`chrom`, `start` and `end` of stretches that each lie within one sequence."""
        sequence = self.sequence_at(starts)
        offsets = self.borders[sequence]
        return pl.DataFrame(
            {"chrom": self.names.gather(sequence), "start": starts - offsets, "end": ends - offsets}
        )

    def positions(self, intervals: pl.DataFrame) -> tuple[Positions, Positions]:
        """The inverse of `intervals`."""
        offsets = intervals["chrom"].replace_strict(
            self.names, pl.Series(self.borders[:-1]), return_dtype=pl.Int64
        )
        return (intervals["start"] + offsets).to_numpy(), (intervals["end"] + offsets).to_numpy()


def gc_share(letters: NDArray[np.number]) -> NDArray[np.float64]:
    """From counts or probabilities of a, c, g and t on the last axis."""
    with np.errstate(invalid="ignore"):
        return np.asarray(letters[..., 1:3].sum(axis=-1) / letters.sum(axis=-1))
