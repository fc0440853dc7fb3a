"""Partial labels: regions whose state is known tie a state to each of their names."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import FitWarning, InputError, InputWarning
from genohmm.fit.em import Fit, fit_em
from genohmm.io.binary import BinaryMarks
from genohmm.io.chromhmm_model import state_names
from genohmm.io.chromosomes import some
from genohmm.metrics.pairing import best_pairs
from genohmm.model.base import Model

UNKNOWN = -1
_DISPUTED = -2
_MOST_NAMES = 100
_LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class Known:
    """Known regions, in bins."""

    names: list[str]
    labels: Sequence[NDArray[np.int8]]
    """For each of the data's sequences: each bin's place in `names`, or `UNKNOWN`."""


def read_known(path: str | os.PathLike[str], data: BinaryMarks, bin_size: int) -> Known:
    """A region holds in all cell types. Bins that regions of two names share stay unknown."""
    import polars as pl

    from genohmm.io.intervals import NAME, on_genome, read_bed
    from genohmm.io.text import refuse_rows
    from genohmm.signal.track_bins import bins_under

    regions = read_bed(path, name=NAME)
    if regions.is_empty():
        raise InputError.at(path, "it holds no regions")
    unnamed = pl.col("name").fill_null(".") == "."
    refuse_rows(path, regions, unnamed, "a known region needs its state's name in column 4")
    bins = {part.chrom: len(part.bins) for part in data.chromosomes}
    reach = {chrom: data.sizes.get(chrom, (count + 1) * bin_size) for chrom, count in bins.items()}
    regions = on_genome(path, regions, reach, "the marks")
    regions = regions.with_columns(pl.col("name").str.replace_all(r"\s+", "_"))
    spelling = pl.col("name").sort_by("line").first().over(pl.col("name").str.to_lowercase())
    regions = regions.with_columns(spelling)
    names = regions["name"].unique().sort().to_list()
    if len(names) > _MOST_NAMES:
        raise InputError.at(path, f"it has {len(names):,} names; column 4 must name states")

    labels = {chrom: np.full(count + 1, UNKNOWN, np.int8) for chrom, count in bins.items()}
    for (chrom, name), rows in regions.group_by("chrom", "name"):
        own = labels[chrom]
        inside = bins_under(rows, bin_size, len(own))
        own[inside] = np.where(own[inside] == UNKNOWN, names.index(name), _DISPUTED)
    if disputed := sum(int((own == _DISPUTED).sum()) for own in labels.values()):
        message = f"{path}: {disputed:,} bin(s) lie in regions of two names, and count as unknown"
        warnings.warn(message, InputWarning, stacklevel=2)
    return Known(names, [labels[p.chrom][: len(p.bins)].clip(UNKNOWN) for p in data.chromosomes])


def anchor(
    fit: Fit[Any], x: Sequence[Any], known: Known, **effort: Any
) -> tuple[Fit[Any], dict[int, str]]:
    """Give each name the state that its regions suit best, and fit again with them held in it.

    Returns that fit, and the names of those states.
    """
    model, count = fit.model, len(known.names)
    if model.n_states <= count:
        raise InputError(
            f"the known regions name {count} state(s), and the rest of the genome needs one too; "
            f"{model.n_states} states are too few"
        )
    shares = _shares(model, x, known)
    classes = np.full(model.n_states, count)
    states = best_pairs(shares)[1]
    classes[states] = range(count)
    fit = fit_em(model.replace(labels=classes), x, labels=list(known.labels), **effort)
    agreement = _shares(fit.model, x, known)[np.arange(count), states]
    for name, share in zip(known.names, agreement, strict=True):
        if share < _LEAST_AGREEMENT:
            message = f"by their marks, only {share:.0%} of the bins known as {name} are in it"
            warnings.warn(message, FitWarning, stacklevel=2)
    names = dict(zip(states.tolist(), known.names, strict=True))
    return replace(fit, model=fit.model.replace(labels=None)), names


def with_anchored_names(model: Model, anchored: dict[int, str]) -> Model:
    """The metadata keep them too, by state number, so that naming by rule leaves them alone."""
    from genohmm.io.state_table import numbered

    names = [anchored.get(state, name) for state, name in enumerate(state_names(model))]
    notes = {"anchored": {str(state + 1): name for state, name in anchored.items()}}
    return model.replace(names=numbered(names), metadata=model.metadata | notes)


def _shares(model: Model, x: Sequence[Any], known: Known) -> NDArray[np.float64]:
    """(names, states): where each name's bins are, when the model is not told."""
    counts = np.zeros((len(known.names), model.n_states))
    for sequence, labels in zip(x, known.labels, strict=True):
        if (bins := np.flatnonzero(labels != UNKNOWN)).size:
            np.add.at(counts, (labels[bins], model.decode(sequence).states[bins]), 1)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        empty = [name for name, total in zip(known.names, totals, strict=True) if not total]
        raise InputError(f"no bin with data is known only as {some(empty)}")
    shares: NDArray[np.float64] = counts / totals
    return shares
