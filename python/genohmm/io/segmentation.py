"""Segmentations: BED files whose fourth column names a state."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.io.chromosomes import MAX_POSITION, PAST_ANY_CHROMOSOME
from genohmm.io.columns import Field, Names, Rows, read_columns
from genohmm.kinds import file_looks_like

if TYPE_CHECKING:
    import polars as pl

ORDERS = {"E": "Emission", "T": "Transition", "F": "Fixed", "U": "User"}
"""What each letter in front of a state's number says of how the states were ordered."""


@dataclass(frozen=True)
class SegmentTable:
    """Disjoint, 0-based, half-open intervals, by chromosome and then position."""

    chromosomes: Names
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    states: Names

    def with_state_order(self, names: Sequence[str]) -> Self:
        """With the states numbered in this order, which may name more of them."""
        place = {name: code for code, name in enumerate(names)}
        recoded = np.array([place[name] for name in self.states.names], np.uint32)
        return replace(self, states=Names(recoded[self.states.codes], list(names)))

    def extents(self) -> dict[str, int]:
        """Where the last segment of each chromosome ends."""
        codes, names = self.chromosomes
        lasts = np.searchsorted(codes, np.arange(len(names)), side="right") - 1
        return dict(zip(names, self.ends[lasts].tolist(), strict=True))

    def to_frame(self) -> "pl.DataFrame":
        """`chrom`, `start`, `end` and `state`, the state's place in `states.names`."""
        import polars as pl

        chrom = pl.Series(self.chromosomes.names).gather(self.chromosomes.codes)
        columns = {"start": self.starts, "end": self.ends, "state": self.states.codes}
        return pl.DataFrame({"chrom": chrom, **columns})


def read_segments(path: str | os.PathLike[str], bin_size: int = 1) -> SegmentTable:
    """Read a segmentation whose segments start on multiples of `bin_size`.

    Chromosomes and states are in order of first appearance.
    """
    fields = [*interval_fields(0, 1, 2), Field(3, "name", "the state")]
    try:
        (chromosomes, starts, ends, states), rows = read_columns(path, fields)
    except InputError:
        kind = file_looks_like(path)
        if kind and "BED" not in kind:
            raise InputError.at(path, f"expected a segmentation in BED format{kind}") from None
        raise
    if not len(starts):
        raise InputError.at(path, "it has no segments")
    check_intervals(rows, starts, ends)
    if bin_size > 1:
        cause = f"the start {{}} is no multiple of the bin size, {bin_size}; set that with -b"
        rows.refuse(starts // bin_size * bin_size != starts, cause, starts)

    segments = SegmentTable(chromosomes, starts, ends, states)
    if _out_of_order(segments).any():
        order = np.lexsort((ends, starts, chromosomes.codes))
        segments = SegmentTable(
            chromosomes.take(order), starts[order], ends[order], states.take(order)
        )
        Rows(path, rows.lines[order][1:]).refuse(
            _out_of_order(segments), "the segment at {} overlaps another", segments.starts[1:]
        )
    return segments


def interval_fields(chromosome: int, start: int, end: int) -> list[Field]:
    """The fields of an interval, at these positions."""
    return [
        Field(chromosome, "name", "the chromosome"),
        Field(start, "integer", "the start"),
        Field(end, "integer", "the end"),
    ]


def check_intervals(rows: Rows, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> None:
    """Refuse what cannot be an interval."""
    rows.refuse(starts < 0, "the start, {}, is negative", starts)
    rows.refuse(ends < starts, "the end, {}, is before the start, {}", ends, starts)
    rows.refuse(ends > MAX_POSITION, "the end, {:,}, is " + PAST_ANY_CHROMOSOME, ends)


def natural_order(names: Sequence[str]) -> list[str]:
    """Sorted with numbers as numbers, so that E2 comes before E10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))


def _out_of_order(segments: SegmentTable) -> NDArray[np.bool_]:
    """For each segment but the first, whether it starts before the last one's end."""
    before, after = segments.chromosomes.codes[:-1], segments.chromosomes.codes[1:]
    overlaps = (after == before) & (segments.starts[1:] < segments.ends[:-1])
    out_of_order: NDArray[np.bool_] = overlaps | (after < before)
    return out_of_order
