"""The report of `chromatin enrich`."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from genohmm.methods.chromatin.enrichment import Enrichment
from genohmm.metrics.enrichment import scaled
from genohmm.report.folder import OutputFolder
from genohmm.report.heat_map import draw_heat_map, print_in_cell
from genohmm.report.page import Section, write_page
from genohmm.report.style import WIDTH, styled

# With more rows or columns, the numbers would not fit in their cells.
_MAX_PRINTED = 30


def write_report(result: Enrichment, folder: OutputFolder) -> None:
    """Write report.html."""
    states = result.states.rename({"genome_percent": "% of genome"})
    write_page(
        folder,
        title="Enrichment of chromatin states",
        lead="A fold is a state's share of a feature, over its share of the segmented genome.",
        facts={"States": result.states.height, "Segmented bases": result.states["bases"].sum()},
        sections=[
            *enrichment_sections(result),
            Section("States", "How much of the genome each state has.", [states]),
        ],
    )


def enrichment_sections(result: Enrichment) -> list[Section]:
    """The heat maps, for any report that has states."""
    sections = []
    if result.overlap.height:
        text = "Each column is shaded on its own scale. The table has each feature's top state."
        best = result.most_enriched().rename(lambda name: name.replace("_", " "))
        sections.append(Section("Overlap", text, [overlap_figure(result), best]))
    if result.neighbourhood.height:
        text = "Folds at each distance from the anchors. Positive distances are downstream."
        names = result.neighbourhood["anchors"].unique(maintain_order=True)
        figures = [neighbourhood_figure(result, name) for name in names]
        sections.append(Section("Neighbourhood", text, figures))
    return sections


def overlap_figure(result: Enrichment) -> Figure:
    """States by features."""
    features = result.overlap["feature"].unique(maintain_order=True).to_list()
    folds = result.overlap["fold"].to_numpy().reshape(len(features), -1).T
    return _fold_figure(result, folds, features, "Fold enrichment", by_column=True)


def neighbourhood_figure(result: Enrichment, anchors: str) -> Figure:
    """States by distance from one set of anchors."""
    rows = result.neighbourhood.filter(anchors=anchors)
    distances = [f"{distance:,}" for distance in rows["distance"].unique(maintain_order=True)]
    folds = rows["fold"].to_numpy().reshape(-1, len(distances))
    return _fold_figure(result, folds, distances, f"Bases from {anchors}", by_column=False)


@styled
def _fold_figure(
    result: Enrichment,
    folds: NDArray[np.float64],
    columns: list[str],
    title: str,
    *,
    by_column: bool,
) -> Figure:
    states = result.states["state"].to_list()
    figure = Figure(figsize=(WIDTH, min(1.6 + 0.25 * len(states), 12)))
    axes = figure.add_subplot(title=title)
    shades = scaled(folds, by_column=by_column)
    draw_heat_map(axes, shades, states, columns, annotate=False)
    if len(states) <= _MAX_PRINTED and len(columns) <= _MAX_PRINTED:
        for row, column in np.argwhere(np.isfinite(folds)):
            fold = folds[row, column]
            text = f"{fold:.1f}" if fold < 100 else f"{fold:.0f}"
            print_in_cell(axes, row, column, text, shades[row, column])
    return figure
