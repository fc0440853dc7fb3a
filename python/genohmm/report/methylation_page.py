"""The report of `methylation call` and `methylation strands`."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genohmm.methods.methylation.states import Methylation
from genohmm.model.checks import Floats
from genohmm.report.folder import OutputFolder
from genohmm.report.locus_figure import draw_lengths
from genohmm.report.page import Section, write_page
from genohmm.report.style import INK, PALETTE, WIDTH, styled
from genohmm.signal.probes import mean_of_arrays

_COLOURS = [PALETTE[i] for i in (0, 3, 1, 2)]
_MOST_SITES = 100_000
_STRETCH = 250


def write_report(result: Methylation, folder: OutputFolder) -> None:
    shares = result.levels["state", "share"].rows()
    if result.has_strands:
        lead = "Whether each CpG is methylated on neither strand, on both, or on one."
        states = "The table gives the share of reads that look methylated in each state."
    else:
        lead = f"Three levels of MeDIP signal, from a chain of order {result.order}."
        states = "The states are ranks within this sample: lowest, middle and highest signal."
    write_page(
        folder,
        title="Methylation states",
        lead=lead,
        facts={"CpGs" if result.has_strands else "Probes": len(result.loci)}
        | {name.replace("_", " ").capitalize(): f"{share:.1%}" for name, share in shares},
        sections=[
            Section("States", states, [states_figure(result), result.levels]),
            Section(
                "A stretch of the genome",
                "The data, and below them each state's posterior at each site, where states vary.",
                [stretch_figure(result)],
            ),
        ],
        alerts=[] if result.fit.converged else ["The fit stopped before it converged."],
    )


def _signals(result: Methylation, sites: slice) -> dict[str, Floats]:
    values = result.observations[sites]
    if not result.has_strands:
        return {"Mean log ratio": mean_of_arrays(values)}
    with np.errstate(invalid="ignore"):
        upper, lower = (values[:, ::2] / values[:, 1::2]).T
    return {"Upper strand": upper, "Lower strand": lower}


def _draw_signal(axes: Axes, result: Methylation) -> None:
    sites = slice(None, None, -(-len(result.loci) // _MOST_SITES))
    signal = mean_of_arrays(np.column_stack(list(_signals(result, sites).values())))
    edges = np.histogram_bin_edges(np.nanquantile(signal, [0.001, 0.999]), 30)
    for state, colour in enumerate(_COLOURS[: len(result.names)]):
        heights = np.histogram(signal[result.states[sites] == state], edges)[0] / len(signal)
        axes.stairs(heights, edges, color=colour, linewidth=1.5)
    label = "Methylated share, mean of the strands" if result.has_strands else "Mean log ratio"
    axes.set(title="Signal", xlabel=label, ylabel="Share of sites")


@styled
def states_figure(result: Methylation) -> Figure:
    """Each state's signal, and the lengths of its segments."""
    figure = Figure(figsize=(WIDTH, 3))
    signal, sizes = figure.subplots(1, 2)
    _draw_signal(signal, result)
    segments = result.segments.select("name", length=pl.col("end") - pl.col("start"))
    lengths = {name: segments.filter(name=name)["length"].to_numpy() for name in result.names}
    draw_lengths(sizes, lengths, _COLOURS)
    return figure


@styled
def stretch_figure(result: Methylation) -> Figure:
    """The sites, early on the chromosome with most, whose states are most evenly mixed."""
    chrom, own = max(result.loci.chromosomes(), key=lambda pair: pair[1].stop - pair[1].start)
    firsts = np.arange(own.start, min(own.stop, own.start + _MOST_SITES), _STRETCH)
    masses = np.add.reduceat(result.posterior[: firsts[-1] + _STRETCH], firsts)
    first = firsts[np.sqrt(masses).sum(axis=1).argmax()]
    sites = slice(first, min(first + _STRETCH, own.stop))
    order = np.arange(sites.stop - sites.start)

    figure = Figure(figsize=(WIDTH, 3.2))
    data, posterior = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    for (name, values), marker in zip(_signals(result, sites).items(), "o+", strict=False):
        data.plot(order, values, marker, color=INK, markersize=3.5, fillstyle="none", label=name)
    layers = result.posterior[sites].T
    posterior.stackplot(order, layers, colors=_COLOURS, labels=result.names, step="mid")
    start, end = result.loci.starts[sites.start], result.loci.ends[sites.stop - 1]
    data.set(title=f"{chrom[:40]}:{start:,}-{end:,}")
    posterior.set(xlabel="Sites in order", ylabel="Posterior", ylim=(0, 1))
    posterior.margins(x=0.005)
    figure.legend(loc="outside right upper")
    return figure
