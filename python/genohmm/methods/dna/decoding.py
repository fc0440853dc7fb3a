"""Each base's most probable state, kept as runs, so that nothing is held for each base."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.io.sequences import MISSING
from genohmm.methods.dna.genome import Sequences
from genohmm.model.blocks import decoded_rows, posterior_rows, windows
from genohmm.model.checks import Floats
from genohmm.model.hmm import HMM
from genohmm.progress import Progress
from genohmm.ranges import Positions
from genohmm.signal.regions import Runs, equal_runs


class Smoothed(NamedTuple):
    """Consecutive bases."""

    states: NDArray[np.integer]
    probability: NDArray[np.floating]  # of those states
    posterior: Floats

    @classmethod
    def of(cls, posterior: Floats) -> "Smoothed":
        return cls(posterior.argmax(axis=1), posterior.max(axis=1), posterior)


class StateRuns(NamedTuple):
    runs: Runs
    states: NDArray[np.integer]


class Decoded(NamedTuple):
    segments: StateRuns
    probability: Floats  # the mean of each segment's state
    known: StateRuns  # pieces of the segments that hold all their known bases, and no others
    posterior: NDArray[np.float32]  # at the positions that were asked for


def smoothed_blocks(model: HMM, genome: Sequences) -> Iterator[Smoothed]:
    for window in windows(model, model.prepare(genome.symbols, genome.lengths)):
        best = window.solve(decoded_rows)
        yield Smoothed(best["state"], best["probability"], window.solve(posterior_rows))


def decode(
    genome: Sequences, blocks: Iterable[Smoothed], positions: Positions, progress: Progress
) -> Decoded:
    """Gathers `blocks`, which cover the genome in order."""
    pieces, start = [], 0
    for states, probability, posterior in blocks:
        progress("Decoding", start / len(genome.symbols))
        stop = start + len(states)
        is_known = genome.symbols[start:stop] != MISSING
        lengths = np.diff(np.unique(genome.borders.clip(start, stop)))
        runs = equal_runs(2 * states + is_known, lengths)
        sums = np.add.reduceat(probability, runs.first, dtype=np.float64)
        wanted = positions[slice(*positions.searchsorted([start, stop]))] - start
        own = states[runs.first], is_known[runs.first], sums, posterior[wanted].astype(np.float32)
        pieces.append((start + runs.first, *own))
        start = stop
    first, states, is_known, sums, sampled = map(np.concatenate, zip(*pieces, strict=True))
    runs = Runs(first, np.append(first[1:], start))
    joined = equal_runs(states, np.diff(first.searchsorted(genome.borders)))
    segments = Runs(first[joined.first], runs.stop[joined.stop - 1])
    return Decoded(
        StateRuns(segments, states[joined.first]),
        joined.reduce(np.add, sums) / segments.lengths,
        StateRuns(runs.select(is_known), states[is_known]),
        sampled,
    )
