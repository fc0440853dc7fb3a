"""The baseline: smooth the scores in a window, cut them at a threshold, and join what is close."""

import itertools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.expression.caller import Decoded
from genohmm.methods.expression.examples import collect_examples
from genohmm.methods.expression.sites import Block, Signal
from genohmm.metrics.segments import JOINED_GAP, accuracy
from genohmm.signal.spans import Spans, Steps

_BANDWIDTHS = (0, 25, 50)  # bases on each side
_SHORTEST_CALLS = (0, 50)
_CANDIDATES = 30


@dataclass(frozen=True)
class Threshold:
    bandwidth: int
    threshold: float
    shortest_call: int
    every_bin: ClassVar = False

    def decode(self, signal: Signal, block: Block, used: NDArray[np.bool_]) -> Decoded:
        curve = _smoothed(block.sites[used], self.bandwidth)
        return Decoded(self.calls(curve), curve)

    def calls(self, smoothed: Steps) -> Spans:
        calls = smoothed[smoothed.value > self.threshold].joined(JOINED_GAP)
        return calls[calls.lengths >= self.shortest_call]


def tune_threshold(signal: Signal, exons: Spans, within: Spans, seed: int) -> Threshold:
    """The settings with the best sum of base and segment F1 in `within`."""
    examples = collect_examples(signal, within, np.random.default_rng(seed))
    truth, is_exon = exons & examples.within, examples.labels(signal, exons)
    scores = {}
    for bandwidth in _BANDWIDTHS:
        curve = _smoothed(examples.sites, bandwidth)
        heights = np.unique(np.quantile(curve.value[is_exon], np.linspace(0, 0.9, _CANDIDATES)))
        for height, shortest in itertools.product(heights.tolist(), _SHORTEST_CALLS):
            candidate = Threshold(bandwidth, height, shortest)
            found = accuracy(candidate.calls(curve) & examples.within, truth)
            scores[candidate] = found.base_f1 + found.segment_f1
    return max(scores, key=scores.__getitem__)


def _smoothed(sites: Steps, bandwidth: int) -> Steps:
    first = np.searchsorted(sites.start, sites.start - bandwidth)
    stop = np.searchsorted(sites.start, sites.start + bandwidth, "right")
    before = np.r_[0, np.cumsum(sites.value, dtype=np.float64)]
    # Rounded, so that equal depths are not told apart by the error of a running sum.
    return Steps(sites.start, sites.end, ((before[stop] - before[first]) / (stop - first)).round(4))
