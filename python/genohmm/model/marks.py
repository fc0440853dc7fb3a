"""Rows of marks (0, 1, or 2 for missing), packed four to a byte as the engine reads them."""

from collections.abc import Callable, Iterator

import numpy as np

from genohmm._core import engine
from genohmm.model.data import Array, Coded

_FOURS = (np.arange(256)[:, None] >> [0, 2, 4, 6] & 3).astype(np.uint8).view(np.uint32).ravel()
_BLOCK_BYTES = 1 << 20


def pack(rows: Array) -> Array:
    return engine.pack_marks(np.ascontiguousarray(rows, np.uint8)).reshape(len(rows), -1)


class CodedMarks(Coded):
    """A `Coded` whose rows stay packed, since with 1,000 marks they are most of the memory."""

    packed: Array
    marks: int

    def __init__(self, codes: Array, packed: Array, marks: int) -> None:
        vars(self).update(codes=codes, packed=packed.reshape(-1, -(-marks // 4)), marks=marks)

    @property
    def rows(self) -> Array:
        """All of them, unpacked anew."""
        return self._unpack(self.packed)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (self.marks,)

    def _unpack(self, packed: Array) -> Array:
        rows: Array = _FOURS[packed].view(np.uint8)[:, : self.marks]
        return rows

    def piece(self, index: slice) -> "CodedMarks":
        return CodedMarks(self.codes[index], self.packed, self.marks)

    def values(self) -> Array:
        return self._unpack(self.packed[self.codes])

    def row_blocks(self) -> Iterator[Array]:
        size = max(_BLOCK_BYTES // self.packed.shape[1], 1)
        for first in range(0, len(self.packed), size):
            yield self._unpack(self.packed[first : first + size])

    def map_rows(self, change: Callable[[Array], Array]) -> "CodedMarks":
        marks = change(self._unpack(self.packed[:1])).shape[1]
        packed = np.concatenate([pack(change(rows)) for rows in self.row_blocks()])
        return CodedMarks(self.codes, packed, marks)
