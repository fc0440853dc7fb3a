"""Stretches of a genome that are enough to fit a small model on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from genohmm.ranges import offsets
from genohmm.signal.regions import Runs

_WINDOW = 2_000


def sample_windows(lengths: NDArray[np.int64], most: int, seed: int, window: int = _WINDOW) -> Runs:
    """About `most` positions in windows all along the sequences; or, if that is all, these."""
    stops = np.cumsum(lengths)
    if (total := int(stops[-1])) <= most:
        return Runs(stops - lengths, stops)
    firsts = np.union1d(stops - lengths, np.arange(0, total, window))
    windows = Runs(firsts, np.append(firsts[1:], total))
    phase = np.random.default_rng(seed).random()
    return windows.select(evenly_taken(firsts // window, most / total, phase))


def windows_of(sequences: Sequence[np.ndarray], most: int, seed: int) -> list[np.ndarray]:
    """The `sample_windows` of these sequences, as views."""
    lengths = np.array([len(sequence) for sequence in sequences])
    windows, starts = sample_windows(lengths, most, seed), offsets(lengths)
    owners = np.searchsorted(starts, windows.first, side="right") - 1
    return [
        sequences[owner][first - starts[owner] : stop - starts[owner]]
        for owner, first, stop in zip(owners, *windows, strict=True)
    ]


def evenly_taken(numbers: NDArray[np.int64], share: float, phase: float = 0) -> NDArray[np.bool_]:
    """Which of some numbered pieces belong to a sample that takes a `share` at even intervals."""
    return (numbers * share + phase) % 1 < share
