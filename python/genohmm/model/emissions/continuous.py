"""Emissions of real numbers. NaN is missing."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.errors import InputError
from genohmm.model.checks import Domain, Floats, parameter
from genohmm.model.data import Array, Data, Sequences
from genohmm.model.emissions.base import Emission

MAX_MAGNITUDE = 1e100  # so that no square overflows
MAX_JOINT_COLUMNS = 512


class _Continuous(Emission):
    def _encode(self, sequences: Sequences) -> tuple[Array, None]:
        rows = np.ascontiguousarray(sequences.joined(self.row_shape), dtype=np.float64)
        # The extremes are quick to find, but NaN hides them.
        in_range = rows.min() >= -MAX_MAGNITUDE and rows.max() <= MAX_MAGNITUDE
        if not in_range and (abs(rows) > MAX_MAGNITUDE).any():
            wanted = f"a finite number within ±{MAX_MAGNITUDE:g} (NaN is missing)"
            raise sequences.refusal(rows, abs(rows) > MAX_MAGNITUDE, wanted)
        return rows, None

    @staticmethod
    def _centre_and_spread(sequences: Sequences) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation as (1, ...), or 0 and 1 where they fail."""
        shape = sequences.row_shape
        rows = sequences.joined(shape).astype(np.float64, copy=False)
        values = np.ma.masked_where(~(abs(rows) <= MAX_MAGNITUDE), rows)
        centre, spread = values.mean(axis=0).filled(0), values.std(axis=0).filled(1)
        return centre.reshape(1, *shape), np.where(spread > 0, spread, 1).reshape(1, *shape)

    def _two_points(self, centres: Floats, distances: Floats) -> tuple[Data, Floats]:
        points = np.stack([centres - distances, centres + distances])
        return self._column_points(points.reshape(2, self.n_states, -1), np.array(0.5), np.nan)


class Gaussian(_Continuous):
    """Independent normal columns. `means` and `variances` are (K,) or (K, D)."""

    domains: ClassVar = {"means": Domain.REAL, "variances": Domain.POSITIVE}
    means: Floats
    variances: Floats

    def __init__(self, means: ArrayLike, variances: ArrayLike) -> None:
        self._store_parameters(1, 2, means=means, variances=variances)

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        centre, spread = cls._centre_and_spread(sequences)
        return cls(centre, spread**2)

    def pseudo_observations(self) -> tuple[Data, Floats]:
        return self._two_points(self.means, np.sqrt(self.variances))


class Logistic(_Continuous):
    """Independent logistic columns. `locations` and `scales` are (K,) or (K, D)."""

    domains: ClassVar = {"locations": Domain.REAL, "scales": Domain.POSITIVE}
    locations: Floats
    scales: Floats

    def __init__(self, locations: ArrayLike, scales: ArrayLike) -> None:
        self._store_parameters(1, 2, locations=locations, scales=scales)

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        centre, spread = cls._centre_and_spread(sequences)
        return cls(centre, spread * np.sqrt(3) / np.pi)

    def pseudo_observations(self) -> tuple[Data, Floats]:
        # Two points at ±z have their most likely scale at 1 when z tanh(z/2) = 1.
        return self._two_points(self.locations, 1.5434046384182085 * self.scales)


class MultivariateGaussian(_Continuous):
    """Jointly normal columns, with `means` (K, D) and `covariances` (K, D, D)."""

    domains: ClassVar = {"means": Domain.REAL, "covariances": Domain.REAL}
    means: Floats
    covariances: Floats

    def __init__(self, means: ArrayLike, covariances: ArrayLike) -> None:
        self._store_parameters(2, means=means)
        matrices = parameter("covariances", covariances, Domain.REAL, 3)
        if matrices.shape != (wanted := (*self.means.shape, self.means.shape[1])):
            raise InputError(f"covariances must have shape {wanted}, not {matrices.shape}")
        if wanted[-1] > MAX_JOINT_COLUMNS:
            raise InputError(f"a full covariance takes at most {MAX_JOINT_COLUMNS} columns")
        spreads = np.sqrt(abs(np.einsum("kii->ki", matrices)))
        if (abs(matrices - matrices.mT) > 1e-8 * spreads[:, None] * spreads[..., None]).any():
            raise InputError("covariances must be symmetric")
        self._store(covariances=matrices)
        _ = self.native  # checks that they are positive definite

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        centre, spread = cls._centre_and_spread(sequences)
        return cls(centre.reshape(1, -1), np.diag(spread.ravel() ** 2)[None])

    def free_entries(self, fixed: Mapping[str, NDArray[np.bool_]]) -> Array:
        repeated = np.triu(np.ones(self.covariances.shape, dtype=bool), 1)
        return super().free_entries({**fixed, "covariances": fixed["covariances"] | repeated})

    def pseudo_observations(self) -> tuple[Data, Floats]:
        axes = np.sqrt(self.width) * np.linalg.cholesky(self.covariances).mT
        rows = self.means[:, None] + np.concatenate([axes, -axes], axis=1)
        weights = np.repeat(np.eye(self.n_states), 2 * self.width, axis=0) / (2 * self.width)
        return self._weighted_rows(rows.reshape(-1, self.width), weights)
