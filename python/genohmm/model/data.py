"""Observations as users give them, and as the engine reads them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm import cache
from genohmm._core import engine
from genohmm.errors import InputError
from genohmm.model.checks import first_index
from genohmm.ranges import positions_in

if TYPE_CHECKING:
    from genohmm.model.gaps import Gaps

Array: TypeAlias = NDArray[Any]

MAX_COUNT = 2**31 - 1
_LONG_WINDOW = 200  # positions; from here on, a slice for each is quicker than an index


@dataclass(frozen=True)
class Coded:
    """One sequence in compact form: position t holds `rows[codes[t]]`."""

    codes: Array
    rows: Array

    @classmethod
    def of(cls, rows: Array) -> Self:
        """`rows` (T, D), with each distinct one kept once."""
        distinct, codes = _distinct(np.ascontiguousarray(rows), MAX_COUNT)
        assert codes is not None
        return cls(codes, distinct)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.rows.shape[1:]

    def checked_codes(self) -> Array:
        """`codes`, in a type that the engine reads."""
        codes = np.asarray(self.codes)
        if (
            codes.ndim != 1
            or codes.dtype.kind not in "iu"
            or not 0 <= codes.min() <= codes.max() < len(self.rows)
        ):
            raise InputError(f"codes must be one axis of whole numbers below {len(self.rows)}")
        return np.ascontiguousarray(codes, code_type(len(self.rows)))

    def piece(self, index: slice) -> "Coded":
        return Coded(self.codes[index], self.rows)

    def values(self) -> Array:
        """Each position's row."""
        values: Array = self.rows[self.codes]
        return values

    def row_blocks(self) -> Iterator[Array]:
        """`rows`, as many at a time as is cheap."""
        yield self.rows

    def map_rows(self, change: Callable[[Array], Array]) -> "Coded":
        """With each row changed. `change` may be given them in several blocks."""
        return Coded(self.codes, change(self.rows))


