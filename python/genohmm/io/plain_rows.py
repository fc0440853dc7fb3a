"""The rows of a table that a program wrote, which polars parses several times faster than lines."""

from collections.abc import Generator, Mapping

import polars as pl

from genohmm.io.layout import Column, Layout
from genohmm.io.text import TextFile

TYPES = {str: pl.String(), int: pl.Int64(), float: pl.Float64()}

_LEAST_BYTES = 1 << 16
_BATCH_ROWS = 1_000_000
_NEEDS_CLEANING = r'^[\s#\x{feff}]|\s$|"'


def plain_batches(
    file: TextFile, layout: Layout, columns: Mapping[str, Column]
) -> Generator[pl.DataFrame, None, int | None]:
    """Yield batches as long as they need no cleaning and no message.

    Returns the last line that is dealt with, or `None` at the end of the file.
    """
    done = layout.preamble
    # Only a whole number in every row tells the rows from blank lines and `track` lines.
    has_key = any(c.kind is int and not (c.optional or c.nullable) for c in columns.values())
    if not has_key or layout.separator == " " or file.path.stat().st_size < _LEAST_BYTES:
        return done
    head = file.head(done + 1).filter(pl.col("line") > done)
    if head.is_empty():
        return done
    first, text = head.row(0)
    width = text.count(layout.separator) + 1
    names = {place: name for name, place in layout.positions.items()}
    if (
        max(names) >= width
        or layout.width not in (None, width)
        or len(names) < len(layout.positions)
    ):
        return done
    schema = {
        names.get(place, f" {place}"): TYPES[columns[names[place]].kind if place in names else str]
        for place in range(width)
    }
    rows = pl.scan_csv(
        file.source,
        has_header=False,
        separator=layout.separator,
        quote_char=None,
        skip_lines=first - 1,
        schema=schema,
        null_values="NA",
        row_index_name="line",
        row_index_offset=first,
        glob=False,
    )
    absent = {n: pl.lit(None, TYPES[c.kind]) for n, c in columns.items() if n not in schema}
    try:
        for batch in rows.collect_batches(chunk_size=_BATCH_ROWS):
            if not _is_plain(batch.drop("line"), columns):
                return done
            yield batch.with_columns(**absent).select(*columns, "line")
            done = batch["line"][-1]
    except (pl.exceptions.PolarsError, OSError):
        return done
    return None


def _is_plain(batch: pl.DataFrame, columns: Mapping[str, Column]) -> bool:
    # A row that ends early looks like one with missing values, but for its last.
    if batch[:, -1].has_nulls():
        return False
    for values in batch:
        column = columns.get(values.name)
        if column and values.has_nulls() and (column.kind is str or not column.nullable):
            return False
        if values.dtype == pl.Float64 and not values.is_finite().all():
            return False
    texts = batch.select(pl.col(pl.String).unique().str.contains(_NEEDS_CLEANING).any())
    return not any(values.item() for values in texts)
