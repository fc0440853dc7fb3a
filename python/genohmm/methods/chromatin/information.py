"""A starting model from splitting the bins, again and again, by the most informative mark."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.metrics.agreement import state_flows
from genohmm.model.checks import Floats
from genohmm.model.data import Array, Coded
from genohmm.model.emissions.counts import Bernoulli
from genohmm.model.hmm import HMM


def information_start(sequences: Sequence[Coded], states: int) -> HMM:
    """ChromHMM's default start, before smoothing. State 0 emits no mark.

    It looks at pairs of adjacent bins, and at the marks that both have, so that lone calls do not
    found a state.
    """
    pairs = [_shared_marks(bins) for bins in sequences if len(bins) > 1]
    if not pairs:
        raise InputError("the information start needs a file of two bins or more")
    vectors = np.concatenate([part.rows for part in pairs])
    counts = np.concatenate([np.bincount(part.codes) for part in pairs])
    groups, probs = _split(vectors, counts, states)

    firsts, steps = np.zeros(states), np.zeros((states, states))
    borders = np.cumsum([len(part.rows) for part in pairs])[:-1]
    for part, group_of in zip(pairs, np.split(groups, borders), strict=True):
        path = group_of[part.codes]
        firsts[path[0]] += 1
        steps += state_flows(path[:-1], path[1:], states)
    steps[~steps.any(axis=1)] = 1
    return HMM(firsts / len(pairs), steps / steps.sum(axis=1, keepdims=True), Bernoulli(probs))


def _shared_marks(bins: Coded) -> Coded:
    pairs = Coded.of(np.column_stack([bins.codes[:-1], bins.codes[1:]]))
    present = bins.rows == 1
    shared = Coded.of(present[pairs.rows[:, 0]] & present[pairs.rows[:, 1]])
    return Coded(shared.codes[pairs.codes], shared.rows)


def _split(vectors: Array, counts: Array, states: int) -> tuple[NDArray[np.int32], Floats]:
    """Each vector's final group, and the share of each mark in a group when it was founded."""
    total = counts.sum()

    def spread(members: Floats) -> Floats:
        shares: Floats = members / total
        return shares * np.log(np.where(members > 0, shares, 1))

    groups = np.zeros(len(vectors), np.int32)
    sizes = np.zeros((states, 1))
    marked, probs = np.zeros((2, states, vectors.shape[1]))
    sizes[0], marked[0] = total, np.einsum("v,vm->m", counts, vectors)
    for new in range(1, states):
        gains = spread(sizes) - spread(sizes - marked) - spread(marked)
        parent, mark = np.unravel_index(gains.argmax(), gains.shape)
        if gains[parent, mark] <= 0:
            raise InputError(
                f"the marks of adjacent bins allow an information start of only {new} state(s); "
                "ask for fewer, or for a random start"
            )
        moved = (groups == parent) & vectors[:, mark]
        groups[moved] = new
        sizes[new] = counts[moved].sum()
        marked[new] = np.einsum("v,vm->m", counts[moved], vectors[moved])
        sizes[parent] -= sizes[new]
        marked[parent] -= marked[new]
        probs[new] = marked[new] / sizes[new]
    return groups, probs
