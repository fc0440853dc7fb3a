"""The E and M steps of a chromatin model, by ChromHMM's rules."""

import math
import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import FitWarning, ImpossibleDataError
from genohmm.fit.em import LEAST_VISITS
from genohmm.fit.expectation import Statistics, expect
from genohmm.fit.objective import Objective
from genohmm.io.bin_tables import MISSING
from genohmm.io.chromosomes import some
from genohmm.methods.chromatin.nesting import smoothed
from genohmm.model.data import Array, Data
from genohmm.model.hmm import HMM
from genohmm.model.marks import pack

_IMPOSSIBLE_ROW_LOG_LIKELIHOOD = math.log(1e-300)


def without_impossible(model: HMM, data: Data) -> tuple[Data, NDArray[np.bool_]]:
    """`data`, but missing in the rows that no state can emit; and which rows those are."""
    probs = model.emission.probs
    if not ((probs == 0) | (probs == 1)).any(axis=1).all():
        return data, np.zeros(len(data.rows), bool)
    each_row = replace(data, codes=None, lengths=np.array([len(data.rows)]))
    impossible = np.isneginf(model.emission.log_densities(each_row)).all(axis=1)
    missing = pack(np.full((1, probs.shape[1]), MISSING))
    return replace(data, rows=np.where(impossible[:, None], missing, data.rows)), impossible


class PlainUpdates:
    """Maximum likelihood, where a transition below `least_transition` becomes zero for good.

    `pseudo_start`, `pseudo_transitions` and `pseudo_marks`, one for each mark, say which expected
    counts get one more.
    """

    def __init__(
        self,
        model: HMM,
        *,
        least_transition: float,
        pseudo_start: bool,
        pseudo_transitions: bool,
        pseudo_marks: list[bool],
    ) -> None:
        states = model.n_states
        self._least_transition = least_transition
        absent_and_present = model.prepare(np.where(pseudo_marks, [[0], [1]], MISSING))
        # An objective would hold its first model's zeros fixed, which pseudo-counts must lift.
        self._objective = Objective(smoothed(model, 1, 1, 1), absent_and_present)
        self._pseudo_counts = Statistics(
            0.0,
            np.repeat([float(pseudo_start), float(pseudo_transitions)], [states, states**2]),
            _tally(model, absent_and_present, np.ones((2, states))),
        )

    @staticmethod
    def expect(model: HMM, data: Data) -> Statistics:
        """A row that no state can emit is equally likely in all, so that they can learn it."""
        try:
            return expect(model, data)
        except ImpossibleDataError:
            masked, impossible = without_impossible(model, replace(data, is_list=False))
        statistics = expect(model, masked)
        bins = np.count_nonzero(impossible if data.codes is None else impossible[data.codes])
        return Statistics(
            statistics.log_likelihood + bins * _IMPOSSIBLE_ROW_LOG_LIKELIHOOD,
            statistics.step,
            _tally(model, data, model.posterior(masked)),
        )

    def maximise(self, model: HMM, statistics: Statistics) -> HMM:
        counts = statistics + self._pseudo_counts
        counts.transitions(model.n_states)[model.transitions == 0] = 0
        model = self._objective.maximise(model, counts).model
        rare = (model.transitions < self._least_transition) & (model.transitions > 0)
        np.fill_diagonal(rare, False)
        kept = np.where(rare, 0, model.transitions)
        sums = kept.sum(axis=1, keepdims=True)
        return model.replace(transitions=kept / sums) if rare.any() and sums.all() else model


def _tally(model: HMM, data: Data, weights: Array) -> Array:
    tally: Array = model.emission.native.tally([(data, weights, list(range(model.n_states)))])
    return tally


def warn_of_unvisited(statistics: Statistics, order: NDArray[np.intp]) -> None:
    """`order` is that in which the states are numbered, from 1."""
    visits = statistics.first_states(len(order)) + statistics.transitions(len(order)).sum(axis=0)
    if numbers := [str(state + 1) for state in np.flatnonzero(visits[order] < LEAST_VISITS)]:
        message = f"no bin is ever in state {some(numbers)}, which keeps its old parameters"
        warnings.warn(message, FitWarning, stacklevel=2)
