"""Says what a file looks like, when it is not what was wanted."""

import re
from collections.abc import Iterable

_FIRST_LINES = {
    "a genohmm model or other JSON": r"\s*\{",
    "a ChromHMM model": r"\d+\s+\d+\s+[ETFU]\b.*\nprobinit",
    "FASTA": r">",
    "a GenBank file": r"LOCUS ",
    "a SAM file": r"@(HD|SQ)\t",
    "a wiggle file": r"(fixed|variable)Step\s",
    "a GFF or GTF file": r"([^\t\n]+\t){3}\d+\t\d+\t[^\t]+\t[-+.?]\t[012.]\t",
    "a file of binarised marks": r"\S+\s+\S+\n.+\n([012]\s+)*[012]\n",
    "a BED file of intervals or segments": r"\S+\s\d+\s\d+\s",
}


def looks_like(lines: Iterable[str]) -> str:
    """A clause to end an error with, such as "; it looks like FASTA", or else nothing."""
    text = "".join(f"{line[:10_000]}\n" for line in lines)
    kinds = (kind for kind, start in _FIRST_LINES.items() if re.match(start, text))
    return next((f"; it looks like {kind}" for kind in kinds), "")
