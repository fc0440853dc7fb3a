"""Each base's most probable state, kept as runs, so that nothing is held for each base."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from genohmm import cache
from genohmm.io.sequences import MISSING
from genohmm.methods.dna.genome import Sequences, Tiles
from genohmm.model.blocks import decoded_rows, posterior_rows, windows
from genohmm.model.checks import Floats
from genohmm.model.hmm import HMM
from genohmm.ranges import Positions
from genohmm.signal.regions import Runs, equal_runs
from genohmm.signal.words import Counts, count_words


class Smoothed(NamedTuple):
    """Consecutive bases."""

    states: NDArray[np.integer]
    probability: NDArray[np.floating]  # of those states
    posterior: Floats
    log_likelihood: float  # given the bases before them


class StateRuns(NamedTuple):
    runs: Runs
    states: NDArray[np.integer]


class Decoded(NamedTuple):
    """Of some records. Pieces are the runs of one state in which all bases are known, or none."""

    edges: Positions  # piece i runs from `edges[i]` to `edges[i + 1]`
    states: NDArray[np.int16]
    is_known: NDArray[np.bool_]
    probability: Floats  # the sum of that of the piece's state
    letters: Counts  # (states, 4)
    words: Counts  # (states, words)
    log_likelihood: float

    def kept(self) -> "Decoded":
        """The same, with its pieces in the cache."""
        pieces = ("edges", "states", "is_known", "probability")
        return self._replace(**{name: cache.keep(getattr(self, name)) for name in pieces})

    @property
    def known(self) -> StateRuns:
        runs = Runs(self.edges[:-1], self.edges[1:])
        return StateRuns(runs.select(self.is_known), self.states[self.is_known])

    def segments(self, genome: Sequences) -> tuple[StateRuns, Floats]:
        """The runs of one state, and the mean of its probability in each."""
        joined = equal_runs(self.states, np.diff(self.edges.searchsorted(genome.borders)))
        runs = Runs(self.edges[joined.first], self.edges[joined.stop])
        means = joined.reduce(np.add, self.probability) / runs.lengths
        return StateRuns(runs, self.states[joined.first]), means


# With the posterior at the middle of each tile.
Outcome: TypeAlias = tuple[Decoded, NDArray[np.float32]]


def decode(model: HMM, genome: Sequences, tile: int) -> Outcome:
    return _gather(model, genome, _smoothed_blocks(model, genome), tile)


def decode_drawn(model: HMM, genome: Sequences, posterior: Floats, tile: int) -> Outcome:
    """With the posterior that a Gibbs chain gave."""
    score = model.log_likelihood(genome.symbols, genome.lengths)
    whole = Smoothed(posterior.argmax(axis=1), posterior.max(axis=1), posterior, score)
    return _gather(model, genome, [whole], tile)


def _smoothed_blocks(model: HMM, genome: Sequences) -> Iterator[Smoothed]:
    for window in windows(model, model.prepare(genome.symbols, genome.lengths)):
        best, score = window.solve(decoded_rows), window.log_likelihood()
        yield Smoothed(best["state"], best["probability"], window.solve(posterior_rows), score)


def _gather(model: HMM, genome: Sequences, blocks: Iterable[Smoothed], tile: int) -> Outcome:
    """Sums up `blocks`, which cover the genome in order."""
    tiles, sampled, pieces = Tiles(genome.borders, tile), cache.Spool(), []
    start, log_likelihood = 0, 0.0
    for block in blocks:
        stop, states = start + len(block.states), block.states.astype(np.int16)
        own = genome.stretch(start, stop)
        is_known = own.symbols != MISSING
        first = equal_runs(2 * states + is_known, own.lengths).first
        sums = np.add.reduceat(block.probability, first, dtype=np.float64)
        pieces.append((start + first, states[first], is_known[first], sums))
        middles = tiles.middles(np.arange(*tiles.before([start, stop])))
        sampled.append(block.posterior[middles - start].astype(np.float32))
        start, log_likelihood = stop, log_likelihood + block.log_likelihood
        del block  # before the next one is made
    first, states, is_known, sums = map(np.concatenate, zip(*pieces, strict=True))
    edges = np.append(first, start)
    letters, words = _count_by_state(model, genome, edges, states)
    return Decoded(edges, states, is_known, sums, letters, words, log_likelihood), sampled.array()


def word_length(model: HMM) -> int:
    """Of the words that describe a state."""
    return int(np.clip(model.emission.order + 1, 2, 6))


def _count_by_state(
    model: HMM, genome: Sequences, edges: Positions, states: NDArray[np.int16]
) -> tuple[Counts, Counts]:
    length = word_length(model)
    letters, words = (np.zeros((model.n_states, 4**k), np.int64) for k in (1, length))
    for start, chunk in genome.chunks():
        state_at = states.repeat(np.diff(edges.clip(start, start + len(chunk.symbols))))
        joins = chunk.borders[1:-1]  # which no word may span
        symbols, state_at = np.insert(chunk.symbols, joins, MISSING), np.insert(state_at, joins, 0)
        for state in range(model.n_states):
            # MISSING has every bit set.
            own = symbols | -(state_at != state).view(np.int8)
            letters[state] += [np.count_nonzero(own == letter) for letter in range(4)]
            words[state] += count_words(own, length)
    return letters, words
