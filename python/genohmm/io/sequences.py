"""DNA from FASTA, GenBank and EMBL files, as symbols: a, c, g, t are 0 to 3, and -1 is missing."""

import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm import cache
from genohmm._core import sequences as core
from genohmm.errors import InputError

Symbols = NDArray[np.int8]
SequencePaths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
SequenceFormat = Literal["fasta", "genbank", "embl"]

MISSING = -1
_LETTERS = np.frombuffer(b"ACGTN", dtype=np.uint8)
_FASTA_WIDTH = 70
_FASTA_BLOCK = _FASTA_WIDTH << 16
_MAX_LINE_LENGTH = 1 << 24
# Prokka runs a long name into the length. An assembler's name repeats it, which shows the border.
_FUSED_LOCUS = re.compile(r"^LOCUS +(\S*_length_(\d+)_\S*)\2 bp .*")
# Biopython only warns of these, among many harmless remarks.
_DAMAGE = "(?s)Premature end|Expected sequence length|.*setting feature location to None"
_SIGNATURES: dict[SequenceFormat, bytes] = {
    "genbank": rb"\A(?!\s*>)(?s:.*?[\r\n])??LOCUS ",
    "embl": rb"\A(?!\s*>)(?s:.*?[\r\n])??ID   ",
    # FASTA may open with comments, or be one bare sequence.
    "fasta": rb"(?i)\A\s*(?:[>;#]|[\s\d]*[acgtn][acgtn\s\d]*\Z)",
}


class Feature(NamedTuple):
    """An entry of a GenBank or EMBL feature table."""

    kind: str
    parts: tuple[tuple[int, int], ...]  # 0-based and half-open
    strand: str  # "+", "-" or "."
    qualifiers: dict[str, str]


@dataclass(frozen=True, eq=False)
class Record:
    """A chromosome, contig or other sequence."""

    name: str
    symbols: Symbols
    features: tuple[Feature, ...] = ()

    @property
    def has_bases(self) -> bool:
        """Whether it has an a, c, g or t."""
        return any(piece.max() != MISSING for piece in cache.pieces(self.symbols))


def encode(sequence: str | bytes) -> Symbols:
    """Letters as symbols. Case, white space and digits do not matter; IUPAC codes are missing."""
    return core.encode(sequence.encode() if isinstance(sequence, str) else sequence)


def decode(symbols: Symbols) -> str:
    """Symbols as upper-case letters, with N for missing."""
    return _LETTERS[symbols].tobytes().decode()


def reverse_complement(symbols: Symbols) -> Symbols:
    """The other strand, in its own reading direction."""
    return np.array([3, 2, 1, 0, MISSING], dtype=np.int8)[symbols[::-1]]


def sequence_format(head: bytes) -> SequenceFormat | None:
    """The format of a file that starts with `head`, if it is one of sequences."""
    return next((name for name, sign in _SIGNATURES.items() if re.search(sign, head)), None)


class SequenceFile:
    """An open FASTA, GenBank or EMBL file, plain or gzipped, to be read once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._file = core.SequenceFile(path)
        head = self._file.peek()
        found = sequence_format(head)
        if found is None:
            raise InputError.at(path, _why_not_sequences(head))
        self.format = found

    def __iter__(self) -> Iterator[Record]:
        return self._fasta_records() if self.format == "fasta" else self._annotated_records()

    def count_words_into(self, totals: NDArray[np.int64]) -> None:
        """Add the file's words to `totals`, of 4**k entries. FASTA is held a block at a time."""
        if self.format == "fasta":
            self._file.count_fasta(totals)
        else:
            for record in self:
                core.count_sequences([record.symbols], totals)

    def _fasta_records(self) -> Iterator[Record]:
        while batch := self._file.read_fasta():
            if (more := self._file.read_more()) is not None:
                header, symbols = batch.pop()
                batch.append((header, cache.joined(chain([symbols, more], self._rest_of_record()))))
            for header, symbols in batch:
                words = (header or "").split(maxsplit=1)
                yield Record(words[0] if words else self._bare_name(), symbols)

    def _rest_of_record(self) -> Iterator[Symbols]:
        while (more := self._file.read_more()) is not None:
            yield more

    def _bare_name(self) -> str:
        return "_".join(Path(self.path.name.removesuffix(".gz")).stem.split())

    def _annotated_records(self) -> Iterator[Record]:
        from Bio import BiopythonParserWarning, SeqIO

        entries = SeqIO.parse(_Lines(self._file, self.path), self.format)  # type: ignore[no-untyped-call]
        while True:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", BiopythonParserWarning)
                    warnings.filterwarnings("error", _DAMAGE)
                    entry = next(entries, None)
            except InputError:
                raise
            except (ValueError, AssertionError, LookupError, BiopythonParserWarning) as error:
                cause = str(error).partition("; setting feature")[0]
                raise InputError.at(self.path, f"damaged {self.format} record: {cause}") from None
            if entry is None:
                return
            yield self._record_of(entry)

    def _record_of(self, entry: Any) -> Record:
        # Some annotators leave the accession blank or fill it with a placeholder.
        name = entry.name if entry.id in ("", ".", "unknown", "XXX", "<unknown id>") else entry.id
        if not entry.seq.defined:
            raise InputError.at(self.path, f"record {name} has features but no sequence")
        try:
            symbols = encode(bytes(entry.seq))
        except InputError as error:
            raise InputError.at(self.path, f"record {name}: {error}") from None
        features = (_feature_of(f, len(symbols)) for f in entry.features if f.location)
        return Record(name, symbols, tuple(feature for feature in features if feature.parts))


