"""The hidden processes: dyads that exclude each other, and runs of covered and free DNA."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from genohmm.methods.nucleosome.occupancy import NUCLEOSOME, STATES
from genohmm.model.base import AnyEmission
from genohmm.model.checks import Floats
from genohmm.model.durations import (
    Duration,
    GeometricDuration,
    NegativeBinomialDuration,
    TabulatedDuration,
)
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hsmm import HSMM
from genohmm.ranges import Positions
from genohmm.signal.smoothing import bell, smoothed

DYAD_STEP = 5  # bases a position
# A chain forgets what lies this many bases away, so blocks with such margins join smoothly.
MARGIN = 10_000

# Bases between two dyads without a free region between them. A spacer of n steps makes n + 1.
DISTANCES = np.arange(105, 281, DYAD_STEP)

_USUAL_DISTANCES = (175, 35)  # mean and standard deviation
_USUAL_WEIGHT = 20  # distances that they count for
_PAPER_NUCLEOSOME = (120, 600)  # bases: 6 to 30 probes


def dyad_chain(weights: Floats, free_share: float, free_length: float) -> HSMM:
    """A dyad, a spacer up to the next one, and sometimes a free region after that spacer.

    `weights` are those of `DISTANCES`, and `free_length` is a mean in bases.
    """
    spacers = np.pad(weights / weights.sum(), (DISTANCES[0] // DYAD_STEP - 2, 0))
    durations = [
        TabulatedDuration([1.0]),
        TabulatedDuration(spacers),
        GeometricDuration(DYAD_STEP / max(free_length, DYAD_STEP)),
    ]
    transitions = np.array([[0, 1, 0], [1 - free_share, 0, free_share], [1, 0, 0]])
    return _stationary(transitions, Precomputed(), durations, ["dyad", "spacer", "free"])


def chain_of_distances(distances: Positions) -> HSMM:
    """The `dyad_chain` for these distances between neighbours or, if they are few, usual ones."""
    longest, (usual, spread) = DISTANCES[-1], _USUAL_DISTANCES
    near, far = distances[distances <= longest], distances[distances > longest]
    weights = bell(np.subtract.outer(near, DISTANCES), DYAD_STEP).sum(axis=0)
    weights += _USUAL_WEIGHT * bell(DISTANCES - usual, spread)
    free_length = (far.sum() + longest) / (len(far) + 1) - np.average(DISTANCES, weights=weights)
    return dyad_chain(weights, (len(far) + 1) / (len(distances) + _USUAL_WEIGHT), free_length)


def dyad_evidence(log_ratios: Floats) -> Floats:
    """Observations for `dyad_chain`, from each position's log-odds ratio for a dyad."""
    evidence = np.zeros((len(log_ratios), 3))
    evidence[:, 0] = log_ratios
    return evidence


def covered(dyads: Floats) -> Floats:
    """P(nucleosome) at each position, from P(dyad)."""
    reach = NUCLEOSOME / 2 / DYAD_STEP
    footprint = (reach + 0.5 - abs(np.arange(-round(reach), round(reach) + 1))).clip(0, 1)
    return np.minimum(smoothed(dyads, footprint), 1)


def paper_chain(emission: AnyEmission, step: int) -> HSMM:
    """The paper's two states, for probes `step` bases apart."""
    shortest, longest = (round(bases / step) for bases in _PAPER_NUCLEOSOME)
    return two_state_chain(
        emission,
        [NegativeBinomialDuration(1, 0.25), NegativeBinomialDuration(shortest, 0.6, longest)],
    )


def two_state_chain(emission: AnyEmission, durations: Sequence[Duration]) -> HSMM:
    return _stationary([[0, 1], [1, 0]], emission, durations, STATES)


def _stationary(
    transitions: ArrayLike,
    emission: AnyEmission,
    durations: Sequence[Duration],
    names: Sequence[str],
) -> HSMM:
    even = np.full(len(names), 1 / len(names))
    chain = HSMM(even, transitions, emission, durations, names=names)
    return chain.replace(start=chain.stationary())
