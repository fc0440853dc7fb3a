"""Tables as people save them, to and from polars."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from genohmm.errors import InputError
from genohmm.io.layout import Column, Layout, find_layout, split, unquoted
from genohmm.io.names import FORMULA, as_text
from genohmm.io.plain_rows import TOTAL, TYPES, plain_rows
from genohmm.io.text import TextFile, refuse_rows, rows_of

__all__ = ["Column", "parse_numbers", "read_table", "table_batches", "write_table"]

_MISSING_NUMBERS = ["", ".", "na", "n/a", "#n/a", "nan", "null", "none"]
_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def read_table(path: str | os.PathLike[str], columns: Mapping[str, Column]) -> pl.DataFrame:
    """The wanted columns, in file order, and each row's `line` for later messages.

    Fields may be separated by tabs, semicolons, commas or spaces, and be quoted. Missing values
    are null; so is all of an optional column that the file lacks.
    """
    schema = {name: TYPES[column.kind] for name, column in columns.items()}
    empty = pl.DataFrame(schema={**schema, "line": pl.get_index_type()})
    return pl.concat([empty, *table_batches(path, columns)])


def table_batches(
    path: str | os.PathLike[str], columns: Mapping[str, Column]
) -> Iterator[pl.DataFrame]:
    """`read_table` in pieces of bounded size."""
    file = path if isinstance(path, TextFile) else TextFile(path)
    layout = find_layout(file, columns)
    numbers = {name: _NumberParser(file.path, name, column) for name, column in columns.items()}
    for block in file.blocks(after=layout.preamble):
        if (rows := plain_rows(block, layout, columns)) is not None:
            yield rows
            continue
        lines = rows_of(block, split(layout.separator, quoted=False))
        if "chrom" in layout.positions:
            lines = lines.filter(~_is_total(layout.positions["chrom"]))
        fields = _fields(file.path, lines, layout, columns)
        yield fields.with_columns(
            _text(file.path, fields, name, column) if column.kind is str else numbers[name](fields)
            for name, column in columns.items()
        )


def parse_numbers(
    path: str | os.PathLike[str], rows: pl.DataFrame, columns: Mapping[str, Column]
) -> pl.DataFrame:
    """`rows`, which have a `line`, with these columns of text parsed as in `read_table`."""
    return rows.with_columns(_NumberParser(Path(path), *column)(rows) for column in columns.items())


def write_table(path: str | os.PathLike[str], table: pl.DataFrame | Iterable[pl.DataFrame]) -> None:
    """Write a table, or its blocks of rows, as TSV in which no name can act as a formula."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    with Path(path).open("wb") as file:
        for number, block in enumerate([table] if isinstance(table, pl.DataFrame) else table):
            safe = block.with_columns(text.str.replace(FORMULA, "'$0")).rename(as_text)
            safe.write_csv(file, separator="\t", null_value="NA", include_header=number == 0)


def _is_total(chrom_place: int) -> pl.Expr:
    """A sample or a probe may be called Total, but then its row has a chromosome."""
    is_total = pl.col("text").str.contains(TOTAL)
    if chrom_place == 0:
        return is_total
    chrom = pl.col("fields").list.get(chrom_place, null_on_oob=True)
    return is_total & (chrom.fill_null("").str.strip_chars(' "') == "")


def _fields(
    path: Path, lines: pl.DataFrame, layout: Layout, columns: Mapping[str, Column]
) -> pl.DataFrame:
    """The wanted fields of each line, as text."""
    fields = pl.col("fields")
    quoted = lines["text"].str.contains('"', literal=True).any()
    if quoted:
        lines = lines.with_columns(split(layout.separator))
    if layout.width is not None:
        long = lines.filter(fields.list.len() > layout.width)
        extra = fields.list.slice(layout.width).list.join("").str.strip_chars(' "') != ""
        refuse_rows(path, long, extra, f"it has more fields than the header's {layout.width}")

    def field(name: str) -> pl.Expr:
        if name not in layout.positions:
            return pl.lit(None, pl.String)
        text = fields.list.get(layout.positions[name], null_on_oob=True)
        return unquoted(text) if quoted else text

    picked = lines.select(*(field(name).alias(name) for name in columns), "line")
    for name, column in columns.items():
        if not column.optional and picked[name].has_nulls():
            line = picked.filter(picked[name].is_null())["line"][0]
            raise InputError.at(path, f"the row ends before its {_label(name, column)}", line)
    return picked


def _label(name: str, column: Column) -> str:
    return column.names[0] if len(column.names) == 1 else name


def _text(path: Path, fields: pl.DataFrame, name: str, column: Column) -> pl.Series:
    text = fields[name].str.strip_chars()
    if not (empty := text == "").any():
        return text
    if not (column.optional or column.nullable):
        line = fields["line"].filter(empty)[0]
        raise InputError.at(path, f"{_label(name, column)} is empty", line)
    return text.replace("", None)


class _NumberParser:
    """Parses one column, batch after batch."""

    def __init__(self, path: Path, name: str, column: Column) -> None:
        self.path, self.name, self.column = path, name, column
        self.has_decimal_commas = False

    def __call__(self, fields: pl.DataFrame) -> pl.Series:
        text = fields[self.name]
        numbers = text.cast(TYPES[self.column.kind], strict=False)
        odd = (text.is_not_null() & ~numbers.is_finite().fill_null(False)).arg_true()
        if odd.is_empty():
            return numbers
        rows = fields[odd].select("line", text=pl.col(self.name).str.strip_chars())
        return numbers.scatter(odd, self._parse_odd(rows).cast(numbers.dtype))

    def _parse_odd(self, rows: pl.DataFrame) -> pl.Series:
        """Missing values, padding, decimal commas, and whole numbers such as R's 1e+05."""
        text, number = pl.col("text"), pl.col("number")
        rows = rows.with_columns(
            number=text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False),
            label=pl.lit(_label(self.name, self.column)),
        )
        missing = text.str.to_lowercase().is_in(_MISSING_NUMBERS)
        if not (self.column.nullable or self.column.optional):
            refuse_rows(self.path, rows, missing, "{label} is missing")
        valid, wanted = number.is_finite(), "a finite number"
        doubtful = text.str.contains(_MAYBE_THOUSANDS)
        if self.column.kind is int:
            valid, wanted = (number == number.round()) & (number.abs() < 2**53), "a whole number"
        else:
            comma = text.str.contains(",", literal=True)
            self.has_decimal_commas |= not rows.filter(comma & ~doubtful).is_empty()
            doubtful &= comma & pl.lit(not self.has_decimal_commas)
        cause = "{label} {text!r} may be a decimal or thousands; write it without separators"
        refuse_rows(self.path, rows, doubtful, cause)
        invalid = ~missing & ~valid.fill_null(False)
        refuse_rows(self.path, rows, invalid, "{label} {text!r:.60} is not " + wanted)
        return rows["number"].fill_nan(None)
