"""Results a block at a time, so that nothing as long as the data is held but the data.

A block within a sequence is worked out with a flank on each side. The flank grows until the state
at its one end provably says nothing of that at its other, so all that lies beyond changes the block
by no more than rounding. Where no short flank will do, as in a long gap of an assembly, blocks
relay their forward and backward vectors instead. That needs every transition to be possible; with
other models, the flank grows on, up to the whole sequence.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genohmm import cache
from genohmm.atomic import replacing
from genohmm.errors import ImpossibleDataError
from genohmm.model.base import Model
from genohmm.model.data import Array, Data
from genohmm.model.emissions.external import CustomEmission, Precomputed

BLOCK_VALUES = 1 << 23  # positions times states
FIRST_FLANK, FLANK_GROWTH = 256, 4
TOLERANCE = 1e-12  # relative, since a rare state may be needed later
# Smaller probabilities may agree only because they underflow.
LEAST_TRUSTED = 1e-250
# With no transition below this, a relayed state that underflows can never matter again.
LEAST_RELAYED_TRANSITION = 1e-100


class Block(NamedTuple):
    sequence: int
    start: int  # within the sequence
    values: Array  # a row for each position


@dataclass(frozen=True)
class Window:
    """Whole sequences, or a block of one with its flanks."""

    model: Model
    data: Data
    sequence: int  # the first
    start: int = 0  # of the block, within its sequence
    block: slice | None = None  # within `data`, if that has flanks

    def solve(self, job: Callable[[Model, Data], Array]) -> Array:
        """The rows that `job` gives for the positions between the flanks."""
        try:
            return job(self.model, self.data)[self.block or slice(None)]
        except ImpossibleDataError as error:
            position = error.position + self.start - (self.block.start if self.block else 0)
            raise error.moved(self.sequence + error.sequence, position) from None

    def log_likelihood(self) -> float:
        """Of the positions between the flanks, given all before them."""
        if self.block is None:
            return self.model.log_likelihood(self.data)
        before, through = (
            self.model.log_likelihood(self.data.stretch(0, stop)) if stop else 0.0
            for stop in (self.block.start, self.block.stop)
        )
        return through - before


def windows(model: Model, data: Data, cut: bool = True) -> Iterator[Window]:
    """In order, covering each position once. Without `cut`, sequences stay whole."""
    size = BLOCK_VALUES // model.n_states
    # A semi-Markov state has an age too, and a custom density may depend on its neighbours.
    cut = cut and not model.durations and not isinstance(model.emission, CustomEmission)
    cut = cut and data.labels is None and data.gaps is None
    for first, group in cache.paged(data.groups(size)):
        # Only a group's last sequence can be long.
        length = int(group.lengths[-1])
        if not cut or length <= size:
            yield Window(model, group, first)
            continue
        before = group.positions - length
        if before:
            yield Window(model, group.head(len(group.lengths) - 1), first)
        long = group.stretch(before, group.positions)
        yield from cache.paged(_cut(model, long, first + len(group.lengths) - 1, size))


def posterior_rows(model: Model, data: Data, column_of: list[int] | None = None) -> Array:
    columns = range(model.n_states) if column_of is None else column_of
    return model.problem(data).smooth(column_of=columns)[3].reshape(data.positions, -1)


def decoded_rows(model: Model, data: Data) -> Array:
    states, probability, _ = model.problem(data).decode()
    rows = np.empty(len(states), [("state", np.int32), ("probability", np.float32)])
    rows["state"], rows["probability"] = states, probability
    return rows


def viterbi_rows(model: Model, data: Data) -> Array:
    return model.problem(data).viterbi()[0]


def labelling_rows(model: Model, data: Data, n: int) -> Array:
    labels: Array = model.best_labelling(replace(data, is_list=False), n=n).labels
    return labels


def blocks(
    model: Model, data: Data, job: Callable[[Model, Data], Array], cut: bool = True
) -> Iterator[Block]:
    for window in windows(model, data, cut):
        values = window.solve(job)
        for index, part in enumerate([values] if window.block else window.data.split(values)):
            yield Block(window.sequence + index, window.start, part)


def save_blocks(path: str | os.PathLike[str], parts: Iterable[Block]) -> None:
    """Writes blocks end to end as one .npy array, which `np.load` can map into memory."""
    with replacing(path) as partial, partial.open("wb") as file:
        rows = 0
        for part in parts:
            # The format leaves room for the first axis to grow.
            rows += len(part.values)
            header = np.lib.format.header_data_from_array_1_0(part.values)
            header |= {"shape": (rows, *part.values.shape[1:]), "fortran_order": False}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(part.values.tobytes())


def _cut(model: Model, data: Data, sequence: int, size: int) -> Iterator[Window]:
    anywhere = _from_anywhere(model)
    can_relay = model.transitions.min() >= LEAST_RELAYED_TRANSITION
    longest = max(size // 2, FIRST_FLANK) if can_relay else math.inf
    left = start = stop = 0
    while start < data.positions:
        stop = min(stop + size, data.positions)
        right = _reach(model, data, stop, data.positions, longest)
        # What a long flank costs is paid once, if it is part of the block.
        stop = data.positions if right == data.positions else stop
        next_left = stop if right in (None, stop) else _reach(model, data, stop, 0, longest)
        if right is None or next_left is None:
            continue
        block, own = slice(start - left, stop - left), data.stretch(left, right)
        window = Window(anywhere if left else model, own, sequence, start, block)
        yield from (
            _relayed(window, block, size) if can_relay and stop - start >= 2 * size else [window]
        )
        left, start = next_left, stop


def _relayed(whole: Window, block: slice, size: int) -> Iterator[Window]:
    """Each starts as the one before it ends, and has a last position that stands for all after."""
    edges = [*range(block.start, block.stop, size), block.stop]
    spans = list(pairwise([0, *edges[1:-1], whole.data.positions]))
    emission, plain = whole.model.emission, whole.model.replace(emission=Precomputed())

    def piece(index: int, model: Model, *future: Array) -> Window:
        first, stop = spans[index]
        own = whole.data.stretch(first, stop)
        if isinstance(emission, Precomputed):
            densities = own.rows if own.codes is None else own.rows[own.codes]
        else:
            densities = emission.log_densities(own)
        data = model.prepare(np.vstack([densities, *future]))
        start = whole.start + edges[index] - edges[0]
        inner = slice(edges[index] - first, edges[index + 1] - first)
        return Window(model, data, whole.sequence, start, inner)

    futures: list[list[Array]] = [[] for _ in spans]
    for index in cache.paged(range(len(spans) - 1, 0, -1)):
        (likelihoods,) = piece(index, plain, *futures[index]).solve(_first_likelihoods)
        with np.errstate(divide="ignore"):
            futures[index - 1].append(np.log(likelihoods))
    for index, future in enumerate(futures):
        yield piece(index, plain, *future)
        if future:
            following = piece(index, plain).solve(posterior_rows)[-1] @ plain.transitions
            plain = plain.replace(start=following)


def _first_likelihoods(model: Model, data: Data) -> Array:
    """One row: those of some log-densities, by the first state, up to a factor.

    They come from a forward pass over the reversed chain, since a backward one gives small values
    only to an absolute tolerance, and the past may favour just those states.
    """
    inflow = model.transitions.sum(axis=0)
    reverse = _from_anywhere(model).replace(transitions=(model.transitions / inflow).T)
    try:
        posterior = posterior_rows(reverse, reverse.prepare(data.rows[::-1] + np.log(inflow)))
    except ImpossibleDataError as error:
        raise error.moved(error.sequence, data.positions - 1 - error.position) from None
    likelihoods: Array = posterior[-1:] / inflow
    return likelihoods


def _from_anywhere(model: Model) -> Model:
    return model.replace(start=np.full(model.n_states, 1 / model.n_states))


def _reach(model: Model, data: Data, edge: int, limit: int, longest: float) -> int | None:
    """The far end of a flank from `edge` towards `limit`, unless it would be too long."""
    flank = FIRST_FLANK
    while flank <= longest:
        if flank >= abs(limit - edge):
            return limit
        end = edge + flank if limit > edge else edge - flank
        if _forgets(model, data.stretch(*sorted((edge, end)))):
            return end
        flank *= FLANK_GROWTH
    return None


def _forgets(model: Model, flank: Data) -> bool:
    """Whether the state after these positions has one distribution, whichever state is first."""
    agreed = None
    for start in np.eye(model.n_states):
        try:
            last = posterior_rows(model.evolve(start=start), flank)[-1]
        except ImpossibleDataError:
            continue
        following = last @ model.transitions
        agreed = following if agreed is None else agreed
        if agreed.min() < LEAST_TRUSTED or not np.allclose(following, agreed, TOLERANCE, 0):
            return False
    return True
