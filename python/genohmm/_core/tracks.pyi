from collections.abc import Sequence
from pathlib import Path
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["BigWigWriter", "bed_text", "bigwig_sizes", "bigwig_values"]

@final
class BigWigWriter:
    def __new__(cls, path: Path, sizes: Sequence[tuple[str, int]]) -> Self: ...
    def add(
        self,
        chrom: str,
        starts: NDArray[np.uint32],
        ends: NDArray[np.uint32],
        values: NDArray[np.float32],
    ) -> None: ...
    def finish(self) -> None: ...

def bigwig_sizes(path: Path) -> list[tuple[str, int]]: ...
def bigwig_values(
    path: Path, chroms: Sequence[str], start: int, end: int
) -> list[tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]]: ...
def bed_text(
    chrom: str,
    borders: NDArray[np.int64],
    states: NDArray[np.uint16],
    scores: NDArray[np.uint16] | None,
    names: Sequence[str],
) -> bytes: ...
