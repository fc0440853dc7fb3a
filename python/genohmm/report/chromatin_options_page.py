"""The parts of a chromatin report that only models of counts or of lengths have."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from genohmm.methods.chromatin.segmentation import Segmentation
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.report.page import Section
from genohmm.report.style import MUTED, WIDTH, styled
from genohmm.signal.exposure import UNIT_BASES

_PANELS_A_ROW = 5
_MOST_PANELS = 30
_MEANS_SHOWN = 4
_MOST_BINS_SHOWN = 10_000


def option_sections(result: Segmentation) -> list[Section]:
    """None for ChromHMM's model."""
    sections = []
    if isinstance(emission := result.model.emission, ExposedCounts):
        folds = emission.means * UNIT_BASES / result.bin_size
        marks = pl.DataFrame(folds, [f"{mark} fold" for mark in result.data.marks], orient="row")
        text = (
            "This model emits read counts. Here is each state's mean, as a multiple of what the "
            "library's depth and its control lead one to expect. The emissions shown above are "
            "the shares of each state's bins in which binarising calls a mark."
        )
        sections.append(
            Section("Counts", text, [pl.DataFrame({"State": result.names}).hstack(marks)])
        )
    if result.model.durations:
        text = (
            "Each state's fitted distribution of lengths, over the geometric one of the same mean "
            "in grey. In this model, transitions lead from one segment to the next."
        )
        sections.append(Section("Durations", text, [duration_figure(result)]))
    return sections


@styled
def duration_figure(result: Segmentation) -> Figure:
    """A panel for each state."""
    durations = result.model.durations[:_MOST_PANELS]
    rows = -(-len(durations) // _PANELS_A_ROW)
    figure = Figure(figsize=(WIDTH, 0.3 + 1.5 * rows))
    for place, (name, duration) in enumerate(zip(result.names, durations, strict=False), 1):
        axes = figure.add_subplot(rows, _PANELS_A_ROW, place)
        bins = np.arange(min(round(_MEANS_SHOWN * duration.mean), _MOST_BINS_SHOWN))
        kb, ending = (bins + 1) * result.bin_size / 1000, min(1 / duration.mean, 1)
        axes.plot(kb, ending * (1 - ending) ** bins, color=MUTED, linewidth=1)
        axes.plot(kb, duration.probabilities(len(bins)))
        axes.set(title=name, yticks=[], ylim=(0, None))
    figure.supxlabel("Length (kb)", fontsize="medium")
    return figure
