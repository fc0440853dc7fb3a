"""Signal tracks, from bigWig, bedGraph or wiggle, as one kind of table."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from genohmm.errors import InputError
from genohmm.io.bigwig import Intervals, bigwig_sizes, is_bigwig, read_bigwig
from genohmm.io.intervals import (
    INTERVAL,
    OVERLAPS,
    check_disjoint,
    check_intervals,
    group_chromosomes,
)
from genohmm.io.tables import Column, read_table, table_batches
from genohmm.io.text import TextFile, refuse_rows
from genohmm.io.wiggle import is_wiggle, read_wiggle

_SCHEMA = pl.Schema({"chrom": pl.String, "start": pl.Int64, "end": pl.Int64, "value": pl.Float64})
_VALUE = Column(float, ("value", "dataValue", "score", "count", "signal"), 3, nullable=True)
_COLUMNS = INTERVAL | {"value": _VALUE}
_NO_VALUES = "the track has no values"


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
        raise InputError.at(path, _NO_VALUES)
    return track


def cached_text_track(path: str | os.PathLike[str]) -> dict[str, Intervals]:
    """Each chromosome's values, in order of name. A sorted bedGraph is never held in memory."""
    file = TextFile(path)
    if not is_wiggle(file):
        with suppress(_UnsortedError):
            return _by_chromosome(file, (_valued(file, b) for b in table_batches(file, _COLUMNS)))
    return _by_chromosome(file, [_read_text(file)])


class _UnsortedError(Exception):
    pass


def _by_chromosome(file: TextFile, batches: Iterable[pl.DataFrame]) -> dict[str, Intervals]:
    counts: Counter[str] = Counter()

    def parts() -> Iterator[Intervals]:
        yield Intervals(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))
        last, reach = None, 0
        for rows in filter(len, batches):
            cause = "it reaches past 2^32 bases, which no chromosome does"
            refuse_rows(file, rows, pl.col("end") >= 2**32, cause)
            goes_back = rows["chrom"][0] == last and rows["start"][0] < reach
            if goes_back or rows.select(OVERLAPS.any()).item():
                raise _UnsortedError
            for count, chrom in rows["chrom"].rle().struct.unnest().rows():
                if chrom != last and chrom in counts:
                    raise _UnsortedError
                counts[chrom] += count
                last = chrom
            reach = rows["end"][-1]
            start, end = (rows[name].cast(pl.UInt32).to_numpy() for name in ("start", "end"))
            yield Intervals(start, end, rows["value"].cast(pl.Float32).to_numpy())

    whole = Intervals.joined(parts())
    if not counts:
        raise InputError.at(file, _NO_VALUES)
    spans = zip(counts, pairwise(accumulate(counts.values(), initial=0)), strict=True)
    return {chrom: whole.rows(slice(*span)) for chrom, span in sorted(spans)}


def _valued(file: TextFile, rows: pl.DataFrame) -> pl.DataFrame:
    check_intervals(file, rows)
    counts = pl.col("value").is_not_null() & (pl.col("start") < pl.col("end"))
    # Even a filter that keeps every row copies a table that was read in pieces.
    return rows if rows.select(counts.all()).item() else rows.filter(counts)


def _read_text(file: TextFile) -> pl.DataFrame:
    rows = _valued(file, read_wiggle(file) if is_wiggle(file) else read_table(file, _COLUMNS))
    rows = group_chromosomes(rows)
    if rows.select(OVERLAPS.any()).item():
        rows = rows.sort("chrom", "start", maintain_order=True)
        check_disjoint(file, rows)
    return rows.select(*_SCHEMA.names(), "line")
