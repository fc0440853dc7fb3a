"""From the posterior of enrichment to regions with false discovery rates."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.io.loci import Loci
from genohmm.model.checks import Floats
from genohmm.model.hmm import HMM
from genohmm.signal.regions import Runs


class Candidates(NamedTuple):
    """Regions that the chain finds enriched, before any is judged."""

    runs: Runs
    summits: NDArray[np.integer]
    """In bases."""
    fold: Floats
    score: Floats
    fdr: Floats


@dataclass(frozen=True, repr=False)
class Peaks(Result):
    """What `call` found."""

    regions: pl.DataFrame
    """`chrom`, `start`, `end`, `summit`, `fold`, `score`, `posterior` and `fdr`."""
    rejected: pl.DataFrame
    """The same, for regions whose `fdr` is too high."""
    loci: Loci
    posterior: Floats
    """Of enrichment, at each probe or bin."""
    signal: Floats
    """The treatment's log2 intensity above its background, or its reads."""
    expected: Floats | None
    """For reads: the control's estimate of them."""
    model: HMM
    log_likelihood: float
    converged: bool
    details: dict[str, Any] = field(default_factory=dict)
    """What became of the input."""


def judged(
    found: Candidates, loci: Loci, posterior: Floats, max_fdr: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The regions that pass, and those that do not."""
    table = loci.intervals(*found.runs).with_columns(
        summit=found.summits.astype(np.int64),
        fold=found.fold,
        score=found.score,
        posterior=found.runs.mean(posterior),
        fdr=found.fdr,
    )
    return table.filter(found.fdr <= max_fdr), table.filter(found.fdr > max_fdr)
