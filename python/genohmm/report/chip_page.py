"""The report of `chip call`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm.methods.chip import Peaks
from genohmm.report.folder import OutputFolder
from genohmm.report.locus_figure import draw_lengths, regions_figure
from genohmm.report.page import Section, write_page
from genohmm.report.style import MUTED, PALETTE, WIDTH, styled

_LISTED = 30
_MOST_POINTS = 1000


def write_report(result: Peaks, folder: OutputFolder) -> None:
    regions, loci = result.regions, result.loci
    kind, unit = _kind_and_unit(result)
    signals = {"Treatment": (result.signal, 1.0)}
    if result.expected is not None:
        signals["Expected"] = (result.expected, 1.0)
    text = (
        f"All {kind.lower()} in order, as the range of the signal in each stretch. "
        "Ticks mark the stretches with enrichment."
    )
    sections = [Section("Overview", text, [overview_figure(result)])]
    if regions.height:
        strongest = regions.sort("score", "fold", descending=True).head(_LISTED)
        figure = regions_figure(loci, strongest.head(3), signals, unit, PALETTE)
        text = "The shading marks the call. regions.tsv lists them all."
        sections.append(Section("Strongest regions", text, [figure, strongest]))
    alerts = []
    if not folder.summary["parameters"].get("control", True):
        alerts.append(
            "There is no control, so copy number and other biases may be among the calls."
        )
    if result.rejected.height > regions.height:
        alerts.append(
            f"Most candidates ({result.rejected.height:,}) may be noise, and are in rejected.tsv. "
            "Are treatment and control the right way round?"
        )
    lengths = regions["end"] - regions["start"]
    write_page(
        folder,
        title="Enriched regions",
        lead="Where the treatment rises above its background.",
        facts={
            "Regions": regions.height,
            "Bases called": lengths.sum(),
            "Median length": lengths.median(),
            "Median fold": regions["fold"].median(),
            kind: len(loci),
        },
        sections=sections,
        alerts=alerts,
    )


def _kind_and_unit(result: Peaks) -> tuple[str, str]:
    return (
        ("Probes", "log2 over background") if result.expected is None else ("Bins", "Reads a bin")
    )


@styled
def overview_figure(result: Peaks) -> Figure:
    """The signal from end to end, and the regions' lengths."""
    kind, unit = _kind_and_unit(result)
    figure = Figure(figsize=(WIDTH, 2.8))
    ratios = [2, 1] if result.regions.height else [1]
    whole, *others = figure.subplots(1, len(ratios), width_ratios=ratios, squeeze=False)[0]
    firsts = np.arange(0, len(result.signal), -(-len(result.signal) // _MOST_POINTS))
    low, high = (extreme.reduceat(result.signal, firsts) for extreme in (np.fmin, np.fmax))
    whole.fill_between(firsts, low, high, step="post", color=MUTED, linewidth=0)
    enriched = firsts[np.maximum.reduceat(result.posterior, firsts) > 0.95]
    top = whole.get_xaxis_transform()
    whole.plot(enriched, np.full(len(enriched), 0.98), "|", color=PALETTE[0], transform=top)
    whole.set(title="Signal", xlabel=kind, ylabel=unit)
    whole.margins(x=0.01, y=0.1)
    for axes in others:
        lengths = result.regions.select(pl.col("end") - pl.col("start")).to_series().to_numpy()
        draw_lengths(axes, {"enriched": lengths}, PALETTE)
    return figure