def path_list(files: SequencePaths) -> list[Path]:
    """One file or several, as a list."""
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
    if not paths:
        raise InputError("no sequence file was given")
    return paths


def read_records(files: SequencePaths) -> Iterator[Record]:
    """The records of all files, one at a time.

    Their names must differ, and each file must hold some a, c, g or t.
    """
    origins: dict[str, Path] = {}
    for path in path_list(files):
        has_bases = False
        for record in SequenceFile(path):
            if record.name in origins:
                cause = f"a record named {record.name} is already in {origins[record.name]}"
                raise InputError.at(path, f"{cause}; each needs its own name")
            origins[record.name] = path
            has_bases = has_bases or record.has_bases
            yield record
        if not has_bases:
            raise InputError.at(path, "it has no a, c, g or t: its records are empty or all N")


def read_genome(files: SequencePaths) -> list[Record]:
    """All that `read_records` gives."""
    return list(read_records(files))


def write_fasta(path: Path, entries: Iterable[tuple[str, Symbols]]) -> None:
    """Write each header, without its `>`, and its symbols."""
    with path.open("wb") as file:
        for header, symbols in entries:
            file.write(f">{header}\n".encode())
            for first in range(0, len(symbols), _FASTA_BLOCK):
                letters = _LETTERS[symbols[first : first + _FASTA_BLOCK]]
                line_ends = np.arange(_FASTA_WIDTH, len(letters), _FASTA_WIDTH)
                file.write(np.insert(letters, line_ends, ord("\n")).tobytes() + b"\n")


class _Bytes(io.RawIOBase):
    """The decompressed bytes of a sequence file, as a stream."""

    def __init__(self, file: core.SequenceFile) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Lines(io.TextIOWrapper):
    """The lines of a GenBank or EMBL file, such that Biopython passes over no record."""

    def __init__(self, file: core.SequenceFile, path: Path) -> None:
        super().__init__(io.BufferedReader(_Bytes(file)), "utf-8", errors="replace")
        self._path = path
        self._number = 0

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        # Files that were joined keep their byte-order marks.
        while True:
            line = super().readline(_MAX_LINE_LENGTH).removeprefix("\ufeff")
            self._number += 1
            if not line.startswith(("\n", "#")):
                break
        if len(line) == _MAX_LINE_LENGTH:
            raise InputError.at(self._path, "the line is longer than 16 MB", self._number)
        if line.startswith(">"):
            cause = "FASTA among GenBank or EMBL records; give it as a file of its own"
            raise InputError.at(self._path, cause, self._number)
        return _FUSED_LOCUS.sub(r"LOCUS       \1 \2 bp", line) if line[:1] == "L" else line


def _feature_of(feature: Any, length: int) -> Feature:
    # A part with a reference lies on another record.
    parts = (part for part in feature.location.parts if not part.ref and part.start < length)
    return Feature(
        kind=feature.type,
        parts=tuple((int(part.start), min(int(part.end), length)) for part in parts),
        strand={1: "+", -1: "-"}.get(feature.location.strand, "."),
        qualifiers={key: values[0] for key, values in feature.qualifiers.items() if values},
    )


def _why_not_sequences(head: bytes) -> str:
    if not head.strip():
        return "the file is empty"
    if head.startswith(b"@"):
        return "this looks like FASTQ or SAM; expected FASTA, GenBank or EMBL"
    return "expected FASTA (a first line that starts with '>'), GenBank or EMBL"
