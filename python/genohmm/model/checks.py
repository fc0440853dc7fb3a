"""Checks of the parameters and settings that users give."""

import operator
from collections.abc import Collection
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

MAX_STATES = 2048
SUM_TOLERANCE = 1e-5


class Domain(Enum):
    """Where a parameter's entries live."""

    REAL = "finite"
    POSITIVE = "positive"
    NONNEGATIVE = "zero or more"
    PROBABILITY = "between 0 and 1"
    SIMPLEX = "between 0 and 1, in rows that sum to 1"


def parameter(name: str, values: ArrayLike, domain: Domain, *ndims: int) -> Floats:
    """A read-only copy of `values`, which must have one of the `ndims` and lie in `domain`."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a regular array of numbers: {error}") from None
    if array.ndim not in ndims or array.size == 0:
        wanted = " or ".join(map(str, ndims))
        raise InputError(f"{name} must have {wanted} axes, none empty, not shape {array.shape}")
    largest = np.finfo(np.float64).max
    low = {Domain.REAL: -largest, Domain.POSITIVE: 1e-300}.get(domain, 0.0)
    high = 1.0 if domain in (Domain.PROBABILITY, Domain.SIMPLEX) else largest
    if not low <= array.min() <= array.max() <= high:
        index = first_index(~((array >= low) & (array <= high)))
        raise InputError(f"{name} must be {domain.value}, but {name}{index} is {array[*index]}")
    if domain is Domain.SIMPLEX:
        sums = array.sum(axis=-1)
        if (wrong := abs(sums - 1) > SUM_TOLERANCE).any():
            index = first_index(wrong)
            raise InputError(f"{name}{index or ''} must sum to 1, not {sums[*index]:.8g}")
    array.flags.writeable = False
    return array


def first_index(mask: NDArray[np.bool_]) -> list[int]:
    return [int(index) for index in np.unravel_index(mask.argmax(), mask.shape)]


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = low - 1
    if number < low or (high is not None and number > high):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")
    return number


def number(name: str, value: float, low: float, high: float) -> float:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:,.10g} to {high:,.10g}, not {value!r}")
    return value


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def seed_of(seed: "int | np.random.Generator | None") -> int:
    """The seed itself, one drawn from a generator, or a fresh one for `None`."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return whole_number("seed", seed, 0, 2**64 - 1)
