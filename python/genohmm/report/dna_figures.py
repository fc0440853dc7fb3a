"""The figures of `dna segment`."""

from itertools import pairwise

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from genohmm import cache
from genohmm.methods.dna.segmentation import Segmentation
from genohmm.report.model_figures import trace_panels
from genohmm.report.style import INK, MUTED, PALETTE, WIDTH, styled

_POINTS = 900
_MIN_GC_WINDOW = 200
_GREYS = ["#c3cad1", "#9aa5b1", "#c9c2b4"]
_RANKS_LABELLED = 10
_BORDERS_DRAWN = 200
_REGIONS_DRAWN = 2000
_GENES_NAMED = 45


def state_colours(result: Segmentation) -> list[str]:
    """Grey for typical classes and a hue for atypical ones; a pair's second state is paler."""
    classes = result.model.classes
    colours: list[str] = []
    used = {False: 0, True: 0}
    for state, atypical in enumerate(result.states["atypical"]):
        if (first := classes.index(classes[state])) < state:
            red, green, blue = ((part + 1) / 2 for part in to_rgb(colours[first]))
            colours.append(to_hex((red, green, blue)))
        else:
            choices = PALETTE if atypical else _GREYS
            colours.append(choices[used[atypical] % len(choices)])
            used[atypical] += 1
    return colours


@styled
def genome_figure(result: Segmentation) -> Figure:
    """Regions, posteriors, GC content and genes along all records."""
    genome = result.genome
    figure = _tracks(result, 0, len(genome.symbols), origin=0, height=4.2)
    ranks, *others = figure.axes
    starts, _ = genome.positions(result.regions.head(_RANKS_LABELLED))
    middles = starts + result.regions["length"].head(_RANKS_LABELLED).to_numpy() / 2
    for place, rank in enumerate(np.argsort(middles)):
        # Neighbours take turns, so that close ones do not overprint.
        ranks.text(middles[rank], 1.1 + 1.3 * (place % 2), str(rank + 1), ha="center", va="bottom")
    ranks.set_ylim(0, 4)
    if len(genome.lengths) <= _BORDERS_DRAWN:
        others[0].vlines(genome.borders[1:-1], 0, 1, color=INK, linewidth=0.4)
    figure.legend(loc="outside upper center", ncols=min(result.model.n_states, 10))
    return figure


@styled
def region_figure(result: Segmentation, index: int = 0) -> Figure:
    """The region in this row of `regions`, with its flanks."""
    region = result.regions.row(index, named=True)
    (start,), (end,) = result.genome.positions(result.regions[index])
    origin, flank = start - region["start"], region["length"] // 4
    last = min(end + flank, origin + result.genome.sizes[region["chrom"]])
    figure = _tracks(result, max(start - flank, origin), last, origin, height=3)
    figure.axes[0].set_title("Region {rank}: {chrom:.60}, {start:,} to {end:,}".format_map(region))
    return figure


@styled
def lengths_figure(result: Segmentation) -> Figure:
    """A histogram of each state's segment lengths."""
    figure = Figure(figsize=(WIDTH, 2.6))
    axes = figure.subplots()
    lengths = result.segment_lengths["length"].to_numpy()
    edges = np.geomspace(lengths.min(), lengths.max() + 1, 30)
    for name, colour in zip(result.states["state"], state_colours(result), strict=True):
        own = result.segment_lengths.filter(state=name)
        counts = np.histogram(own["length"], edges, weights=own["segments"])[0]
        axes.stairs(counts, edges, color=colour, linewidth=1.6, label=name)
    axes.set(xscale="log", xlabel="Segment length (bases)", ylabel="Segments")
    figure.legend(loc="outside right center", ncols=1 + result.model.n_states // 10)
    return figure


@styled
def trace_figure(result: Segmentation) -> Figure:
    """With `gibbs`: each chain's log-likelihood and probabilities of leaving a state."""
    assert result.chain is not None
    transitions = result.chain.draws["transitions"]
    traces = {
        f"Probability of leaving {name}": 1 - transitions[:, :, state, state]
        for state, name in enumerate(result.states["state"].head(5))
    }
    return trace_panels(result.chain, traces)


def _tracks(result: Segmentation, start: int, end: int, origin: int, height: float) -> Figure:
    """Regions, posteriors, GC content and genes between two positions of the joined records."""
    genome = result.genome
    gene_starts, gene_ends = genome.positions(result.genes)
    genes = result.genes.with_columns(start=gene_starts - origin, end=gene_ends - origin).filter(
        pl.col("start") < end - origin, pl.col("end") > start - origin
    )
    named = 0 < genes.height <= _GENES_NAMED
    ratios = [height**2 / 22, 3, 1.2] + [2.4 if named else 0.6] * (genes.height > 0)
    figure = Figure(figsize=(WIDTH, height + 0.8 * named))
    ranks, states, gc, *rest = figure.subplots(len(ratios), sharex=True, height_ratios=ratios)

    starts, ends = genome.positions(result.regions)
    spans = np.column_stack([starts - origin, ends - starts])[(starts < end) & (ends > start)]
    ranks.broken_barh(spans[:_REGIONS_DRAWN], (0, 1), color=INK, linewidth=0)
    ranks.set_axis_off()

    first, last = result.tiles.before([start, end])
    cuts = np.unique(np.linspace(first, last, _POINTS).astype(int))
    means = np.array([result.posterior[a:b].mean(axis=0) for a, b in cache.paged(pairwise(cuts))])
    order = np.argsort(~result.states["atypical"].to_numpy(), kind="stable")
    states.stackplot(
        result.tiles.starts(cuts) - origin,
        np.vstack([means, means[-1]]).T[order],
        colors=np.array(state_colours(result))[order],
        labels=result.states["state"].gather(order),
        step="post",
        linewidth=0,
    )
    states.set(ylim=(0, 1), yticks=[0, 1], ylabel="Posterior", xlim=(start - origin, end - origin))

    windows = int(np.clip((end - start) // _MIN_GC_WINDOW, 1, _POINTS // 2))
    edges = np.linspace(start, end, windows + 1).astype(np.int64)
    gc.stairs(
        100 * genome.gc(edges[:-1], edges[1:]),
        edges - origin,
        baseline=None,
        color=INK,
        linewidth=0.6,
    )
    gc.set_ylabel("GC %")
    for axes in rest:
        _draw_genes(axes, genes, named)
    unit, bases = ("Mb", 1e6) if end - start > 2e6 else ("kb", 1e3)
    figure.axes[-1].xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / bases:,.10g}"))
    figure.axes[-1].set_xlabel(f"Position ({unit})")
    return figure


def _draw_genes(axes: Axes, genes: pl.DataFrame, named: bool) -> None:
    for reverse, bottom in ((False, 0.1), (True, -1.1)):
        own = genes.filter((pl.col("strand") == "-") == reverse)
        spans = own.select("start", pl.col("end") - pl.col("start").alias("length")).rows()
        axes.broken_barh(
            spans, (bottom, 1), facecolor=MUTED, edgecolor="white", linewidth=0.5 * named
        )
    if named:
        left, right = axes.get_xlim()
        for name, start, end in genes.select("name", "start", "end").rows():
            middle = (max(start, left) + min(end, right)) / 2
            axes.text(
                middle,
                -1.4,
                name[:14],
                rotation=90,
                ha="center",
                va="top",
                fontsize=7,
                clip_on=True,
            )
    axes.set(ylim=(-8 if named else -1.2, 1.2), yticks=[], ylabel="Genes")
