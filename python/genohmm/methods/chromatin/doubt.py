"""Credible intervals for the borders between segments, from sampled paths."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.methods.chromatin.segmentation import Segmentation, Segments
from genohmm.model.checks import number, whole_number
from genohmm.progress import Progress, silent

MAX_DRAWS = 10_000
ABSENT = np.iinfo(np.int32).max
"""In place of a border that a path does not have. It sorts last."""
_SAMPLED_BINS_AT_ONCE = 1 << 24


def borders(
    result: Segmentation,
    *,
    draws: int = 100,
    level: float = 0.9,
    seed: int = 1,
    progress: Progress = silent,
) -> pl.DataFrame:
    """A row for each border: `cell`, `chrom`, `position`, and the states `before` and `after` it.

    `support` is the share of sampled paths that have the border. At least `level` of those have
    it from `low` to `high`, inclusive; `mass` is their share of all paths.
    """
    whole_number("draws", draws, 1, MAX_DRAWS)
    number("level", level, 0.01, 1)
    random = np.random.default_rng(seed)
    names = pl.Series(result.names, dtype=pl.Enum(result.names))
    tables = []
    for done, part in enumerate(result.chromosomes):
        progress("Sampling borders", done / len(result.chromosomes))
        places = np.empty((draws, len(part.states) - 1), np.int32)
        for row, path in zip(places, _paths(result, part, draws, random), strict=False):
            row[:] = borders_in(path, part, result.bin_size)
        about = pl.DataFrame(
            {
                "position": part.borders[1:-1],
                "before": names.gather(part.states[:-1]),
                "after": names.gather(part.states[1:]),
            }
        )
        cell, chrom = pl.lit(part.source.cell), pl.lit(part.source.chrom)
        table = about.with_columns(
            **_intervals(places, level, result.bin_size), cell=cell, chrom=chrom
        )
        tables.append(table.select("cell", "chrom", pl.exclude("cell", "chrom")))
    return pl.concat(tables)


def borders_in(path: NDArray[np.integer], called: Segments, bin_size: int) -> NDArray[np.int64]:
    """For each called border, the bin after it in `path`, or `ABSENT`.

    That is the path's nearest step between the same two states, inside the two called segments.
    """
    edges = -(-called.borders // bin_size)
    steps = np.flatnonzero(path[1:] != path[:-1]) + 1

    def pair_offsets(before: NDArray[np.integer], after: NDArray[np.integer]) -> NDArray[np.int64]:
        return (before.astype(np.int64) << 16 | after) << 31

    # On one axis, each pair of states has a stretch of its own.
    keys = np.sort(np.append(pair_offsets(path[steps - 1], path[steps]) + steps, [-1, 2**62]))
    offsets = pair_offsets(called.states[:-1], called.states[1:])
    index = keys.searchsorted(offsets + edges[1:-1])
    left, right = keys[index - 1] - offsets, keys[index] - offsets
    has_left, has_right = left > edges[:-2], right < edges[2:]
    is_left = has_left & ~(has_right & (right - edges[1:-1] <= edges[1:-1] - left))
    return np.where(is_left, left, np.where(has_right, right, ABSENT))


def _paths(
    result: Segmentation, part: Segments, draws: int, random: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    if len(part.states) > 1:
        data = result.model.prepare(part.source.observations)
        batch = max(_SAMPLED_BINS_AT_ONCE // data.positions, 1)
        for first in range(0, draws, batch):
            seed = int(random.integers(2**63))
            yield from result.model.sample_paths(data, min(batch, draws - first), seed)


def _intervals(places: NDArray[np.int32], level: float, bin_size: int) -> dict[str, pl.Series]:
    places.sort(axis=0)
    found = (places != ABSENT).sum(axis=0)
    tail = (found * (1 - level) / 2 + 1e-9).astype(np.intp)
    low, high = np.take_along_axis(places, np.array([tail, found - 1 - tail]), axis=0)
    inside = ((low <= places) & (places <= high)).sum(axis=0) * (found > 0)
    unseen = np.flatnonzero(found == 0)
    return {
        "low": pl.Series(low * np.int64(bin_size)).scatter(unseen, None),
        "high": pl.Series(high * np.int64(bin_size)).scatter(unseen, None),
        "support": pl.Series(found / len(places)),
        "mass": pl.Series(inside / len(places)),
    }
