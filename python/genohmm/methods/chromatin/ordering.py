"""Orders of states and marks that put like beside like."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genohmm.metrics.similarity import correlation_distances, short_path
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM


def states_by_emission(model: HMM) -> NDArray[np.intp]:
    """Neighbours have correlated marks."""
    return short_path(correlation_distances(model.emission.probs, model.emission.probs))


def states_by_transition(model: HMM) -> NDArray[np.intp]:
    """Neighbours often follow one another."""
    return short_path(2 - model.transitions - model.transitions.T)


def marks_by_emission(model: HMM) -> NDArray[np.intp]:
    """Neighbours occur in the same states."""
    return short_path(correlation_distances(model.emission.probs.T, model.emission.probs.T))


def permute_marks(model: HMM, order: Sequence[int] | NDArray[np.intp]) -> HMM:
    """The same model, with our mark `order[i]` as its mark i."""
    marks = [model.metadata["marks"][index] for index in order]
    emission = Bernoulli(model.emission.probs[:, order])
    return model.replace(emission=emission, metadata={**model.metadata, "marks": marks})
