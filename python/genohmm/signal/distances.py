"""Genomic distances as numbers of steps of a chain."""

import numpy as np
from numpy.typing import NDArray

_FAR = 1_000_000  # bases: no chain here remembers further
_LEVELS_AN_OCTAVE = 8


def chain_positions(starts: NDArray[np.uint32], spacing: float) -> NDArray[np.int64]:
    """For `positions=`: a step for each `spacing` bases between sites, and never less than one.

    Long gaps are rounded by up to 6%, because each distinct one costs the engine a matrix.
    """
    gaps = np.minimum(np.diff(starts, prepend=starts[:1]), _FAR)
    fractions, powers = np.frexp(np.arange(int(gaps.max()) + 1) / spacing)
    grain = 2 * _LEVELS_AN_OCTAVE
    steps = np.ldexp(np.rint(fractions * grain) / grain, powers).round().clip(1).astype(np.int64)
    return np.cumsum(steps.take(gaps))
