"""What a command is timed against: another program or, failing that, reading its input."""

import gzip
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from genohmm.io.bigwig import bigwig_sizes, read_bigwig
from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.io.segmentation import read_segments
from genohmm.methods import chromatin

# Reads the input and writes the output, whose rows it has ready.
_PYBIGTOOLS = """
import array, pybigtools
signal = pybigtools.open("rna.bw")
records = [list(signal.records(chrom)) for chrom in signal.chroms()]
def rows():
    for chrom in {sizes}:
        columns = (array.array(k, open(f"{theirs}/{{chrom}}.{{k}}", "rb").read()) for k in "Iif")
        yield from ((chrom, *row) for row in zip(*columns))
pybigtools.open("{theirs}/posterior.bw", "w").write({sizes}, rows())
"""


class Peer(NamedTuple):
    name: str
    command: Callable[[Path, Path], list[str]]
    """Given our output folder and an empty one for its own."""
    is_installed: bool


def filled(words: str, out: Path) -> list[str]:
    """A command line whose OUT is this folder."""
    return [word.replace("OUT", str(out)) for word in words.split()]


def program(words: str) -> Peer:
    name = words.split()[0]
    return Peer(name, lambda _, theirs: filled(words, theirs), bool(shutil.which(name)))


def _copy_track(ours: Path, theirs: Path) -> list[str]:
    sizes = bigwig_sizes(track := ours / "posterior.bw")
    for chrom, columns in zip(sizes, read_bigwig(track, list(sizes)), strict=True):
        for kind, column in zip("Iif", columns, strict=True):
            column.tofile(theirs / f"{chrom}.{kind}")
    return [sys.executable, "-c", _PYBIGTOOLS.format(sizes=sizes, theirs=theirs)]


PYBIGTOOLS = Peer("pybigtools", _copy_track, bool(find_spec("pybigtools")))


def read_plainly(path: Path) -> object:
    """The least that a program must do to see a file's content."""
    match path.suffix:
        case ".bw":
            return read_bigwig(path, list(bigwig_sizes(path)))
        case ".bam":
            with gzip.open(path) as file:
                return file.read()
        case ".fa" | ".json" | ".gz":
            return pl.read_lines(path)
    title = path.name.endswith(("_binary.txt", "_signal.txt"))
    return pl.read_csv(path, separator="\t", skip_lines=title, quote_char=None)


def agreement(theirs: Path, ours: Path) -> str:
    """With ChromHMM: the greatest difference in a parameter, and the bins in another state."""
    findings, order = [], None
    for path in theirs.glob("model_*"):
        expected, found = read_chromatin_model(path), read_chromatin_model(ours / path.name)
        order = np.array(chromatin.compare(expected, [found]).matches[0].partners())
        pairs = zip(
            expected.parameters.values(), found.permute(order).parameters.values(), strict=True
        )
        findings.append(f"parameters differ by {max(abs(a - b).max() for a, b in pairs):.0e}")
    if beds := [path.name for path in theirs.glob("*_segments.bed")]:
        expected, found = (
            np.concatenate([_bin_states(f / n) for n in beds]) for f in (theirs, ours)
        )
        same = found == (expected if order is None else order[expected])
        findings.append(f"{np.count_nonzero(~same):,} bins differ")
    return "; ".join(findings)


def _bin_states(path: Path) -> np.ndarray:
    segments = read_segments(path)
    numbers = np.array([int(name[1:]) - 1 for name in segments.states.names], np.uint8)
    return numbers[segments.states.codes].repeat((segments.ends - segments.starts) // 200)
