"""A model from data alone."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.fit.em import Fit, Progress
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import race
from genohmm.fit.starts import starting_models
from genohmm.model.checks import MAX_STATES, seed_of, whole_number
from genohmm.model.data import Sequences
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM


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
    progress: Progress | None = None,
    **shape: int,
) -> Fit[HMM]:
    """Fits an HMM from several starts, and returns the best, with its states in a canonical order.

    Args:
        x: One sequence, or a list of them.
        states: The number of states.
        emission: A family, such as `Gaussian`.
        seed: Chooses the starts.
        starts: How many to race.
        max_iter: The most E steps of one start.
        tol: Stop when a round gains less than this, in nats.
        lengths: Cuts one array into sequences.
        constraints: Tied parameters. With any, the states keep their order.
        prior: Pseudo-counts.
        progress: Called now and then with the share done and the best log-likelihood.
        shape: `symbols`, the alphabet's size, for `Categorical` and `Markov`; `order` for `Markov`.
    """
    states = whole_number("states", states, 1, MAX_STATES)
    if not (isinstance(emission, type) and issubclass(emission, Emission)):
        raise InputError(f"emission must be a built-in family such as Gaussian, not {emission!r}")
    blank = emission.blank(Sequences.of(x, lengths), **shape)
    data = blank.prepare(x, lengths)
    random = np.random.default_rng(seed_of(seed))
    models = list(
        islice(starting_models(blank, data, states, random), whole_number("starts", starts or 8, 1))
    )
    climb = race(
        models,
        Objective(models[0], data, constraints, prior),
        max_iter=max_iter,
        tol=tol,
        progress=progress,
    )
    fit = climb.finish(progress)
    climb.warn()
    order = np.argsort(fit.model.emission.sort_keys(), kind="stable")
    return fit if constraints else replace(fit, model=fit.model.permute(order))
