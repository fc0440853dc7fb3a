"""The lines of a text file, whatever its compression, byte-order mark and line endings."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from genohmm._core import text

BLANK = r'^[\s,;"]*$'
_IS_REMARK = re.compile(rf'{BLANK}|\s*"?#').match


class Block(NamedTuple):
    """Whole lines of UTF-8, each ended by a line feed."""

    first: int
    """The number of the first, from 1."""
    text: bytes


def blocks(path: str | os.PathLike[str], size: int = 0) -> Iterator[Block]:
    """A file in blocks of about `size` bytes. The first is small, for a look at its start."""
    reader = text.LineReader(path)
    while block := reader.read(size):
        yield Block(*block)


def numbered_lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, str]]:
    """Those that are neither blank nor comments. For files too small to be worth polars."""
    for first, block in blocks(path):
        lines = enumerate(block.decode().split("\n"), first)
        yield from ((number, line) for number, line in lines if not _IS_REMARK(line))
