"""How many reads the control leads one to expect in a bin, and how the treatment's scatter."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from genohmm.io.loci import Loci
from genohmm.model.checks import Floats
from genohmm.model.emissions.tabulated import TabulatedEmission
from genohmm.ranges import window_sums

MISSING = np.iinfo(np.int32).min

# Windows, in bins, and how many reads each needs to outweigh the estimate of the wider one before.
_WINDOWS = ((51, 2.0), (5, 8.0))
_PILE_SDS = 3.0
_LEVELS_A_LOG = 20  # expected counts are rounded to 5%, so that pairs of counts repeat
_LOG_RATES, _LOG_SIZES = (-12.0, 12.0), (np.log(0.1), np.log(1e4))


def expected_reads(
    treatment: NDArray[np.int32], control: NDArray[np.int32] | None, loci: Loci
) -> Floats:
    """The control's local rate at the treatment's depth; 0 far from any read, as in a gap."""
    anywhere = treatment if control is None else treatment + control
    usable = _window_sums(anywhere, loci, _WINDOWS[0][0]) > 0
    rate = np.ones(len(treatment))
    if control is not None:
        rate *= control.sum() / usable.sum()
        for bins, weight in _WINDOWS:
            reads, room = (_window_sums(values, loci, bins) for values in (control, usable))
            rate *= (reads + weight) / (room * rate + weight)
        # A pile of reads in one bin of the control is an artefact that no window should dilute.
        np.maximum(rate, control - _PILE_SDS * np.sqrt(control), out=rate)
    rate *= usable
    return rate * float(treatment.sum() / rate.sum())


def _window_sums(values: NDArray[np.generic], loci: Loci, bins: int) -> NDArray[np.int64]:
    return np.concatenate([window_sums(values[own], bins // 2) for _, own in loci.chromosomes()])


def count_pairs(treatment: NDArray[np.int32], expected: Floats) -> NDArray[np.int32]:
    """(bins, 2): the count, and the level of the expected count or `MISSING`."""
    pairs = np.empty((len(treatment), 2), np.int32)
    with np.errstate(divide="ignore"):
        pairs[:, 0], pairs[:, 1] = (
            treatment,
            np.rint(np.log(expected) * _LEVELS_A_LOG).clip(MISSING),
        )
    return pairs


@dataclass(frozen=True, eq=False)
class RelativeCounts(TabulatedEmission):
    """Background and enriched: negative binomials whose means are multiples of the expected."""

    pairs: NDArray[np.int32]
    min_fold: float
    parameters: Floats
    """The logs of: the background's multiple, the enriched fold over it, and the two sizes."""

    @classmethod
    def starting(cls, pairs: NDArray[np.int32], min_fold: float) -> Self:
        return cls(pairs, min_fold, np.log([0.8, 2 * min_fold, 10, 2]))

    @property
    def n_parameters(self) -> int:
        return len(self.parameters)

    @cached_property
    def table(self) -> Floats:
        counts, levels = self.pairs.T[..., None].astype(np.float64)
        alone, each_bin, each_read = _terms(self.parameters, counts, levels)
        return np.where(levels == MISSING, 0, alone + each_bin + counts * each_read)

    def refit(self, weights: Floats) -> Self:
        from scipy.optimize import minimize

        seen = self.pairs[:, 1] != MISSING
        pairs, weights = self.pairs[seen], weights[seen]
        counts, by_count = _totals(pairs[:, 0], weights)
        levels, bins = _totals(pairs[:, 1], weights)
        reads = _totals(pairs[:, 1], weights * pairs[:, :1])[1]

        def loss(parameters: Floats) -> float:
            terms = zip(_terms(parameters, counts, levels), (by_count, bins, reads), strict=True)
            return -sum(float(np.vdot(term, weight)) for term, weight in terms)

        bounds = [_LOG_RATES, (np.log(self.min_fold), _LOG_RATES[1]), _LOG_SIZES, _LOG_SIZES]
        best = minimize(loss, self.parameters, method="L-BFGS-B", bounds=bounds)
        return replace(self, parameters=best.x)


def _terms(parameters: Floats, counts: Floats, levels: Floats) -> tuple[Floats, Floats, Floats]:
    """The log-density's parts: that of the count alone, and the level's for a bin and a read."""
    from scipy.special import gammaln

    log_odds = levels / _LEVELS_A_LOG + np.cumsum(parameters[:2]) - parameters[2:]
    sizes = np.exp(parameters[2:])
    alone = gammaln(counts + sizes) - gammaln(sizes) - gammaln(counts + 1)
    return alone, -sizes * np.logaddexp(0, log_odds), -np.logaddexp(0, -log_odds)


def _totals(keys: NDArray[np.int32], weights: Floats) -> tuple[Floats, NDArray[Any]]:
    """The distinct keys as a column, and the sum of each one's rows of weights."""
    distinct, codes = np.unique(keys, return_inverse=True)
    sums = np.column_stack([np.bincount(codes, column) for column in weights.T])
    return distinct[:, None].astype(np.float64), sums
