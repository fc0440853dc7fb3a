"""A model from data alone."""

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from genohmm.errors import InputError
from genohmm.fit.checkpoint import identify
from genohmm.fit.cluster import on_cluster
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, FitProgress
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import part_of, race_on_samples
from genohmm.fit.rearranging import effort
from genohmm.fit.samples import sample_of
from genohmm.fit.starts import starting_models
from genohmm.model.checks import MAX_STATES, seed_of, whole_number
from genohmm.model.data import Sequences
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.symbols import Categorical, Markov
from genohmm.model.hmm import HMM

if TYPE_CHECKING:
    from distributed import Client

RACE_SHARE = 0.8  # of the time, roughly


def learn(
    x: Any,
    states: int,
    emission: type[Emission],
    seed: int | None = 0,
    *,
    starts: int | None = None,
    max_iter: int = 200,
    tol: float = 1e-3,
    lengths: ArrayLike | None = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    client: "Client | str | None" = None,
    progress: FitProgress | None = None,
    **shape: int,
) -> Fit[HMM]:
    """Fits an HMM from several starts, then improves the best by splitting and merging states.

    The states come in a canonical order.

    Args:
        x: One sequence, or a list of them.
        states: The number of states.
        emission: A family, such as `Gaussian`.
        seed: Chooses the starts.
        starts: How many to race; by default 2 to 16, by the number of states.
        max_iter: The most E steps of one start.
        tol: Stop when a round gains less than this, in nats.
        lengths: Cuts one array into sequences.
        constraints: Tied parameters. With any, no state is split, merged or renumbered.
        prior: Pseudo-counts.
        client: A Dask client or a scheduler's address, whose workers make the passes.
        progress: Called now and then with the share done and the best log-likelihood.
        shape: `symbols`, the alphabet's size, for `Categorical` and `Markov`; `order` for `Markov`.
    """
    states = whole_number("states", states, 1, MAX_STATES)
    if not (isinstance(emission, type) and issubclass(emission, Emission)):
        raise InputError(f"emission must be a built-in family such as Gaussian, not {emission!r}")
    if constraints and constraints.fixed:
        raise InputError("learn has no values to hold fixed; give them to fit_em in a model")
    if emission not in (Categorical, Markov) and _is_table_of_lists(x):
        raise InputError(
            "nested lists may be rows or sequences; give an array, or a list of arrays"
        )
    blank = emission.blank(Sequences.of(x, lengths), **shape)
    data = blank.prepare(x, lengths)
    identify(data, blank, states, seed, starts, max_iter, tol, constraints, prior)
    random = np.random.default_rng(seed_of(seed))
    size = _sample_size(blank, states)
    sample = sample_of(data, 2 * size, random)
    count = whole_number("starts", _default_starts(states, blank) if starts is None else starts, 1)
    models = list(islice(starting_models(blank, sample, states, random), count))
    objective = Objective(models[0], data, constraints, prior)
    racing = part_of(progress, 0, RACE_SHARE)
    with on_cluster(client, data):
        climb = race_on_samples(
            models, objective, size, random, max_iter=max_iter, tol=tol, progress=racing
        )
        fit = climb.finish(part_of(progress, RACE_SHARE, 1))
    climb.warn()
    return fit if constraints else in_canonical_order(fit)


def in_canonical_order(fit: Fit[HMM]) -> Fit[HMM]:
    """With the states sorted by their emissions, so that two fits can be compared."""
    order = np.argsort(fit.model.emission.sort_keys(), kind="stable")
    return replace(fit, model=fit.model.permute(order))


def _is_table_of_lists(x: Any) -> bool:
    if not (isinstance(x, list | tuple) and all(isinstance(row, list | tuple) for row in x)):
        return False
    return len(widths := set(map(len, x))) == 1 and widths != {1} and len(x) > 1


def _default_starts(states: int, emission: Emission) -> int:
    """More states have more optima, but past 12 split-and-merge moves leave them more cheaply."""
    fewest = max(round(8 * effort(states, emission)), 2)
    return 1 if states == 1 else max(min(4 * states, 16, 200 // states), fewest)


def _sample_size(emission: Emission, states: int) -> int:
    """Enough positions for a start to find its optimum. One letter says very little."""
    return (1 << 13) * max(states, 8) * (16 if isinstance(emission, Markov) else 1)
