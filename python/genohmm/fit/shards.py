"""Data cut between sequences, in a way that depends on their lengths alone.

Shards' results are added in order, wherever they were made, so a cluster changes no bit of a fit.
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from genohmm import cache
from genohmm.errors import ImpossibleDataError
from genohmm.fit.references import Reference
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
        finally:
            cache.release()


class Parcel:
    """A shard on its way to a worker, which opens it when it first needs it, and then keeps it.

    With `by_reference`, the worker reads the arrays that lie in the cache from there.
    """

    def __init__(self, shard: Shard, by_reference: bool) -> None:
        # Pickled here, since Dask would leave arrays in its message, where they may be unaligned.
        stream = io.BytesIO()
        (_Referring if by_reference else pickle.Pickler)(stream).dump(shard)
        self._contents: Any = stream.getvalue()

    def open(self) -> Shard:
        if isinstance(contents := self._contents, bytes):
            self._contents = contents = pickle.loads(contents)
        return cast(Shard, contents)

    def __getstate__(self) -> dict[str, bytes]:
        """Dask may move a parcel that is already open."""
        contents = self._contents
        return {"_contents": contents if isinstance(contents, bytes) else pickle.dumps(contents)}


class _Referring(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray) and (reference := Reference.to(value)):
            return Reference.load, (reference,)
        return NotImplemented


_cut: WeakKeyDictionary[Data, list[Shard]] = WeakKeyDictionary()


def shards_of(data: Data) -> list[Shard]:
    """The same objects each time, since what is known of their runs is kept with them."""
    if data.positions < 2 * SHARD_POSITIONS or len(data.lengths) == 1:
        return [Shard(data)]
    if data not in _cut:
        _cut[data] = [Shard(part, first) for first, part in data.groups(SHARD_POSITIONS)]
    return _cut[data]
