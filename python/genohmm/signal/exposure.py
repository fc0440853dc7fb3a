"""What each bin's count is to be judged against: the library's depth, and the control nearby."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from genohmm.model.emissions.exposed import MISSING_COUNT, ExposedCounts
from genohmm.ranges import window_sums
from genohmm.signal.binarization import Bins
from genohmm.signal.regions import true_runs
from genohmm.signal.samples import SampleBins

Masks = Mapping[str, NDArray[np.bool_]]

UNIT_BASES = 200
"""An exposure of 1 is a depth of one read in so many bases."""

# A window with fewer control reads would add more noise than it takes bias away.
_WINDOW_READS = 50
_LEAST_FLANK = 5
_PRIOR_READS = 10
_UNMAPPABLE_READS = 20


def exposed_counts(
    bins: SampleBins, chromosomes: Sequence[str], bin_size: int, left_out: Sequence[Masks]
) -> dict[str, dict[str, NDArray[np.int32]]]:
    """By mark and chromosome, observations for `ExposedCounts`.

    Bins that are `left_out` or unmappable are missing, and count toward no depth.
    """
    usable = {name: np.ones(bins.lengths[name], bool) for name in chromosomes}
    for masks in left_out:
        for name in masks.keys() & usable.keys():
            usable[name] &= ~masks[name]
    if bins.controls:
        _leave_out_unmappable(bins, usable)
    exposed: dict[str, dict[str, NDArray[np.int32]]] = {}
    for mark, counts in bins.counts.items():
        depth, control = _mean(counts, usable) * UNIT_BASES / bin_size, bins.controls.get(mark)
        typical = 0.0 if control is None else _mean(control, usable)
        exposed[mark] = {}
        for name, kept in usable.items():
            bias = _bias(control[name], kept, typical) if control and typical else 1.0
            packed = ExposedCounts.pack(counts[name], (depth or 1.0) * bias)
            exposed[mark][name] = np.where(kept & (depth > 0), packed, np.int32(MISSING_COUNT))
    return exposed


def _mean(counts: Bins, usable: Masks) -> float:
    reads = sum(counts[name].sum(where=kept, dtype=np.float64) for name, kept in usable.items())
    return float(reads / max(sum(map(np.count_nonzero, usable.values())), 1))


def _leave_out_unmappable(bins: SampleBins, usable: Masks) -> None:
    """Stretches without a read in any library, though a control should have had many there."""
    depth = max(_mean(control, usable) for control in bins.controls.values())
    for name, kept in usable.items():
        empty = true_runs(np.logical_and.reduce([each[name] == 0 for each in bins.libraries]))
        kept[empty.select(empty.lengths * depth >= _UNMAPPABLE_READS).positions()] = False


def _bias(
    control: NDArray[np.int32], kept: NDArray[np.bool_], typical: float
) -> NDArray[np.float64]:
    """The control's reads around each bin over those of a typical window, shrunk toward 1."""
    flank = min(max(round(_WINDOW_READS / typical / 2), _LEAST_FLANK), len(kept))

    reads, room = window_sums(control * kept, flank), window_sums(kept, flank)
    return (reads + _PRIOR_READS) / (room * typical + _PRIOR_READS)
