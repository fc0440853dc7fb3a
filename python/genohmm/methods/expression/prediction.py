"""`genohmm expression predict`: transfrags and the expression curve, a block at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.bigwig import Intervals
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File
from genohmm.methods.expression.axis import STRIDE
from genohmm.methods.expression.caller import Caller, Decoded, Decoder
from genohmm.methods.expression.reading import ReadingOptions
from genohmm.methods.expression.sites import Block, Signal
from genohmm.model.base import Model
from genohmm.model.storage import load
from genohmm.progress import Progress, silent
from genohmm.signal.spans import Spans, Steps

if TYPE_CHECKING:
    import polars as pl

_DECIMALS = 3
_NOTHING = Steps(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
_LOCI = 3
_LOCUS_BASES = 15_000


class CurvePart(NamedTuple):
    chrom: str
    strand: str
    values: Intervals


class Locus(NamedTuple):
    """A stretch with many calls, to be shown."""

    calls: int
    window: Spans
    scores: Steps
    curve: Steps


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    caller: Caller
    signal: Signal
    calls: Steps
    """On the signal's axis, each with its mean posterior."""
    curve: list[CurvePart]
    """The posterior of expression, in order."""
    loci: list[Locus]
    log_likelihood: float

    @property
    def model(self) -> Model:
        return self.caller.model

    @property
    def segment_columns(self) -> dict[str, NDArray[Any]]:
        return self.signal.axis.columns(self.calls) | {"posterior": self.calls.value}

    @property
    def segments(self) -> pl.DataFrame:
        """The transfrags: `chrom`, `start`, `end`, `strand` and mean `posterior`."""
        import polars as pl

        return pl.DataFrame(self.segment_columns).sort("chrom", "start", "end", "strand")


@takes_tables
def predict(
    model: File | Model,
    signal: File,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Prediction:
    """Call the expressed segments of `signal` with a model from `train`.

    `options` takes the fields of `ReadingOptions`.
    """
    caller = Caller.of(model) if isinstance(model, Model) else _load(model)
    settings = caller.settings
    opened, within = ReadingOptions(**options).open(signal, settings.normalise, settings.columns)
    caller.check(opened)
    return call_segments(caller, opened, within, progress)


def _load(path: File) -> Caller:
    model = load(path)
    try:
        return Caller.of(model)
    except InputError as error:
        raise InputError.at(path, str(error)) from None


def decode_blocks(
    decoder: Decoder, signal: Signal, within: Spans
) -> Iterator[tuple[Block, Decoded]]:
    """Each block with its calls and curve, cut to its core. The curve is 0 far from any read."""
    for block in signal.blocks(within, every_bin=decoder.every_bin):
        used = block.sites.overlaps(within)
        decoded = decoder.decode(signal, block, used) if used.any() else Decoded(_NOTHING, _NOTHING)
        curve = Steps(decoded.curve.start, decoded.curve.end, decoded.curve.value.round(_DECIMALS))
        curve = (curve.compacted() & block.core).filled(block.core)
        yield block, decoded._replace(calls=decoded.calls & block.core, curve=curve)


def call_segments(caller: Caller, signal: Signal, within: Spans, progress: Progress) -> Prediction:
    lanes, everything = signal.axis.lanes, signal.axis.filled()
    curve, loci, log_likelihood = [], [], 0.0
    parts: dict[int, list[Steps]] = {0: [_NOTHING]}
    for block, (calls, values, score) in decode_blocks(caller, signal, within):
        lane = int(block.core.start[0] // STRIDE)
        done = everything & Spans.of([0], block.core.end[-1:])
        progress("Calling", done.bases / everything.bases)
        start, end = (
            (edges - lane * STRIDE).astype(np.uint32) for edges in (values.start, values.end)
        )
        own = Intervals(start, end, values.value.astype(np.float32))
        curve.append(CurvePart(*lanes[lane], own.kept()))
        means = values.sums(calls) / calls.lengths
        parts.setdefault(lane, []).append(Steps(calls.start, calls.end, means))
        log_likelihood += score
        if len(calls):
            loci.append(_busiest(block, calls, values))
            loci = sorted(loci, key=lambda locus: -locus.calls)[:_LOCI]
    whole = [_rejoined(Steps.concatenate(parts.pop(lane))) for lane in list(parts)]
    return Prediction(caller, signal, Steps.concatenate(whole), curve, loci, log_likelihood)


def _rejoined(pieces: Steps) -> Steps:
    """The calls that blocks had cut, each with its mean."""
    whole = pieces.joined()
    return Steps(whole.start, whole.end, pieces.sums(whole) / whole.lengths)


def _busiest(block: Block, calls: Spans, curve: Steps) -> Locus:
    counts = np.searchsorted(calls.end, calls.start + 0.9 * _LOCUS_BASES) - np.arange(len(calls))
    start = max(calls.start[counts.argmax()] - _LOCUS_BASES // 20, block.core.start[0])
    window = Spans.of([start], [min(start + _LOCUS_BASES, block.core.end[-1])])
    return Locus(int(counts.max()), window, block.sites & window, curve & window)
