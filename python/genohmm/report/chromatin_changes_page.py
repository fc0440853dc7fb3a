"""The report of `chromatin changes`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm.io.chromhmm_model import state_names
from genohmm.io.chromosomes import some
from genohmm.methods.chromatin.state_changes import Changes
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page
from genohmm.report.style import MUTED, WIDTH, styled

# Between the bars of two states, as a share of all changed bases.
_GAP = 0.05


def write_report(result: Changes, folder: OutputFolder) -> None:
    """Write report.html."""
    a, b = result.sides
    sections = []
    if result.regions.height:
        flows = "A ribbon's width is the bases that go from one state to another."
        regions = (
            "The surest first. The mark is the one whose reads differ most surely. Where the "
            'change is "mark", it is gained or lost, but the state may well be the same.'
        )
        surest = result.regions.sort("posterior", pl.col("end") - pl.col("start"), descending=True)
        sections += [
            Section("What changes into what?", flows, [flow_figure(result), result.flows()]),
            Section("Where?", regions, [surest]),
        ]
    text = "The depth is B's, over A's. Dispersion is the noise between replicates beyond counting."
    sections.append(Section("Marks", text, [result.marks]))
    alerts = []
    if alone := result.marks.filter(pl.col("dispersion").is_null())["mark"].to_list():
        alerts.append(
            f"Neither side has replicates of {some(alone)}, so differences between two cultures "
            "or two libraries of the same cells count as changes too."
        )
    write_page(
        folder,
        title=f"Changes of state from {a} to {b}",
        lead=f"A is {some(result.sides[a])}, and B is {some(result.sides[b])}. A change needs "
        "different states or a mark on one side only, and reads that differ by more than depth "
        "and replicates explain.",
        facts={
            "Regions": result.regions.height,
            "Changed bins": f"{result.changed_share:.2%}",
            "Compared bases": result.bases,
            "Estimated false discoveries": f"{max(result.regions['fdr'], default=0):.1%}",
        },
        alerts=alerts,
        sections=sections,
    )


@styled
def flow_figure(result: Changes) -> Figure:
    """Ribbons from the states of A to those of B, in the changed regions."""
    names, colours = state_names(result.model), result.model.metadata["colours"]
    shares = np.zeros((len(names), len(names)))
    for ours, theirs, _, bases in result.flows().rows():
        shares[names.index(ours), names.index(theirs)] = bases
    shares /= shares.sum()
    figure = Figure(figsize=(WIDTH, 3 + 0.15 * len(names)))
    axes = figure.subplots()
    tops = []
    for x, own in enumerate([shares, shares.T]):
        heights = own.sum(axis=1)
        spaced = heights + _GAP * (heights > 0)
        bars = spaced.cumsum() - spaced
        tops.append(bars[:, None] + own.cumsum(axis=1) - own)
        outward, align = (0.01, "left") if x else (-0.01, "right")
        for state in np.flatnonzero(heights):
            top, height = bars[state], heights[state]
            axes.bar(x + outward, height, 0.02, top, color=colours[state], edgecolor=MUTED, lw=0.6)
            axes.text(x + 3 * outward, top + height / 2, names[state], ha=align, va="center")
    along = np.linspace(0, 1, 50)
    for ours, theirs in np.argwhere(shares):
        left, right = tops[0][ours, theirs], tops[1][theirs, ours]
        top = left + (right - left) * along**2 * (3 - 2 * along)
        # White is the quiescent state's colour.
        colour = colours[theirs if colours[ours] == "#ffffff" else ours]
        bottom = top + shares[ours, theirs]
        axes.fill_between(along, top, bottom, facecolor=colour, alpha=0.55, edgecolor=MUTED, lw=0.4)
    axes.set(xlim=(-0.15, 1.15), yticks=[], frame_on=False)
    axes.set_xticks([0, 1], list(result.sides))
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=11)
    axes.invert_yaxis()
    return figure
