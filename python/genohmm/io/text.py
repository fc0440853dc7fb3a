"""The lines of a text file as polars tables."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from genohmm.errors import InputError
from genohmm.io.lines import BLANK, Block, blocks

_BLOCK_BYTES = 1 << 23
_BROWSER_LINE = r'^"?(track(\s*$|[\s,;].*=)|browser[\s,;]+(position|hide|dense|pack|squish|full))'
_NO_LINES = pl.DataFrame(schema={"line": pl.get_index_type(), "text": pl.String})

IS_COMMENT = pl.col("text").str.contains(r'^\s*"?#')


class TextFile:
    """A file as rows of `line` (from 1) and `text`.

    Blank lines and a genome browser's `track` and `browser` lines are left out.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        # A pipe can be read only once.
        self._kept = None if self.path.is_file() else list(blocks(path, _BLOCK_BYTES))
        self._unseen = iter(blocks(path) if self._kept is None else self._kept)
        self._start = _NO_LINES.with_columns(is_comment=IS_COMMENT)

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def head(self, lines: int, *, comments: bool = False) -> pl.DataFrame:
        """The first lines."""
        while True:
            found = self._start if comments else self._start.filter(~self._start["is_comment"])
            if found.height >= lines or (block := next(self._unseen, None)) is None:
                return found.head(lines).drop("is_comment")
            more = _lines(block).with_columns(is_comment=IS_COMMENT).collect()
            self._start = pl.concat([self._start, more])

    def blocks(self, after: int = 0) -> Iterator[Block]:
        """The text past line `after`. The next block is read while the caller parses this one."""
        source = iter(blocks(self.path, _BLOCK_BYTES) if self._kept is None else self._kept)
        with ThreadPoolExecutor(1) as reader:
            block = next(source, None)
            while block:
                coming = reader.submit(lambda: next(source, None))
                if (passed := after + 1 - block.first) > 0:
                    block = Block(after + 1, block.text.split(b"\n", passed)[-1])
                if block.text:
                    yield block
                block = coming.result()

    def batches(self, *columns: pl.Expr, after: int = 0) -> Iterator[pl.DataFrame]:
        """The `rows_of` each of its `blocks`."""
        return (rows_of(block, *columns) for block in self.blocks(after))

    def read(self) -> pl.DataFrame:
        """Every line that is not a comment."""
        return pl.concat([_NO_LINES, *self.batches()])


def rows_of(block: Block, *columns: pl.Expr) -> pl.DataFrame:
    """Its lines that are not comments, with `columns` made from them."""
    return _lines(block).filter(~IS_COMMENT).with_columns(columns).collect()


def _lines(block: Block) -> pl.LazyFrame:
    # The blank line keeps polars from taking a block's first bytes for a sign of compression.
    lines = pl.scan_lines(
        b"\n" + block.text, name="text", row_index_name="line", row_index_offset=block.first - 1
    )
    return lines.filter(~pl.col("text").str.contains(f"{BLANK}|{_BROWSER_LINE}"))


def refuse_rows(path: str | os.PathLike[str], rows: pl.DataFrame, bad: pl.Expr, cause: str) -> None:
    """Raise for the first row that is `bad`. `cause` may name its columns, as in "{start}"."""
    # Filtering would first copy the whole table into aligned pieces.
    if rows.select(bad.any()).item() and (found := rows.filter(bad)).height:
        row = found.row(0, named=True)
        raise InputError.at(path, cause.format_map(row), row.get("line"))
