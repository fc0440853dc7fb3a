"""Chooses the number of states and the order by held-out likelihood."""

import math

import numpy as np
import polars as pl

from genohmm.methods.dna.fitting import blocks_of, rough_fit
from genohmm.methods.dna.genome import Sequences
from genohmm.methods.dna.regions import TYPICAL_SHARE, class_shares
from genohmm.methods.dna.shape import Shape
from genohmm.progress import Progress
from genohmm.signal.words import count_words

MAX_STATES = 8
MAX_ORDER = 5
# The held-out nats a base that each step has to gain. An order multiplies the parameters by four,
# whereas a pair of states may describe one island, a few thousandths of the genome.
ORDER_COST = 5e-3
STATE_COST = 3e-4
PAIR_COST = 2e-5
# While every class is common, a paired model cannot yet tell what is atypical.
NO_RARE_CLASS_COST = 6e-4
# More states must also gain this much in all, which chance seldom gives.
LEAST_NATS = 8

_FIRST_ORDER = 2
_SAMPLE_BASES = 1_500_000
_HELD_OUT_EVERY = 3
_BLOCK_BASES = 10_000


def choose_shape(
    genome: Sequences,
    states: int | None,
    order: int | None,
    paired: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Shape, pl.DataFrame]:
    """The smallest model past which held-out likelihood hardly grows, and all that were tried.

    It changes by a class of states or an order at a time; what is given stays.
    """
    training, held_out = _split(blocks_of(genome, _SAMPLE_BASES, rng))
    step = 2 if paired else 1
    step_cost = max(PAIR_COST if paired else STATE_COST, LEAST_NATS / len(held_out.symbols))
    tried: dict[Shape, float] = {}
    costs: dict[Shape, float] = {}

    def worth(shape: Shape) -> float:
        if shape not in tried:
            progress("Choosing states and order", len(tried) / (len(tried) + 5))
            model = rough_fit(training, shape, rng)
            path, _, log_likelihood = model.decode(held_out.symbols, held_out.lengths)
            tried[shape] = _per_base(log_likelihood, held_out, shape.order)
            costs[shape] = step_cost * shape.states / step + ORDER_COST * shape.order
            if paired and class_shares(path, shape.labels).min() >= TYPICAL_SHARE:
                costs[shape] += NO_RARE_CLASS_COST
        return tried[shape] - costs[shape]

    def climb(shape: Shape, more_states: int, more_order: int) -> Shape:
        while True:
            other = Shape(shape.states + more_states, shape.order + more_order, paired)
            fixed = states is not None if more_states else order is not None
            within = other.states <= MAX_STATES if more_states else 0 <= other.order <= MAX_ORDER
            if fixed or not within or worth(other) <= worth(shape):
                return shape
            shape = other

    # An island too small to move the likelihood of the whole still needs a class of its own.
    shape = Shape(states or (4 if paired else 1), _FIRST_ORDER if order is None else order, paired)
    # A high order can stand in for missing states, so it is lowered only once there are several.
    for move in [(0, 1), (0, -1), (2, 0)] if paired else [(0, 1), (1, 0), (0, -1)]:
        shape = climb(shape, *move)
    rows = [(each.states, each.order, score, each == shape) for each, score in tried.items()]
    return shape, pl.DataFrame(rows, ["states", "order", "held_out", "chosen"], orient="row")


def _split(sample: Sequences) -> tuple[Sequences, Sequences]:
    """Training and held-out blocks in turn, so that both see every large region."""
    starts, ends = sample.tiles(int(np.clip(len(sample.symbols) // 12, 1, _BLOCK_BASES)))
    held = np.arange(len(starts)) % _HELD_OUT_EVERY == 1
    if not held.any():
        return sample, sample
    return sample.pieces(starts[~held], ends[~held]), sample.pieces(starts[held], ends[held])


def _per_base(log_likelihood: float, sequences: Sequences, order: int) -> float:
    # Bases without a full context go unscored, which must not count in a higher order's favour.
    scored = int(count_words(sequences.parts(), order + 1).sum())
    return log_likelihood / scored if scored else -math.log(4)
