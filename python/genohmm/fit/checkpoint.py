"""Checkpoints: a journal of what each pass over the data gave.

Fits are deterministic, so a resumed one starts again and finds its passes in the journal until it
is where it was killed. An entry is filed under a digest of all that went into it, so no driver has
state to save, and no entry can be used for another model or other data.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from genohmm import cache
from genohmm._core import __version__
from genohmm.atomic import replacing
from genohmm.errors import InputError
from genohmm.model.base import Model
from genohmm.model.data import Data
from genohmm.model.emissions.external import CustomEmission
from genohmm.model.immutable import Immutable

R = TypeVar("R")
Entry: TypeAlias = list[bytes]

FORMAT = "genohmm-checkpoint"
VERSION = 1  # covers the digests and the layout of statistics; later releases must read it
# A journal that outgrows this leaves passes out: they are then quick enough to make again.
FREE_BYTES, BYTES_A_SECOND = 1 << 25, 1 << 19


class _Header(msgspec.Struct):
    format: str
    version: int
    genohmm: str = ""
    data: str = ""
    settings: str = ""


class _Journal:
    """Lines of JSON: a header, then a key and an entry for each pass."""

    def __init__(self, path: Path, resume: bool, settings: object) -> None:
        self.path, self.entries = path, dict[str, Entry]()
        self.is_open = False
        self._resume, self._settings = resume, settings
        self._began, self._written = time.monotonic(), 0
        self._lock = threading.Lock()

    def open(self, data: object, settings: object) -> None:
        ours = _Header(FORMAT, VERSION, __version__, digest(data), digest(self._settings, settings))
        theirs = self._header()
        if self._resume and theirs:
            self._check(theirs, ours)
            self._read()
        else:
            with self._writing(), replacing(self.path) as partial:
                partial.write_bytes(msgspec.json.encode(ours) + b"\n")
        self.is_open = True

    def add(self, key: str, entry: Entry) -> None:
        with self._lock, self._writing():
            if self._written < FREE_BYTES + BYTES_A_SECOND * (time.monotonic() - self._began):
                with self.path.open("ab") as file:
                    self._written += file.write(msgspec.json.encode((key, entry)) + b"\n")

    def _header(self) -> _Header | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            try:
                header = msgspec.json.decode(file.readline(1 << 12), type=_Header)
            except msgspec.DecodeError:
                header = None
        if header is None or header.format != FORMAT:
            raise InputError.at(self.path, "this is not a genohmm checkpoint; move it away")
        return header

    def _check(self, theirs: _Header, ours: _Header) -> None:
        causes = {
            "version": "in another format",
            "data": "from other data",
            "settings": "with other settings",
        }
        for field, cause in causes.items():
            if getattr(theirs, field) != getattr(ours, field):
                advice = "repeat the run that wrote it, or start again without resuming"
                raise InputError.at(self.path, f"this checkpoint was made {cause}; {advice}")

    def _read(self) -> None:
        """Up to the line that a kill tore, which is cut off."""
        with self._writing(), self.path.open("r+b") as file:
            whole = len(file.readline())
            while (line := file.readline()).endswith(b"\n"):
                try:
                    key, entry = msgspec.json.decode(line, type=tuple[str, Entry])
                except msgspec.DecodeError:
                    break
                self.entries[key] = entry
                whole += len(line)
            file.truncate(whole)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"cannot write the checkpoint: {error.strerror}"
            raise InputError.at(self.path, cause) from None


_journal: ContextVar[_Journal | None] = ContextVar("journal", default=None)
_digests: WeakKeyDictionary[Data, str] = WeakKeyDictionary()


@contextmanager
def checkpoint(
    path: str | os.PathLike[str], *, resume: bool = True, settings: object = None
) -> Iterator[None]:
    """Lets the fits within go on where they were, if the same code runs again after a kill.

    Args:
        path: The checkpoint. It is removed when the block ends well.
        resume: Use the checkpoint that is there, if any. One from other data or settings is
            refused. With False, it is replaced.
        settings: More values that must be the same to resume.
    """
    journal = _Journal(Path(path), resume, settings)
    token = _journal.set(journal)
    try:
        yield
    finally:
        _journal.reset(token)
    if journal.is_open:
        journal.path.unlink(missing_ok=True)


def identify(data: object, *settings: object) -> None:
    """Says what is being fitted, if there is a checkpoint and nothing has said so yet."""
    if (journal := _journal.get()) and not journal.is_open:
        journal.open(data, settings)


def remembered(
    compute: Callable[[], R],
    pack: Callable[[R], Entry],
    unpack: Callable[[Entry], R],
    model: Model,
    *inputs: object,
) -> R:
    """`compute()`, or what it gave before for this model and these inputs."""
    journal = _journal.get()
    # We cannot see a custom emission's parameters.
    if not (journal and journal.is_open) or isinstance(model.emission, CustomEmission):
        return compute()
    key = digest(model, inputs)
    if entry := journal.entries.get(key):
        return unpack(entry)
    result = compute()
    journal.add(key, pack(result))
    return result


def digest(*values: object) -> str:
    """Of arrays, models, data and plain values, the same in every process."""
    hashed = hashlib.sha256()
    for piece in _pieces(values):
        hashed.update(piece)
    return hashed.hexdigest()[:32]


def _pieces(value: object) -> Iterator[bytes | memoryview]:
    yield type(value).__name__.encode()
    if isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        for piece in cache.pieces(np.ascontiguousarray(value)):
            yield piece.data
    elif isinstance(value, Data):
        if value not in _digests:
            _digests[value] = digest(vars(value))
        yield _digests[value].encode()
    elif isinstance(value, Immutable):
        yield from _pieces(value.arguments)
    elif isinstance(value, Mapping):
        for name, part in value.items():
            yield repr(name).encode()
            yield from _pieces(part)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _pieces(part)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(value)).encode()
    elif is_dataclass(value) and not isinstance(value, type):
        yield from _pieces(vars(value))
    elif not isinstance(value, CustomEmission):
        yield repr(value).encode()
    yield b";"
