"""Figures of stretches of a genome, and of the regions called in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from genohmm.io.loci import Loci
from genohmm.report.style import MUTED, WIDTH, styled

_FLANK_LOCI = 15
_MOST_POINTS = 3000


@styled
def regions_figure(
    loci: Loci,
    regions: pl.DataFrame,
    signals: Mapping[str, tuple[NDArray[Any], float]],
    unit: str,
    colours: Sequence[str],
) -> Figure:
    """A panel for each region, with a line for each of the (values, divisor) `signals`."""
    figure = Figure(figsize=(WIDTH, 2.5))
    panels = figure.subplots(1, regions.height, squeeze=False)[0]
    for axes, region in zip(panels, regions.iter_rows(named=True), strict=True):
        chrom, start, end = region["chrom"], region["start"], region["end"]
        flank = max(end - start, _FLANK_LOCI * loci.width)
        shown = loci.overlapping(chrom, start - flank, end + flank)
        kb = (loci.starts[shown].astype(np.int64) + loci.width / 2 - start) / 1000
        groups = np.arange(0, len(kb), -(-len(kb) // _MOST_POINTS))
        for (name, (values, divisor)), colour in zip(signals.items(), colours, strict=False):
            means = np.add.reduceat(values[shown], groups) / np.diff(groups, append=len(kb))
            axes.plot(kb[groups], means / divisor, color=colour, linewidth=1, label=name)
        axes.axvspan(0, (end - start) / 1000, color=MUTED, alpha=0.18, linewidth=0)
        axes.set_title(f"{chrom[:20]}:{start:,}", fontsize=9.5)
        axes.set_xlabel("kb from the region's start")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel(unit)
    if len(signals) > 1:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def draw_lengths(axes: Axes, lengths: Mapping[str, NDArray[Any]], colours: Sequence[str]) -> None:
    """A histogram of each kind of region's lengths."""
    present = [own for own in lengths.values() if len(own)]
    low, high = min(own.min() for own in present), max(own.max() for own in present)
    edges = np.geomspace(0.9 * low, 1.1 * high, 25)
    for (name, own), colour in zip(lengths.items(), colours, strict=False):
        axes.stairs(np.histogram(own, edges)[0], edges, color=colour, linewidth=1.5, label=name)
    axes.set(xscale="log", xlabel="Bases", ylabel="Regions", title="Lengths")
    if len(lengths) > 1:
        axes.legend()
