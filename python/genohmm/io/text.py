"""The lines of a text file, however it was saved."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from genohmm.errors import InputError

_BATCH_LINES = 500_000
_BLANK = r'^[\s,;"]*$'
_BROWSER_LINE = r'^"?(track(\s*$|[\s,;].*=)|browser[\s,;]+(position|hide|dense|pack|squish|full))'

IS_COMMENT = pl.col("text").str.contains(r'^\s*"?#')


class TextFile:
    """A plain or gzipped file as rows of `line` (from 1) and `text`.

    Blank lines and a genome browser's `track` and `browser` lines are left out.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with self._reading():
            # polars would read a folder's files, and a pipe can be read only once.
            self.source = self.path.absolute() if self.path.is_file() else self.path.read_bytes()
        text = pl.col("text")
        self._lines = (
            pl.scan_lines(
                self.source, name="text", row_index_name="line", row_index_offset=1, glob=False
            )
            .with_columns(text.str.strip_prefix("\N{BYTE ORDER MARK}"))
            .filter(~text.str.contains(f"{_BLANK}|{_BROWSER_LINE}"))
        )

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def head(self, lines: int, *, comments: bool = False) -> pl.DataFrame:
        """The first lines."""
        with self._reading():
            head = (
                self._lines.filter(comments | ~IS_COMMENT).head(lines).collect(engine="streaming")
            )
        if head["text"].str.contains("\r[^\r]").any():
            raise InputError.at(self.path, "lines end in a bare CR; save it with LF or CRLF")
        return head

    def batches(self, *columns: pl.Expr, after: int = 0) -> Iterator[pl.DataFrame]:
        """The lines past line `after` that are not comments, with `columns` made from them."""
        lines = self._lines.filter(pl.col("line") > after, ~IS_COMMENT).with_columns(columns)
        with self._reading():
            yield from lines.collect_batches(chunk_size=_BATCH_LINES)

    def read(self) -> pl.DataFrame:
        """Every line that is not a comment."""
        return pl.concat([self.head(0), *self.batches()])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.ComputeError) as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
            if "utf8" in cause:
                cause = "it is not UTF-8 text; if it is a table, save it as UTF-8"
            raise InputError.at(self.path, cause) from None


def refuse_rows(path: str | os.PathLike[str], rows: pl.DataFrame, bad: pl.Expr, cause: str) -> None:
    """Raise for the first row that is `bad`. `cause` may name its columns, as in "{start}"."""
    # Filtering would first copy the whole table into aligned pieces.
    if rows.select(bad.any()).item() and (found := rows.filter(bad)).height:
        row = found.row(0, named=True)
        raise InputError.at(path, cause.format_map(row), row.get("line"))
