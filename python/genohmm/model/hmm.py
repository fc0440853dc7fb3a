"""The hidden Markov model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm._core import engine
from genohmm.model.base import AnyEmission, Model
from genohmm.model.data import Data
from genohmm.model.gaps import Gaps


class HMM(Model):
    """A chain of K hidden states, each of which emits observations.

    Args:
        start: (K,) probabilities of the first state.
        transitions: (K, K) probabilities of the next state, one row for each current state.
        emission: Such as `Gaussian(means, variances)`.
        names: A name for each state.
        labels: A class, from 0, for each state.
        metadata: Anything that JSON can hold, to be saved with the model.
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emission: AnyEmission,
        *,
        names: Sequence[str] | None = None,
        labels: ArrayLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        self._store_chain(start, transitions, emission)
        self._store_notes(names, labels, metadata)

    @cached_property
    def step(self) -> engine.Step:
        return engine.Step.chain(self.start, self.transitions)

    def _gapped_step(self, gaps: Gaps) -> engine.Step:
        return gaps.crossings(self.transitions).step(self.start.tolist())

    def _search(self, data: Data, votes: int) -> NDArray[np.int32]:
        if data.gaps is not None:
            return super()._search(data, votes)
        return self.problem(data).n_best(
            self.start.tolist(), self.transitions.ravel().tolist(), votes
        )
