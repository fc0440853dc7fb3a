"""Starting models, each state seeded from a stretch of the data that the others explain badly."""

from collections.abc import Iterator, Sequence

import numpy as np

from genohmm.fit.prior import Evidence, has_probabilities, pooled, refit
from genohmm.model.checks import Floats
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.symbols import Categorical, Markov
from genohmm.model.hmm import HMM

CANDIDATE_POSITIONS = 1 << 13
# A seed's own weight, against that of the data as a whole.
SEED_SHARE = 0.9


def starting_models(
    blank: Emission,
    data: Data,
    states: int,
    random: np.random.Generator,
    scales: list[tuple[int, float]] | None = None,
) -> Iterator[HMM]:
    """Endless different starts, which take turns among `scales`, by default the `time_scales`."""
    # Outcomes that these data lack must stay possible, or no prior could bring them back.
    overall = blank if has_probabilities(blank) else pooled(blank, data)
    evidence: list[Evidence] = [
        (data, np.zeros(data.positions, np.int32), [0]),
        (*overall.pseudo_observations(), [0]),
    ]
    everything = overall.native.tally(evidence)
    while True:
        for window, stay in scales or time_scales(overall):
            window = max(min(window, data.positions // (2 * states)), 1)
            count = max(min(CANDIDATE_POSITIONS, data.positions) // window, 8 * states)
            starts = random.integers(data.positions - window + 1, size=count)
            candidates = data.windows(starts, np.full(count, window))
            background = everything * (window / data.positions * (1 - SEED_SHARE) / SEED_SHARE)
            moves = random.dirichlet(np.full(states, 5.0), size=states)
            yield HMM(
                np.full(states, 1 / states),
                (1 - stay) * moves + stay * np.eye(states),
                _seed_states(overall, background, candidates, states, random),
            )


def time_scales(emission: Emission) -> list[tuple[int, float]]:
    """Positions in a seed, and the probability of staying. One symbol says little of a state."""
    if isinstance(emission, Markov):
        window = min(16 * emission.probs.size, 4096)
        return [(window, 1 - 1 / window), (4 * window, 1 - 1 / (4 * window))]
    if isinstance(emission, Categorical):
        return [(4 * emission.width, 0.9), (3, 0.0), (16 * emission.width, 0.99), (8, 0.7)]
    return [(4, 0.9), (1, 0.5), (5, 0.9), (6, 0.9), (2, 0.7), (4, 0.9), (8, 0.9), (5, 0.9)]


def _seed_states(
    overall: Emission,
    background: Floats,
    candidates: Data,
    states: int,
    random: np.random.Generator,
) -> Emission:
    """As k-means++ does, with the shortfall in log-density as the squared distance."""
    count, window = len(candidates.lengths), int(candidates.lengths[0])
    own = np.zeros(window, np.int32)
    best, seeds = np.full(count, -np.inf), []
    chosen = int(random.integers(count))
    for _ in range(states):
        stretch = candidates.windows(np.array([chosen * window]), np.array([window]))
        seeds.append(refit(overall, overall.native.tally([(stretch, own, [0])]) + background))
        best = np.maximum(best, seeds[-1].log_densities(candidates).reshape(count, -1).sum(axis=1))
        shortfall = best.max() - best + 1e-9
        chosen = int(random.choice(count, p=shortfall / shortfall.sum()))
    return side_by_side(seeds)


def side_by_side(emissions: Sequence[Emission]) -> Emission:
    """One emission with the states of all of these, in order."""
    first = emissions[0]
    return first.replace(
        **{n: np.concatenate([each.parameters[n] for each in emissions]) for n in first.parameters}
    )
