"""Calls a mark present or absent in each bin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genohmm._core import reads
from genohmm.errors import InputError
from genohmm.model.checks import number
from genohmm.model.data import MAX_COUNT

Bins = Mapping[str, NDArray[Any]]
"""A value for each bin, by chromosome."""


@dataclass(frozen=True)
class Threshold:
    """ChromHMM's rule for a count that is too high for a Poisson background."""

    tail: float = 1e-4
    """A count is called when the chance of a greater one is below this."""
    strict: bool = False
    """Take the chance of an equal or greater count instead."""
    min_fold: float = 0
    """The least count, as a multiple of the expected one."""
    min_count: float = 0
    pseudocount: float = 1
    """Added to each bin of the control."""
    flank: int = 5
    """Bins on each side over which the control is summed."""

    def __post_init__(self) -> None:
        if not 0 < self.tail <= 1:
            raise InputError(f"the tail probability must be above 0 and at most 1, not {self.tail}")
        for name in ("min_fold", "min_count", "pseudocount", "flank"):
            number(name, getattr(self, name), 0, 2**31 - 1)


def call_bins(
    counts: Bins, control: Bins | None, threshold: Threshold
) -> dict[str, NDArray[np.uint8]]:
    """0 or 1 for each bin, and 2 (missing) where the count is NaN.

    The expected count is the mean of all bins or, with a control, the control's sum around the
    bin, scaled to the same total.
    """
    sequences = [
        (_floats(bins), None if control is None else _floats(control[name]))
        for name, bins in counts.items()
    ]
    return dict(zip(counts, reads.poisson_calls(sequences, threshold), strict=True))


def call_peaks(counts: Bins) -> dict[str, NDArray[np.uint8]]:
    """1 for each bin that a peak touches."""
    return {name: (bins > 0).view(np.uint8) for name, bins in counts.items()}


def _floats(bins: NDArray[Any]) -> NDArray[np.float32]:
    if bins.dtype != np.int32 and (most := np.fmax.reduce(bins, initial=0)) > MAX_COUNT:
        raise InputError(f"a bin's count is {most:g}, but the limit is {MAX_COUNT:,}")
    return np.ascontiguousarray(bins, np.float32)
