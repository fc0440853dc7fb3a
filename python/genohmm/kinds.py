"""Says what a file looks like, when it is not what was wanted."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from genohmm._core import text

_FIRST_LINES = {
    "a genohmm model or other JSON": r"\s*\{",
    "a ChromHMM model": r"\d+\s+\d+\s+[ETFU]\b.*\nprobinit",
    "FASTA": r">",
    "an EMBL file": r"ID   ",
    "a GenBank file": r"LOCUS ",
    "a SAM file": r"@(HD|SQ)\t",
    "a wiggle file": r"(fixed|variable)Step\s",
    "a GFF or GTF file": r"([^\t\n]+\t){3}\d+\t\d+\t[^\t]+\t[-+.?]\t[012.]\t",
    "a file of binarised marks": r"\S+\s+\S+\n.+\n([012]\s+)*[012]\n",
    "a BED file of intervals or segments": r"\S+\s\d+\s\d+\s",
}
_START_BYTES = 1 << 16


def looks_like(lines: Iterable[str]) -> str:
    """A clause to end an error with, such as "; it looks like FASTA", or else nothing."""
    head = "".join(f"{line[:10_000]}\n" for line in lines)
    kinds = (kind for kind, start in _FIRST_LINES.items() if re.match(start, head))
    return next((f"; it looks like {kind}" for kind in kinds), "")


def file_looks_like(path: str | os.PathLike[str]) -> str:
    """`looks_like` for a file that was just read, and so only if it is not a pipe."""
    start = text.read_bytes(path, _START_BYTES) if Path(path).is_file() else b""
    return looks_like(start.decode(errors="replace").splitlines()[:3])


def is_json(path: str | os.PathLike[str]) -> bool:
    """Whether the file starts as a JSON object does."""
    return text.read_bytes(path, _START_BYTES).lstrip().startswith(b"{")
