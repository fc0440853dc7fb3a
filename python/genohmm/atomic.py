"""Files that appear under their names only when they are complete, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it there if the block succeeds."""
    final = Path(path)
    partial = final.with_name(f".{os.urandom(4).hex()}.partial.{final.name}")
    try:
        yield partial
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


class Inputs:
    """Files that are known again under any link to them, and in any letter case that finds them."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._identities: set[tuple[int, int] | None] = set()
        self.update(paths)

    def update(self, paths: Iterable[Path]) -> None:
        self._identities.update(filter(None, map(_identity, paths)))

    def __contains__(self, path: Path) -> bool:
        return _identity(path) in self._identities


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
