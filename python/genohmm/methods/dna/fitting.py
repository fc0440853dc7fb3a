"""Fits a model of a given shape to a genome."""

from itertools import cycle, islice

import numpy as np

from genohmm.fit.em import Climb, Fit, fit_em
from genohmm.fit.objective import Objective
from genohmm.fit.prior import Prior
from genohmm.fit.race import SAMPLE_GROWTH, race
from genohmm.methods.dna.genome import Sequences, gc_share
from genohmm.methods.dna.shape import Shape
from genohmm.methods.dna.starts import starting_model
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.signal.sampling import evenly_taken

# Too little to move a fit, and enough that a saved model finds no other genome impossible.
_PRIOR = Prior(transitions=1e-3, emission=0.1)
# The scales at which starting models look for differences: genes, operons and gaps between genes.
_WINDOWS = (1000, 3000, 300)
_RACE_BASES = 1_000_000, 3_000_000
_SAMPLE_BLOCK_BASES = 10_000
_TOLERANCE_A_BASE = 1e-6
_ROUGH_PASSES = 5
_MAX_PASSES = 300


def sample_of(genome: Sequences, bases: int, rng: np.random.Generator) -> Sequences:
    """About `bases` of the genome, in evenly spread blocks, so that no large region is missed."""
    if len(genome.symbols) <= bases:
        return genome
    starts, ends = genome.tiles(_SAMPLE_BLOCK_BASES)
    taken = evenly_taken(1 + np.arange(len(starts)), bases / len(genome.symbols), rng.random())
    return genome.pieces(starts[taken], ends[taken])


def rough_fit(sample: Sequences, shape: Shape, rng: np.random.Generator) -> HMM:
    """A few passes from one start: enough to compare shapes."""
    model = starting_model(sample, shape, _WINDOWS[0], rng)
    objective = _objective(model, sample, shape)
    return Climb(model, objective, max_iter=_ROUGH_PASSES, tol=_tolerance(sample)).finish().model


def fit(
    genome: Sequences, shape: Shape, starts: int, rng: np.random.Generator, progress: Progress
) -> Fit[HMM]:
    """Races `starts` models on a sample, and runs the winner to convergence on everything."""
    sample = sample_of(genome, int(np.clip(len(genome.symbols) // 4, *_RACE_BASES)), rng)
    models = [starting_model(sample, shape, size, rng) for size in islice(cycle(_WINDOWS), starts)]
    winner = race(
        models,
        _objective(models[0], sample, shape),
        tol=_tolerance(sample),
        progress=lambda done, _: progress("Racing starts", done),
    )
    model = winner.best.model
    # Climbing through ever larger samples leaves few passes to make over a large genome.
    while 2 * SAMPLE_GROWTH * len(sample.symbols) < len(genome.symbols):
        sample = sample_of(genome, SAMPLE_GROWTH * len(sample.symbols), rng)
        objective = _objective(model, sample, shape)
        model = Climb(model, objective, max_iter=_MAX_PASSES, tol=_tolerance(sample)).finish().model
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
