"""Large arrays, kept in temporary files and mapped into memory.

They are ordinary read-only arrays. The pages that have been read count as our memory until
`release`, so a loop over large data goes through `paged`. A file belongs to one process and lasts
no longer than its arrays, so none can be stale.
"""

import mmap
import os
import sys
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError

if sys.platform != "win32":
    import fcntl

T = TypeVar("T")
A = TypeVar("A", bound=NDArray[Any])

MEMORY_BYTES = 1 << 26  # so much of what is kept stays in memory
PIECE_BYTES = 1 << 23
_LEAST_SHELF_BYTES = 1 << 28
_ALIGNMENT = 64
_PREFIX = ".genohmm-cache-"

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)
_named: ContextVar["weakref.WeakSet[_File] | None"] = ContextVar("named", default=None)


@contextmanager
def located(folder: Path) -> Iterator[None]:
    """Within, files go there rather than to the temporary folder, unless GENOHMM_CACHE is set."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


@contextmanager
def visible() -> Iterator[None]:
    """Within, files have names, so that other machines can read them. Else not even a kill
    leaves one behind."""
    files: weakref.WeakSet[_File] = weakref.WeakSet()
    token = _named.set(files)
    try:
        yield
    finally:
        _named.reset(token)
        for file in files:
            file.hide()


class _File:
    """Written by plain writes, since a write through a map dies on a full disk."""

    def __init__(self) -> None:
        given = os.environ.get("GENOHMM_CACHE") or _folder.get() or tempfile.gettempdir()
        self.folder = Path(given).absolute()
        self.path: Path | None = None
        self.size, self._owner = 0, os.getpid()
        with self.writing():
            _remove_abandoned(self.folder)
            self.stream = self._open()
        weakref.finalize(self, _close, self.stream, self.path, self._owner)

    def _open(self) -> IO[bytes]:
        if (named := _named.get()) is None:
            return tempfile.TemporaryFile(buffering=0, prefix=_PREFIX, dir=self.folder)
        descriptor, name = tempfile.mkstemp(prefix=_PREFIX, dir=self.folder)
        self.path = Path(name)
        named.add(self)
        with suppress(OSError):  # some shared file systems have no locks
            _lock(descriptor)
        return os.fdopen(descriptor, "r+b", buffering=0)

    def hide(self) -> None:
        _unlink(self.path, self._owner)
        self.path = None

    def append(self, array: NDArray[Any]) -> None:
        with self.writing():
            self.stream.seek(self.size)
            for piece in pieces(array):
                rest = np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
                while rest:
                    written = self.stream.write(rest)
                    self.size, rest = self.size + written, rest[written:]

    def mapped(self, size: int) -> "_Map":
        with self.writing():
            self.stream.truncate(size)
            pages = _Map(self.stream.fileno(), size, access=mmap.ACCESS_READ)
        pages.file = self
        _maps.add(pages)
        return pages

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"cannot keep temporary data there: {error.strerror}"
            raise InputError.at(
                self.folder, f"{cause}; GENOHMM_CACHE names another folder"
            ) from None


class _Map(mmap.mmap):
    file: _File


class _Maps:
    """All that are in use. Other threads add to them."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[_Map]] = set()

    def add(self, pages: _Map) -> None:
        self._references.add(weakref.ref(pages, self._references.discard))

    def __iter__(self) -> Iterator[_Map]:
        return filter(None, (reference() for reference in self._references.copy()))


_maps = _Maps()


def _remove_abandoned(folder: Path) -> None:
    """The files of killed runs, which alone are not locked."""
    for path in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            with path.open("r+b") as file:
                _lock(file.fileno())
            path.unlink()


def _lock(descriptor: int) -> None:
    """Windows needs no lock, since it removes no file that is open."""
    if sys.platform != "win32":
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _close(stream: IO[bytes], path: Path | None, owner: int) -> None:
    stream.close()
    _unlink(path, owner)


def _unlink(path: Path | None, owner: int) -> None:
    """A forked child leaves its parent's files."""
    if path and owner == os.getpid():
        with suppress(OSError):
            path.unlink()


class _Shelf:
    """Puts many arrays in few files, since each costs descriptors."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._in_memory = 0
        self._last: weakref.ref[_Map] | None = None

    def keep(self, array: A) -> A:
        with self._lock:
            if self._in_memory + array.nbytes <= MEMORY_BYTES:
                self._count(array.nbytes)
                weakref.finalize(array, self._count, -array.nbytes)
                return array
            if pages := self._last and self._last():
                pages.file.size += -pages.file.size % _ALIGNMENT
            if not pages or pages.file.size + array.nbytes > len(pages):
                size = max(array.nbytes, _LEAST_SHELF_BYTES, sum(map(len, _maps)) // 4)
                pages = _File().mapped(size)
                self._last = weakref.ref(pages)
            offset = pages.file.size
            pages.file.append(array)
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
        self._file: _File | None = None
        self._rows = self._bytes = 0

    def append(self, part: NDArray[Any]) -> None:
        """All parts must have one type, and one shape of row."""
        self._rows, self._bytes = self._rows + len(part), self._bytes + part.nbytes
        if self._bytes <= MEMORY_BYTES // 2:
            self._parts.append(part.copy() if holds(part) else part)
            return
        self._file = self._file or _File()
        for waiting in (*self._parts, part):
            self._file.append(waiting)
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
        for pages in _maps:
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
    return _map_of(array) is not None


def _map_of(array: Any) -> _Map | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Map) else None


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
        pages = _map_of(array)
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
