"""Finds a table's separator, header and first row from the columns that a reader wants."""

import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from genohmm.errors import InputError, InputWarning
from genohmm.io.text import TextFile
from genohmm.kinds import looks_like

_HEAD_LINES = 200
# In order of preference. A space stands for any run of white space.
SEPARATORS = "\t;, "
# Also 100 000, so that it is refused, and not taken for two fields.
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(\s\d{3})*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Column:
    """A column that a reader wants."""

    kind: type[str] | type[int] | type[float]
    names: tuple[str, ...] = ()
    """What a header may call it, in any letter case. By default, its name in the result."""
    position: int | None = None
    """Its place, from 0, in a file without a header."""
    optional: bool = False
    """Whether the file, or a row, may lack it."""
    nullable: bool = False
    """Whether a value may be empty, `NA` or the like. An optional column's always may."""


@dataclass(frozen=True)
class Layout:
    """How a file holds the wanted columns."""

    separator: str
    positions: dict[str, int]
    """Of the columns that it has."""
    preamble: int
    """The number of the last line before the rows."""
    width: int | None = None
    """How many fields the header allows, if there is one."""


def split(separator: str, *, quoted: bool = True) -> pl.Expr:
    """Each line's `fields`, still with their quotes and padding. Not `quoted` is much faster."""
    text = pl.col("text")
    if separator == " ":
        fields = text.str.extract_all(r'"[^"]*"|\S+')
    elif quoted:
        field = f'(?: *"(?:[^"]|"")*" *|[^{separator}]*){separator}'
        ended = (text + separator).str.extract_all(field)
        fields = ended.list.eval(pl.element().str.strip_suffix(separator))
    else:
        fields = text.str.split(separator)
    return fields.alias("fields")


def unquoted(fields: pl.Expr) -> pl.Expr:
    """Fields without padding or enclosing quotes."""
    bare = fields.str.strip_chars()
    inner = bare.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    is_quoted = bare.str.starts_with('"') & bare.str.ends_with('"')
    return pl.when(is_quoted).then(inner.str.strip_chars()).otherwise(bare)


def find_layout(file: TextFile, columns: Mapping[str, Column]) -> Layout:
    """By the header that names the columns; else by position, where they all have one."""
    body = file.head(_HEAD_LINES)
    head = pl.concat([file.head(_HEAD_LINES, comments=True), body]).unique("line").sort("line")
    body_lines = set(body["line"])
    rows = {separator: _rows(head, separator) for separator in SEPARATORS}
    data = {s: {n: row for n, row in rows[s].items() if n in body_lines} for s in SEPARATORS}
    for separator in SEPARATORS:
        # A header may be a comment, but a comment that a header follows is not one.
        for candidates in (data[separator], rows[separator]):
            for line, row in candidates.items():
                if positions := _named(file, line, row, columns):
                    below = [fields for n, fields in data[separator].items() if n > line]
                    if not below or any(len(fields) > 1 for fields in below) or len(row) == 1:
                        return _under_header(separator, positions, line, row, below)

    needed = {name: column for name, column in columns.items() if not column.optional}
    if any(column.position is None for column in needed.values()):
        raise _no_header(file, body, data, needed)
    fitting = {s: _count_fitting(data[s].values(), s, needed) for s in SEPARATORS}
    # The words of a title may fit too, so the best count need not win.
    good = (s for s, count in fitting.items() if 2 * count > max(fitting.values()))
    separator = next(good, None) or _likeliest(data)
    found = list(data[separator].values())
    if found and not _fits(found[0], needed):
        kind = looks_like(body["text"])
        if kind or not any(_is_data(row, needed) for row in found):
            raise InputError.at(file.path, f"expected the columns {', '.join(needed)}{kind}")
    positions = {name: c.position for name, c in columns.items() if c.position is not None}
    return Layout(separator, positions, _skip_titles(file, data[separator], needed))


def find_header(file: TextFile, columns: Mapping[str, Column]) -> list[str]:
    """Every name in the header that has these `columns`. The file must have a header."""
    layout = find_layout(file, columns)
    header = file.head(layout.preamble, comments=True).filter(pl.col("line") == layout.preamble)
    return [name.lstrip("# ") for name in _rows(header, layout.separator)[layout.preamble]]


