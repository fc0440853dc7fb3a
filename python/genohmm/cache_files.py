"""The temporary files behind the cache, and their maps.

A file belongs to one process and lasts no longer than its arrays, so none can be stale.
"""

import mmap
import os
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError

if sys.platform != "win32":
    import fcntl

_PREFIX = ".genohmm-cache-"

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)
_named: ContextVar["weakref.WeakSet[File] | None"] = ContextVar("named", default=None)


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
    files: weakref.WeakSet[File] = weakref.WeakSet()
    token = _named.set(files)
    try:
        yield
    finally:
        _named.reset(token)
        for file in files:
            file.hide()


class File:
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

    def append(self, pieces: Iterable[NDArray[Any]]) -> None:
        with self.writing():
            self.stream.seek(self.size)
            for piece in pieces:
                rest = np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
                while rest:
                    written = self.stream.write(rest)
                    self.size, rest = self.size + written, rest[written:]

    def mapped(self, size: int) -> "Map":
        with self.writing():
            self.stream.truncate(size)
            pages = Map(self.stream.fileno(), size, access=mmap.ACCESS_READ)
        pages.file = self
        maps.add(pages)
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


class Map(mmap.mmap):
    file: File


class _Maps:
    """All that are in use. Other threads add to them."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[Map]] = set()

    def add(self, pages: Map) -> None:
        self._references.add(weakref.ref(pages, self._references.discard))

    def __iter__(self) -> Iterator[Map]:
        return filter(None, (reference() for reference in self._references.copy()))


maps = _Maps()


def map_of(array: Any) -> Map | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, Map) else None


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
