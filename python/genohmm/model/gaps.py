"""Observations that lie whole numbers of steps apart.

A gap of g steps is crossed with the g-th power of the transition matrix, exactly as if g - 1
missing observations lay within it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from genohmm._core import engine
from genohmm.model.checks import Floats
from genohmm.model.data import Array, Sequences, code_type

MAX_POSITION = 2**53
COUNTED_GAPS = 1 << 22  # shorter gaps are numbered without sorting them


@dataclass(frozen=True, eq=False)
class Gaps:
    steps: NDArray[np.uint64]  # the distinct gaps, ascending
    codes: Array  # (positions,): the gap after each; that after a sequence's last is not used

    @classmethod
    def between(cls, positions: Sequences, lengths: NDArray[np.int64]) -> Self:
        places = positions.integers((), -MAX_POSITION, MAX_POSITION, None)
        gaps = np.empty(len(places), np.int64)
        np.subtract(places[1:, 0], places[:-1, 0], out=gaps[:-1], dtype=np.int64, casting="unsafe")
        gaps[np.cumsum(lengths) - 1] = 1
        if gaps.min() < 0:
            backwards = np.roll(gaps < 0, 1)[:, None]
            raise positions.refusal(places, backwards, "in order: positions must not decrease")
        if gaps.max() < COUNTED_GAPS:
            occurs = np.bincount(gaps) > 0
            steps = np.flatnonzero(occurs)
            codes = (np.cumsum(occurs) - 1).astype(code_type(len(steps)))[gaps]
        else:
            steps = np.unique(gaps)
            codes = np.searchsorted(steps, gaps).astype(code_type(len(steps)))
        return cls(steps.astype(np.uint64), codes)

    def crossings(self, transitions: Floats, within: Floats | None = None) -> engine.Crossings:
        """`within` is each state's log-density inside the gaps, if something was observed there."""
        within = np.zeros(len(transitions)) if within is None else within
        return engine.Crossings(transitions, within, self.steps)

    def expected_steps(
        self, statistics: Floats, crossings: engine.Crossings, states: int
    ) -> tuple[Floats, Floats]:
        """From the gapped step's statistics: a chain's, and each state's visits within gaps."""
        rows = statistics.reshape(1 + len(self.steps) * states, -1)[:, :states]
        across = rows[1:].reshape(-1, states, states).copy()
        steps, visits = crossings.bridge(across)
        return np.concatenate([rows[0], steps]), visits

    def drawn_steps(
        self, path: NDArray[np.int32], lengths: NDArray[np.int64], transitions: Floats, seed: int
    ) -> Floats:
        """A chain's statistics for a path, with the states within its gaps drawn."""
        states, ends = len(transitions), np.cumsum(lengths)
        pairs = (self.codes.astype(np.int64) * states + path) * states + np.roll(path, -1)
        counts = np.bincount(np.delete(pairs, ends - 1), minlength=len(self.steps) * states**2)
        across = counts.reshape(-1, states, states).astype(np.float64)
        first = np.bincount(path[ends - lengths], minlength=states)
        return np.concatenate([first, self.crossings(transitions).bridge(across, seed)[0]])
