"""Nucleosomes from the midpoints of MNase fragments.

A position's evidence for a dyad is how far the midpoints near it exceed those around it. That is a
ratio, so depth and scaling do not matter. The chain adds the spacing of neighbours.
"""

import numpy as np

from genohmm.methods.nucleosome.chains import (
    DISTANCES,
    DYAD_STEP,
    MARGIN,
    covered,
    dyad_chain,
    dyad_evidence,
)
from genohmm.methods.nucleosome.dyads import Called, Fitted
from genohmm.methods.nucleosome.occupancy import HALF, Occupancy, blocks
from genohmm.model.checks import Floats
from genohmm.model.hsmm import HSMM
from genohmm.ranges import Positions
from genohmm.signal.regions import Runs, true_runs
from genohmm.signal.sampling import windows_of
from genohmm.signal.smoothing import bell, bell_kernel, peaks, smoothed

# These were chosen on yeast chrI, against chemically mapped dyads.
_NEAR = bell_kernel(15 / DYAD_STEP)
_AROUND = bell_kernel(40 / DYAD_STEP)
_SHARPNESS = 5.5
_PSEUDO_DEPTH = 0.1  # of the regional depth
_LEAST_PROBABILITY = 0.35
_REPEAT_SPREAD, _FREE_SHARE, _FREE_LENGTH = 20, 0.3, 200

_REPEATS = range(145, 251, 5)  # bases; the lengths below are in steps
_REGION = 3_000 // DYAD_STEP
_LONGEST_EMPTY = 1_000 // DYAD_STEP  # a longer stretch without a fragment is a gap in the data
_CLOSEST = 110 // DYAD_STEP
_CORE = np.arange(-20 // DYAD_STEP, 20 // DYAD_STEP + 1)
_FOOTPRINT = np.arange(-(HALF // DYAD_STEP), HALF // DYAD_STEP + 1)
_SHORTEST_FREE = 50 // DYAD_STEP
_FITTED_STEPS = 100_000
_BLOCK = 1 << 20


def fit_spacing(counts: list[np.ndarray], seed: int) -> Fitted:
    """The chain with the likeliest repeat length, on a sample of the data.

    Only that is learned: the evidence is smoothed, so EM would make the spacing far too regular.
    """
    parts = [own[a:b] for own in counts for a, b in zip(*_with_data(own), strict=True)]
    sample = [_evidence(part) for part in windows_of(parts, _FITTED_STEPS, seed) if part.any()]
    chains = [
        dyad_chain(bell(DISTANCES - repeat, _REPEAT_SPREAD), _FREE_SHARE, _FREE_LENGTH)
        for repeat in _REPEATS
    ]
    data = chains[0].prepare(sample)
    scores = [chain.log_likelihood(data) for chain in chains]
    best = int(np.argmax(scores))
    is_inside = 0 < best < len(chains) - 1
    return Fitted(chains[best], scores[best], is_inside, {"repeat_length": _REPEATS[best]})


def call_chromosome(chain: HSMM, counts: np.ndarray) -> Called:
    """Calls each stretch between gaps in the data by itself."""
    posterior, depth = np.zeros((2, len(counts)), np.float32)
    occupancy = np.full(len(counts), np.nan, np.float32)
    tops = [np.empty(0, np.intp)]
    for first, stop in zip(*_with_data(counts), strict=True):
        for wide, own in blocks(stop - first, _BLOCK, MARGIN // DYAD_STEP):
            part, at = counts[first:stop][wide], first + wide.start
            chances = chain.posterior(_evidence(part), states=[0])[:, 0]
            posterior[at:][own], occupancy[at:][own] = chances[own], covered(chances)[own]
            depth[at:][own] = (smoothed(part, np.ones(len(_FOOTPRINT))) / _regional(part))[own]
            found = peaks(smoothed(chances, _NEAR / _NEAR.max()), _LEAST_PROBABILITY, _CLOSEST)
            tops.append(at + found[(found >= own.start) & (found < own.stop)])
    depth /= len(_FOOTPRINT)
    steps = np.concatenate(tops)
    mass = _around(posterior, steps, _CORE)
    centres = steps + mass @ _CORE / np.maximum(mass.sum(axis=1), 1e-9)
    core, footprint = (_around(counts, steps, span).sum(axis=1) for span in (_CORE, _FOOTPRINT))
    real = footprint > 0
    dyads = np.rint(DYAD_STEP * centres[real] + DYAD_STEP // 2).astype(np.int64)
    free = _free_regions(dyads, depth, occupancy)
    return Called(
        dyads,
        (2 * core >= footprint)[real],
        mass.sum(axis=1)[real],
        DYAD_STEP * np.column_stack(free),
        1 - free.mean(occupancy),
        Occupancy(0, DYAD_STEP, occupancy),
        Occupancy(0, DYAD_STEP, counts),
    )


def _with_data(counts: np.ndarray) -> Runs:
    """The stretches between gaps, each with a nucleosome's width to spare."""
    filled = np.flatnonzero(counts)
    opens = np.diff(filled, prepend=-np.inf) > _LONGEST_EMPTY
    first, last = filled[opens], filled[np.roll(opens, -1)]
    return Runs((first + _FOOTPRINT[0]).clip(0), (last + 1 + _FOOTPRINT[-1]).clip(0, len(counts)))


def _regional(counts: np.ndarray) -> Floats:
    """The mean depth of the region around each position; never zero if there is any fragment."""
    sums, positions = np.r_[0, np.cumsum(counts, dtype=np.float64)], np.arange(len(counts))
    first, stop = ((positions + side * _REGION // 2).clip(0, len(counts)) for side in (-1, 1))
    depth: Floats = (sums[stop] - sums[first]) / (stop - first) + 1e-9 * sums[-1] / len(counts)
    return depth


def _evidence(counts: np.ndarray) -> Floats:
    regional = _regional(counts)
    near = smoothed(counts, _NEAR) + _PSEUDO_DEPTH * regional
    expected = (smoothed(counts, _AROUND) + regional) / 2 + _PSEUDO_DEPTH * regional
    return dyad_evidence(_SHARPNESS * np.log(near / expected))


def _around(values: np.ndarray, steps: Positions, offsets: Positions) -> Floats:
    index = steps[:, None] + offsets
    return np.where((index >= 0) & (index < len(values)), values.take(index, mode="clip"), 0.0)


def _free_regions(dyads: Positions, depth: np.ndarray, occupancy: np.ndarray) -> Runs:
    """Outside every nucleosome, and covered by under half as many fragments as the region."""
    is_free = (depth < 0.5) & (occupancy < 0.5)
    touched = (dyads[:, None] + np.r_[-HALF:HALF:DYAD_STEP, HALF]) // DYAD_STEP
    is_free[touched.clip(0, len(is_free) - 1)] = False
    runs = true_runs(is_free)
    return runs.select(runs.lengths >= _SHORTEST_FREE)
