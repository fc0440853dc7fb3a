"""Fits a model of a given shape to a genome."""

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
_PAIRED_HEATS, _HEAT_PASSES = 3, 8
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

    A sample may hold too little of a rare class, so a paired model has several such heats.
    """
    bases = int(np.clip(len(genome.symbols) // 4, *_RACE_BASES))
    heats, passes = (_PAIRED_HEATS, _HEAT_PASSES) if shape.paired else (1, _MAX_PASSES)
    models = []
    for heat in range(heats):
        progress("Racing starts", heat / heats)
        sample = blocks_of(genome, bases, rng)
        field = [
            starting_model(sample, shape, size, rng) for size in islice(cycle(_WINDOWS), starts)
        ]
        objective = _objective(field[0], sample, shape)
        models.append(race(field, objective, max_iter=passes, tol=_tolerance(sample)).best.model)
    # Climbing through ever larger samples leaves few passes to make over a large genome.
    while len(models) > 1 or 2 * SAMPLE_GROWTH * bases < len(genome.symbols):
        sample = blocks_of(genome, bases := SAMPLE_GROWTH * bases, rng)
        objective, tol = _objective(models[0], sample, shape), _tolerance(sample)
        winner = judged([Climb(each, objective, max_iter=_MAX_PASSES, tol=tol) for each in models])
        models = [winner.best.model if sample is genome else winner.finish().model]
    return fit_em(
        _in_canonical_order(models[0], shape),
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
