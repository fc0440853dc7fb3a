"""Emissions of marks and counts, in independent columns."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from genohmm.errors import InputError
from genohmm.model.checks import Domain, Floats
from genohmm.model.data import MAX_COUNT, Array, Coded, Data, Sequences
from genohmm.model.emissions.base import Emission
from genohmm.model.marks import CodedMarks, pack


class Bernoulli(Emission):
    """Marks that are 0, 1, or 2 for missing. `probs` (K, D) is the probability of 1."""

    domains: ClassVar = {"probs": Domain.PROBABILITY}
    observed_type = np.uint8
    probs: Floats

    def __init__(self, probs: ArrayLike) -> None:
        self._store_parameters(1, 2, probs=probs)

    def _encode(self, sequences: Sequences) -> tuple[Array, Array | None]:
        packed: list[Array | Coded] = [
            Coded(part.codes, part.packed)
            for part in sequences.parts
            if isinstance(part, CodedMarks) and part.marks == self.width
        ]
        if len(packed) == len(sequences.parts):
            return sequences._replace(parts=packed).compressed(lambda s: s.joined(s.row_shape))
        return sequences.compressed(lambda given: pack(given.integers(self.row_shape, 0, 2, 2)))

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        return cls(np.full((1, *sequences.row_shape), 0.5))

    def pseudo_observations(self) -> tuple[Data, Floats]:
        marks, probs = np.eye(self.width, dtype=np.uint8), self.probs.reshape(self.n_states, -1)
        rows = np.concatenate([2 - marks, 2 - 2 * marks])
        return self._weighted_rows(pack(rows), np.concatenate([probs.T, 1 - probs.T]))


class Binomial(Emission):
    """Successes and trials, as (T, D, 2); no trials is missing. `probs` is (K, D)."""

    domains: ClassVar = {"probs": Domain.PROBABILITY}
    observed_type = np.int64
    probs: Floats

    def __init__(self, probs: ArrayLike) -> None:
        self._store_parameters(1, 2, probs=probs)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (*self.probs.shape[1:], 2)

    @property
    def width(self) -> int:
        return self.probs.size // self.n_states

    def _encode(self, sequences: Sequences) -> tuple[Array, Array | None]:
        def convert(given: Sequences) -> Array:
            rows = given.integers(self.row_shape, 0, MAX_COUNT, 0)
            successes, trials = rows[:, ::2], rows[:, 1::2]
            if (wrong := successes > trials).any():
                raise given.refusal(successes, wrong, "at most its number of trials")
            return np.ascontiguousarray(rows, np.int32)

        return sequences.compressed(convert)

    def _blank_observations(self, length: int, trials: ArrayLike | None) -> Floats:
        given = np.asarray(1 if trials is None else trials)
        if given.dtype.kind not in "iu" or given.min() < 0:
            raise InputError("trials must be whole numbers of zero or more")
        out = np.empty((length, *self.row_shape))
        try:
            out[..., 1] = given
        except ValueError:
            raise InputError(f"trials must broadcast to shape {out.shape[:-1]}") from None
        return out

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        return cls(np.full((1, *sequences.row_shape[:-1]), 0.5))

    def pseudo_observations(self) -> tuple[Data, Floats]:
        columns, probs = np.eye(self.width, dtype=np.int32), self.probs.reshape(self.n_states, -1)
        rows = np.concatenate([np.kron(columns, pair) for pair in ([1, 1], [0, 1])])
        return self._weighted_rows(rows.astype(np.int32), np.concatenate([probs.T, 1 - probs.T]))


class _Counts(Emission):
    observed_type = np.int64

    def _encode(self, sequences: Sequences) -> tuple[Array, Array | None]:
        return sequences.compressed(
            lambda given: np.ascontiguousarray(
                given.integers(self.row_shape, -1, MAX_COUNT, -1), np.int32
            )
        )

    def _counts_around(self, points: Floats, masses: Floats) -> tuple[Data, Floats]:
        """Shares each of the `points` (N, K, ...) between the two whole numbers beside it."""
        points = points.reshape(len(points), self.n_states, -1).clip(0, MAX_COUNT - 1)
        masses = masses.reshape(points.shape)
        above, below = np.modf(points)
        counts = np.concatenate([below, below + 1]).astype(np.int32)
        return self._column_points(
            counts, np.concatenate([1 - above, above]) * np.tile(masses, (2, 1, 1)), -1
        )


class Poisson(_Counts):
    """Counts, with -1 for missing. `rates` is (K,) or (K, D)."""

    domains: ClassVar = {"rates": Domain.NONNEGATIVE}
    rates: Floats

    def __init__(self, rates: ArrayLike) -> None:
        self._store_parameters(1, 2, rates=rates)

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        return cls(np.ones((1, *sequences.row_shape)))

    def pseudo_observations(self) -> tuple[Data, Floats]:
        return self._counts_around(self.rates[None], np.ones_like(self.rates))


class NegativeBinomial(_Counts):
    """Counts of variance mean + mean²/size, with -1 for missing. Parameters are (K,) or (K, D)."""

    domains: ClassVar = {"means": Domain.NONNEGATIVE, "sizes": Domain.POSITIVE}
    means: Floats
    sizes: Floats

    def __init__(self, means: ArrayLike, sizes: ArrayLike) -> None:
        self._store_parameters(1, 2, means=means, sizes=sizes)

    @classmethod
    def blank(cls, sequences: Sequences) -> Self:
        ones = np.ones((1, *sequences.row_shape))
        return cls(ones, ones)

    def pseudo_observations(self) -> tuple[Data, Floats]:
        # Two points with the mean and the variance, in proportion so that neither is negative.
        half_dispersion = (1 / np.maximum(self.means, 1e-12) + 1 / self.sizes) / 2
        ratio = 1 + half_dispersion + np.sqrt(half_dispersion * (half_dispersion + 2))
        return self._counts_around(
            np.stack([self.means / ratio, self.means * ratio]),
            np.stack([ratio / (1 + ratio), 1 / (1 + ratio)]),
        )
