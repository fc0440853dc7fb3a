from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["first_lines", "read_columns", "write_bin_tables"]

def first_lines(path: str | PathLike[str], count: int) -> list[str]: ...
def read_columns(
    path: str | PathLike[str],
    columns: Sequence[tuple[int, str, str]],
    skip: int,
    width: int | None,
) -> tuple[list[Any], NDArray[np.uint64]]: ...
def write_bin_tables(
    tables: Sequence[
        tuple[str | PathLike[str], str, Sequence[NDArray[np.uint8 | np.int32 | np.float64]]]
    ],
) -> None: ...
