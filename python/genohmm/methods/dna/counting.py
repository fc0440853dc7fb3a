"""Word counts of sequence files: in total, per record or per interval."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.frames import takes_tables
from genohmm.io.sequences import SequenceFile, SequencePaths, path_list, read_records
from genohmm.progress import Progress, silent
from genohmm.signal.words import (
    Counts,
    check_table_size,
    count_words,
    count_words_in,
    next_letter_probs,
    with_both_strands,
    zero_counts,
)

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class WordCounts(Result):
    """Counts of the words of `k` letters, in a, c, g, t order."""

    k: int
    counts: Counts
    """(4**k,) in total, else (rows, 4**k)."""
    rows: pl.DataFrame | None = None
    """The `chrom`, `start`, `end` and `name` of each record or interval, in file order."""

    @property
    def totals(self) -> Counts:
        """(4**k,), over all rows."""
        return self.counts if self.rows is None else self.counts.sum(axis=0)

    def markov_probs(self) -> NDArray[np.float64]:
        """The chain of order k - 1 that the totals imply: (4**(k-1), 4), a state of `Markov`."""
        return next_letter_probs(self.totals)


@takes_tables
def count(
    files: SequencePaths,
    k: int,
    *,
    both_strands: bool = False,
    per_record: bool = False,
    intervals: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> WordCounts:
    """Count the words of `k` letters in FASTA, GenBank or EMBL files.

    No word spans an N, another IUPAC code, or the end of a record or of one of the `intervals`
    (a BED file). `both_strands` adds the words of the reverse complement.
    """
    paths, rows = path_list(files), None
    if per_record and intervals is not None:
        raise InputError("count per record or per interval, not both")
    progress("Counting", 0)
    if per_record:
        counts, rows = _per_record(paths, k)
    elif intervals is not None:
        counts, rows = _per_interval(paths, k, intervals)
    else:
        counts = zero_counts(k)
        for done, path in enumerate(paths, 1):
            SequenceFile(path).count_words_into(counts)
            progress("Counting", done / len(paths))
    if not counts.any():
        source = intervals or ", ".join(map(str, paths))
        raise InputError(f"{source}: no word to count; nowhere are {k} bases in a row without N")
    return WordCounts(k, with_both_strands(counts) if both_strands else counts, rows)


def _per_record(paths: Sequence[os.PathLike[str]], k: int) -> tuple[Counts, pl.DataFrame]:
    import polars as pl

    sizes: dict[str, int] = {}
    counts: list[Counts] = []
    for record in read_records(paths):
        check_table_size(k, len(counts) + 1)
        sizes[record.name] = len(record.symbols)
        counts.append(count_words(record, k))
    rows = pl.DataFrame({"chrom": list(sizes), "end": list(sizes.values())})
    rows = rows.select("chrom", start=pl.lit(0, pl.Int64), end="end", name="chrom")
    return np.stack(counts), rows


def _per_interval(
    paths: Sequence[os.PathLike[str]], k: int, bed: str | os.PathLike[str]
) -> tuple[Counts, pl.DataFrame]:
    from genohmm.io.intervals import NAME, on_genome, read_bed

    rows = read_bed(bed, name=NAME).sort("line").with_row_index("row")
    if rows.is_empty():
        raise InputError.at(bed, "it has no interval")
    by_record = rows.partition_by("chrom", as_dict=True)
    sizes, counts = {}, zero_counts(k, len(rows))
    for record in read_records(paths):
        length = sizes[record.name] = len(record.symbols)
        spans = by_record.get((record.name,))
        # Intervals past the end are refused below.
        if spans is not None and (spans["end"] <= length).all():
            counts[spans["row"]] = count_words_in(record, spans["start"], spans["end"], k)
    kept = on_genome(bed, rows, sizes, ", ".join(map(str, paths)))
    return counts if len(kept) == len(rows) else counts[kept["row"]], kept.drop("row", "line")
