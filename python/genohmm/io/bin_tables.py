"""Tables of one row a bin, headed by a line of cell and chromosome and a line of column names.

ChromHMM's binary, signal and posterior files are such tables.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genohmm._core import tables
from genohmm.errors import InputError
from genohmm.io.columns import Field, read_columns

MISSING = 2
"""In a binary file, a mark that is neither present nor absent."""


class Heading(NamedTuple):
    cell: str
    chromosome: str
    marks: list[str]
    lines: int
    """How many stand before the first row."""


@dataclass(frozen=True)
class BinTable:
    """One cell type's values along one chromosome."""

    cell: str
    chromosome: str
    columns: dict[str, NDArray[Any]]
    """Of one type: uint8 below 10, int32 or float64."""

    @property
    def bins(self) -> int:
        return len(next(iter(self.columns.values())))

    def file_name(self, kind: str) -> str:
        return f"{self.cell}_{self.chromosome}_{kind}.txt"


def tables_of(
    cell: str,
    marks: list[str],
    values: Mapping[str, Mapping[str, NDArray[Any]]],
    chromosomes: Iterable[str],
    missing: int,
) -> list[BinTable]:
    """Values by mark and chromosome, as tables. A mark without values is `missing` throughout."""

    def column(mark: str, chromosome: str) -> NDArray[Any]:
        if mark in values:
            return values[mark][chromosome]
        return np.full_like(next(iter(values.values()))[chromosome], missing)

    return [BinTable(cell, name, {m: column(m, name) for m in marks}) for name in chromosomes]


def by_file_name(tables: Iterable[BinTable], kind: str) -> dict[str, BinTable]:
    """Refuses cell `a_b` on chromosome `c` beside cell `a` on `b_c`."""
    named: dict[str, BinTable] = {}
    for table in tables:
        if (other := named.setdefault(name := table.file_name(kind), table)) is not table:
            raise InputError(f"{other.cell} and {table.cell} would share {name}; rename one")
    return named


def write_bin_tables(files: Mapping[Path, BinTable]) -> None:
    """Write the files in parallel, compressing those whose names end in `.gz`."""

    def heading(table: BinTable) -> str:
        return f"{table.cell}\t{table.chromosome}\n" + "\t".join(table.columns) + "\n"

    tables.write_bin_tables([(p, heading(t), list(t.columns.values())) for p, t in files.items()])


def find_tables(folder: Path, kind: str) -> dict[tuple[str, str], Path]:
    """The folder's files with `_kind` in their names, by cell and chromosome."""
    found: dict[tuple[str, str], Path] = {}
    for path in sorted(folder.iterdir()):
        if f"_{kind}" in path.name and not path.name.startswith(".") and path.is_file():
            cell, chromosome, *_ = read_heading(path)
            if (other := found.setdefault((cell, chromosome), path)) != path:
                raise InputError.at(path, f"{cell} {chromosome} is also in {other}")
    if not found:
        raise InputError.at(folder, f"no file there has _{kind} in its name")
    return found


def read_heading(path: Path) -> Heading:
    """What a table's first two lines say."""
    heading = Heading(*tables.read_heading(path))
    if len(set(heading.marks)) < len(heading.marks):
        raise InputError.at(path, "two columns have the same name", heading.lines)
    return heading


def read_bin_table(path: Path, dtype: DTypeLike) -> BinTable:
    """Read a table of numbers."""
    cell, chromosome, marks, skip = read_heading(path)
    fields = [Field(position, "number", mark) for position, mark in enumerate(marks)]
    columns, rows = read_columns(path, fields, skip=skip, whole=True)
    if not len(rows.lines):
        raise InputError.at(path, "it has no bins")
    if rows.lines[-1] != skip + len(rows.lines):
        gaps = np.diff(rows.lines.astype(np.int64), prepend=skip) > 1
        rows.refuse(gaps, "the line before this one has no values; is a bin lost?")
    named = zip(marks, columns, strict=True)
    return BinTable(cell, chromosome, {m: values.astype(dtype, copy=False) for m, values in named})
