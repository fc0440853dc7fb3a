"""The files of `dna count`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np

from genohmm.methods.dna.counting import WordCounts
from genohmm.report.folder import OutputFolder
from genohmm.signal.words import spell_words

if TYPE_CHECKING:
    import polars as pl

CountFormat = Literal["tsv", "npy"]

_LINES_A_BLOCK = 1 << 19


def write_counts(
    result: WordCounts, folder: OutputFolder, *, format: CountFormat = "tsv", markov: bool = False
) -> str:
    """Write counts.tsv or counts.npy and, if asked, the Markov chain that they imply."""
    if format == "npy":
        np.save(folder.path("counts.npy"), result.counts)
    # Total counts as an array need no table, and importing polars takes longer than counting.
    if format == "tsv" or result.rows is not None or markov:
        _write_tables(result, folder, format, markov)
    words, distinct = int(result.counts.sum()), int(np.count_nonzero(result.totals))
    folder.summary.update(words=words, distinct_words=distinct)
    return f"Counted {words:,} words of {result.k} letters, {distinct:,} of them distinct."


def _write_tables(
    result: WordCounts, folder: OutputFolder, format: CountFormat, markov: bool
) -> None:
    from genohmm.io.tables import write_table

    if format == "tsv":
        write_table(folder.path("counts.tsv"), _count_lines(result))
    elif result.rows is not None:
        write_table(folder.path("rows.tsv"), result.rows)
    if markov:
        write_table(folder.path("markov.tsv"), _markov_lines(result))


def _blocks(lines: int) -> Iterator[np.ndarray]:
    for start in range(0, lines, _LINES_A_BLOCK):
        yield np.arange(start, min(start + _LINES_A_BLOCK, lines))


def _count_lines(result: WordCounts) -> Iterator[pl.DataFrame]:
    import polars as pl

    for cells in _blocks(result.counts.size):
        rows, words = np.divmod(cells, 4**result.k)
        lines = pl.DataFrame(
            {"word": spell_words(words, result.k), "count": result.counts.take(cells)}
        ).cast({"word": pl.String})
        yield lines if result.rows is None else result.rows[rows].hstack(lines)


def _markov_lines(result: WordCounts) -> Iterator[pl.DataFrame]:
    import polars as pl

    probs, order = result.markov_probs(), result.k - 1
    for contexts in _blocks(len(probs)):
        spelled = spell_words(contexts, order) if order else ["."]
        columns = {"context": spelled} | dict(zip("acgt", probs[contexts].T, strict=True))
        yield pl.DataFrame(columns).cast({"context": pl.String})
