"""Smaller models from a large one, by Ernst and Kellis's (2010) nested initialisation."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from genohmm.metrics.similarity import euclidean_distances
from genohmm.model.checks import Floats
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM

EMISSION_SMOOTHING = 0.02
TRANSITION_SMOOTHING = 0.5


def pruned_models(
    model: HMM,
    others: Sequence[Floats],
    distance: Callable[[Floats, Floats], Floats] = euclidean_distances,
) -> Iterator[HMM]:
    """`model` with one state fewer each time, down to two.

    `others` are the emission probabilities of other models. The state to go is the one whose loss
    least raises the summed distance from their states to the nearest state that is left.
    """
    probs = model.emission.probs
    distances = distance(np.concatenate(others or [probs]), probs)
    kept = np.arange(model.n_states)
    while len(kept) > 2:
        nearest, second = np.partition(distances[:, kept], 1, axis=1).T[:2]
        losses = np.bincount(distances[:, kept].argmin(axis=1), second - nearest, len(kept))
        kept = np.delete(kept, losses.argmin())
        yield HMM(
            _share_out(model.start, kept),
            _share_out(model.transitions[kept], kept),
            model.emission.select(kept),
            metadata=model.metadata,
        )


def split_model(model: HMM, random: "np.random.Generator") -> HMM:
    """`model` with its commonest state as two that differ a little."""
    old = np.append(np.arange(model.n_states), model.stationary().argmax())
    parts = 1 / np.bincount(old)[old]
    probs = model.emission.probs[old]
    nudge = 0.1 * random.uniform(-1, 1, probs.shape[1]) * probs[-1] * (1 - probs[-1])
    probs[[old[-1], -1]] += [nudge, -nudge]
    return HMM(
        model.start[old] * parts, model.transitions[np.ix_(old, old)] * parts, Bernoulli(probs)
    )


def smoothed(
    model: HMM,
    emission: float = EMISSION_SMOOTHING,
    transitions: float = TRANSITION_SMOOTHING,
    start: float = 0.0,
) -> HMM:
    """Mixed with the uniform distribution in these shares, so that EM can move every parameter."""
    states = model.n_states
    changes = {
        "start": start / states + (1 - start) * model.start,
        "transitions": transitions / states + (1 - transitions) * model.transitions,
    }
    if isinstance(model.emission, Bernoulli):
        changes["probs"] = emission / 2 + (1 - emission) * model.emission.probs
    return model.with_parameters(changes)


def _share_out(probabilities: Floats, kept: np.ndarray) -> Floats:
    """Those of the `kept` states, each with an equal part of the rest."""
    lost = np.delete(probabilities, kept, axis=-1).sum(axis=-1, keepdims=True)
    shared: Floats = probabilities[..., kept] + lost / len(kept)
    return shared
