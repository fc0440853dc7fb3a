"""Output files that are gzipped if their names say so."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

_LEVEL = 3


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Compresses if `path` ends in `.gz`, with neither name nor time, so that reruns are equal."""
    with path.open("wb") as file:
        if path.suffix != ".gz":
            yield file
            return
        with gzip.GzipFile("", "wb", _LEVEL, file, mtime=0) as compressed:
            yield cast("IO[bytes]", compressed)
