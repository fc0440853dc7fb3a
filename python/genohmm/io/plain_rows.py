"""The rows of a table that a program wrote, which polars parses several times faster than lines."""

from collections.abc import Mapping

import polars as pl

from genohmm.io.layout import Column, Layout
from genohmm.io.lines import Block

TYPES = {str: pl.String(), int: pl.Int64(), float: pl.Float64()}
TOTAL = r'(?i:^"?(grand )?(totals?|sum):?"?([\s,;]|$))'
"""Starts the row that a spreadsheet adds below a table."""

_LEAST_BYTES = 1 << 16
_NEEDS_CLEANING = rf'^[\s#]|\s$|"|{TOTAL}'


def plain_rows(block: Block, layout: Layout, columns: Mapping[str, Column]) -> pl.DataFrame | None:
    """The block's rows, if none needs cleaning or a message."""
    # Only a whole number in every row tells the rows from blank lines and `track` lines.
    has_key = any(c.kind is int and not (c.optional or c.nullable) for c in columns.values())
    if not has_key or layout.separator == " " or len(block.text) < _LEAST_BYTES:
        return None
    width = block.text.count(layout.separator.encode(), 0, block.text.index(b"\n")) + 1
    names = {place: name for name, place in layout.positions.items()}
    if (
        max(names) >= width
        or layout.width not in (None, width)
        or len(names) < len(layout.positions)
    ):
        return None
    schema = {
        names.get(place, f" {place}"): TYPES[columns[names[place]].kind if place in names else str]
        for place in range(width)
    }
    try:
        rows = pl.read_csv(
            block.text,
            has_header=False,
            separator=layout.separator,
            quote_char=None,
            schema=schema,
            null_values="NA",
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if not _is_plain(rows, columns):
        return None
    absent = {n: pl.lit(None, TYPES[c.kind]) for n, c in columns.items() if n not in schema}
    return rows.with_columns(**absent).with_row_index("line", block.first).select(*columns, "line")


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
