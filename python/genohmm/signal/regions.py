"""From a value at each position to runs of positions."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.model.checks import Floats
from genohmm.ranges import Positions, positions_in


class Runs(NamedTuple):
    """Stretches of positions, in order: run i is `first[i]:stop[i]`."""

    first: NDArray[np.intp]
    stop: NDArray[np.intp]

    @property
    def lengths(self) -> NDArray[np.intp]:
        return self.stop - self.first

    def select(self, keep: NDArray[np.bool_]) -> Self:
        return type(self)(self.first[keep], self.stop[keep])

    def reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Such as `np.add` or `np.maximum`, over the `values` in each run."""
        edges = np.column_stack(self).reshape(-1)
        return operation.reduceat(values, edges[edges < len(values)])[::2]

    def mean(self, values: NDArray[Any]) -> Floats:
        means: Floats = self.reduce(np.add, values) / self.lengths
        return means

    def positions(self) -> Positions:
        """Every position in a run, in order."""
        return positions_in(self.first, self.lengths)

    def summits(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """The first position of each run's highest value. No value may be NaN."""
        inside = self.positions()
        highest = np.repeat(self.reduce(np.maximum, values), self.lengths)
        tops: NDArray[np.intp] = inside[values[inside] == highest]
        return tops[np.searchsorted(tops, self.first)]


def equal_runs(states: NDArray[Any], lengths: ArrayLike | None = None) -> Runs:
    """The runs of equal values. None crosses from one of the sequences of `lengths` to the next."""
    is_edge = np.ones(len(states) + 1, bool)
    np.not_equal(states[1:], states[:-1], out=is_edge[1:-1])
    if lengths is not None:
        is_edge[np.cumsum(lengths, dtype=np.intp)] = True
    edges = np.flatnonzero(is_edge)
    return Runs(edges[:-1], edges[1:])


def state_runs(states: NDArray[np.integer]) -> Runs:
    """The runs of one state, where a negative number stands for none."""
    runs = equal_runs(states)
    return runs.select(states[runs.first] >= 0)


def true_runs(called: NDArray[np.bool_], lengths: ArrayLike | None = None) -> Runs:
    """The runs of positions that are `called`, such as `posterior > 0.5`."""
    runs = equal_runs(called, lengths)
    return runs.select(called[runs.first])
