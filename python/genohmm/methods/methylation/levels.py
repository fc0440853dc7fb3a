"""Bisulfite counts of a CpG whose share of methylated reads is itself unknown."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genohmm.model.checks import Floats
from genohmm.model.emissions.tabulated import TabulatedEmission

LOW_LEVELS = np.array([0.001, 0.004, 0.01, 0.02, 0.04, 0.07, 0.11, 0.16, 0.23, 0.32, 0.44])
"""The shares that an unmethylated strand can show. Those of a methylated one are 1 minus these."""

_PSEUDO_SITES = 0.1  # keeps a level that the training sites lack possible elsewhere
_INNER_UPDATES = 6  # of the weights, which move slowly and cost less than a pass
_LEAST_LOG = -300.0  # relative to a strand's best level; a product of two stays above zero


class Likelihoods(NamedTuple):
    """Of distinct counts, as (low or high, counts, levels), each relative to its strands' best."""

    upper: Floats
    lower: Floats
    both: Floats
    log_scale: Floats

    @classmethod
    def of(cls, counts: NDArray[np.int32]) -> Self:
        from scipy.special import gammaln

        levels = np.array([LOW_LEVELS, 1 - LOW_LEVELS])[:, None]
        strands, log_scale = [], np.zeros(len(counts))
        for methylated, reads in (counts[:, :2].T, counts[:, 2:].T):
            others = reads - methylated
            logs = methylated[:, None] * np.log(levels) + others[:, None] * np.log1p(-levels)
            best = logs.max(axis=(0, 2))
            strands.append(np.exp((logs - best[:, None]).clip(_LEAST_LOG)))
            log_scale += best + gammaln(reads + 1.0) - gammaln(methylated + 1) - gammaln(others + 1)
        return cls(strands[0], strands[1], strands[0] * strands[1], log_scale)


@dataclass(frozen=True, eq=False)
class LevelMixture(TabulatedEmission):
    """Unmethylated, methylated, upper only and lower only.

    In the first two, both strands show one level, so a half-methylated CpG is no evidence of
    asymmetry. In the others, one strand draws a high level and the other a low one.
    """

    likelihoods: Likelihoods
    weights: Floats
    """(low or high, levels): how common each level is."""

    @classmethod
    def starting(cls, counts: NDArray[np.int32]) -> Self:
        weights = np.exp(-5 * LOW_LEVELS)
        return cls(Likelihoods.of(counts), np.tile(weights / weights.sum(), (2, 1)))

    @property
    def mean_levels(self) -> tuple[float, float]:
        low, high = self.weights @ LOW_LEVELS
        return float(low), float(1 - high)

    @property
    def n_parameters(self) -> int:
        return self.weights.size - 2

    @cached_property
    def _mixed(self) -> list[Floats]:
        """Upper, lower and both, each as (low or high, counts)."""
        return [np.einsum("hnl,hl->hn", part, self.weights) for part in self.likelihoods[:3]]

    @cached_property
    def table(self) -> Floats:
        upper, lower, both = self._mixed
        densities = np.column_stack([*both, upper[1] * lower[0], upper[0] * lower[1]])
        logs: Floats = np.log(densities) + self.likelihoods.log_scale[:, None]
        return logs

    def refit(self, weights: Floats) -> Self:
        mixture = self
        for _ in range(_INNER_UPDATES):
            mixture = mixture._updated(weights)
        return mixture

    def _updated(self, weights: Floats) -> Self:
        # The states in which the upper strand, the lower strand or both are low, and high.
        drawn_in = ([3, 2], [2, 3], [0, 1])
        sites = sum(
            np.einsum("hnl,hn->hl", part, weights.T[states] / mixed)
            for part, mixed, states in zip(self.likelihoods[:3], self._mixed, drawn_in, strict=True)
        )
        expected = self.weights * sites + _PSEUDO_SITES
        return replace(self, weights=expected / expected.sum(axis=1, keepdims=True))

    def log_prior(self) -> float:
        return _PSEUDO_SITES * float(np.log(self.weights).sum())
