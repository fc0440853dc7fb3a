"""BED intervals and chromosome sizes. Intervals are 0-based and half-open."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from genohmm.errors import InputError
from genohmm.io.chromosomes import MAX_POSITION, PAST_ANY_CHROMOSOME, shared_chromosomes
from genohmm.io.tables import Column, read_table
from genohmm.io.text import refuse_rows

CHROM = Column(str, ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig"), position=0)
INTERVAL = {
    "chrom": CHROM,
    "start": Column(int, ("start", "chromStart"), position=1),
    "end": Column(int, ("end", "chromEnd", "stop"), position=2),
}
NAME = Column(str, ("name", "state"), position=3, optional=True)
SCORE = Column(float, position=4, optional=True)
STRAND = Column(str, position=5, optional=True)

_MOST_SLICES = 1000

OVERLAPS = (pl.col("chrom") == pl.col("chrom").shift()) & (pl.col("start") < pl.col("end").shift())
"""Whether an interval starts before the end of the one in the row above."""
POSTERIOR_SCORE = (1000 * pl.col("posterior")).round().cast(pl.Int64).alias("score")
"""BED's score, from a column of probabilities."""


def read_bed(path: str | os.PathLike[str], **more: Column) -> pl.DataFrame:
    """`chrom`, `start`, `end`, any `more` columns (such as `name=NAME`) and `line`.

    Rows are sorted by chromosome name, then position.
    """
    intervals = read_table(path, INTERVAL | more)
    check_intervals(path, intervals)
    return intervals.sort("chrom", "start", "end", maintain_order=True)


def group_chromosomes(rows: pl.DataFrame) -> pl.DataFrame:
    """A stable sort by `chrom`, which costs next to nothing if each one's rows are together."""
    runs = rows["chrom"].rle().struct.unnest()
    if not 0 < runs.height <= _MOST_SLICES:
        return rows.sort("chrom", maintain_order=True)
    runs = runs.with_columns(first=pl.col("len").cum_sum() - pl.col("len"))
    places = runs.sort("value", maintain_order=True).select("first", "len")
    return pl.concat([rows.slice(*place) for place in places.rows()])


def check_intervals(path: str | os.PathLike[str], intervals: pl.DataFrame) -> None:
    """Refuse what cannot be an interval."""
    start, end = pl.col("start"), pl.col("end")
    refuse_rows(path, intervals, start < 0, "the start, {start}, is negative")
    refuse_rows(path, intervals, end < start, "the end, {end}, is before the start, {start}")
    refuse_rows(path, intervals, end > MAX_POSITION, "the end, {end:,}, is " + PAST_ANY_CHROMOSOME)


def check_disjoint(path: str | os.PathLike[str], intervals: pl.DataFrame) -> None:
    """Refuse sorted intervals that overlap."""
    refuse_rows(path, intervals, OVERLAPS, "{chrom}:{start}-{end} overlaps another interval")


def on_genome(
    path: str | os.PathLike[str], intervals: pl.DataFrame, sizes: Mapping[str, int], genome: object
) -> pl.DataFrame:
    """The intervals of `path` that lie on the chromosomes of `genome`, which has these `sizes`.

    Warns of other chromosomes. Refuses if none is shared, or an interval passes its end.
    """
    names = intervals["chrom"].unique(maintain_order=True)
    shared = shared_chromosomes(names, path, sizes, genome)
    kept = intervals.filter(pl.col("chrom").is_in(shared))
    length = pl.col("chrom").replace_strict(dict(sizes), default=None, return_dtype=pl.Int64)
    refuse_rows(
        path,
        kept.with_columns(length=length, genome=pl.lit(str(genome))),
        pl.col("end") > pl.col("length"),
        "an interval ends at {end:,}, but {chrom} has {length:,} bases in {genome}; "
        "are they from different assemblies?",
    )
    return kept


def read_sizes(path: str | os.PathLike[str]) -> dict[str, int]:
    """Each chromosome's length, in file order, from a chrom.sizes or .fai file."""
    table = read_table(path, {"chrom": CHROM, "length": Column(int, ("length", "size"), 1)})
    if table.is_empty():
        raise InputError.at(path, "it lists no chromosome")
    length = pl.col("length")
    refuse_rows(path, table, length < 1, "{chrom} has a length of {length}")
    refuse_rows(path, table, length > MAX_POSITION, "{length:,} is " + PAST_ANY_CHROMOSOME)
    table = table.with_columns(first=length.first().over("chrom"))
    cause = "{chrom} has two lengths, {first:,} and {length:,}"
    refuse_rows(path, table, length != pl.col("first"), cause)
    return dict(table.select("chrom", "length").rows())


def write_bed(
    path: str | os.PathLike[str], intervals: pl.DataFrame | Iterable[pl.DataFrame]
) -> None:
    """Write six-column BED, sorted by chromosome name and position.

    `name`, `score` (a whole number up to 1,000) and `strand` may be absent. Blocks of rows must
    come in order.
    """
    with Path(path).open("wb") as file:
        for block in [intervals] if isinstance(intervals, pl.DataFrame) else intervals:
            _bed_rows(block).write_csv(
                file, separator="\t", include_header=False, quote_style="never"
            )


def _bed_rows(intervals: pl.DataFrame) -> pl.DataFrame:
    defaults = {"name": ".", "score": 0, "strand": "."}
    rest = (
        (pl.col(name).fill_null(value) if name in intervals.columns else pl.lit(value)).alias(name)
        for name, value in defaults.items()
    )
    rows = intervals.select(pl.col("chrom").cast(pl.String), "start", "end", *rest).with_columns(
        pl.col("chrom", "name").cast(pl.String).str.replace_all(r"[\t\r\n]", " ")
    )
    return rows.sort("chrom", "start", "end", maintain_order=True)
