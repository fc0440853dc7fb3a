"""Bisulfite counts on both strands of each CpG, from Bismark's reports and bedMethyl."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.io.intervals import CHROM, INTERVAL
from genohmm.io.tables import Column, table_batches
from genohmm.io.text import TextFile, refuse_rows
from genohmm.kinds import looks_like

_BISMARK = {
    "chrom": CHROM,
    "position": Column(int, ("position", "pos"), 1),
    "strand": Column(str, position=2),
    "methylated": Column(int, ("methylated", "count_methylated", "meth"), 3),
    "unmethylated": Column(int, ("unmethylated", "count_unmethylated", "unmeth"), 4),
    "context": Column(str, position=5, optional=True),
}
_BED_METHYL = {
    "chrom": CHROM,
    "start": INTERVAL["start"],
    "name": Column(str, position=3),
    "strand": Column(str, position=5),
    "coverage": Column(int, ("coverage", "valid_coverage"), 9),
    "percent": Column(float, ("percent", "percent_modified"), 10, nullable=True),
}
# The codes that modkit gives other modifications than 5mC, and contexts other than CpG.
_NOT_METHYL_CPG = r"(?i)^(([hfcagebon]|\d{5})(,|$)|CH[GH]$|m,CH)"
_SEPARATORS = r'["\s,;]+'
_FORMATS = {
    "bismark": r"\S+ \S+ [-+] \S+ \S+",
    "bedmethyl": r"\S+ \d+ \d+ .+ [-+.]( \S+){5}",
}
_LAST_START = 2**32 - 3
_MAX_READS = 2**31 - 1


@dataclass(frozen=True)
class CpGs:
    """In order of chromosome name and position."""

    lengths: dict[str, int]
    """How many each chromosome has."""
    starts: NDArray[np.uint32]
    """Of the upper strand's C, from 0."""
    counts: NDArray[np.int32]
    """(CpGs, 4): methylated and all reads of the upper strand, then of the lower."""


def read_cpgs(path: str | os.PathLike[str]) -> CpGs:
    """The CpGs of a file, in any order. A strand that has no row has no reads."""
    file = TextFile(path)
    pieces = defaultdict(list)
    for rows in _cytosines(file):
        for (chrom,), piece in rows.partition_by("chrom", as_dict=True, include_key=False).items():
            pieces[str(chrom)].append(piece)
    paired = {chrom: _paired(file, pl.concat(pieces.pop(chrom))) for chrom in sorted(pieces)}
    if not any(counts.any() for _, counts in paired.values()):
        raise InputError.at(path, "no CpG has a read")
    starts, counts = map(np.concatenate, zip(*paired.values(), strict=True))
    for strand, reads in (("upper (+)", counts[:, 1]), ("lower (-)", counts[:, 3])):
        if not reads.any():
            raise InputError.at(path, f"the {strand} strand has no reads; were the strands merged?")
    return CpGs({chrom: len(own) for chrom, (own, _) in paired.items()}, starts, counts)


def _cytosines(file: TextFile) -> Iterator[pl.DataFrame]:
    """Batches of `chrom`, the CpG's `start`, `is_lower`, `methylated`, `reads` and `line`."""
    head = file.head(20)["text"]
    spaced = head.str.replace_all(_SEPARATORS, " ").str.strip_chars()
    kinds = (kind for kind, row in _FORMATS.items() if spaced.str.contains(f"^{row}").any())
    if (kind := next(kinds, None)) is None:
        wanted = "expected a Bismark CpG report or bedMethyl, with counts for each strand"
        raise InputError.at(file, wanted + looks_like(head) if len(head) else "it is empty")
    strand, start = pl.col("strand"), pl.col("start")
    for rows in _from_bismark(file) if kind == "bismark" else _from_bed_methyl(file):
        cause = "the strand is {strand!r}, but each strand needs counts of its own, under + and -"
        refuse_rows(file, rows, (strand != "+") & (strand != "-"), cause)
        refuse_rows(file, rows, pl.col("reads") > _MAX_READS, "{reads:,} reads are too many")
        rows = rows.with_columns(start - (strand == "-"), is_lower=strand == "-")
        outside = ~start.is_between(0, _LAST_START)
        refuse_rows(file, rows, outside, "the CpG would start outside the chromosome, at {start}")
        counts = pl.col("methylated", "reads").cast(pl.Int32)
        yield rows.select("chrom", start.cast(pl.UInt32), "is_lower", counts, "line")


def _from_bismark(file: TextFile) -> Iterator[pl.DataFrame]:
    methylated, unmethylated = pl.col("methylated"), pl.col("unmethylated")
    for rows in table_batches(file, _BISMARK):
        negative = (methylated < 0) | (unmethylated < 0)
        refuse_rows(file, rows, negative, "a count is negative: {methylated}, {unmethylated}")
        if not (rows["context"] == "CG").all():
            rows = rows.filter(pl.col("context").str.contains("(?i)^CP?G$").fill_null(True))
        yield rows.with_columns(start=pl.col("position") - 1, reads=methylated + unmethylated)


def _from_bed_methyl(file: TextFile) -> Iterator[pl.DataFrame]:
    coverage, percent = pl.col("coverage"), pl.col("percent")
    for rows in table_batches(file, _BED_METHYL):
        refuse_rows(file, rows, coverage < 0, "the coverage, {coverage}, is negative")
        refuse_rows(file, rows, ~percent.is_between(0, 100), "{percent} is not a percentage")
        yield rows.filter(~pl.col("name").str.contains(_NOT_METHYL_CPG)).with_columns(
            methylated=(coverage * percent / 100).round().fill_null(0),
            reads=coverage * percent.is_not_null(),
        )


def _paired(file: TextFile, rows: pl.DataFrame) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    key = pl.col("key")
    rows = rows.with_columns(key=2 * pl.col("start").cast(pl.Int64) + pl.col("is_lower"))
    if not rows["key"].is_sorted():
        rows = rows.sort(key, "line")
    cause = "this cytosine already has a row; add up the counts of separate runs first"
    refuse_rows(file, rows, key == key.shift(), cause)
    starts = rows["start"].to_numpy()
    opens = np.append(True, starts[1:] != starts[:-1])
    slots = 2 * (np.cumsum(opens) - 1) + rows["is_lower"].to_numpy()
    counts = np.zeros((2 * np.count_nonzero(opens), 2), np.int32)
    counts[slots, 0], counts[slots, 1] = rows["methylated"].to_numpy(), rows["reads"].to_numpy()
    return starts[opens], counts.reshape(-1, 4)
