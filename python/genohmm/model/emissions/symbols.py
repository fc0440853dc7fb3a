"""Emissions of symbols from 0 to M - 1. -1 is missing."""

import math
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from genohmm import cache
from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.checks import Domain, Floats, parameter, whole_number
from genohmm.model.data import Array, Data, Sequences, code_type
from genohmm.model.emissions.base import Emission

MAX_WORDS = 4**11  # order 10 for DNA, and 4 for proteins


class _Symbols(Emission):
    observed_type = np.int64
    probs: Floats

    @property
    def row_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def width(self) -> int:
        return int(self.probs.shape[-1])

    @property
    def _native_name(self) -> str:
        return "Categorical"

    @property
    def _encoding(self) -> tuple[object, ...]:
        return type(self).__name__, *self.probs.shape[1:]

    def _symbols(self, sequences: Sequences) -> Array:
        return sequences.integers((), -1, self.width - 1, -1).reshape(-1)

    @staticmethod
    def _alphabet(sequences: Sequences, symbols: int | None) -> int:
        if symbols is None:
            return max(int(sequences.integers((), -1, MAX_WORDS - 1, -1).max()) + 1, 1)
        return whole_number("symbols", symbols, 1, MAX_WORDS)

    def sort_keys(self) -> Floats:
        by_context = (self.probs @ np.arange(self.width)).reshape(self.n_states, -1)
        mean_symbols: Floats = by_context.mean(axis=1)
        return mean_symbols

    def pseudo_observations(self) -> tuple[Data, Floats]:
        weights = np.hstack([p.reshape(self.n_states, -1) for p in self.parameters.values()]).T
        return self._weighted_rows(np.arange(len(weights), dtype=np.int32)[:, None], weights)


class Categorical(_Symbols):
    """One symbol a position. `probs` is (K, M)."""

    domains: ClassVar = {"probs": Domain.SIMPLEX}

    def __init__(self, probs: ArrayLike) -> None:
        self._store_parameters(2, probs=probs)

    def _encode(self, sequences: Sequences) -> tuple[Array, Array]:
        symbols = self._symbols(sequences)
        if symbols.dtype.kind == "f":
            symbols = symbols.astype(np.int32)
        codes = symbols.astype(code_type(self.width + 1))
        codes += 1  # -1 wraps round to 0
        return np.arange(-1, self.width, dtype=np.int32)[:, None], codes

    @classmethod
    def blank(cls, sequences: Sequences, symbols: int | None = None) -> Self:
        alphabet = cls._alphabet(sequences, symbols)
        return cls(np.full((1, alphabet), 1 / alphabet))


class Markov(_Symbols):
    """A symbol that depends on the k before it.

    `probs` is (K, M**k, M), and a context's oldest symbol is its highest digit. A position without
    a full context is missing, except that `initial` (K, M**k) scores each sequence's first k
    symbols, in the state of the last of them.
    """

    domains: ClassVar = {"probs": Domain.SIMPLEX, "initial": Domain.SIMPLEX}
    initial: Floats | None

    def __init__(self, probs: ArrayLike, initial: ArrayLike | None = None) -> None:
        self._store_parameters(3, probs=probs)
        states, contexts, symbols = self.probs.shape
        if symbols**self.order != contexts:
            raise InputError(f"probs has {contexts} contexts, which is no power of {symbols}")
        _check_words(symbols, self.order)
        if initial is not None:
            initial = parameter("initial", initial, Domain.SIMPLEX, 2)
            if initial.shape != (states, contexts):
                raise InputError(
                    f"initial must have shape {(states, contexts)}, not {initial.shape}"
                )
        self._store(initial=initial)

    @property
    def order(self) -> int:
        _, contexts, symbols = self.probs.shape
        return round(math.log(contexts, max(symbols, 2)))

    def stationary_words(self, tolerance: float = 1e-13, max_steps: int = 10_000) -> Floats:
        """(K, M**k): how often each context occurs in a long stay in each state."""
        states, contexts, symbols = self.probs.shape
        words = np.full((states, contexts), 1 / contexts)
        for _ in range(max_steps):
            longer = (words[..., None] * self.probs).reshape(states, symbols, contexts)
            # Moving only part of the way lets periodic chains converge too.
            change = 0.9 * (longer.sum(axis=1) / longer.sum(axis=(1, 2))[:, None] - words)
            words += change
            if abs(change).sum(axis=1).max() < tolerance:
                break
        return words

    def _encode(self, sequences: Sequences) -> tuple[Array, Array]:
        rows = np.arange(-1, self.probs[0].size + self.probs.shape[1], dtype=np.int32)[:, None]
        whole, *others = sequences.parts
        if not others and isinstance(whole, np.ndarray) and cache.holds(whole):
            return rows, cache.joined(self._codes_in_pieces(sequences, whole, len(rows)))
        return rows, self._codes(sequences, sequences.lengths, len(rows))

    def _codes(self, sequences: Sequences, lengths: Array, rows: int) -> Array:
        symbols = np.ascontiguousarray(
            self._symbols(sequences), np.int8 if self.width < 128 else np.int32
        )
        codes = np.empty(len(symbols), code_type(rows))
        engine.word_codes(symbols, lengths, self.width, self.order, codes)
        return codes

    def _codes_in_pieces(self, sequences: Sequences, symbols: Array, rows: int) -> Iterator[Array]:
        borders = np.cumsum(sequences.lengths)
        for start in range(0, len(symbols), cache.PIECE_BYTES):
            first, stop = max(start - self.order, 0), min(start + cache.PIECE_BYTES, len(symbols))
            within = borders[slice(*borders.searchsorted([first + 1, stop]))]
            piece = sequences.piece(symbols[first:stop], first)
            lengths = np.diff(within, prepend=first, append=stop)
            yield self._codes(piece, lengths, rows)[start - first :]

    @classmethod
    def blank(cls, sequences: Sequences, order: int = 1, symbols: int | None = None) -> Self:
        alphabet = cls._alphabet(sequences, symbols)
        _check_words(alphabet, whole_number("order", order, 0, 64))
        return cls(np.full((1, alphabet**order, alphabet), 1 / alphabet))


def _check_words(symbols: int, order: int) -> None:
    if symbols ** (order + 1) > MAX_WORDS:
        raise InputError(f"order {order} on {symbols} symbols has more than {MAX_WORDS:,} words")
