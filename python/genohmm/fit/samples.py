"""Samples of large data, on which a fit does most of its work."""

from dataclasses import replace

import numpy as np

from genohmm.fit.prior import Prior
from genohmm.fit.shards import SHARD_POSITIONS
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission

SAMPLE_WINDOWS = 256
SAMPLE_TOLERANCE = 2e-6  # nats a position
# So that a sample which lacks something rare does not make it impossible.
SAMPLE_PSEUDO_COUNT = 1e-3


def sample_of(data: Data, positions: int, random: np.random.Generator) -> Data:
    """Evenly spread stretches with about so many positions, or `data` if that would save little."""
    if data.positions < 2 * positions:
        return data
    length, spacing = positions // SAMPLE_WINDOWS, data.positions // SAMPLE_WINDOWS
    starts = spacing * np.arange(SAMPLE_WINDOWS) + random.integers(
        spacing - length, size=SAMPLE_WINDOWS
    )
    # As one sequence a shard they fill the lanes better, and their few seams matter little.
    stretches = data.windows(starts, np.full(SAMPLE_WINDOWS, length))
    shards = [part.positions for _, part in stretches.groups(SHARD_POSITIONS)]
    return replace(stretches, lengths=np.array(shards, np.int64))


def positive(prior: Prior, emission: object) -> Prior:
    """`prior`, with at least the pseudo-counts that a fit to a sample needs."""
    names = ["start", "transitions", *(["emission"] if isinstance(emission, Emission) else [])]
    return replace(
        prior, **{name: np.maximum(getattr(prior, name), SAMPLE_PSEUDO_COUNT) for name in names}
    )
