"""The hidden semi-Markov model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.base import AnyEmission, Model
from genohmm.model.checks import Domain, Floats
from genohmm.model.data import Array
from genohmm.model.durations import Duration, GeometricDuration
from genohmm.model.hmm import HMM


class HSMM(Model):
    """K hidden states, each of which lasts for a length drawn from its own distribution.

    Args:
        start: (K,) probabilities of the state at the first position.
        transitions: (K, K) probabilities of the next segment's state. The diagonal is zero.
        emission: Such as `Gaussian(means, variances)`.
        durations: For each state a `GeometricDuration`, `NegativeBinomialDuration` or
            `TabulatedDuration`.
        edges: "censored" if a sequence is a window on a longer process, so that its first and
            last segments may reach beyond it; "exact" if segments begin and end with it.
        names: A name for each state.
        labels: A class, from 0, for each state.
        metadata: Anything that JSON can hold, to be saved with the model.
    """

    edges: Literal["censored", "exact"]

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emission: AnyEmission,
        durations: Sequence[Duration],
        edges: Literal["censored", "exact"] = "censored",
        *,
        names: Sequence[str] | None = None,
        labels: ArrayLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._store_chain(start, transitions, emission)
        if (staying := np.flatnonzero(self.transitions.diagonal())).size:
            raise InputError(
                "an HSMM's transitions must have a zero diagonal, since durations say how long "
                f"a state stays; but state {staying[0]} leads to itself"
            )
        if not (
            isinstance(durations, Sequence)
            and len(durations) == self.n_states
            and all(isinstance(duration, Duration) for duration in durations)
        ):
            raise InputError(
                f"durations must be a list of {self.n_states}, one for each state, "
                "such as GeometricDuration(0.1)"
            )
        if edges not in ("censored", "exact"):
            raise InputError(f"edges must be 'censored' or 'exact', not {edges!r}")
        self._store(durations=tuple(durations), edges=edges)
        self._store_notes(names, labels, metadata)

    @classmethod
    def from_hmm(cls, model: HMM) -> Self:
        """The HSMM with geometric durations that gives every path the same probability."""
        jumps = model.transitions * ~np.eye(model.n_states, dtype=bool)
        leaving = jumps.sum(axis=1)
        if not leaving.all():
            raise InputError(f"state {leaving.argmin()} is never left, so it has no duration")
        durations = [GeometricDuration(min(p, 1.0)) for p in leaving]
        changes = {"transitions": jumps / leaving[:, None], "durations": durations}
        return cls(**model.arguments | changes)

    @cached_property
    def step(self) -> engine.Step:
        natives = [duration.native for duration in self.durations]
        return engine.Step.semi_chain(
            self.start, self.transitions, natives, self.edges == "censored"
        )

    @property
    def parameters(self) -> dict[str, Floats]:
        own = {name: duration.values for name, duration in self.named_durations.items()}
        return super().parameters | own

    @property
    def domains(self) -> dict[str, Domain]:
        own = {name: duration.domain for name, duration in self.named_durations.items()}
        return super().domains | own

    def with_parameters(self, parameters: Mapping[str, Floats]) -> Self:
        rest = dict(parameters)
        durations = [
            duration.with_values(rest.pop(name)) if name in rest else duration
            for name, duration in self.named_durations.items()
        ]
        return super().with_parameters(rest).replace(durations=durations)

    def stationary(self) -> Floats:
        """(K,): each state's long-run share of positions or, with exact edges, of segments."""
        shares = super().stationary()
        if self.edges == "censored":
            shares = shares * [duration.mean for duration in self.durations]
        return shares / float(shares.sum())

    def _permuted(self, order: Array) -> dict[str, Any]:
        return super()._permuted(order) | {"durations": [self.durations[state] for state in order]}
