"""Every strand of every chromosome on one axis, so that a set of intervals is two arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from genohmm.signal.spans import Spans

if TYPE_CHECKING:
    import polars as pl

STRIDE = 160 << 26
"""From one lane to the next: a multiple of every bin size, and far more than any chromosome."""


@dataclass(frozen=True)
class Axis:
    """A lane is one strand of one chromosome, or both strands as "." if the data have none."""

    sizes: dict[str, int]
    strands: tuple[str, ...]
    sizes_are_exact: bool

    @cached_property
    def lanes(self) -> list[tuple[str, str]]:
        return [(chrom, strand) for chrom in self.sizes for strand in self.strands]

    def whole(self, lanes: NDArray[np.int64] | None = None) -> Spans:
        """These lanes, or all; of unknown length, they reach as far as an annotation could."""
        lengths = np.repeat(list(self.sizes.values()), len(self.strands))
        lanes = np.arange(len(lengths)) if lanes is None else lanes
        starts = lanes * STRIDE
        return Spans(starts, starts + (lengths[lanes] if self.sizes_are_exact else 2**32))

    def filled(self) -> Spans:
        """Every lane, as far as it is known to reach."""
        return replace(self, sizes_are_exact=True).whole()

    def place(self, intervals: pl.DataFrame) -> Spans:
        """The union of a table's intervals. One without a strand lies on both."""
        import polars as pl

        lanes = pl.DataFrame(self.lanes, ["chrom", "lane"], orient="row").with_row_index()
        rows = intervals.join(lanes, on="chrom")
        if "strand" in intervals.columns and self.strands != (".",):
            strand = pl.col("strand")
            rows = rows.filter((strand == pl.col("lane")) | (strand == "."))
        offsets = rows["index"].to_numpy().astype(np.int64) * STRIDE
        start, end = (rows[name].clip(0, 2**32).to_numpy() + offsets for name in ("start", "end"))
        return Spans.of(start, end)

    def columns(self, spans: Spans) -> dict[str, NDArray[Any]]:
        """`chrom`, `start`, `end` and `strand` of intervals on the axis."""
        lanes, start = np.divmod(spans.start, STRIDE)
        chrom, strand = np.array(self.lanes)[lanes].T
        return {"chrom": chrom, "start": start, "end": start + spans.lengths, "strand": strand}

    def describe(self, position: int) -> str:
        """A place for a message, counted from 1."""
        lane, offset = divmod(int(position), STRIDE)
        chrom, strand = self.lanes[lane]
        return f"{chrom}:{offset + 1:,}" + ("" if strand == "." else f" ({strand})")

    def extent(self, spans: Spans) -> str:
        if not len(spans):
            return "nothing"
        return f"{self.describe(spans.start[0])} to {self.describe(spans.end[-1] - 1)}"
