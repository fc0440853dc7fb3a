"""All records end to end, so that no step loops over the contigs of a draft assembly."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.sequences import MISSING, Record, Symbols
from genohmm.ranges import Positions, positions_in
from genohmm.signal.words import count_words_in


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences of these `lengths`, end to end in `symbols`."""

    symbols: Symbols
    lengths: Positions

    @cached_property
    def borders(self) -> Positions:
        """Where each sequence starts, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def parts(self) -> list[Symbols]:
        return np.split(self.symbols, self.borders[1:-1])

    def tiles(self, size: int) -> tuple[Positions, Positions]:
        """Starts and ends of the pieces of `size` bases of each sequence; its last may be short."""
        counts = -(-self.lengths // size)
        starts = np.repeat(self.borders[:-1], counts) + size * positions_in(0, counts)
        return starts, np.append(starts[1:], len(self.symbols))

    def pieces(self, starts: Positions, ends: Positions) -> "Sequences":
        """Each stretch as a sequence of its own."""
        parts = [self.symbols[start:end] for start, end in zip(starts, ends, strict=True)]
        return Sequences(np.concatenate(parts), ends - starts)

    def sequence_at(self, positions: Positions) -> Positions:
        return np.searchsorted(self.borders, positions, side="right") - 1

    def gc(self, starts: Positions, ends: Positions) -> NDArray[np.float64]:
        """The share of g and c among each stretch's known bases; NaN if it has none."""
        return gc_share(count_words_in(self.symbols, starts, ends, 1))


@dataclass(frozen=True, eq=False)
class Genome(Sequences):
    """Sequences with names."""

    names: pl.Series

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        """The records that have an a, c, g or t. Warns of the others."""
        known = [record.symbols.max(initial=MISSING) != MISSING for record in records]
        if blank := [record.name for record, ok in zip(records, known, strict=True) if not ok]:
            message = f"left out {some(blank)}: empty or all N"
            warnings.warn(message, InputWarning, stacklevel=2)
        kept = [record for record, ok in zip(records, known, strict=True) if ok]
        return cls(
            np.concatenate([record.symbols for record in kept]),
            np.array([len(record.symbols) for record in kept], dtype=np.int64),
            pl.Series("chrom", [record.name for record in kept]),
        )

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
