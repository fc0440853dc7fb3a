"""A labelled heat map of shares or probabilities."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from genohmm.report.style import INK, WIDTH, styled

_MAX_LABELS = 50
_MAX_LABEL_LENGTH = 28
_MAX_ANNOTATED_COLUMNS = 15


def label_cells(axis: Axis, names: Sequence[str]) -> None:
    """Name the rows or columns at 0, 1, 2 and so on; where they are many, only some."""
    shown = range(0, len(names), -(-len(names) // _MAX_LABELS))
    cut = _MAX_LABEL_LENGTH
    labels = [n if len(n) <= cut else f"{n[: cut - 1]}\N{HORIZONTAL ELLIPSIS}" for n in names]
    axis.set_ticks(shown, [labels[i] for i in shown], fontsize=9 if len(shown) <= 25 else 6.5)
    axis.set_tick_params(length=0)


def draw_heat_map(
    axes: Axes,
    values: NDArray[np.float64],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    gamma: float = 1.0,
    annotate: bool = True,
) -> None:
    """Draw values from 0 to 1. A `gamma` below 1 brings out the small ones."""
    norm = PowerNorm(gamma, 0, 1)
    image = axes.imshow(values, cmap="Blues", norm=norm, aspect="auto", interpolation="nearest")
    label_cells(axes.yaxis, rows)
    label_cells(axes.xaxis, columns)
    if sum(len(name) + 1 for name in columns) > 45:
        axes.tick_params("x", labelrotation=90)
    axes.spines[:].set_visible(False)
    if not annotate:
        return
    if len(columns) > _MAX_ANNOTATED_COLUMNS or len(rows) > 2 * _MAX_ANNOTATED_COLUMNS:
        axes.figure.colorbar(image, ax=axes, shrink=0.6, aspect=30)
        return
    for row, column in np.argwhere(values >= 0.005):
        value = values[row, column]
        text = f"{value:.2f}".removeprefix("0").replace("1.00", "1")
        print_in_cell(axes, row, column, text, value**gamma)


def print_in_cell(axes: Axes, row: int, column: int, text: str, shade: float) -> None:
    """Write on a cell whose `shade` is from 0, for white, to 1."""
    colour = "white" if shade > 0.55 else INK
    label = axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=7.5)
    label.set_in_layout(False)  # measuring it for the margins takes longer than drawing it


@styled
def confusion_figure(
    counts: NDArray[np.int64], true: Sequence[str], called: Sequence[str]
) -> Figure:
    """For each true class, the share of its positions that each call gets."""
    figure = Figure(figsize=(WIDTH / 2, 1.2 + 0.3 * len(true)))
    axes = figure.subplots()
    draw_heat_map(axes, counts / counts.sum(axis=1, keepdims=True).clip(1), true, called)
    axes.set(title="Share of each true state", xlabel="Called as")
    return figure
