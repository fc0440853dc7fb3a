"""What the models see of a signal: probes or bins, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from genohmm.methods.expression.axis import Axis
from genohmm.signal.spans import Spans, Steps

Score: TypeAlias = Literal["coverage", "values", "difference", "sequence"]
"""ln(1 + depth in reads); normalised values; PM - MM; or log2 of PM over the sequence model's."""

BLOCK = 4_000_000
MARGIN = 48_000
"""Of context on each side of a block; more than any feature reaches."""


@dataclass(frozen=True)
class Block:
    """Part of a lane, with its context."""

    core: Spans
    """What this block answers for."""
    sites: Steps
    """Each probe or bin with its score, in the core and around it."""
    coverage: Steps | None = None
    """The track that the bins came from."""


class Signal(Protocol):
    path: Path
    axis: Axis
    score: Score
    step: int
    """The usual distance from a site to the next."""

    @property
    def measured(self) -> Spans:
        """Where a lack of signal means a lack of expression."""

    def blocks(self, within: Spans, *, every_bin: bool = False) -> Iterator[Block]:
        """Cores that make up `within`. Bins far from any read come only with `every_bin`."""

    def anchors(self, sites: Spans) -> NDArray[np.int64]:
        """The position whose annotation labels each site."""


def block_cores(within: Spans, low: int, high: int) -> Iterator[tuple[Spans, int, int]]:
    """The parts of `within` from `low` to `high`, each with the bounds of its context."""
    for first in range(low, high, BLOCK):
        stop = min(first + BLOCK, high)
        if len(core := within.near(first, stop) & Spans.of([first], [stop])):
            yield core, max(first - MARGIN, low), min(stop + MARGIN, high)


def unbroken(sites: Spans, max_gap: int) -> NDArray[np.int64]:
    """The lengths of the sequences that gaps over `max_gap` cut the sites into."""
    return np.diff(sites.firsts(max_gap), append=len(sites)).astype(np.int64)
