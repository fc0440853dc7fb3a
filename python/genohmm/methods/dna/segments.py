"""The segments of a whole genome, which may be too many for one table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm import cache
from genohmm.methods.dna.decoding import Decoded
from genohmm.methods.dna.genome import Genome
from genohmm.model.checks import Floats
from genohmm.ranges import Positions
from genohmm.signal.regions import Runs

_ROWS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Segments:
    """Runs of the most probable state, end to end along the `genome`."""

    genome: Genome
    names: Sequence[str]  # of the states
    edges: Positions
    states: NDArray[np.int16]
    probability: Floats  # the mean of each one's state
    firsts: Positions  # the number of each record's first segment, and then how many there are

    @classmethod
    def of(
        cls, genome: Genome, names: Sequence[str], groups: Iterable[tuple[Genome, Decoded]]
    ) -> Self:
        edges, states, probability = cache.Spool(), cache.Spool(), cache.Spool()
        counts, offset = [np.zeros(1, np.int64)], 0
        for group, decoded in cache.paged(groups):
            path, means = decoded.segments(group)
            edges.append(offset + path.runs.first)
            states.append(path.states)
            probability.append(means)
            counts.append(np.diff(path.runs.first.searchsorted(group.borders)))
            offset += len(group.symbols)
        edges.append(np.array([offset]))
        firsts = np.concatenate(counts).cumsum()
        return cls(genome, names, edges.array(), states.array(), probability.array(), firsts)

    def table(self, rows: Positions) -> pl.DataFrame:
        """`chrom`, `start`, `end`, `state` and its mean `posterior`."""
        return self.genome.intervals(self.edges[rows], self.edges[rows + 1]).with_columns(
            state=pl.Series(self.names, dtype=pl.String).gather(self.states[rows]),
            posterior=self.probability[rows],
        )

    def tables(self) -> Iterator[pl.DataFrame]:
        """All rows, a block at a time, in order of the records' names."""
        order = self.genome.names.arg_sort().to_numpy()
        records = Runs(self.firsts[order], self.firsts[order + 1])
        stops = records.lengths.cumsum()
        for first in cache.paged(range(0, len(self.states), _ROWS_AT_ONCE)):
            places = np.arange(first, min(first + _ROWS_AT_ONCE, len(self.states)))
            yield self.table(places + (records.stop - stops)[stops.searchsorted(places, "right")])

    def lengths(self) -> pl.DataFrame:
        """How many `segments` each `state` has of each `length`, by rising length."""
        counts = (
            table.group_by("state", length=pl.col("end") - pl.col("start")).len("segments")
            for table in self.tables()
        )
        totals = pl.concat(counts).cast({"segments": pl.Int64}).group_by("state", "length").sum()
        return totals.sort("state", "length")
