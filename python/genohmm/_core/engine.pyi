from collections.abc import Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from genohmm.model.data import Data

__all__ = [
    "Duration",
    "Emission",
    "Problem",
    "Step",
    "bridge_gaps",
    "distinct_rows",
    "instruction_sets",
    "update_rows",
    "use_instruction_set",
    "word_codes",
]

_Floats: TypeAlias = NDArray[np.float64]
_Path: TypeAlias = NDArray[np.int32]
_Weighted: TypeAlias = tuple[Data, _Floats | _Path, Sequence[int]]

@final
class Emission:
    def __new__(cls, name: str, states: int, width: int, parameters: Sequence[_Floats]) -> Self: ...
    def log_densities(self, data: Data) -> _Floats: ...
    def tally(self, evidence: Sequence[_Weighted]) -> _Floats: ...
    def update(
        self,
        statistics: _Floats,
        fixed: Sequence[NDArray[np.bool_]],
        seed: int | None = None,
        evidence: Sequence[_Weighted] = ...,
    ) -> tuple[list[_Floats], list[int]]: ...
    def simulate(self, path: _Path, seed: int, out: _Floats) -> None: ...

@final
class Duration:
    @staticmethod
    def negative_binomial(successes: int, p: float, longest: int | None) -> Duration: ...
    @staticmethod
    def tabulated(pmf: _Floats) -> Duration: ...
    def mean(self) -> float: ...
    def log_pmf(self, longest: int) -> _Floats: ...
    def statistics_len(self) -> int: ...
    def update(
        self,
        statistics: _Floats,
        biased: float,
        pseudo_count: float,
        fixed: NDArray[np.bool_],
        seed: int | None,
    ) -> _Floats: ...

@final
class Step:
    @staticmethod
    def chain(start: _Floats, transitions: _Floats) -> Step: ...
    @staticmethod
    def gapped(start: _Floats, transitions: _Floats, gaps: NDArray[np.uint64]) -> Step: ...
    @staticmethod
    def semi_chain(
        start: _Floats, jumps: _Floats, durations: Sequence[Duration], censored: bool
    ) -> Step: ...
    def count_paths(self, paths: _Path, lengths: NDArray[np.int64], seed: int) -> _Floats: ...
    def simulate(self, length: int, seed: int) -> _Path: ...

@final
class Problem:
    def __new__(
        cls, step: Step, emission: Emission, data: Data, classes: Sequence[int], log_space: bool
    ) -> Self: ...
    def log_likelihood(self) -> float: ...
    def smooth(
        self, estimates: Sequence[int] | None = None, column_of: Sequence[int] | None = None
    ) -> tuple[float, _Floats, _Floats, _Floats]: ...
    def decode(self) -> tuple[_Path, NDArray[np.float32], list[float]]: ...
    def viterbi(self) -> tuple[_Path, list[float]]: ...
    def log_likelihoods(self) -> list[float]: ...
    def n_best(self, start: Sequence[float], transitions: Sequence[float], votes: int) -> _Path: ...
    def sample_paths(self, draws: int, seed: int) -> tuple[_Path, float]: ...

def distinct_rows(
    rows: NDArray[np.uint8], most: int
) -> tuple[NDArray[np.uint32], NDArray[np.uintp]] | None: ...
def word_codes(
    symbols: NDArray[Any], lengths: NDArray[np.int64], alphabet: int, order: int, out: NDArray[Any]
) -> None: ...
def update_rows(
    old: _Floats,
    counts: _Floats,
    fixed: NDArray[np.bool_],
    ties: Sequence[Sequence[int]],
    seed: int | None = None,
) -> _Floats: ...
def bridge_gaps(
    transitions: _Floats, gaps: NDArray[np.uint64], across: _Floats, seed: int | None = None
) -> _Floats: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
