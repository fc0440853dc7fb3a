"""The atypical regions of a genome, from its segmentation."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm import cache
from genohmm.methods.dna.decoding import StateRuns
from genohmm.methods.dna.genome import GROUP_BASES, Genome, Sequences
from genohmm.model.hmm import HMM
from genohmm.ranges import Positions

TYPICAL_SHARE = 0.25
MAX_GAP = 5000
MIN_LENGTH = 500
MIN_SCORE = 20.0
# A state needs some bases to show, so a region can stop just short of the contig's end.
END_MARGIN = 100


def atypical_states(bases: Positions, model: HMM) -> list[int]:
    """The states of the rarest classes, which together have few of the states' `bases`.

    The smallest of several classes is always among them, and the largest never.
    """
    shares = class_shares(np.arange(model.n_states), model.classes, bases)
    with_rarer = (shares * (shares <= shares[:, None])).sum(axis=1)
    rare = (with_rarer < TYPICAL_SHARE) | (shares == shares[shares > 0].min())
    rare[shares.argmax()] = False
    return [state for state, label in enumerate(model.classes) if rare[label]]


def class_shares(
    states: NDArray[np.integer], classes: list[int], lengths: Positions | None = None
) -> NDArray[np.float64]:
    """The share of the bases that each class has, given the `states` of bases or of runs."""
    bases = np.bincount(states, lengths, len(classes))
    return np.asarray(np.bincount(classes, bases) / bases.sum())


def find_regions(genome: Genome, known: StateRuns, model: HMM, atypical: list[int]) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `length`, `score`, `gc`, `state` and `at_contig_end`.

    The score is the log of how much more probable the region is under the whole model than under
    its typical states alone.
    """
    is_atypical = np.isin(np.arange(model.n_states), atypical)
    inside = is_atypical[known.states]
    runs, states = known.runs.select(inside), known.states[inside]
    starts, ends = _joined(genome, *runs)
    long = ends - starts >= MIN_LENGTH
    starts, ends = starts[long], ends[long]
    scores = np.zeros(0)
    if len(starts):
        pieces = genome.pieces(starts, ends)
        scores = _scores(model, pieces) - _scores(_only(model, ~is_atypical), pieces)
    spans, bases = map(slice, *runs.first.searchsorted([starts, ends])), runs.lengths
    commonest = [int(np.bincount(states[span], bases[span]).argmax()) for span in spans]
    sequence = genome.sequence_at(starts)
    margins = np.minimum(starts - genome.borders[sequence], genome.borders[sequence + 1] - ends)
    return (
        genome.intervals(starts, ends)
        .with_columns(
            length=ends - starts,
            score=scores.round(1),
            gc=genome.gc(starts, ends).round(4),
            state=pl.Series(model.names, dtype=pl.String).gather(commonest),
            at_contig_end=margins <= END_MARGIN,
        )
        .filter(pl.col("score") >= MIN_SCORE)
    )


def genes_within(genome: Genome, regions: pl.DataFrame, genes: pl.DataFrame) -> pl.Series:
    """For each region, the names of the genes that overlap it, in order."""
    starts, ends = genome.positions(genes)
    order = np.argsort(starts, kind="stable")
    starts, ends, names = starts[order], ends[order], genes["name"].to_numpy()[order]
    reach = np.maximum.accumulate(ends)
    found = []
    for start, end in zip(*genome.positions(regions), strict=True):
        near = slice(np.searchsorted(reach, start, side="right"), np.searchsorted(starts, end))
        found.append(names[near][ends[near] > start].tolist())
    return pl.Series("genes", found, dtype=pl.List(pl.String))


def _joined(genome: Genome, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
    """Closes gaps that are shorter than the stretches on both sides: a prophage is a mosaic."""
    while True:
        lengths, gaps = ends - starts, starts[1:] - ends[:-1]
        closed = gaps <= np.minimum(np.minimum(lengths[1:], lengths[:-1]), MAX_GAP)
        closed &= np.diff(genome.sequence_at(starts)) == 0
        if not closed.any():
            return starts, ends
        starts, ends = starts[np.append(True, ~closed)], ends[np.append(~closed, True)]


def _only(model: HMM, kept: NDArray[np.bool_]) -> HMM:
    """The model of these states alone. What led to another state now stays put."""
    states = np.flatnonzero(kept)
    transitions = model.transitions[np.ix_(states, states)]
    transitions += np.diag(np.maximum(1 - transitions.sum(axis=1), 0))
    return HMM(np.full(len(states), 1 / len(states)), transitions, model.emission.select(states))


def _scores(model: HMM, pieces: Sequences) -> NDArray[np.float64]:
    groups = model.prepare(pieces.symbols, pieces.lengths).groups(GROUP_BASES)
    return np.concatenate(
        [model.problem(data).log_likelihoods() for _, data in cache.paged(groups)]
    )
