"""Tables of tiling-array probes: a row for each probe, and a column for each array."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.io.intervals import CHROM, group_chromosomes
from genohmm.io.layout import find_header
from genohmm.io.tables import Column, read_table
from genohmm.io.text import TextFile, refuse_rows

UNNAMED_CHROMOSOME = "chr"

_POSITION = Column(int, ("pos", "position", "start", "chromStart"))
_PLACE = {
    "chrom": Column(str, CHROM.names, optional=True),
    "pos": _POSITION,
    "strand": Column(str, optional=True),
    "sequence": Column(str, ("sequence", "seq", "probe_sequence"), optional=True),
}
_NOT_ARRAYS = {
    *(name.lower() for column in _PLACE.values() for name in column.names),
    *("", "strand", "end", "chromend", "stop", "length", "flag", "match"),
    *("id", "name", "probe", "probe_id"),
}
_STRANDS = {"+": "+", "1": "+", "+1": "+", "-": "-", "-1": "-", ".": ".", "*": ".", "NA": "."}
_PIECE_ROWS = 1 << 15
_MAX_POSITION = 2**32 - 2**16  # what a bigWig can hold, less room for a probe's length


@dataclass(frozen=True)
class Probes:
    """Probes in order of chromosome name, strand and position. A position may repeat."""

    table: pl.DataFrame
    """`chrom`; `start`, 0-based; `strand`, one of + - and .; `sequence`, maybe null; `line`."""
    values: NDArray[np.float64]
    """(probes, arrays), with NaN where a value is missing."""
    columns: tuple[str, ...]
    """The arrays' names."""

    def __len__(self) -> int:
        return self.table.height

    def arrays(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """(probes, len(columns)): the values of some arrays."""
        return self.values[:, [self.columns.index(name) for name in columns]]

    def filter(self, keep: NDArray[np.bool_]) -> Self:
        return replace(self, table=self.table.filter(keep), values=self.values[keep])


def array_names(path: str | os.PathLike[str]) -> list[str]:
    """The columns of a probe table that hold measurements, rather than describe the probe."""
    file = path if isinstance(path, TextFile) else TextFile(path)
    header = find_header(file, {"pos": _POSITION})
    return [name for name in header if name.lower() not in _NOT_ARRAYS]


def is_probe_table(path: str | os.PathLike[str], *, may_have_ends: bool = False) -> bool:
    """Whether its header has a position. With a start and an end, it is taken for bedGraph."""
    try:
        header = {name.lower() for name in find_header(TextFile(path), {"pos": _POSITION})}
    except InputError:
        return False
    has_ends = not header & {"pos", "position"} and header & {"end", "chromend", "stop"}
    return may_have_ends or not has_ends


def read_probes(path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> Probes:
    """Read the arrays named in `columns`, by default all of them.

    A position column named `pos` or `position` counts from 1, and one named `start` from 0. A table
    without a chromosome column lies on `UNNAMED_CHROMOSOME`. The order of its rows has no effect.
    """
    file = TextFile(path)
    header = {name.lower() for name in find_header(file, {"pos": _POSITION})}
    names = tuple(array_names(file) if columns is None else columns)
    if not names:
        raise InputError.at(path, "there is no column of values to read")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the column {repeated[0]} is chosen twice")
    arrays = {f"array {i}": Column(float, (name,), nullable=True) for i, name in enumerate(names)}
    rows = read_table(file, _PLACE | arrays)
    if rows.is_empty():
        raise InputError.at(path, "the table has no probes")
    for key, name in zip(arrays, names, strict=True):
        if rows[key].null_count() == rows.height:
            raise InputError.at(path, f"the column {name} has no values")
    rows = _placed(file, rows, first=1 if header & {"pos", "position"} else 0)
    rows = _sorted(group_chromosomes(rows), ties=[*arrays, "sequence"])
    values = np.empty((rows.height, len(arrays)))
    for first in range(0, rows.height, _PIECE_ROWS):
        # A piece at a time, the columns are interleaved within the cache.
        piece = slice(first, first + _PIECE_ROWS)
        np.stack([rows[key][piece].to_numpy() for key in arrays], axis=1, out=values[piece])
    place = [rows["chrom"], rows["start"].rechunk(), rows["strand"], rows["sequence"], rows["line"]]
    return Probes(pl.DataFrame(place), values, names)


def _placed(file: TextFile, rows: pl.DataFrame, first: int) -> pl.DataFrame:
    chrom, pos, strand = pl.col("chrom"), pl.col("pos"), pl.col("strand")
    if rows["chrom"].null_count() < rows.height:
        refuse_rows(file, rows, chrom.is_null(), "the chromosome is empty")
    refuse_rows(file, rows, pos < 0, "the position, {pos}, is negative")
    refuse_rows(file, rows, pos > _MAX_POSITION, "the position, {pos:,}, is past any chromosome")
    if has_strands := rows["strand"].null_count() < rows.height:
        unknown = ~strand.is_in(list(_STRANDS))
        refuse_rows(file, rows, unknown, "the strand, {strand!r}, is not + or -")
    return rows.with_columns(
        chrom.fill_null(UNNAMED_CHROMOSOME),
        strand.fill_null(".").replace(_STRANDS) if has_strands else pl.lit(".").alias("strand"),
        pl.col("sequence").str.to_uppercase(),
        # A table that has a position 0 can only count from there.
        start=pos - pos.min().clip(upper_bound=first),
    )


def _sorted(rows: pl.DataFrame, ties: list[str]) -> pl.DataFrame:
    """Most tables are in order already, which is much cheaper to check than to bring about."""
    # Chromosomes are in order, so it is enough to look where the start falls or the strand turns.
    turns = rows["strand"].rle().struct.field("len").cum_sum().to_numpy()[:-1] - 1
    falls = np.flatnonzero(np.diff(rows["start"].to_numpy()) <= 0)
    if len(doubtful := np.union1d(turns, falls)):
        this, then = ({c: rows[c][doubtful + i] for c in ("chrom", "strand")} for i in (0, 1))
        if not ((this["chrom"] != then["chrom"]) | (this["strand"] < then["strand"])).all():
            return rows.sort("chrom", "strand", "start", *ties)
    return rows
