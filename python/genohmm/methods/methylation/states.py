"""What both methylation models give: a state for every site."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.fit.em import Fit
from genohmm.io.loci import Loci
from genohmm.model.checks import Floats
from genohmm.model.hmm import HMM
from genohmm.signal.regions import equal_runs

_STAY = 0.9


@dataclass(frozen=True, repr=False)
class Methylation(Result):
    """The states of probes or CpGs."""

    loci: Loci
    observations: NDArray[Any]
    """(sites, columns): the values of probes, or counts as in `CpGs.counts`."""
    posterior: NDArray[np.floating]
    """(sites, states)"""
    emissions: pl.DataFrame
    """Each `state`, and what it emits."""
    fit: Fit[HMM]
    """On the sites that the model was trained on."""
    log_likelihood: float
    """Of all sites."""
    order: int = 1
    has_strands: bool = False

    @property
    def names(self) -> list[str]:
        return self.emissions["state"].to_list()

    @cached_property
    def states(self) -> NDArray[np.uint8]:
        """Each site's most probable state."""
        states = np.empty(len(self.loci), np.uint8)
        for block, _ in self.loci.blocks():
            states[block] = self.posterior[block].argmax(axis=1)
        return states

    @cached_property
    def segments(self) -> pl.DataFrame:
        """Runs of one state: `chrom`, `start`, `end`, `name`, `sites` and mean `posterior`."""
        runs = equal_runs(self.states, self.loci.unbroken)
        certainty = reduce(np.maximum, self.posterior.T)
        return self.loci.intervals(*runs).with_columns(
            name=pl.Series(self.names, dtype=pl.Enum(self.names)).gather(self.states[runs.first]),
            sites=runs.lengths,
            posterior=runs.mean(certainty),
        )

    @cached_property
    def levels(self) -> pl.DataFrame:
        """`emissions`, with each state's `share` of the sites."""
        sites = [np.count_nonzero(self.states == state) for state in range(len(self.names))]
        return self.emissions.with_columns(share=np.array(sites) / len(self.loci))


def sticky(states: int) -> Floats:
    """Transitions to start a fit from."""
    return _STAY * np.eye(states) + (1 - _STAY) / states
