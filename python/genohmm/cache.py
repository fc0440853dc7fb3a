"""Large arrays, kept in temporary files and mapped into memory.

They are ordinary read-only arrays. The pages that have been read count as our memory until
`release`, so a loop over large data goes through `paged`.
"""

import mmap
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from genohmm.cache_files import File, Map, map_of, maps

T = TypeVar("T")
A = TypeVar("A", bound=NDArray[Any])

MEMORY_BYTES = 1 << 26  # so much of what is kept stays in memory
PIECE_BYTES = 1 << 23
_LEAST_SHELF_BYTES = 1 << 28
_ALIGNMENT = 64


class _Shelf:
    """Puts many arrays in few files, since each costs descriptors."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._in_memory = 0
        self._last: weakref.ref[Map] | None = None

    def keep(self, array: A) -> A:
        with self._lock:
            if self._in_memory + array.nbytes <= MEMORY_BYTES:
                self._count(array.nbytes)
                weakref.finalize(array, self._count, -array.nbytes)
                return array
            if pages := self._last and self._last():
                pages.file.size += -pages.file.size % _ALIGNMENT
            if not pages or pages.file.size + array.nbytes > len(pages):
                size = max(array.nbytes, _LEAST_SHELF_BYTES, sum(map(len, maps)) // 4)
                pages = File().mapped(size)
                self._last = weakref.ref(pages)
            offset = pages.file.size
            pages.file.append(pieces(array))
            return np.ndarray(array.shape, array.dtype, pages, offset)  # type: ignore[return-value]

    def _count(self, change: int) -> None:
        with self._lock:
            self._in_memory += change

    def forget(self) -> None:
        """A forked child must not write where its parent does."""
        self._lock, self._last = threading.RLock(), None


_shelf = _Shelf()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_shelf.forget)


def keep(array: A) -> A:
    """An equal array, which takes no memory once much has been kept."""
    return array if not array.size or holds(array) else _shelf.keep(array)


class Spool:
    """An array that grows along its first axis, in a file once it is large."""

    def __init__(self) -> None:
        self._parts: list[NDArray[Any]] = []
        self._file: File | None = None
        self._rows = self._bytes = 0

    def append(self, part: NDArray[Any]) -> None:
        """All parts must have one type, and one shape of row."""
        self._rows, self._bytes = self._rows + len(part), self._bytes + part.nbytes
        if self._bytes <= MEMORY_BYTES // 2:
            self._parts.append(part.copy() if holds(part) else part)
            return
        self._file = self._file or File()
        for waiting in (*self._parts, part):
            self._file.append(pieces(waiting))
        self._parts = [part[:0].copy()]

    def array(self) -> NDArray[Any]:
        """All parts, of which there must be one."""
        if self._file is None:
            return np.concatenate(self._parts)
        (blank,) = self._parts
        shape = (self._rows, *blank.shape[1:])
        return np.ndarray(shape, blank.dtype, self._file.mapped(self._bytes))


def joined(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """`np.concatenate`, holding a part at a time."""
    spool = Spool()
    for part in paged(parts):
        spool.append(part)
    return spool.array()


def release() -> None:
    """Gives back the pages that have been read. Reading them again finds them in the file.

    Windows takes them back by itself, when memory runs short.
    """
    if sys.platform != "win32":
        for pages in maps:
            pages.madvise(mmap.MADV_DONTNEED)


def paged(parts: Iterable[T]) -> Iterator[T]:
    """The parts, with a `release` after each."""
    for part in parts:
        yield part
        release()


def pieces(array: A) -> Iterator[A]:
    """Consecutive views of a few MB each."""
    rows = max(PIECE_BYTES * len(array) // max(array.nbytes, 1), 1)
    views: Iterable[Any] = (array[first : first + rows] for first in range(0, len(array), rows))
    return paged(views) if holds(array) else iter(views)


def holds(array: NDArray[Any] | None) -> bool:
    """Whether this is one of our arrays, or a view of one."""
    return map_of(array) is not None
