"""The stretches of each sample's genome that have reads.

Assembly gaps and chromosomes that were only partly sequenced would pass for a state of their own,
and would inflate every other state's enrichment.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.columns import Names
from genohmm.io.segmentation import SegmentTable
from genohmm.methods.chromatin.segmentation import Segmentation, Segments
from genohmm.metrics.enrichment import StateMap
from genohmm.signal.regions import Runs, state_runs, true_runs


class Sequenced:
    """All of `data` but the bins that are `unsequenced`, by sample and chromosome."""

    def __init__(
        self, data: BinaryMarks, unsequenced: Mapping[tuple[str, str], NDArray[np.bool_]]
    ) -> None:
        self._data, self._unsequenced = data, unsequenced
        self._spans = [list(zip(*true_runs(self._mask(p)), strict=True)) for p in data.chromosomes]

    @property
    def share(self) -> float:
        """Of all bins."""
        left_out = sum(int(mask.sum()) for mask in self._unsequenced.values())
        return 1 - left_out / sum(len(part.bins) for part in self._data.chromosomes)

    def marks(self) -> BinaryMarks:
        """Each stretch as a chromosome of its own."""
        parts = zip(self._data.chromosomes, self._spans, strict=True)
        pieces = tuple(part.piece(*span) for part, spans in parts for span in spans)
        return replace(self._data, chromosomes=pieces, sizes={})

    def cut(self, values: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """A value for each bin of the data, as one for each bin of `marks`."""
        parts = zip(values, self._spans, strict=True)
        return [own[first:stop] for own, spans in parts for first, stop in spans]

    def state_map(self, result: Segmentation, cell: str) -> StateMap:
        """One sample's segments within the stretches."""
        parts, size = result.of_cell(cell), result.bin_size
        runs, states = zip(*(self._runs(part, size) for part in parts), strict=True)
        codes = np.repeat(np.arange(len(parts), dtype=np.uint32), [len(own) for own in states])
        starts, ends = size * np.concatenate(runs, axis=1)
        chromosomes = Names(codes, [part.source.chrom for part in parts])
        named = Names(np.concatenate(states).astype(np.uint32), list(result.names))
        return StateMap(SegmentTable(chromosomes, starts, ends, named))

    def _mask(self, part: MarkedChromosome) -> NDArray[np.bool_]:
        return ~self._unsequenced.get((part.cell, part.chrom), np.zeros(len(part.bins), np.bool_))

    def _runs(self, part: Segments, bin_size: int) -> tuple[Runs, NDArray[np.int32]]:
        states = np.where(self._mask(part.source), part.bin_states(bin_size), np.int32(-1))
        runs = state_runs(states)
        return runs, states[runs.first]
