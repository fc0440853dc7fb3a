"""The look of every figure."""

import functools
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterMathtext, NullLocator, StrMethodFormatter

P = ParamSpec("P")

WIDTH = 10.0
"""Inches that fill a report's column. Two figures of half this width stand side by side."""
INK = "#1f2933"
MUTED = "#7b8794"
PALETTE = ["#2166ac", "#d6604d", "#1b9e77", "#e6a817", "#7b52ab", "#56b4e9", "#a6611a", "#e377c2"]

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler('color', {[colour[1:] for colour in PALETTE]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # else matplotlib measures every tick label to place each title
    "figure.constrained_layout.use": True,
    "figure.figsize": (WIDTH, 3.5),
    "font.size": 9.5,
    "legend.frameon": False,
    "text.color": INK,
    # Users' names may hold dollar signs.
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}


def style() -> AbstractContextManager[None]:
    """The context in which figures are built and drawn."""
    return mpl.rc_context(_SETTINGS)


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorates every function that returns a figure."""

    @functools.wraps(draw)
    def draw_in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with style():
            figure = draw(*args, **kwargs)
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            # Logarithmic axes label themselves in mathtext, which is off.
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
                axis.set_minor_locator(NullLocator())  # they take longer to draw than all else
        # By itself, a notebook shows figures only once pyplot has made one.
        vars(figure)["_repr_png_"] = functools.partial(_notebook_image, figure)
        return figure

    return draw_in_style


def _notebook_image(figure: Figure) -> bytes:
    with style():
        figure.savefig(image := io.BytesIO(), format="png", dpi=100)
    return image.getvalue()
