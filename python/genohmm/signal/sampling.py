"""Stretches of a genome that are enough to fit a small model on."""

import numpy as np
from numpy.typing import NDArray

from genohmm.signal.regions import Runs

_WINDOW = 2_000


def sample_windows(lengths: NDArray[np.int64], most: int, seed: int) -> Runs:
    """About `most` positions in windows all along the sequences; or, if that is all, these."""
    stops = np.cumsum(lengths)
    if (total := int(stops[-1])) <= most:
        return Runs(stops - lengths, stops)
    firsts = np.union1d(stops - lengths, np.arange(0, total, _WINDOW))
    windows = Runs(firsts, np.append(firsts[1:], total))
    phase = np.random.default_rng(seed).random()
    return windows.select(evenly_taken(firsts // _WINDOW, most / total, phase))


def evenly_taken(numbers: NDArray[np.int64], share: float, phase: float = 0) -> NDArray[np.bool_]:
    """Which of some numbered pieces belong to a sample that takes a `share` at even intervals."""
    return (numbers * share + phase) % 1 < share
