"""`methylation call`: three levels of MeDIP signal, with replicates as one joint observation."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, fit_em
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import race
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File, Listed, listed
from genohmm.io.probes import read_probes
from genohmm.methods.methylation.states import Methylation, sticky
from genohmm.model.checks import Floats, number, one_of, whole_number
from genohmm.model.data import Data
from genohmm.model.emissions.continuous import MultivariateGaussian
from genohmm.model.histories import emission_groups, order_of, raise_order
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent
from genohmm.signal.distances import chain_positions
from genohmm.signal.probes import mean_of_arrays, probe_loci, unstranded
from genohmm.signal.regions import Runs
from genohmm.signal.sampling import sample_windows

STATES = ("unmethylated", "methylated", "highly_methylated")

_PAPER_ORDER = 2
_HIGHEST_TRIED_ORDER = 3
_HIGHEST_ORDER = 5
_TRAINING_PROBES = 200_000
_RACING_PROBES = 40_000
_FEWEST_PROBES = 30
_TOLERANCE = 0.05
# The quantiles of the signal that part the states in each start. The first also centres the prior.
_CUTS = ((1 / 3, 2 / 3), (0.6, 0.9), (0.85, 0.97), (0.1, 0.5))


@takes_tables
def call(
    probes: File,
    columns: Listed,
    *,
    method: Literal["default", "paper"] = "default",
    order: int | None = None,
    prior_weight: float = 5.0,
    pseudocount: float = 1.0,
    seed: int = 1,
    progress: Progress = silent,
) -> Methylation:
    """Give each probe a state, from the log ratios of the replicates in `columns`.

    By default the chain knows the distances between probes, and BIC chooses its `order`.
    """
    is_paper = one_of("method", method, ("default", "paper")) == "paper"
    if order is not None:
        whole_number("order", order, 1, _HIGHEST_ORDER)
    number("prior_weight", prior_weight, 0.001, 1e9)
    number("pseudocount", pseudocount, 0.001, 1e9)

    progress("Reading", 0)
    table = unstranded(read_probes(probes, listed(columns)))
    loci, values = probe_loci(table.table), table.values
    positions = None if is_paper else chain_positions(loci.starts, loci.width)

    progress("Fitting", 0)
    training, racing = (
        sample_windows(loci.lengths, most, seed) for most in (_TRAINING_PROBES, _RACING_PROBES)
    )
    starts = _starts(probes, values[training.positions()], table.columns)
    data, sample = (_within(own, starts[0], values, positions) for own in (training, racing))
    prior = Prior(pseudocount, pseudocount, prior_weight, starts[0].emission)
    best = race(starts, Objective(starts[0], sample, prior=prior), tol=_TOLERANCE).finish().model
    fit = _fit(best, data, prior, order or (_PAPER_ORDER if is_paper else None))
    notes = {"columns": table.columns, "bases_a_step": None if is_paper else loci.width}
    fit = replace(fit, model=fit.model.replace(metadata=notes))

    progress("Decoding", 0)
    posterior, score = fit.model.smooth(values, loci.lengths, positions=positions)
    levels = _levels(fit.model.emission, table.columns)
    return Methylation(loci, values, posterior, levels, fit, score, order_of(fit.model))


def _starts(path: File, values: Floats, columns: tuple[str, ...]) -> list[HMM]:
    """Models whose states are the low, middle and high probes."""
    complete = values[~np.isnan(values).any(axis=1)]
    if len(complete) < _FEWEST_PROBES:
        cause = f"only {len(complete)} probes have a value in every column"
        raise InputError.at(path, f"{cause}, and a fit needs {_FEWEST_PROBES}")
    for name, spread in zip(columns, np.ptp(complete, axis=0), strict=True):
        if not spread:
            raise InputError.at(path, f"the column {name} has the same value everywhere")
    ranked = complete[np.argsort(mean_of_arrays(complete), kind="stable")]
    # Half the variance is a fair guess within a state, and never leaves a matrix singular.
    covariances = [np.diag(complete.var(axis=0) / 2)] * len(STATES)
    models = []
    for cuts in _CUTS:
        groups = np.split(ranked, [int(cut * len(ranked)) for cut in cuts])
        emission = MultivariateGaussian([group.mean(axis=0) for group in groups], covariances)
        models.append(HMM(np.full(3, 1 / 3), sticky(3), emission))
    return models


def _within(windows: Runs, model: HMM, values: Floats, positions: NDArray[np.int64] | None) -> Data:
    chosen = windows.positions()
    places = None if positions is None else positions[chosen]
    return model.prepare(values[chosen], windows.lengths, positions=places)


def _fit(start: HMM, data: Data, prior: Prior, order: int | None) -> Fit[HMM]:
    """A first-order chain, and from it one order after another."""
    fit = fit_em(start, data, tol=_TOLERANCE, prior=prior)
    fit = replace(fit, model=_in_order(fit.model))
    centre = prior.centre
    assert centre is not None
    for _ in range(1, order or _HIGHEST_TRIED_ORDER):
        model = raise_order(fit.model)
        higher = fit_em(
            model,
            data,
            tol=_TOLERANCE,
            constraints=Constraints(tied_emissions=emission_groups(model)),
            prior=replace(prior, centre=centre.select(model.classes)),
        )
        if order is None and higher.bic >= fit.bic:
            break
        fit = higher
    return fit


def _in_order(model: HMM) -> HMM:
    return model.permute(np.argsort(model.emission.sort_keys())).replace(names=STATES)


def _levels(emission: MultivariateGaussian, columns: tuple[str, ...]) -> pl.DataFrame:
    # The first histories end in each state once.
    own = emission.select(range(len(STATES)))
    spreads = np.sqrt(np.einsum("kii->ik", own.covariances))
    means = {f"mean {name}": mean for name, mean in zip(columns, own.means.T, strict=True)}
    sds = {f"sd {name}": spread for name, spread in zip(columns, spreads, strict=True)}
    return pl.DataFrame({"state": STATES} | means | sds)
