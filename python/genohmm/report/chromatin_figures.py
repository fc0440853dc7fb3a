"""Figures of a chromatin segmentation."""

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from genohmm.io.chromhmm_model import mark_probabilities
from genohmm.methods.chromatin.segmentation import Segmentation, Segments
from genohmm.report.heat_map import draw_heat_map, label_cells
from genohmm.report.model_figures import plot_transitions, state_rows
from genohmm.report.style import INK, MUTED, WIDTH, styled

_STRETCH_BINS = 500
_STRETCH_CELLS = 8
_MAX_LEGEND_STATES = 36
_QUIET_COLOUR = "#e4e7eb"


def state_colours(result: Segmentation) -> list[str]:
    """One for each state. Unless the model has its own, the state with fewest marks is pale."""
    if own := result.model.metadata.get("colours"):
        return list(own)
    paired = [to_hex(mpl.colormaps["tab20"](i)) for i in range(20) if i not in (14, 15)]
    cycle = paired[::2] + paired[1::2]
    colours = [cycle[state % len(cycle)] for state in range(result.model.n_states - 1)]
    colours.insert(int(mark_probabilities(result.model).sum(axis=1).argmin()), _QUIET_COLOUR)
    return colours


@styled
def emission_figure(result: Segmentation) -> Figure:
    """Each mark's probability in each state."""
    figure = state_rows(result.model, WIDTH / 2 if len(result.data.marks) <= 20 else WIDTH)
    axes = figure.subplots()
    draw_heat_map(axes, mark_probabilities(result.model), result.names, result.data.marks)
    axes.set(title="Emissions", ylabel="State")
    return figure


def transition_figure(result: Segmentation) -> Figure:
    """The probability of each state in the next bin."""
    return plot_transitions(result.model, result.names)


@styled
def coverage_figure(result: Segmentation) -> Figure:
    """Each state's share of the genome, over all cell types and in each."""
    figure = state_rows(result.model)
    axes = figure.subplots()
    rows, share = np.arange(result.model.n_states), 100 * result.coverage()
    axes.barh(rows, share, color=state_colours(result), edgecolor=MUTED, linewidth=0.4, log=True)
    if len(cells := result.data.cells) > 1:
        shares = 100 * np.concatenate([result.coverage(cell) for cell in cells])
        axes.scatter(shares, np.tile(rows, len(cells)), s=9, color=INK, zorder=3)
    label_cells(axes.yaxis, result.names)
    axes.set(title="Coverage", xlabel="Percent of the genome", ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlim(min(share[share > 0].min() / 3, 0.1), 110)
    return figure


@styled
def length_figure(result: Segmentation) -> Figure:
    """The 5th, 25th, 50th, 75th and 95th percentile of each state's segment lengths."""
    states, bases = result.sampled_lengths()
    lengths = bases / 1000
    figure = state_rows(result.model)
    axes = figure.subplots()
    colours = state_colours(result)
    for state in np.unique(states):
        low, q1, median, q3, high = np.percentile(lengths[states == state], [5, 25, 50, 75, 95])
        axes.hlines(state, low, high, color=MUTED, linewidth=1, zorder=0)
        axes.barh(state, q3 - q1, 0.7, q1, color=colours[state], edgecolor=MUTED, linewidth=0.4)
        axes.vlines(median, state - 0.35, state + 0.35, color=INK, linewidth=1.5)
    label_cells(axes.yaxis, result.names)
    axes.set(title="Segment lengths", xlabel="kb", xscale="log", ylim=(len(colours) - 0.5, -0.5))
    axes.set_xlim(left=min(result.bin_size / 2000, 0.1))
    return figure


@styled
def stretch_figure(result: Segmentation) -> Figure:
    """The marks and states of the first cell type's most varied stretch, above other cell types."""
    span, colours = _STRETCH_BINS * result.bin_size, state_colours(result)
    part = max(result.of_cell(result.data.cells[0]), key=lambda part: len(part.states))
    start = span * _most_varied_window(part, span)
    end = min(start + span, part.borders[-1])
    tracks = [p for p in result.chromosomes if p.source.chrom == part.source.chrom][:_STRETCH_CELLS]

    heights = [min(0.2 * len(result.data.marks) + 0.1, 3.5), 0.36 * len(tracks)]
    figure = Figure(figsize=(WIDTH, sum(heights) + 1.5))
    marks, states = figure.subplots(2, sharex=True, height_ratios=heights)
    bins, first = part.source.bins, start // result.bin_size
    values = bins.piece(slice(first, first + _STRETCH_BINS)).values().T
    shades = ListedColormap(["white", INK, "#fbe9d0"])
    extent = (start, end, len(values) - 0.5, -0.5)
    marks.imshow(
        values, shades, vmin=0, vmax=2, aspect="auto", interpolation="nearest", extent=extent
    )
    marks.hlines(np.arange(len(values))[:: 1 + len(values) // 40] + 0.5, start, end, "white", lw=2)
    label_cells(marks.yaxis, result.data.marks)
    marks.set_title(f"{part.source.cell}, {part.source.chrom}:{start + 1:,}-{end:,}")
    marks.tick_params("x", length=0)
    marks.spines[:].set_visible(False)

    for row, track in enumerate(tracks):
        seen = np.flatnonzero((track.borders[1:] > start) & (track.borders[:-1] < end))
        spans = list(zip(track.borders[seen], np.diff(track.borders)[seen], strict=True))
        states.broken_barh(
            spans, (row - 0.4, 0.8), color=[colours[s] for s in track.states[seen]], lw=0
        )
    label_cells(states.yaxis, [track.source.cell for track in tracks])
    states.set(xlim=(start, end), ylim=(len(tracks) - 0.5, -0.5))
    states.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    states.spines["left"].set_visible(False)
    if len(colours) <= _MAX_LEGEND_STATES:
        keys = [Patch(facecolor=colour, edgecolor=MUTED, linewidth=0.4) for colour in colours]
        figure.legend(keys, result.names, loc="outside lower center", ncols=12, handlelength=1)
    return figure


def _most_varied_window(part: Segments, span: int) -> int:
    windows = part.borders[:-1] // span
    distinct = np.unique(np.stack([windows, part.states]), axis=1)[0]
    # The number of segments settles ties.
    return int(np.argmax(np.bincount(distinct) + np.bincount(windows) / (len(windows) + 1)))
