from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["read_columns", "read_heading", "write_bin_tables"]

def read_heading(path: str | PathLike[str]) -> tuple[str, str, list[str], int]: ...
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
