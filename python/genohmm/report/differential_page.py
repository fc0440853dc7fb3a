"""The report of `diff call`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm.methods.differential import STATES, Differences
from genohmm.report.folder import OutputFolder
from genohmm.report.locus_figure import draw_lengths, regions_figure
from genohmm.report.page import Section, write_page
from genohmm.report.style import MUTED, PALETTE, WIDTH, styled

_MOST_BINS = 10_000
_LISTED = 30
_LENGTH = pl.col("end") - pl.col("start")


def write_report(result: Differences, folder: OutputFolder) -> None:
    regions, width = result.regions, result.libraries.loci.width
    sections = [
        Section(
            "Both samples",
            "Each dot is a bin, after normalisation. Most should lie around zero: a cloud that "
            "bends away from it means that one ChIP worked better than the other. "
            f"The lines mark a {result.tau:g}-fold change.",
            [overview_figure(result), result.depths],
        )
    ]
    if regions.height:
        change = (pl.col("normalised_A").sqrt() - pl.col("normalised_B").sqrt()).abs()
        strongest = regions.sort(change, descending=True).head(_LISTED).drop("log2_fold_change")
        signals = {name: (result.counts[:, i], result.scales[i]) for i, name in enumerate("AB")}
        loci, unit = result.libraries.loci, "Normalised reads a bin"
        figure = regions_figure(loci, strongest.head(3), signals, unit, PALETTE)
        text = "The shading marks the call. regions.tsv lists them all."
        listed = strongest.drop("posterior").rename(lambda name: name.replace("_", " "))
        sections.append(Section("Clearest differences", text, [figure, listed]))
    alerts = []
    if result.dispersion is None:
        alerts.append(
            "No spread between replicates was allowed for, so these calls tell the libraries "
            "apart, and not necessarily the conditions."
        )
    write_page(
        folder,
        title="Differential regions",
        lead=f"Where samples A and B differ more than {result.tau:g}-fold, in {width:,}-base bins.",
        facts={
            "Higher in A": folder.summary["regions"]["higher_in_A"],
            "Higher in B": folder.summary["regions"]["higher_in_B"],
            "Bases called": regions.select(_LENGTH.sum()).item(),
            "Depth of A over B": float(result.scales[0] / result.scales[1]),
            "Dispersion": result.dispersion,
        },
        sections=sections,
        alerts=alerts,
    )


@styled
def overview_figure(result: Differences) -> Figure:
    """The fold change of a sample of bins against their mean, and the regions' lengths."""
    figure = Figure(figsize=(WIDTH, 3.2))
    cloud, *others = figure.subplots(1, 1 + bool(result.regions.height), squeeze=False)[0]
    shown = slice(None, None, -(-len(result.counts) // _MOST_BINS))
    a, b = np.log2(result.counts[shown] / result.scales + 0.5).T
    states = result.posterior[shown].argmax(axis=1)
    for state, colour in enumerate([MUTED, *PALETTE[:2]]):
        own = states == state
        cloud.plot((a + b)[own] / 2, (a - b)[own], ".", color=colour, markersize=2, alpha=0.5)
    for sign in (-1, 1):
        cloud.axhline(sign * np.log2(result.tau), color=MUTED, linewidth=0.7, linestyle="--")
    cloud.set(title="Bins", xlabel="Mean log2 count", ylabel="log2 of A over B")
    lengths = {
        name: result.regions.filter(direction=name).select(_LENGTH).to_series().to_numpy()
        for name in STATES[1:]
    }
    for axes in others:
        draw_lengths(axes, lengths, PALETTE)
    return figure
