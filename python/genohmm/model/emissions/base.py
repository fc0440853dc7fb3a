"""What all emission families have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.checks import Domain, Floats, parameter
from genohmm.model.data import Array, Data, Sequences
from genohmm.model.immutable import Immutable


class Emission(Immutable, ABC):
    """A family whose densities, statistics and updates are in Rust."""

    domains: ClassVar[dict[str, Domain]]  # the parameters, in the order that Rust takes them
    observed_type: ClassVar[type[np.generic]] = np.float64

    def _store_parameters(self, *ndims: int, **values: ArrayLike) -> None:
        """Stores parameters that all have one shape."""
        arrays = {n: parameter(n, value, self.domains[n], *ndims) for n, value in values.items()}
        if len({array.shape for array in arrays.values()}) > 1:
            shapes = " and ".join(f"{name} {array.shape}" for name, array in arrays.items())
            raise InputError(f"the shapes must be equal, but are {shapes}")
        self._store(**arrays)

    @cached_property
    def parameters(self) -> dict[str, Floats]:
        values = {name: getattr(self, name) for name in self.domains}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def n_states(self) -> int:
        return len(next(iter(self.parameters.values())))

    @property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        return next(iter(self.parameters.values())).shape[1:]

    @property
    def width(self) -> int:
        """The size that the Rust family is made with."""
        return math.prod(self.row_shape)

    @cached_property
    def native(self) -> engine.Emission:
        flat = [array.ravel() for array in self.parameters.values()]
        return engine.Emission(self._native_name, self.n_states, self.width, flat)

    @property
    def _native_name(self) -> str:
        return type(self).__name__

    @property
    def _encoding(self) -> tuple[object, ...]:
        return type(self).__name__, self.width

    def prepare(self, x: Any, lengths: ArrayLike | None = None) -> Data:
        """Checks and packs observations once, for several calls with emissions of this shape."""
        if isinstance(x, Data):
            if x.encoding != self._encoding or lengths is not None:
                raise InputError("these data were prepared for another emission or other lengths")
            return x
        fewest_axes = 1 + sum(size != 1 for size in self.row_shape)
        sequences = Sequences.of(x, lengths, fewest_axes)
        rows, codes = self._encode(sequences)
        return Data(rows, codes, sequences.lengths, sequences.is_list, encoding=self._encoding)

    def log_densities(self, x: Any) -> Floats:
        """(T, K): each state's log-density at each position, with all sequences end to end."""
        return self.native.log_densities(self.prepare(x)).reshape(-1, self.n_states)

    def select(self, states: Sequence[int] | Array) -> Self:
        """The emission whose states are these of ours, in this order."""
        return self.replace(
            **{n: values[np.array(states)] for n, values in self.parameters.items()}
        )

    def simulate(self, states: NDArray[np.int32], seed: int, trials: ArrayLike | None) -> Array:
        out = self._blank_observations(len(states), trials)
        self.native.simulate(states, seed, out.reshape(-1))
        return out.astype(self.observed_type, copy=False)

    def _blank_observations(self, length: int, trials: ArrayLike | None) -> Floats:
        if trials is not None:
            raise InputError("only a Binomial emission takes trials=")
        return np.empty((length, *self.row_shape))

    def free_entries(self, fixed: Mapping[str, NDArray[np.bool_]]) -> Array:
        """(K,): how many numbers of each state a fit may choose."""
        counts = np.zeros(self.n_states, dtype=np.int64)
        for name in self.parameters:
            free = ~fixed[name]
            if self.domains[name] is Domain.SIMPLEX:
                free = np.maximum(free.sum(axis=-1) - 1, 0)
            counts += free.reshape(self.n_states, -1).sum(axis=1)
        return counts

    def sort_keys(self) -> Floats:
        """(K,): `learn` numbers states by these. The first parameter's sum, unless overridden."""
        first = next(iter(self.parameters.values()))
        sums: Floats = first.reshape(self.n_states, -1).sum(axis=1)
        return sums

    @abstractmethod
    def _encode(self, sequences: Sequences) -> tuple[Array, Array | None]:
        """The rows and codes of `Data`."""

    @classmethod
    @abstractmethod
    def blank(cls, sequences: Sequences) -> Self:
        """A one-state emission that suits these observations, to start fitting from."""

    @abstractmethod
    def pseudo_observations(self) -> tuple[Data, Floats]:
        """Rows with weights (rows, K) that stand for one observation from each state."""

    def _weighted_rows(self, rows: Array, weights: Floats) -> tuple[Data, Floats]:
        lengths = np.array([len(rows)], dtype=np.int64)
        data = Data(np.ascontiguousarray(rows), None, lengths, encoding=self._encoding)
        return data, np.ascontiguousarray(weights, dtype=np.float64)

    def _column_points(self, points: Array, masses: Array, missing: float) -> tuple[Data, Floats]:
        """Pseudo-observations of one column at a time, from `points` (N, K, columns)."""
        count, states, columns = points.shape
        rows = np.full((count, states, columns, columns), missing, dtype=points.dtype)
        rows[..., np.arange(columns), np.arange(columns)] = points
        own = np.eye(states)[None, :, None, :]
        weights = np.broadcast_to(masses, points.shape)[..., None] * own
        return self._weighted_rows(rows.reshape(-1, columns), weights.reshape(-1, states))
