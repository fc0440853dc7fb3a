"""Columns of machine-written tables as numpy arrays, in less time than polars needs to load."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm._core import tables
from genohmm.errors import InputError


class Field(NamedTuple):
    """A column to read."""

    position: int
    kind: Literal["integer", "number", "name"]
    meaning: str
    """Names it in messages."""


class Names(NamedTuple):
    """A column of text: each row is `names[code]`."""

    codes: NDArray[np.uint32]
    names: list[str]

    def take(self, rows: NDArray[Any]) -> "Names":
        """The rows at these indices, or where this mask is true."""
        return Names(self.codes[rows], self.names)


@dataclass(frozen=True)
class Rows:
    """Where a table's rows came from."""

    path: str | os.PathLike[str]
    lines: NDArray[np.uint64]

    def refuse(self, bad: NDArray[np.bool_], cause: str, *columns: Any) -> None:
        """Raise for the first `bad` row; its values in `columns` fill the braces of `cause`."""
        if bad.any():
            row = bad.argmax()
            values = (c.names[c.codes[row]] if isinstance(c, Names) else c[row] for c in columns)
            raise InputError.at(self.path, cause.format(*values), int(self.lines[row]))


def read_columns(
    path: str | os.PathLike[str], fields: Sequence[Field], *, skip: int = 0, whole: bool = False
) -> tuple[list[Any], Rows]:
    """Each field's int64 or float64 array, or `Names`, from the lines after the first `skip`.

    Names are in order of first appearance. With `whole`, a row must hold nothing else.
    """
    columns, lines = tables.read_columns(path, fields, skip, len(fields) if whole else None)
    return [Names(*c) if isinstance(c, tuple) else c for c in columns], Rows(path, lines)
