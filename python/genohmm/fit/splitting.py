"""Models with a state cut in two, and which states to cut.

A path is drawn from the posterior. If a state is right, its positions on that path are independent
draws from its emission; so what a model of two states gains on them shows what is missing.
"""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.fit.em import Climb
from genohmm.fit.merging import chain_of
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior, pooled
from genohmm.fit.starts import side_by_side, starting_models, time_scales
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM

FEWEST_POSITIONS = 16
TRIAL_PASSES, PASSES = 4, 14
TOLERANCE = 0.5  # nats
# The old model's steps count for this many beside those of the path, which lacks the rare ones.
OLD_STEPS = 20


class Split(NamedTuple):
    gain: float  # in nats, less what its parameters would gain by chance
    state: int
    halves: Emission
    second: NDArray[np.intp]  # the positions that go to the second half


class Splits:
    """A way to cut each state of `model` that `data` show to be two, the most promising first."""

    def __init__(self, model: HMM, data: Data, prior: Prior, random: np.random.Generator) -> None:
        self._model = model
        self._path = _drawn_path(model, data, random)
        places = (np.flatnonzero(self._path == state) for state in range(model.n_states))
        splits = [
            _split(model, state, data, own, prior, random)
            for state, own in enumerate(places)
            if len(own) >= FEWEST_POSITIONS
        ]
        self.ranked = sorted((s for s in splits if s.gain > 0), key=lambda split: -split.gain)

    def applied(self, splits: list[Split]) -> HMM:
        """The model with one more state for each of `splits`."""
        model, path = self._model, self._path.copy()
        parents = [*range(model.n_states), *(split.state for split in splits)]
        choices = side_by_side([model.emission, *(split.halves for split in splits)])
        chosen = np.array(parents)
        for index, split in enumerate(splits):
            path[split.second] = new = model.n_states + index
            chosen[[split.state, new]] = new + index, new + index + 1
        states = len(parents)
        steps = np.bincount(path[:-1] * states + path[1:], minlength=states**2)
        old_steps = model.transitions[np.ix_(parents, parents)] / np.bincount(parents)[parents]
        flows = steps.reshape(states, states) + OLD_STEPS * old_steps + 1 / states
        return chain_of(flows, choices.select(chosen))


def _split(
    model: HMM,
    state: int,
    data: Data,
    places: NDArray[np.intp],
    prior: Prior,
    random: np.random.Generator,
) -> Split:
    own = replace(data.windows(places, np.ones_like(places)), lengths=np.array([len(places)]))
    whole = pooled(model.emission.select([state]), own)
    # A faint difference shows only over a whole visit.
    visit = len(places) // (1 + int((np.diff(places) > 1).sum()))
    scales = [*time_scales(whole)[:2], *([(min(visit, 64), 1 - 1 / visit)] if visit > 8 else [])]
    starts = list(islice(starting_models(whole, own, 2, random, scales), len(scales)))
    objective = Objective(starts[0], own, prior=prior)
    climbs = [Climb(start, objective, max_iter=PASSES, tol=TOLERANCE) for start in starts]
    for climb in climbs:
        while climb.stop is None and climb.passes < TRIAL_PASSES:
            climb.advance()
    fit = max(climbs, key=lambda climb: climb.best.value).finish()
    gain = fit.log_likelihood - HMM([1], [[1]], whole).log_likelihood(own) - fit.n_parameters / 2
    return Split(gain, state, fit.model.emission, places[_drawn_path(fit.model, own, random) == 1])


def _drawn_path(model: HMM, data: Data, random: np.random.Generator) -> NDArray[np.int32]:
    return model.problem(data).sample_paths(1, int(random.integers(2**63)))[0]
