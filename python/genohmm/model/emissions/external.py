"""Emissions whose log-densities are worked out in Python."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.checks import Floats
from genohmm.model.data import Array, Coded, Data, Sequences
from genohmm.model.immutable import Immutable

MAX_LOG_DENSITY = 1e100


class Precomputed(Immutable):
    """The observations are themselves log-densities, (T, K). A row of zeros is missing.

    Where rows repeat, one `Coded` sequence spares making that array.
    """

    @staticmethod
    def native(states: int) -> engine.Emission:
        return engine.Emission("Precomputed", states, states, [])

    @staticmethod
    def prepare(states: int, x: Any, lengths: ArrayLike | None = None) -> Data:
        encoding = ("Precomputed", states)
        if isinstance(x, Data) and x.encoding == encoding:
            return x
        sequences = Sequences.of(x, lengths, 1 + (states > 1))
        listed, codes = sequences, None
        if len(sequences.parts) == 1 and isinstance(coded := sequences.parts[0], Coded):
            listed, codes = Sequences.of(coded.rows), coded.checked_codes()
        rows = np.ascontiguousarray(listed.joined((states,)), dtype=np.float64)
        if not rows.max() <= MAX_LOG_DENSITY:
            raise listed.refusal(rows, ~(rows <= MAX_LOG_DENSITY), "a finite log-density or -inf")
        return Data(rows, codes, sequences.lengths, sequences.is_list, encoding=encoding)


class CustomEmission(ABC):
    """Subclass this for a family of your own. `x` is all sequences end to end, as one array."""

    @abstractmethod
    def log_densities(self, x: Array) -> Floats:
        """(T, K): each state's log-density at each position; zero where `x` is missing."""

    @abstractmethod
    def update(self, x: Array, weights: Floats) -> Self:
        """A new emission that fits `x` better, given each state's posterior `weights` (T, K)."""

    def draw(self, x: Array, weights: Floats, random: "np.random.Generator") -> Self:
        """For `fit_gibbs`: a draw from the posterior, given `weights` that are 0 or 1."""
        raise InputError(f"{type(self).__name__} needs a draw method for Gibbs sampling")

    def simulate(self, states: Array, random: "np.random.Generator") -> Array:
        """For `simulate`: one observation from each of these states."""
        raise InputError(f"{type(self).__name__} needs a simulate method")

    def log_prior(self) -> float:
        """If `update` follows a prior: its log-density here, up to a constant."""
        return 0.0

    @property
    def n_parameters(self) -> int:
        """For AIC and BIC: how many numbers `update` chooses."""
        return 0


def prepare_raw(x: Any, lengths: ArrayLike | None = None) -> Data:
    """Observations for a custom emission, which alone knows what they mean."""
    if isinstance(x, Data):
        return x
    sequences = Sequences.of(x, lengths)
    rows = sequences.joined(sequences.row_shape).reshape(-1, *sequences.row_shape)
    return Data(rows, None, sequences.lengths, sequences.is_list)
