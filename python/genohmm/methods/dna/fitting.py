"""Fits a model of a given shape to a genome."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from genohmm.fit.em import Climb, Fit, fit_em
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import SAMPLE_GROWTH, judged, race
from genohmm.methods.dna.genome import Sequences, gc_share
from genohmm.methods.dna.shape import Shape
from genohmm.methods.dna.starts import starting_model
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.signal.sampling import sample_windows

# Too little to move a fit, and enough that a saved model finds no other genome impossible.
_PRIOR = Prior(transitions=1e-3, emission=0.1)
# The scales at which starting models look for differences: genes, operons and gaps between genes.
_WINDOWS = (1000, 3000, 300)
_RACE_BASES = 1_000_000, 3_000_000
_SAMPLE_BLOCK_BASES = 10_000
_TOLERANCE_A_BASE = 1e-6
_HEATS, _HEAT_PASSES = 2, 8
_ROUGH_PASSES = 5
_MAX_PASSES = 300


def blocks_of(genome: Sequences, bases: int, rng: np.random.Generator) -> Sequences:
    """About `bases` of the genome, in evenly spread blocks, so that no large region is missed."""
    if len(genome.symbols) <= bases:
        return genome
    seed = int(rng.integers(2**63))
    return genome.pieces(*sample_windows(genome.lengths, bases, seed, _SAMPLE_BLOCK_BASES))


def rough_fit(sample: Sequences, shape: Shape, rng: np.random.Generator) -> HMM:
    """A few passes from one start: enough to compare shapes."""
    model = starting_model(sample, shape, _WINDOWS[0], rng)
    objective = _objective(model, sample, shape)
    return Climb(model, objective, max_iter=_ROUGH_PASSES, tol=_tolerance(sample)).finish().model


def fit(
    genome: Sequences, shape: Shape, starts: int, rng: np.random.Generator, progress: Progress
) -> Fit[HMM]:
    """Races `starts` models on a sample, and runs the winner to convergence on everything.

    Which classes a paired model finds is largely chance. So it is raced with a class to spare, on
    several samples, and larger data say which class it can best do without.
    """
    bases = int(np.clip(len(genome.symbols) // 4, *_RACE_BASES))

    def heat(raced: Shape, passes: int, done: float) -> HMM:
        progress("Racing starts", done)
        sample, windows = blocks_of(genome, bases, rng), islice(cycle(_WINDOWS), starts)
        field = [starting_model(sample, raced, size, rng) for size in windows]
        objective = _objective(field[0], sample, raced)
        return race(field, objective, max_iter=passes, tol=_tolerance(sample)).best.model

    if shape.paired:
        roomy = replace(shape, states=shape.states + 2)
        winners = [heat(roomy, _HEAT_PASSES, done / _HEATS) for done in range(_HEATS)]
        judge = blocks_of(genome, SAMPLE_GROWTH * bases, rng)
        best = _best_on(judge, winners, roomy).best.model
        smaller = [_without_class(best, label) for label in range(roomy.states // 2)]
        model = _best_on(judge, smaller, shape).best.model
    else:
        model = heat(shape, _MAX_PASSES, 0)
    # Climbing through ever larger samples leaves few passes to make over a large genome.
    while 2 * (bases := SAMPLE_GROWTH * bases) < len(genome.symbols):
        model = _best_on(blocks_of(genome, bases, rng), [model], shape).finish().model
    return fit_em(
        _in_canonical_order(model, shape),
        genome.symbols,
        lengths=genome.lengths,
        max_iter=_MAX_PASSES,
        tol=_tolerance(genome),
        constraints=shape.constraints,
        prior=_PRIOR,
        progress=lambda done, _: progress("Fitting", done),
    )


def _best_on(sample: Sequences, models: list[HMM], shape: Shape) -> Climb[HMM]:
    objective, tol = _objective(models[0], sample, shape), _tolerance(sample)
    return judged([Climb(model, objective, max_iter=_MAX_PASSES, tol=tol) for model in models])


def _without_class(model: HMM, label: int) -> HMM:
    """A paired model less one pair of states. Steps that led there now stay where they are."""
    kept = np.flatnonzero(np.arange(model.n_states) // 2 != label)
    moves = model.transitions[np.ix_(kept, kept)]
    moves += np.diag(1 - moves.sum(axis=1))
    return HMM(model.start[kept] / model.start[kept].sum(), moves, model.emission.select(kept))


def _objective(model: HMM, sequences: Sequences, shape: Shape) -> Objective:
    data = model.prepare(sequences.symbols, sequences.lengths)
    return Objective(model, data, shape.constraints, _PRIOR)


def _tolerance(sequences: Sequences) -> float:
    return max(_TOLERANCE_A_BASE * len(sequences.symbols), 0.01)


def _in_canonical_order(model: HMM, shape: Shape) -> HMM:
    """Named by rising GC content. Of a pair, `+` is richer in a and g, as coding strands are."""
    letters = np.einsum("sc,scl->sl", model.emission.stationary_words(1e-6), model.emission.probs)
    gc, pyrimidines = gc_share(letters), letters[:, 1::2].sum(axis=1)
    if shape.paired:
        gc = (gc + gc[shape.partners]) / 2
    order = np.lexsort(np.stack([pyrimidines, shape.labels, gc]))
    return model.permute(order).replace(names=shape.names, labels=shape.labels)
