"""Arithmetic on many ranges of positions at once."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Positions: TypeAlias = NDArray[np.int64]


def offsets(lengths: NDArray[Any]) -> Positions:
    """Where ranges of these lengths start when they are laid end to end."""
    starts: Positions = np.cumsum(lengths, dtype=np.int64) - lengths
    return starts


def positions_in(starts: NDArray[Any] | int, lengths: NDArray[Any]) -> Positions:
    """Every position of each range in turn."""
    positions: Positions = np.repeat(starts - offsets(lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def window_sums(counts: NDArray[Any], flank: int) -> NDArray[np.int64]:
    """For each position, the sum of the counts at most `flank` away."""
    running = np.pad(counts, (flank + 1, flank)).cumsum(dtype=np.int64)
    sums: NDArray[np.int64] = running[2 * flank + 1 :] - running[: len(counts)]
    return sums
