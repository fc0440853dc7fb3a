"""Counts whose expected size differs from position to position, as with depth of sequencing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.model.checks import Floats
from genohmm.model.data import MAX_COUNT, Array, Data
from genohmm.model.emissions.counts import NegativeBinomial

MISSING_COUNT = -1
# As in Rust. Saved counts depend on both.
_LEVELS = 128
_LEVELS_AN_OCTAVE = 8


class ExposedCounts(NegativeBinomial):
    """Negative binomial counts whose mean is the state's, times the observation's own exposure.

    An observation is one number that holds both, made by `pack`; -1 is missing.
    """

    @staticmethod
    def pack(counts: ArrayLike, exposures: ArrayLike) -> NDArray[np.int32]:
        """Exposures are rounded by under 4.5%, to lie from 1/256 to 235. Counts stop at 2**24."""
        levels = np.rint(np.log2(exposures) * _LEVELS_AN_OCTAVE) + _LEVELS // 2
        kept = np.minimum(counts, MAX_COUNT // _LEVELS).astype(np.int32)
        packed: NDArray[np.int32] = kept * _LEVELS + levels.clip(0, _LEVELS - 1).astype(np.int32)
        return packed

    def _column_points(self, points: Array, masses: Array, missing: float) -> tuple[Data, Floats]:
        return super()._column_points(self.pack(points, 1.0), masses, missing)
