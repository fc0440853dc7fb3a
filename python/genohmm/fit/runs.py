"""Steps over runs of the commonest observation, such as bins with no mark, in one move each.

The runs become gaps, whose matrices hold the emissions of the positions within. Nothing is
approximated: where those matrices could underflow, the plain pass is used.
"""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from genohmm import cache
from genohmm._core import engine
from genohmm.model.base import Model
from genohmm.model.data import Data
from genohmm.model.emissions.base import Emission
from genohmm.model.gaps import Gaps
from genohmm.model.hmm import HMM

LONGEST_GAP = 64
# A step across a gap costs about three plain ones, and the matrices cost K positions each.
MOST_KEPT = 0.25
LEAST_POSITIONS_A_STATE = 1000
MOST_STATES = 48  # beyond, the matrices no longer fit in the cache
CHUNK = LONGEST_GAP << 16


class Runs(NamedTuple):
    kept: Data  # the other positions, and enough of the background to bound the gaps
    gaps: Gaps
    background: Data  # one position


class Skipping(NamedTuple):
    runs: Runs
    crossings: engine.Crossings
    problem: engine.Problem


_found: WeakKeyDictionary[Data, Runs | None] = WeakKeyDictionary()


def skipping(model: Model, data: Data) -> Skipping | None:
    """The shorter problem with the same likelihood, if there is one and it is quicker."""
    is_plain = isinstance(model, HMM) and data.labels is None and data.gaps is None
    is_long = model.n_states <= min(data.positions // LEAST_POSITIONS_A_STATE, MOST_STATES)
    if not (is_plain and is_long and isinstance(model.emission, Emission)):
        return None
    if data not in _found:
        _found[data] = _find_runs(data)
    if (runs := _found[data]) is None:
        return None
    crossings = runs.gaps.crossings(
        model.transitions, model.emission.log_densities(runs.background)[0]
    )
    if not crossings.is_exact():
        return None
    step = crossings.step(model.start.tolist())
    return Skipping(
        runs, crossings, engine.Problem(step, model.emission.native, runs.kept, [], False)
    )


def _find_runs(data: Data) -> Runs | None:
    if data.codes is None:
        return None
    glimpse = data.codes[:: data.positions // 10_000 + 1]
    common = int(np.bincount(glimpse).argmax())
    if (glimpse != common).mean() > MOST_KEPT:
        return None
    codes, gaps, lengths = [], [], np.zeros_like(data.lengths)
    ends = np.cumsum(data.lengths)
    edges = np.sort(np.concatenate([ends - data.lengths, ends - 1]))
    for first in range(0, data.positions, CHUNK):
        chunk = data.codes[first : first + CHUNK]
        keep = chunk != common
        keep[::LONGEST_GAP] = True
        keep[edges[slice(*edges.searchsorted([first, first + CHUNK]))] - first] = True
        places = np.flatnonzero(keep)
        codes.append(chunk[places])
        gaps.append((np.diff(places, append=len(chunk)) - 1).astype(np.uint8))
        lengths += np.diff(places.searchsorted(ends - first), prepend=0)
    kept, steps = np.concatenate(codes), np.concatenate(gaps)
    if cache.holds(data.codes):
        kept, steps = cache.keep(kept), cache.keep(steps)
    between = Gaps(np.arange(1, LONGEST_GAP + 1, dtype=np.uint64), steps)
    return Runs(
        replace(data, codes=kept, lengths=lengths, gaps=between),
        between,
        replace(
            data, rows=data.rows[common : common + 1], codes=None, lengths=np.ones(1, np.int64)
        ),
    )
