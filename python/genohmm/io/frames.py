"""polars and pandas tables in place of files."""

import functools
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from genohmm.errors import InputError

if TYPE_CHECKING:
    import polars as pl

P = ParamSpec("P")
R = TypeVar("R")

_TABLE_TYPES = (("polars", "DataFrame"), ("polars", "LazyFrame"), ("pandas", "DataFrame"))


def takes_tables(method: Callable[P, R]) -> Callable[P, R]:
    """Let a method take a data frame wherever it takes the path of a table.

    The frame goes through a temporary file, so it gets the very checks that the file would.
    """

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> R:
        if not any(map(_holds_table, [*args, *kwargs.values()])):
            return method(*args, **kwargs)
        given = dict(zip(inspect.signature(method).parameters, args, strict=False))
        with tempfile.TemporaryDirectory(prefix="genohmm-") as place:
            folder = Path(place)
            files = [_as_file(value, folder / name) for name, value in given.items()]
            options = {name: _as_file(value, folder / name) for name, value in kwargs.items()}
            try:
                return method(*files, *args[len(files) :], **options)
            except InputError as error:
                if place not in str(error):
                    raise
                raise InputError(str(error).replace(place + os.sep, "the table ")) from None

    return call


def _is_table(value: object) -> bool:
    # A library that has not been imported cannot have made the value.
    return any(
        isinstance(value, getattr(sys.modules[library], kind))
        for library, kind in _TABLE_TYPES
        if library in sys.modules
    )


def _holds_table(value: object) -> bool:
    return any(map(_is_table, value if isinstance(value, list | tuple) else [value]))


def _as_file(value: Any, path: Path) -> Any:
    """`path` is named after the parameter."""
    if not _holds_table(value):
        return value
    if not _is_table(value):
        return [_as_file(v, path.with_name(f"{path.name}_{n}")) for n, v in enumerate(value, 1)]
    table = _as_polars(value)
    _write(_in_segment_order(table) if path.name.startswith("segments") else table, path)
    if path.name == "sample_sheet":
        from genohmm.io.sample_sheet import with_absolute_paths

        _write(with_absolute_paths(path), path)
    return path


def _write(table: "pl.DataFrame", path: Path) -> None:
    import polars as pl

    flat = table.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(","))
    # Both libraries number the columns of a file that has no header.
    has_names = not all(name.removeprefix("column_").isdigit() for name in table.columns)
    flat.drop(pl.selectors.nested()).write_csv(path, separator="\t", include_header=has_names)


def _in_segment_order(table: "pl.DataFrame") -> "pl.DataFrame":
    """A file of segments is read by position, but a frame's columns are known by name."""
    own = {name.lower(): name for name in table.columns}
    wanted = ["chrom", "start", "end", "state" if "state" in own else "name"]
    return table.select(own[name] for name in wanted) if own.keys() >= set(wanted) else table


def _as_polars(table: Any) -> "pl.DataFrame":
    import polars as pl

    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    # polars.from_pandas would need pyarrow for text.
    if levels := [name for name in table.index.names if name and name not in table.columns]:
        table = table.reset_index(levels)
    if table.columns.has_duplicates:
        raise InputError("a table has two columns of one name")
    return pl.DataFrame(_series(str(name), column) for name, column in table.items())


def _series(name: str, column: Any) -> "pl.Series":
    import polars as pl

    if (values := column.to_numpy()).dtype.kind in "iuf":
        return pl.Series(name, values)
    return pl.Series(name, column.astype("string").fillna("").tolist(), pl.String).replace("", None)
