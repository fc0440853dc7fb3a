"""P(nucleosome) along chromosomes, and the segments that it implies."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.ranges import Positions
from genohmm.signal.regions import state_runs

NUCLEOSOME = 147  # bases
HALF = NUCLEOSOME // 2
STATES = ("depleted", "nucleosome")

Singles = NDArray[np.float32]


class Occupancy(NamedTuple):
    """P(nucleosome) for every `step` bases from `start`; NaN where nothing is known."""

    start: int
    step: int
    values: Singles

    def at(self, positions: Positions) -> Singles:
        return self.values[(positions - self.start) // self.step]


def segments_of(occupancy: Mapping[str, Occupancy], sizes: Mapping[str, int]) -> pl.DataFrame:
    """The runs of the more probable state, scored by 1000 times its mean probability."""
    parts = []
    for chrom, (start, step, values) in occupancy.items():
        states = (values >= 0.5).view(np.int8) - np.isnan(values)
        runs = state_runs(states)
        found, means = states[runs.first], runs.mean(values)
        columns = {
            "start": start + step * runs.first,
            "end": np.minimum(start + step * runs.stop, sizes[chrom]),
            "name": pl.Series(STATES).gather(found),
            "score": bed_scores(np.where(found, means, 1 - means)),
        }
        parts.append(on_chromosome(chrom, columns))
    return pl.concat(parts)


def on_chromosome(chrom: str, columns: Mapping[str, object]) -> pl.DataFrame:
    """A table of `chrom` and these columns."""
    return pl.DataFrame(columns).select(pl.lit(chrom).alias("chrom"), pl.all())


def bed_scores(probabilities: NDArray[np.floating]) -> Positions:
    scores: Positions = np.rint(1000 * probabilities.clip(0, 1)).astype(np.int64)
    return scores


def blocks(length: int, size: int, margin: int = 0) -> Iterator[tuple[slice, slice]]:
    """Each block of `size` positions with its margins, and where within that the block lies."""
    for first in range(0, length, size):
        start = max(first - margin, 0)
        stop = min(first + size, length)
        yield slice(start, min(stop + margin, length)), slice(first - start, stop - start)