def _rows(lines: pl.DataFrame, separator: str) -> dict[int, list[str]]:
    return dict(lines.select("line", split(separator).list.eval(unquoted(pl.element()))).rows())


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.lstrip("# ").casefold())


def _places(row: list[str], name: str, column: Column) -> list[int]:
    """Where a header has the first of the column's names that it has; exact spelling first."""
    for wanted in column.names or (name,):
        exact = [i for i, field in enumerate(row) if field == wanted]
        if places := exact or [i for i, field in enumerate(row) if _key(field) == _key(wanted)]:
            return places
    return []


def _named(
    file: TextFile, line: int, row: list[str], columns: Mapping[str, Column]
) -> dict[str, int]:
    """The columns' positions, if this row is their header."""
    if not all(column.optional or _places(row, name, column) for name, column in columns.items()):
        return {}
    places = {name: _places(row, name, column) for name, column in columns.items()}
    for found in places.values():
        if len(found) > 1:
            raise InputError.at(file.path, f"two columns are named {row[found[0]]}", line)
    return {name: found[0] for name, found in places.items() if found}


def _under_header(
    separator: str, positions: dict[str, int], line: int, header: list[str], below: list[list[str]]
) -> Layout:
    # R writes row names without a heading. With commas, a decimal comma would look the same.
    named_rows = (
        separator != ","
        and all(len(row) == len(header) + 1 and row[-1] for row in below)
        and all(row[0].isdigit() for row in below)
        and len({row[0] for row in below}) == len(below) > 1
    )
    shifted = {name: position + named_rows for name, position in positions.items()}
    return Layout(separator, shifted, line, len(header) + named_rows)


def _numbers(row: list[str], needed: Mapping[str, Column]) -> list[bool]:
    """For each numeric column, whether the row has a number there."""
    places = (c.position or 0 for c in needed.values() if c.kind is not str and not c.nullable)
    return [place < len(row) and bool(_NUMBER.fullmatch(row[place])) for place in places]


def _fits(row: list[str], needed: Mapping[str, Column]) -> bool:
    wide_enough = all((column.position or 0) < len(row) for column in needed.values())
    return wide_enough and all(_numbers(row, needed))


def _count_fitting(rows: Iterable[list[str]], separator: str, needed: Mapping[str, Column]) -> int:
    def is_spaced(row: list[str]) -> bool:
        """Split at the commas of its colour, a row between spaces seems to have coordinates."""
        words = row[0].split()
        return separator == "," and len(words) > 2 and any(_numbers(words, needed))

    return sum(_fits(row, needed) and not is_spaced(row) for row in rows)


def _is_data(row: list[str], needed: Mapping[str, Column]) -> bool:
    """Whether it is a row of the table, even a damaged one, rather than a title."""
    numbers = _numbers(row, needed)
    return (
        any(numbers)
        if numbers
        else len([field for field in row if field]) > 1 or _fits(row, needed)
    )


def _skip_titles(file: TextFile, rows: dict[int, list[str]], needed: Mapping[str, Column]) -> int:
    preamble = 0
    for line, row in rows.items():
        if _is_data(row, needed):
            break
        preamble = line
    if preamble:
        message = f"{file.path}: took the text up to line {preamble} for a title"
        warnings.warn(message, InputWarning, stacklevel=1)
    return preamble


def _likeliest(data: Mapping[str, dict[int, list[str]]]) -> str:
    return max(SEPARATORS, key=lambda s: sum(len(row) > 1 for row in data[s].values()))


def _no_header(
    file: TextFile,
    body: pl.DataFrame,
    data: Mapping[str, dict[int, list[str]]],
    needed: Mapping[str, Column],
) -> InputError:
    if body.is_empty():
        return InputError.at(file.path, "it is empty")
    rows = data[_likeliest(data)]
    absent = {
        line: [(c.names or (name,))[0] for name, c in needed.items() if not _places(row, name, c)]
        for line, row in rows.items()
    }
    line = min(absent, key=lambda line: len(absent[line]))
    has = ", ".join(field[:40] for field in rows[line][:30])
    cause = f"no column is named {' or '.join(absent[line])}; the header has {has}"
    return InputError.at(file.path, cause + looks_like(body["text"]), line)
