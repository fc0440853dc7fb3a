"""Chains of higher order, as first-order chains on their last few states."""

import math
from itertools import product

import numpy as np

from genohmm.errors import InputError
from genohmm.model.checks import MAX_STATES
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM


def raise_order(model: HMM) -> HMM:
    """The same process, with states that remember one state further back.

    `model` is an ordinary chain, or a result of this function. A state of the result is a history,
    with the oldest state as its highest digit; its label and its emission are the newest state's.
    Fit it with `tied_emissions=emission_groups(model)`, and read it with `class_posterior`.
    """
    old, states = model.n_states, max(model.classes) + 1
    if not isinstance(model.emission, Emission) or old * states > MAX_STATES:
        raise InputError(f"histories need a built-in emission, and at most {MAX_STATES} states")
    histories = np.arange(old * states)
    recent = histories % old
    transitions = np.zeros((len(histories),) * 2)
    for state in range(states):
        following = recent * states + state
        transitions[histories, following] = model.transitions[recent, following % old]
    # Nothing came before a sequence's start, so every oldest state is as good as any other.
    start = model.start[recent] / states
    names = model.names and [
        f"{oldest.rpartition('>')[2]}>{rest}"
        for oldest, rest in product(model.names[:states], model.names)
    ]
    return model.replace(
        start=start,
        transitions=transitions,
        emission=model.emission.select(recent),
        names=names,
        labels=histories % states,
    )


def emission_groups(model: HMM) -> list[list[int]]:
    """The states of each class."""
    classes = np.array(model.classes)
    return [np.flatnonzero(classes == label).tolist() for label in np.unique(classes)]


def order_of(model: HMM) -> int:
    """How many states each of its histories holds."""
    return round(math.log(model.n_states, max(*model.classes, 1) + 1))
