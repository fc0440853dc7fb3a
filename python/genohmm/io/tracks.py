"""Signal tracks, from bigWig, bedGraph or wiggle, as one kind of table."""

import os
from dataclasses import dataclass

import polars as pl

from genohmm.errors import InputError
from genohmm.io.bigwig import bigwig_sizes, is_bigwig, read_bigwig
from genohmm.io.intervals import (
    INTERVAL,
    OVERLAPS,
    check_disjoint,
    check_intervals,
    group_chromosomes,
)
from genohmm.io.tables import Column, read_table
from genohmm.io.text import TextFile
from genohmm.io.wiggle import is_wiggle, read_wiggle

_SCHEMA = pl.Schema({"chrom": pl.String, "start": pl.Int64, "end": pl.Int64, "value": pl.Float64})
_VALUE = Column(float, ("value", "dataValue", "score", "count", "signal"), 3, nullable=True)


@dataclass(frozen=True)
class Track:
    """Values along a genome."""

    table: pl.DataFrame
    """`chrom`, `start`, `end` and `value`: 0-based, half-open, sorted, disjoint and never null."""
    sizes: dict[str, int]
    """Each chromosome's length, in order of name. Text formats tell only where the values end."""
    sizes_are_exact: bool


def read_track(path: str | os.PathLike[str], *, lines: bool = False) -> Track:
    """Read a bigWig, bedGraph or wiggle file, whatever its suffix.

    With `lines`, the rows of a text file keep their `line`, for later messages.
    """
    if is_bigwig(path):
        sizes = bigwig_sizes(path)
        parts = (
            pl.DataFrame(values._asdict())
            .select(pl.lit(chrom).alias("chrom"), pl.all())
            .cast(_SCHEMA)
            for chrom, values in zip(sizes, read_bigwig(path, list(sizes)), strict=True)
        )
        track = Track(pl.concat([pl.DataFrame(schema=_SCHEMA), *parts]), sizes, True)
    else:
        table = _read_text(TextFile(path))
        lasts = table["chrom"].rle().struct.field("len").cum_sum() - 1
        ends = table.select("chrom", "end")[lasts]
        track = Track(table if lines else table.drop("line"), dict(ends.rows()), False)
    if track.table.is_empty():
        raise InputError.at(path, "the track has no values")
    return track


def _read_text(file: TextFile) -> pl.DataFrame:
    rows = read_wiggle(file) if is_wiggle(file) else read_table(file, INTERVAL | {"value": _VALUE})
    check_intervals(file, rows)
    rows = rows.filter(pl.col("value").is_not_null(), pl.col("start") < pl.col("end"))
    rows = group_chromosomes(rows)
    if rows.select(OVERLAPS.any()).item():
        rows = rows.sort("chrom", "start", maintain_order=True)
        check_disjoint(file, rows)
    return rows.select(*_SCHEMA.names(), "line")