@dataclass(frozen=True, eq=False)
class Data:
    """All sequences end to end. Wherever observations are taken, this skips their preparation."""

    rows: Array  # (positions or codes, values a position), in the emission's own type
    codes: Array | None  # (positions,): each one's row
    lengths: NDArray[np.int64]
    is_list: bool = False  # whether results come back as a list
    labels: NDArray[np.int32] | None = None  # (positions,): each one's class, or -1
    gaps: "Gaps | None" = None
    encoding: tuple[object, ...] = ()  # what an emission must have in common to read it

    @property
    def positions(self) -> int:
        return len(self.rows if self.codes is None else self.codes)

    def split(self, values: Array, axis: int = 0) -> list[Array]:
        """One view of `values` for each sequence."""
        ends = np.cumsum(self.lengths).tolist()
        before = (slice(None),) * axis
        return [values[*before, start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def beside(self, name: str, values: Any, absent: int | None = None) -> "Sequences":
        """One value for each position, in the form that the sequences came in.

        In a list, `None` stands for a sequence that has `absent` throughout.
        """
        sizes = self.lengths.tolist() if self.is_list else [self.positions]
        parts = list(values) if self.is_list else [values]
        if len(parts) != len(sizes):
            raise InputError(f"there are {len(sizes)} sequences, but {name} for {len(parts)}")
        filled = (np.full(n, absent) if p is None else p for p, n in zip(parts, sizes, strict=True))
        given = Sequences.of(list(map(np.atleast_1d, filled)))
        for index in np.flatnonzero(given.lengths != sizes):
            size, found = sizes[index], given.lengths[index]
            raise InputError(f"sequence {index} has {size} observations, but {found} {name}")
        return given

    def windows(self, starts: Array, lengths: Array) -> Self:
        """Stretches of the positions, each a sequence of its own."""
        if lengths.sum() > _LONG_WINDOW * len(lengths):
            return self._at(lambda values: _slices(values, starts, lengths), lengths)
        return self._at(itemgetter(positions_in(starts, lengths)), lengths)

    def stretch(self, start: int, stop: int) -> Self:
        """A view of some positions, as one sequence."""
        return self._at(itemgetter(slice(start, stop)), np.array([stop - start]))

    def head(self, sequences: int) -> Self:
        """A view of the first sequences."""
        return self._at(itemgetter(slice(self.lengths[:sequences].sum())), self.lengths[:sequences])

    def groups(self, positions: int) -> Iterator[tuple[int, Self]]:
        """Views of whole sequences, about so many positions each, with the number of the first."""
        starts = np.cumsum(self.lengths) - self.lengths
        firsts = np.flatnonzero(np.diff(starts // positions, prepend=-1)).tolist()
        for first, lengths in zip(firsts, np.split(self.lengths, firsts[1:]), strict=True):
            own = slice(starts[first], starts[first] + lengths.sum())
            yield first, self._at(itemgetter(own), lengths)

    def _at(self, take: Callable[[Array], Array], lengths: Array) -> Self:
        return replace(
            self,
            rows=take(self.rows) if self.codes is None else self.rows,
            codes=None if self.codes is None else take(self.codes),
            labels=None if self.labels is None else take(self.labels),
            gaps=self.gaps and replace(self.gaps, codes=take(self.gaps.codes)),
            lengths=lengths.astype(np.int64),
            is_list=True,
        )


class Sequences(NamedTuple):
    """Observations before an emission has looked at their values."""

    parts: list[Array | Coded]
    lengths: NDArray[np.int64]
    is_list: bool
    offset: int = 0  # where `parts` begin, if they are only a piece of the sequences

    @classmethod
    def of(cls, x: Any, lengths: ArrayLike | None = None, ndim: int = 1) -> Self:
        """`ndim` is the fewest axes that one sequence can have."""
        is_list = _is_list_of_sequences(x, ndim)
        parts = [_as_array(part) for part in (x if is_list else [x])]
        sizes = np.array([len(part) for part in parts], dtype=np.int64)
        if not sizes.any():
            raise InputError("there are no observations")
        if not sizes.all():
            raise InputError(f"sequence {sizes.argmin()} is empty")
        if lengths is None:
            return cls(parts, sizes, is_list)
        given = np.asarray(lengths)
        if is_list:
            raise InputError("lengths= cuts one array into sequences, but a list was given")
        if given.ndim != 1 or given.dtype.kind not in "iu" or given.min(initial=1) < 1:
            raise InputError("lengths must be a list of positive whole numbers")
        if (total := sum(given.tolist())) != sizes[0]:
            raise InputError(f"lengths sum to {total}, but there are {sizes[0]} observations")
        return cls(parts, given.astype(np.int64), False)

    @property
    def row_shape(self) -> tuple[int, ...]:
        first = self.parts[0]
        return first.row_shape if isinstance(first, Coded) else first.shape[1:]

    def joined(self, shape: tuple[int, ...]) -> Array:
        """All positions as rows, each of which was given in this `shape`."""
        arrays = [p.rows[p.checked_codes()] if isinstance(p, Coded) else p for p in self.parts]
        return _join(arrays, shape)

    def piece(self, values: Array | Coded, offset: int) -> Self:
        """Some consecutive `values`, to be checked under their own positions."""
        return self._replace(parts=[values], offset=offset)

    def place(self, position: int) -> str:
        position += self.offset
        sequence = int(np.searchsorted(np.cumsum(self.lengths), position, side="right"))
        return f"position {position - self.lengths[:sequence].sum()} of sequence {sequence}"

    def integers(self, shape: tuple[int, ...], low: int, high: int, missing: int | None) -> Array:
        """The rows, if all their values are whole numbers from `low` to `high`, or NaN."""
        values = self.joined(shape)
        if values.dtype.kind == "f":
            values = values if missing is None else np.where(np.isnan(values), missing, values)
            if (broken := values != np.rint(values)).any():
                raise self.refusal(values, broken, "a whole number")
        can_be_low = low > 0 or values.dtype.kind not in "bu"
        if (can_be_low and values.min() < low) or values.max() > high:
            wanted = f"from {low} to {high}" + (f" ({missing} is missing)" if missing else "")
            raise self.refusal(values, (values < low) | (values > high), wanted)
        return values

    def refusal(self, values: Array, wrong: NDArray[np.bool_], wanted: str) -> InputError:
        row, column = first_index(wrong)
        where = self.place(row) + (f", column {column}," if values.shape[1] > 1 else "")
        return InputError(f"{where} holds {values[row, column]}, which is not {wanted}")

    def compressed(self, convert: "Callable[[Sequences], Array]") -> tuple[Array, Array | None]:
        """The distinct rows that `convert` gives and each position's code, where that pays."""
        coded = [part for part in self.parts if isinstance(part, Coded)]
        is_cached = any(cache.holds(p.codes if isinstance(p, Coded) else p) for p in self.parts)
        if len(coded) < len(self.parts):
            if is_cached and sum(getattr(p, "nbytes", 0) for p in self.parts) > cache.MEMORY_BYTES:
                pieces = map(self.piece, self.parts, accumulate(map(len, self.parts), initial=0))
                return cache.joined(map(convert, pieces)), None
            rows = convert(self)
            return _distinct(rows, most=max(256, len(rows) // 4))
        dictionaries = Sequences.of([part.rows for part in coded])
        rows, numbers = _distinct(convert(dictionaries), most=MAX_COUNT)
        assert numbers is not None
        new_codes = np.split(numbers, np.cumsum(dictionaries.lengths)[:-1])
        codes = (new[part.checked_codes()] for new, part in zip(new_codes, coded, strict=True))
        return rows, cache.joined(codes) if is_cached else np.concatenate(list(codes))


def _slices(values: Array, starts: Array, lengths: Array) -> Array:
    parts = [values[start : start + length] for start, length in zip(starts, lengths, strict=True)]
    return cache.joined(parts) if cache.holds(values) else np.concatenate(parts)


def _distinct(rows: Array, most: int) -> tuple[Array, Array | None]:
    found = engine.distinct_rows(rows.view(np.uint8), min(most, MAX_COUNT))
    if found is None:
        return rows, None
    codes, firsts = found
    return (rows if len(firsts) == len(rows) else rows[firsts]), codes.astype(
        code_type(len(firsts))
    )


def code_type(rows: int) -> np.dtype[Any]:
    return np.min_scalar_type(rows - 1)


def _is_list_of_sequences(x: Any, ndim: int) -> bool:
    if not isinstance(x, list | tuple):
        return False
    if not x or isinstance(x[0], Coded):
        return True
    is_column = all(isinstance(row, list | tuple) and len(row) == 1 for row in x)
    return _depth(x[0]) >= ndim + is_column


def _depth(value: Any) -> int:
    if isinstance(value, list | tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return len(getattr(value, "shape", ()))


def _as_array(part: Any) -> Array | Coded:
    if isinstance(part, Coded):
        return part
    try:
        array = np.asarray(part)
        if array.dtype.kind == "O" and hasattr(part, "isna"):  # pandas, whose NA is no float
            array = np.where(part.isna(), np.nan, array)
        if isinstance(part, np.ma.MaskedArray):
            array = np.ma.filled(part.astype(np.float64), np.nan)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"observations must be a regular array of numbers: {error}") from None
    if array.ndim == 0 or array.dtype.kind not in "biuf":
        raise InputError(f"observations must be an array of numbers, not {part!r:.60}")
    return array


def _join(arrays: list[Array], shape: tuple[int, ...]) -> Array:
    # An axis of length one may be left out or, as with hmmlearn's columns, put in.
    wanted = tuple(size for size in shape if size != 1)
    for given in {array.shape[1:] for array in arrays}:
        if tuple(size for size in given if size != 1) != wanted:
            needed, found = (", ".join(["T", *map(str, s)]) for s in (shape, given))
            raise InputError(f"the emission needs observations of shape ({needed}), not ({found})")
    width = math.prod(shape)
    rows = [array.reshape(-1, width) for array in arrays]
    return rows[0] if len(rows) == 1 else np.concatenate(rows)
