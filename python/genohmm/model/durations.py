"""How long a state of a semi-Markov model lasts."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from genohmm._core import engine
from genohmm.model.checks import Domain, Floats, number, parameter, whole_number
from genohmm.model.immutable import Immutable

# Time and memory grow with these.
MAX_LENGTH = 100_000
MAX_PHASES = 1000
LEAST_SUCCESS = 1e-15


class Duration(Immutable, ABC):
    """A distribution of lengths, from 1."""

    fitted: ClassVar[str]  # the one argument that a fit can change
    domain: ClassVar[Domain]

    @property
    @abstractmethod
    def native(self) -> engine.Duration: ...

    @property
    def values(self) -> Floats:
        """The `fitted` argument, as an array."""
        return np.asarray(getattr(self, self.fitted), dtype=np.float64)

    def with_values(self, values: Floats) -> Self:
        return self.replace(**{self.fitted: values.reshape(self.values.shape)})

    @property
    def family(self) -> tuple[object, ...]:
        """All that a fit cannot change."""
        return type(self), *(self.arguments | {self.fitted: self.values.shape}).values()

    @property
    def mean(self) -> float:
        return self.native.mean()

    def probabilities(self, longest: int) -> Floats:
        """(longest,): the probability of each length from 1 to `longest`."""
        return np.exp(self.native.log_pmf(whole_number("longest", longest, 0, 2**28)))


class GeometricDuration(Duration):
    """Ends at each position with probability `p`, as a state of an HMM does. The mean is 1/p."""

    fitted, domain = "p", Domain.PROBABILITY
    p: float

    def __init__(self, p: float) -> None:
        self._store(p=_success(p))

    @cached_property
    def native(self) -> engine.Duration:
        return engine.Duration.negative_binomial(1, self.p, None)


class NegativeBinomialDuration(Duration):
    """The number of trials up to the `r`-th success, so at least `r`.

    Args:
        r: A whole number. The larger it is, the less lengths vary.
        p: The probability of success. Without `max`, the mean is r/p.
        max: The longest length. Longer ones are ruled out, and the rest scaled to sum to 1.
    """

    fitted, domain = "p", Domain.PROBABILITY
    r: int
    p: float
    max: int | None

    def __init__(self, r: int, p: float, max: int | None = None) -> None:
        r = whole_number("r", r, 1, MAX_PHASES if max is None else MAX_LENGTH)
        longest = None if max is None else whole_number("max", max, r, MAX_LENGTH)
        self._store(r=r, p=_success(p), max=longest)

    @cached_property
    def native(self) -> engine.Duration:
        return engine.Duration.negative_binomial(self.r, self.p, self.max)


class TabulatedDuration(Duration):
    """Any distribution with a longest length. `pmf[0]` is the probability of length 1."""

    fitted, domain = "pmf", Domain.SIMPLEX
    pmf: Floats

    def __init__(self, pmf: ArrayLike) -> None:
        self._store(pmf=parameter("pmf", pmf, self.domain, 1))
        whole_number("the length of pmf", len(self.pmf), 1, MAX_LENGTH)

    @cached_property
    def native(self) -> engine.Duration:
        return engine.Duration.tabulated(self.pmf)


def _success(p: float) -> float:
    return number("p", float(parameter("p", p, Domain.REAL, 0)), LEAST_SUCCESS, 1)
