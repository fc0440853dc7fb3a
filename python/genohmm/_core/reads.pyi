from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

__all__ = ["count", "declared_lengths", "extents", "poisson_calls"]

def declared_lengths(path: str | PathLike[str]) -> list[tuple[str, int]]: ...
def extents(path: str | PathLike[str]) -> list[tuple[str, int]]: ...
def count(
    pools: Sequence[Sequence[str | PathLike[str]]],
    chromosomes: Sequence[tuple[str, int, int]],
    counting: object,
) -> list[tuple[list[NDArray[np.int32]], list[tuple[list[tuple[str, int]], dict[str, int]]]]]: ...
def poisson_calls(
    sequences: Sequence[tuple[NDArray[np.float32], NDArray[np.float32] | None]], threshold: object
) -> list[NDArray[np.uint8]]: ...
