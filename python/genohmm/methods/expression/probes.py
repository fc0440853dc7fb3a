"""Tiling arrays: one score for each probe, and the stretch that the probe stands for."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.probes import array_names, read_probes
from genohmm.io.text import refuse_rows
from genohmm.methods.expression.affinity import Affinities, fit_affinities
from genohmm.methods.expression.axis import STRIDE, Axis
from genohmm.methods.expression.sites import Block, Score, block_cores
from genohmm.model.checks import Floats, whole_number
from genohmm.signal.probes import (
    average_repeats,
    mean_of_arrays,
    quantile_normalise,
    run_lengths,
    usual_spacing,
)
from genohmm.signal.spans import Spans, Steps

LONGEST_TILING_GAP = 10
_USUAL_PROBE = 25
_PM = re.compile(r"(?<![a-z])pm(?![a-z])", re.IGNORECASE)


class ProbeSignal:
    """A `Signal` that is all in memory."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[str] | None,
        mismatch: Sequence[str] | None,
        normalise: str,
        probe_length: int | None,
    ) -> None:
        self.path = path
        self.columns, mismatch = _chosen(path, columns, mismatch)
        probes = average_repeats(read_probes(path, [*self.columns, *mismatch]))
        self._probes, self._has_mismatch = probes, bool(mismatch)
        self.score: Score = "difference" if mismatch else "values"
        if normalise == "sequence":
            self.score = "sequence"
            scores = self.affinities().log2_ratios
        else:
            values = quantile_normalise(probes.values) if normalise == "quantile" else probes.values
            scores = np.subtract(*np.hsplit(values, 2)) if mismatch else values
        means = mean_of_arrays(scores)
        if np.isnan(means).all():
            raise InputError.at(path, "no probe has both a PM and an MM value")
        table = probes.table.filter(~np.isnan(means))
        self.step = usual_spacing(table)
        self.axis, self._sites = _laid_out(
            path, table, means[~np.isnan(means)], self.step, probe_length
        )

    def affinities(self) -> Affinities:
        """The sequence model of each PM array."""
        table, intensities = self._probes.table, self._probes.arrays(self.columns)
        need = "the sequence model needs"
        refuse_rows(self.path, table, pl.col("sequence").is_null(), f"{need} a sequence column")
        dark = pl.lit(pl.Series(np.fmin.reduce(intensities, axis=1))) <= 0
        refuse_rows(self.path, table, dark, f"{need} raw intensities, all above zero")
        return fit_affinities(table["sequence"], intensities)

    @property
    def has_affinities(self) -> bool:
        """Whether the table has what the sequence model needs."""
        probes = self._probes
        is_raw = self.score == "sequence" or self._has_mismatch
        is_lit = not (probes.arrays(self.columns) <= 0).any()
        return is_raw and is_lit and not probes.table["sequence"].has_nulls()

    @property
    def measured(self) -> Spans:
        return self._sites.joined()

    def anchors(self, sites: Spans) -> NDArray[np.int64]:
        return sites.start

    def blocks(self, within: Spans, *, every_bin: bool = False) -> Iterator[Block]:
        within &= self.measured
        for lane in np.unique(within.start // STRIDE).tolist():
            offset, size = lane * STRIDE, self.axis.sizes[self.axis.lanes[lane][0]]
            for core, low, high in block_cores(within, offset, offset + size):
                yield Block(core, self._sites.near(low, high))


def _chosen(
    path: Path, columns: Sequence[str] | None, mismatch: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    """The arrays, and their mismatch columns if they have any. `pm_1` goes with `mm_1`."""
    names = array_names(path)
    if columns is None:
        others = [name for name in names if name not in (mismatch or ())]
        columns = [name for name in others if _PM.search(name)] or others
        if len({re.sub(r"\d+$", "", name) for name in columns}) > 1:
            raise InputError.at(
                path,
                f"its arrays ({some(columns)}) are not named as replicates of one sample; "
                "choose some with --columns",
            )
    if mismatch is None:
        by_case = {name.lower(): name for name in names}
        partners = [
            by_case.get(_PM.sub("mm", name).lower()) for name in columns if _PM.search(name)
        ]
        mismatch = [name for name in partners if name]
        if 0 < len(mismatch) < len(columns):
            message = f"{path}: left out the mismatch columns, since only some arrays have one"
            warnings.warn(message, InputWarning, stacklevel=2)
            mismatch = []
    if mismatch and len(mismatch) != len(columns):
        raise InputError(
            f"{len(columns)} arrays need as many mismatch columns, not {len(mismatch)}"
        )
    return list(columns), list(mismatch)


def _laid_out(
    path: Path, table: pl.DataFrame, scores: Floats, step: int, probe_length: int | None
) -> tuple[Axis, Steps]:
    """A probe stands for the bases up to the next, unless the tiling has a gap there."""
    strand = pl.col("strand")
    is_stranded = bool((table["strand"] != ".").any())
    if is_stranded:
        refuse_rows(path, table, strand == ".", "this probe has no strand, though others have")
    if probe_length is None:
        lengths = pl.col("sequence").str.len_bytes().fill_null(max(_USUAL_PROBE, step))
    else:
        lengths = pl.lit(whole_number("the probe length", probe_length, 1, 10_000))
    table = table.with_columns(end=pl.col("start") + lengths)
    sizes = dict(table.group_by("chrom", maintain_order=True).agg(pl.col("end").max()).rows())
    axis = Axis(sizes, ("+", "-") if is_stranded else (".",), False)

    runs = run_lengths(table)
    lane_of = {lane: index for index, lane in enumerate(axis.lanes)}
    lanes = [lane_of[row] for row in table[np.cumsum(runs) - 1].select("chrom", strand).rows()]
    offsets = np.repeat(lanes, runs) * STRIDE
    start, end = table["start"].to_numpy() + offsets, table["end"].to_numpy() + offsets
    np.copyto(end[:-1], start[1:], where=start[1:] <= end[:-1] + LONGEST_TILING_GAP)
    return axis, Steps(start, end, scores)
