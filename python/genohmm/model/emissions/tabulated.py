"""Custom emissions for observations that repeat, such as small counts."""

from abc import abstractmethod
from typing import Self

from genohmm.model.checks import Floats
from genohmm.model.data import Array
from genohmm.model.emissions.external import CustomEmission


class TabulatedEmission(CustomEmission):
    """A family that knows a list of distinct observations; the data are indices into that list."""

    @property
    @abstractmethod
    def table(self) -> Floats:
        """(distinct observations, K): their log-densities."""

    @abstractmethod
    def refit(self, weights: Floats) -> Self:
        """A better fit, given each state's total weight on each distinct observation."""

    def log_densities(self, x: Array) -> Floats:
        return self.table.take(x.reshape(-1), axis=0)

    def update(self, x: Array, weights: Floats) -> Self:
        """The engine has already added the `weights` up by distinct observation."""
        return self.refit(weights)
