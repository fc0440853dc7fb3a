"""The stream of `java.util.Random`, from its published specification."""

import math

import numpy as np
from numpy.typing import NDArray

_MULTIPLIER = 0x5DEECE66D
_STATE_BITS = 48


class JavaRandom:
    """Gives the numbers that Java gives for the same seed."""

    def __init__(self, seed: int) -> None:
        self._state: int = (seed ^ _MULTIPLIER) % 2**_STATE_BITS

    def double(self) -> float:
        return ((self._bits(26) << 27) + self._bits(27)) / (1 << 53)

    def doubles(self, *shape: int) -> NDArray[np.float64]:
        return np.array([self.double() for _ in range(math.prod(shape))]).reshape(shape)

    def below(self, bound: int) -> int:
        """`nextInt(bound)`."""
        if bound.bit_count() == 1:
            return bound * self._bits(31) >> 31
        while (bits := self._bits(31)) >= 2**31 // bound * bound:
            pass
        return bits % bound

    def _bits(self, count: int) -> int:
        self._state = (self._state * _MULTIPLIER + 11) % (1 << _STATE_BITS)
        return int(self._state >> (_STATE_BITS - count))
