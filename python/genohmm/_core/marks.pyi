from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["read_binary_files"]

def read_binary_files(
    paths: Sequence[Path],
) -> list[tuple[str, str, list[str], NDArray[np.unsignedinteger[Any]], NDArray[np.uint8]]]: ...
