"""Counts of DNA words. A word's number has a, c, g, t as digits 0 to 3, first letter highest."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm._core import engine
from genohmm._core import sequences as core
from genohmm.errors import InputError
from genohmm.io.sequences import MISSING, Record, Symbols, encode
from genohmm.model.checks import whole_number

Counts = NDArray[np.int64]
Dna = str | bytes | Record | NDArray[np.integer[Any]]
_Entry = TypeVar("_Entry", bound=np.generic)

MAX_COUNTS = 4**core.MAX_WORD_LENGTH
_SHORT = 1 << 18


def count_words(sequence: Dna | Sequence[Dna], k: int, *, both_strands: bool = False) -> Counts:
    """The (4**k,) counts of words of `k` letters, in a, c, g, t order.

    `sequence` is letters, an array of symbols (0 to 3, and -1 for missing), or a list of either.
    No word spans an N, another IUPAC code or two sequences. `both_strands` adds the words of the
    reverse complement.
    """
    totals = zero_counts(k)
    sequences = [sequence] if isinstance(sequence, str | bytes | Record | np.ndarray) else sequence
    parts = [_as_symbols(each) for each in sequences]
    # Borrowing n views of one array takes n² steps, so short ones go as one, with gaps between.
    gap = np.array([MISSING], np.int8)
    short = [piece for part in parts if len(part) < _SHORT for piece in (part, gap)]
    long = [part for part in parts if len(part) >= _SHORT]
    core.count_sequences([np.concatenate([gap, *short]), *long], totals)
    return with_both_strands(totals) if both_strands else totals


def count_words_in(sequence: Dna, starts: ArrayLike, ends: ArrayLike, k: int) -> Counts:
    """The (n, 4**k) counts of the words that lie wholly within each 0-based, half-open span."""
    spans = np.column_stack([np.asarray(starts), np.asarray(ends)])
    if spans.min(initial=0) < 0:
        raise InputError("a span cannot start or end before position 0")
    rows = zero_counts(k, len(spans))
    core.count_spans(_as_symbols(sequence), spans.astype(np.uintp), rows)
    return rows


def word_codes(symbols: Symbols, k: int) -> NDArray[np.uint32]:
    """For each place where a word of `k` letters fits, 1 + its number, or 0 if it holds an N."""
    codes = np.empty(len(symbols), np.uint32)
    engine.word_codes(symbols, np.array([len(symbols)]), 4, k - 1, codes)
    return codes[k - 1 :]


def zero_counts(k: int, *rows: int) -> Counts:
    """A table for the words of `k` letters, or `rows` of them."""
    check_table_size(k, *rows)
    return np.zeros((*rows, 4 ** int(k)), dtype=np.int64)


def check_table_size(k: int, rows: int = 1) -> None:
    """Refuse a word length, or a number of rows of counts, that is past the limit."""
    words = 4 ** whole_number("k", k, 1, core.MAX_WORD_LENGTH)
    if rows * words > MAX_COUNTS:
        raise InputError(
            f"{rows:,} rows of {words:,} words are more than the limit of {MAX_COUNTS:,} counts;"
            " use a smaller k or fewer rows"
        )


def on_other_strand(table: NDArray[_Entry]) -> NDArray[_Entry]:
    """`table`, whose last axis is words, with each word's entry at its reverse complement."""
    k = (table.shape[-1].bit_length() - 1) // 2
    # Reading a row backwards complements each letter; reversing the axes reverses the letters.
    letters = table.reshape(-1, 4**k)[:, ::-1].reshape(-1, *[4] * k)
    return letters.transpose(0, *range(k, 0, -1)).reshape(table.shape)


def with_both_strands(counts: Counts) -> Counts:
    """Counts on one strand plus those on the other. A palindrome counts twice."""
    return counts + on_other_strand(counts)


def spell_words(numbers: ArrayLike, k: int) -> NDArray[np.bytes_]:
    """The lower-case letters of the words with these numbers."""
    shifts = np.arange(2 * k - 2, -1, -2, dtype=np.uint32)
    digits = np.asarray(numbers, dtype=np.uint32)[..., None] >> shifts & 3
    letters = np.frombuffer(b"acgt", dtype=np.uint8).take(digits)
    return np.asarray(letters.view(f"S{k}")[..., 0], dtype=np.bytes_)


def next_letter_probs(counts: NDArray[Any], pseudocount: float = 0.0) -> NDArray[np.float64]:
    """The Markov chain of order k - 1 that counts of k-letter words imply: (..., 4**(k-1), 4).

    A context that never occurs gets a quarter for each letter.
    """
    table = counts.reshape(*counts.shape[:-1], -1, 4) + float(pseudocount)
    totals = table.sum(axis=-1, keepdims=True)
    probs: NDArray[np.float64] = np.full(table.shape, 0.25)
    np.divide(table, totals, out=probs, where=totals > 0)
    return probs


def _as_symbols(sequence: Dna) -> Symbols:
    if isinstance(sequence, Record):
        return sequence.symbols
    if isinstance(sequence, str | bytes):
        return encode(sequence)
    if (
        not isinstance(sequence, np.ndarray)
        or sequence.ndim != 1
        or sequence.dtype.kind not in "iu"
        or not MISSING <= sequence.min(initial=0) <= sequence.max(initial=0) <= 3
    ):
        raise InputError("a sequence must be letters, or a 1-D array of integers from -1 to 3")
    return np.ascontiguousarray(sequence, dtype=np.int8)
