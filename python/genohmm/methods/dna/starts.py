"""Starting models, from clusters of windows with like word counts.

From random parameters, EM needs hundreds of passes to notice that composition changes slowly, and
often never does. Windows show that at once, and there are a thousand times fewer than bases.
"""

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.dna.genome import Sequences
from genohmm.methods.dna.shape import Shape
from genohmm.model.checks import Floats
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.signal.words import count_words, count_words_in, next_letter_probs, on_other_strand

_MAX_WINDOWS = 4000
_MIN_WINDOWS_A_STATE = 10
# Longer words are too rare in a window to tell clusters apart.
_MAX_CLUSTER_WORD = 3
_TRIALS = 3
_ROUNDS = 12
# How many words of the whole sample's composition are mixed into each cluster's.
_SHRINKAGE = 200


def starting_model(sample: Sequences, shape: Shape, window: int, rng: np.random.Generator) -> HMM:
    """A model whose states are clusters of windows of about `window` bases."""
    window = max(min(window, len(sample.symbols) // (_MIN_WINDOWS_A_STATE * shape.states)), 20)
    starts, ends = sample.tiles(window)
    chosen = np.sort(rng.permutation(len(starts))[:_MAX_WINDOWS])
    starts, ends = starts[chosen], ends[chosen]
    short_words = min(shape.order + 1, _MAX_CLUSTER_WORD)
    counts = count_words_in(sample.symbols, starts, ends, short_words).astype(np.float64)
    trials = (_cluster(counts, shape, rng) for _ in range(_TRIALS))
    clusters = max(trials, key=lambda trial: trial[0])[1]

    members = (
        zip(starts[clusters == s], ends[clusters == s], strict=True) for s in range(shape.states)
    )
    words = [
        count_words([sample.symbols[a:b] for a, b in spans], shape.order + 1) for spans in members
    ]
    transitions = shape.transitions(leave=1 / window)
    # Contigs and sampled blocks seldom start in a rare class, so such a class must not cost them.
    classes = np.take(shape.labels, clusters)
    start = np.bincount(classes, minlength=shape.states)[shape.labels] + 1
    return HMM(
        start / start.sum(), transitions, Markov(_chains(np.array(words, dtype=np.float64), shape))
    )


def _cluster(
    counts: Floats, shape: Shape, rng: np.random.Generator
) -> tuple[float, NDArray[np.intp]]:
    """Fits a mixture of Markov chains to windows. Returns its log-likelihood and their clusters."""
    weights = _seeds(counts, shape, rng)
    shares = np.ones(shape.states)
    for _ in range(_ROUNDS):
        scores = _log_probs(weights @ counts, shape) @ counts.T
        scores += np.log(shares / shares.sum())[:, None]
        best = scores.max(axis=0)
        weights = np.exp(np.maximum(scores - best, -50))
        totals = weights.sum(axis=0)
        weights /= totals
        shares = weights.sum(axis=1) + 1
    return float((best + np.log(totals)).sum()), scores.argmax(axis=0)


def _seeds(counts: Floats, shape: Shape, rng: np.random.Generator) -> Floats:
    """(states, windows): the first cluster takes all; each other one a window that fits badly."""
    weights = np.zeros((shape.states, len(counts)))
    step = 2 if shape.paired else 1
    weights[0] = 1
    own = np.log(next_letter_probs(counts, 1)).reshape(counts.shape)
    own_scores = (counts * own).sum(axis=1)
    for state in range(step, shape.states, step):
        scores = _log_probs(weights @ counts, shape)[:state] @ counts.T
        misfit = own_scores - scores.max(axis=0)
        # Every window fits itself better by chance; only what exceeds that counts.
        misfit = np.maximum(misfit - np.median(misfit), 1e-9) ** 2
        weights[state, rng.choice(len(counts), p=misfit / misfit.sum())] = 1
    return weights


def _log_probs(words: Floats, shape: Shape) -> Floats:
    return np.log(_chains(words, shape)).reshape(words.shape)


def _chains(words: Floats, shape: Shape) -> Floats:
    """Each state's Markov chain from its (states, words) counts."""
    overall = words.sum(axis=0) + 1
    words = words + _SHRINKAGE * overall / overall.sum()
    if shape.paired:
        words = words + on_other_strand(words[shape.partners])
    return next_letter_probs(words)
