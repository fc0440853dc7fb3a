"""The labelled sites that a model is trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.methods.expression.coverage import Coverage
from genohmm.methods.expression.features import coverage_features
from genohmm.methods.expression.sites import Signal
from genohmm.signal.network import Singles
from genohmm.signal.spans import Spans, Steps

_MOST_SITES = 10_000_000
_MOST_WITH_FEATURES = 1_500_000
_TILE = 100_000


@dataclass(frozen=True)
class Examples:
    sites: Steps
    anchors: NDArray[np.int64]
    within: Spans
    """The stretches that they were taken from."""
    features: Singles | None

    def labels(self, signal: Signal, exons: Spans) -> NDArray[np.bool_]:
        """Whether each site lies in an exon. Refuses if all do, or none."""
        labels = exons.contains(self.anchors)
        if labels.all() or not labels.any():
            raise InputError(
                f"{'every' if labels.any() else 'no'} probe or covered bin of {signal.path} from "
                f"{signal.axis.extent(self.sites)} lies in an exon, but training needs both kinds"
            )
        return labels

    def lengths(self, max_gap: int) -> NDArray[np.int64]:
        """Of the sequences, which end with their stretch or at a gap of over `max_gap`."""
        starts = np.searchsorted(self.anchors, self.within.start)
        edges = np.union1d(np.r_[starts, len(self.sites)], self.sites.firsts(max_gap))
        return np.diff(edges).astype(np.int64)


def collect_examples(
    signal: Signal,
    within: Spans,
    random: np.random.Generator,
    *,
    every_bin: bool = False,
    with_features: bool = False,
) -> Examples:
    """All sites in `within` or, if that would take much memory, those of random tiles of it."""
    total = sum(
        np.count_nonzero(block.core.contains(signal.anchors(block.sites)))
        for block in signal.blocks(within, every_bin=every_bin)
    )
    if (share := (_MOST_WITH_FEATURES if with_features else _MOST_SITES) / max(total, 1)) < 1:
        reach = within & signal.axis.filled()
        tiles = Spans.of(reach.start // _TILE, -(-reach.end // _TILE)).positions()
        tiles = random.choice(tiles, int(share * len(tiles)) + 1, replace=False) * _TILE
        within &= Spans.of(tiles, tiles + _TILE)
    parts, features = [], []
    for block in signal.blocks(within, every_bin=every_bin):
        if (own := block.core.contains(signal.anchors(block.sites))).any():
            parts.append(block.sites[own])
            if with_features:
                assert isinstance(signal, Coverage)
                features.append(coverage_features(block.sites, signal.read_length)[own])
    if not parts:
        raise InputError.at(signal.path, f"it has no signal from {signal.axis.extent(within)}")
    sites = Steps.concatenate(parts)
    return Examples(
        sites, signal.anchors(sites), within, np.concatenate(features) if features else None
    )
