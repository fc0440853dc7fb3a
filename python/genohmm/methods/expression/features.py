"""What coverage looks like around each bin, at scales from a read to a gene.

Left and right enter as their larger and smaller value, so no feature depends on the strand.
Saved networks read these in this order: change them only under a new `VERSION`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.expression.coverage import BIN, PADDING
from genohmm.ranges import offsets
from genohmm.signal.network import Singles
from genohmm.signal.regions import true_runs
from genohmm.signal.spans import Steps

VERSION = 1
COUNT = 54

_CELL = 16  # bins; wide windows are measured once a cell
_REACH = 160  # cells, of the widest window


class _Islands(NamedTuple):
    """Runs of covered bins."""

    first: NDArray[np.intp]
    stop: NDArray[np.intp]
    area: NDArray[np.float64]  # in bases of reads
    is_spliced: NDArray[np.bool_]


def coverage_features(sites: Steps, read_length: int) -> Singles:
    """(sites, COUNT), for bins that have `PADDING` empty ones around each island."""
    height, bins = sites.value.astype(np.float32, copy=False), sites.start // BIN
    depth = np.expm1(height)
    runs = true_runs(height > 0)
    area = runs.reduce(np.add, depth.astype(np.float64)) * BIN
    # Whole reads add up to a multiple of their length; a rest means that one goes on elsewhere.
    rest = abs(area - read_length * np.rint(area / read_length))
    islands = _Islands(*runs, area, rest > 0.5 + 1e-5 * area)
    features = np.empty((COUNT, len(sites)), np.float32)
    columns = (
        column
        for group in (
            _near(height),
            _of_island(height, bins, islands, read_length),
            _wide(height, depth, bins, islands),
        )
        for column in group
    )
    for row, column in zip(features, columns, strict=True):
        row[:] = column
    return features.T


def _either_side(left: NDArray[np.floating], right: NDArray[np.floating]) -> list[Singles]:
    return [np.maximum(left, right, dtype=np.float32), np.minimum(left, right, dtype=np.float32)]


def _running(operation: np.ufunc, values: Singles, width: int) -> Singles:
    """Over `values[i : i + width]`, for a `width` that is a power of two."""
    for shift in 1 << np.arange(width.bit_length() - 1):
        values = operation(values[:-shift], values[shift:])
    return values


def _near(height: Singles) -> Iterator[Singles]:
    # Thanks to the padding, a neighbour this close in the array is as close on the chromosome,
    # or else both it and the true neighbour are empty.
    reach, n = 2 * PADDING, len(height)
    padded = np.pad(height, reach)
    yield height
    for width in (1, 2, 4, 16):
        sums = _running(np.add, padded, width)
        yield from _either_side(sums[reach - width :][:n], sums[reach + 1 :][:n])
    tops = _running(np.maximum, padded, PADDING)
    yield from _either_side(tops[reach - PADDING + 1 :][:n], tops[reach:][:n])


def _of_island(
    height: Singles, bins: NDArray[np.int64], islands: _Islands, read_length: int
) -> Iterator[NDArray[np.floating]]:
    """Zero outside the islands."""
    first, stop, area, is_spliced = islands
    edges = np.column_stack([first, stop]).ravel()
    repeats = np.diff(edges, prepend=0, append=len(height))

    def spread(values: NDArray[np.generic]) -> Singles:
        alternating = np.zeros(len(repeats), np.float32)
        alternating[1::2] = values
        return np.repeat(alternating, repeats)

    far = _CELL * _REACH
    gaps = np.log(np.r_[far, np.minimum(bins[first[1:]] - bins[stop[:-1] - 1], far), far])
    padded = np.pad(height, 2)
    steepness = padded[3:-1] - padded[1:-3]
    own = [
        np.ones(len(first)),
        np.log(np.minimum(stop - first, far)),
        np.maximum.reduceat(height, first),
        np.log1p(area / read_length),
        area < read_length - 0.5,
        is_spliced,
        *_either_side(gaps[: len(first)], gaps[1 : len(first) + 1]),
        *_either_side(padded[first + 3], padded[stop]),
        *_either_side(
            np.maximum.reduceat(steepness, first), -np.minimum.reduceat(steepness, first)
        ),
    ]
    yield from map(spread, own)
    inside, index = height > 0, np.arange(len(height), dtype=np.float32)
    ends = _either_side(index - spread(first), spread(stop - 1) - index)
    yield from (np.log1p(np.clip(distance, 0, far) * inside) for distance in ends)


def _wide(
    height: Singles, depth: Singles, bins: NDArray[np.int64], islands: _Islands
) -> Iterator[Singles]:
    cells = bins // _CELL - (bins[0] // _CELL - _REACH)
    count = int(cells[-1]) + _REACH + 2
    repeats = np.bincount(cells)
    used = np.flatnonzero(repeats)
    repeats = repeats[used]

    def sums(where: NDArray[np.int64], values: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.concatenate([[0], np.cumsum(np.bincount(where, values, count), dtype=np.float64)])

    def sides(before: NDArray[np.float64], reach: int) -> list[Singles]:
        """Means by bin, on each side of a cell."""
        left, right = (
            before[used] - before[used - reach],
            before[used + 1 + reach] - before[used + 1],
        )
        return _either_side(left / (reach * _CELL), right / (reach * _CELL))

    def around(before: NDArray[np.float64], reach: int) -> NDArray[np.float64]:
        total: NDArray[np.float64] = before[used + 1 + reach] - before[used - reach]
        return total

    heights, depths, covered = (sums(cells, values) for values in (height, depth, height > 0))
    spliced = sums(cells[islands.first], islands.is_spliced)
    whole = sums(cells[islands.first], ~islands.is_spliced)
    tops = np.zeros(count, np.float32)
    tops[used] = np.maximum.reduceat(height, offsets(repeats))
    own: list[NDArray[np.floating]] = []
    for reach in (3, 10):
        own += [*sides(heights, reach), *sides(covered, reach)]
    for reach in (6, 32, _REACH):
        own += [np.log(0.03 + side) for side in sides(depths, reach)]
        own += [np.log1p(around(covered, reach) / reach), np.log1p(around(heights, reach) / reach)]
    for reach in (4, 16, 128):
        highest = _running(np.maximum, tops, reach)
        own += [np.maximum(highest[used - reach + 1], highest[used])]
        own += [np.log1p(around(spliced, reach)), np.log1p(around(whole, reach))]
    yield from (np.repeat(values.astype(np.float32), repeats) for values in own)
