"""The figures of expression reports."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, StrMethodFormatter

from genohmm.methods.expression.axis import STRIDE
from genohmm.methods.expression.caller import Settings
from genohmm.methods.expression.prediction import Locus, Prediction
from genohmm.metrics.classification import Roc
from genohmm.report.style import INK, MUTED, PALETTE, WIDTH, styled
from genohmm.signal.spans import Spans, Steps

_SILENT, _EXPRESSED = PALETTE[:2]
_LANES_SHOWN = 24
_DENSITY_BINS = 100
_SCORES = {
    "coverage": "ln(1 + reads)",
    "values": "Probe value",
    "difference": "PM - MM",
    "sequence": "log2(PM / fit)",
}


@styled
def locus_figure(result: Prediction, locus: Locus, exons: Spans | None) -> Figure:
    figure = Figure(figsize=(WIDTH, 3))
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[3, 1.5, 1.2])
    lane, first = divmod(int(locus.window.start[0]), STRIDE)
    offset = lane * STRIDE
    _fill(top, locus.scores, offset, MUTED, floor=locus.scores.value.min(initial=0))
    top.set(title=_lane_name(result, lane), ylabel=_SCORES[result.signal.score])
    _fill(middle, locus.curve, offset, _EXPRESSED, floor=0)
    middle.set(ylabel="Posterior", ylim=(0, 1), yticks=[0, 1])
    rows = {"Calls": (result.calls, _EXPRESSED)} | ({"Exons": (exons, INK)} if exons else {})
    for row, (spans, colour) in enumerate(rows.values()):
        shown = spans & locus.window
        bars = list(zip(shown.start - offset, shown.lengths, strict=True))
        bottom.broken_barh(bars, (row - 0.35, 0.7), color=colour, linewidth=0)
    bottom.set_yticks(range(len(rows)), list(rows))
    bottom.set(xlim=(first, first + locus.window.bases), ylim=(len(rows) - 0.4, -0.6))
    bottom.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return figure


def _fill(axes: Axes, steps: Steps, offset: int, colour: str, floor: float) -> None:
    corners = np.column_stack([steps.start, steps.start, steps.end, steps.end]) - offset
    heights = np.where([False, True, True, False], steps.value[:, None], floor)
    axes.fill_between(corners.ravel(), floor, heights.ravel(), color=colour, linewidth=0)


def _lane_name(result: Prediction, lane: int) -> str:
    chrom, strand = result.signal.axis.lanes[lane]
    return chrom if strand == "." else f"{chrom} ({strand})"


@styled
def density_figure(result: Prediction, exons: Spans | None = None) -> Figure:
    """Where the calls lie, along the chromosomes that have most."""
    lanes, counts = np.unique(result.calls.start // STRIDE, return_counts=True)
    lanes = np.sort(lanes[np.argsort(-counts, kind="stable")[:_LANES_SHOWN]])
    columns = 1 if len(lanes) <= 4 else 3
    rows = -(-len(lanes) // columns)
    figure = Figure(figsize=(WIDTH, 0.6 + 1.3 * rows))
    for place, lane in enumerate(lanes.tolist(), 1):
        axes, offset = figure.add_subplot(rows, columns, place), lane * STRIDE
        sets = {"Calls": (result.calls, _EXPRESSED)} | ({"Exons": (exons, INK)} if exons else {})
        own = Spans.union([spans.near(offset, offset + STRIDE) for spans, _ in sets.values()])
        edges = np.unique(
            np.linspace(own.start[0], own.end[-1], _DENSITY_BINS + 1).astype(np.int64)
        )
        bins = Spans(edges[:-1], edges[1:])
        for name, (spans, colour) in sets.items():
            near = spans.near(offset, offset + STRIDE)
            shares = Steps(near.start, near.end, np.ones(len(near))).sums(bins) / bins.lengths
            axes.stairs(shares, edges - offset, color=colour, fill=name == "Calls", label=name)
        axes.set_title(_lane_name(result, lane))
        axes.xaxis.set_major_formatter(EngFormatter("b"))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper right", ncols=2)
    return figure


@styled
def scores_figure(settings: Settings) -> Figure:
    figure = Figure(figsize=(WIDTH * 0.7, 3))
    axes = figure.add_subplot(xlabel=_SCORES[settings.score], ylabel="Share of the class")
    classes = zip(
        settings.counts, ["Outside exons", "In exons"], [_SILENT, _EXPRESSED], strict=True
    )
    for side, (counts, name, colour) in enumerate(classes):
        places = np.arange(len(counts)) + 0.3 + 0.4 * side
        axes.bar(places, np.divide(counts, sum(counts)), 0.4, color=colour, label=name)
    ticks = [f"{float(f'{edge:.3g}'):,g}" for edge in settings.edges]
    axes.set_xticks(np.arange(len(settings.edges)) + 1, ticks, size=8)
    axes.legend()
    return figure


@styled
def affinity_figure(affinities: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH * 0.7, 3))
    axes = figure.add_subplot(xlabel="Position in the probe", ylabel="log2 intensity")
    axes.axhline(0, color=MUTED, linewidth=0.6)
    for base in "ACGT":
        axes.plot(affinities["position"], affinities[base], marker=".", label=base)
    figure.legend(loc="outside right upper")
    return figure


@styled
def roc_figure(rocs: dict[str, Roc]) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 3.6))
    axes = figure.add_subplot(
        xlabel="Share of other bases called", ylabel="Share of exon bases called", xscale="log"
    )
    for name, (false, true) in rocs.items():
        axes.plot(false[false > 0], true[false > 0], label=name)
    axes.set(xlim=(1e-4, 1), ylim=(0, 1))
    axes.legend()
    return figure
