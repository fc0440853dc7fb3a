"""Data cut between sequences, in a way that depends on their lengths alone.

Shards' results are added in order, wherever they were made, so a cluster changes no bit of a fit.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from genohmm.errors import ImpossibleDataError
from genohmm.model.base import Model
from genohmm.model.data import Data

R = TypeVar("R")

# Enough to fill a machine's threads, and to outweigh the sending of a task.
SHARD_POSITIONS = 1 << 22


@dataclass(frozen=True)
class Shard:
    data: Any  # prepared, or a list of sequences
    first_sequence: int = 0

    def run(self, job: Callable[..., R], model: Model, *arguments: object) -> R:
        try:
            return job(model, self.data, *arguments)
        except ImpossibleDataError as error:
            sequence = self.first_sequence + error.sequence
            raise error.moved(sequence, error.position) from None

    def __reduce__(self) -> tuple[Any, ...]:
        # Dask would leave the arrays in its message, where they need not be aligned.
        return _unpacked, (pickle.dumps(self.data), self.first_sequence)


def _unpacked(data: bytes, first_sequence: int) -> Shard:
    return Shard(pickle.loads(data), first_sequence)


_cut: WeakKeyDictionary[Data, list[Shard]] = WeakKeyDictionary()


def shards_of(data: Data) -> list[Shard]:
    """The same objects each time, since what is known of their runs is kept with them."""
    if data.positions < 2 * SHARD_POSITIONS or len(data.lengths) == 1:
        return [Shard(data)]
    if data not in _cut:
        _cut[data] = [Shard(part, first) for first, part in data.groups(SHARD_POSITIONS)]
    return _cut[data]
