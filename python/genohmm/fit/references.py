"""Cached arrays, as a worker on another machine reads them."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genohmm.cache import pieces
from genohmm.cache_files import map_of


class UnseenError(Exception):
    """This machine does not see a file of the cache as its owner does."""


class Reference(NamedTuple):
    """Where another process finds an array."""

    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    checksum: int  # a shared file system may lag behind

    @classmethod
    def to(cls, array: NDArray[Any]) -> Self | None:
        """None unless the array lies in one piece in a `visible` file."""
        pages = map_of(array)
        if not (pages and pages.file.path and array.size and array.flags.c_contiguous):
            return None
        with pages.file.writing():
            os.fsync(pages.file.stream)
        offset = array.ctypes.data - np.frombuffer(pages, np.uint8).ctypes.data
        return cls(pages.file.path, offset, array.dtype, array.shape, _checksum(array))

    def load(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self.offset)
            if file.readinto(array.data) == array.nbytes and _checksum(array) == self.checksum:
                return array
        raise UnseenError(self.path.parent)


def _checksum(array: NDArray[Any]) -> int:
    checksum = 0
    for piece in pieces(array):
        checksum = zlib.crc32(piece.data, checksum)
    return checksum
