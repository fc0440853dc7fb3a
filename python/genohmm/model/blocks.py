"""Results a block at a time, so that nothing as long as the data is held but the data.

A block within a sequence is worked out with a flank on each side. The flank grows until the state
at its one end provably says nothing of that at its other, so all that lies beyond changes the block
by no more than rounding. A model that never forgets gets the whole sequence as its flank.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genohmm.atomic import replacing
from genohmm.errors import ImpossibleDataError
from genohmm.model.base import Model
from genohmm.model.data import Array, Data
from genohmm.model.emissions.external import CustomEmission

BLOCK_VALUES = 1 << 23  # positions times states
FIRST_FLANK, FLANK_GROWTH = 256, 4
TOLERANCE = 1e-12  # relative, since a rare state may be needed later
# Smaller probabilities may agree only because they underflow.
LEAST_TRUSTED = 1e-250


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


def windows(model: Model, data: Data, cut: bool = True) -> Iterator[Window]:
    """In order, covering each position once. Without `cut`, sequences stay whole."""
    size = BLOCK_VALUES // model.n_states
    # A semi-Markov state has an age too, and a custom density may depend on its neighbours.
    cut = cut and not model.durations and not isinstance(model.emission, CustomEmission)
    for first, group in data.groups(size):
        # Only a group's last sequence can be long.
        length = int(group.lengths[-1])
        if not cut or length <= size:
            yield Window(model, group, first)
            continue
        before = group.positions - length
        if before:
            yield Window(model, group.head(len(group.lengths) - 1), first)
        long = group.stretch(before, group.positions)
        yield from _cut(model, long, first + len(group.lengths) - 1, size)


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
    anywhere = model.replace(start=np.full(model.n_states, 1 / model.n_states))
    start, left = 0, 0
    while start < data.positions:
        stop = min(start + size, data.positions)
        right = _reach(model, data, stop, data.positions)
        # What a long flank costs is paid once, if it is part of the block.
        if right == data.positions:
            stop = right
        block = slice(start - left, stop - left)
        yield Window(anywhere if left else model, data.stretch(left, right), sequence, start, block)
        if stop < data.positions:
            left = _reach(model, data, stop, 0)
        start = stop


def _reach(model: Model, data: Data, edge: int, limit: int) -> int:
    """The far end of a flank from `edge` towards `limit`."""
    flank = FIRST_FLANK
    while flank < abs(limit - edge):
        end = edge + flank if limit > edge else edge - flank
        if _forgets(model, data.stretch(*sorted((edge, end)))):
            return end
        flank *= FLANK_GROWTH
    return limit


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
