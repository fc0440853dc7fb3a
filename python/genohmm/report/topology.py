"""A drawing of a model's states and arrows."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from genohmm.fit.topology import Arrow, Node, Topology
from genohmm.model.base import Model
from genohmm.model.checks import Floats
from genohmm.report.style import INK, MUTED, PALETTE, WIDTH, styled

_RARE = 0.005
_MOST_NUMBERED = 60
_BEND = 0.12


@styled
def draw_topology(topology: Topology | Model, *, width: float = WIDTH * 0.7) -> Figure:
    """States are boxes coloured by class, pale if passive, and linkers are circles.

    Rare arrows are dashed. States stand on a ring, unless each was given a place.
    """
    if isinstance(topology, Model):
        topology = Topology.of(topology)
    places = _places(topology)
    corners = np.array(list(places.values()))
    low, high = corners.min(axis=0) - 0.9, corners.max(axis=0) + 0.9
    figure = Figure(figsize=(width, min(width * (high - low)[1] / (high - low)[0], width)))
    axes = figure.add_subplot(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    for name, node in topology.nodes.items():
        _draw_node(axes, name, node, places[name])
    for (source, target), arrow in topology.arrows.items():
        here, there = places[source], places[target]
        if source == target:
            middle = _draw_loop(axes, arrow, here, up=here[1] >= corners[:, 1].mean())
        else:
            _draw_arrow(axes, arrow, here, there, _BEND, clearance=14)
            middle = (here + there) / 2 + 1.2 * _BEND * (there - here)[::-1] * [1, -1]
        if len(topology.arrows) <= _MOST_NUMBERED:
            axes.annotate(_caption(arrow), tuple(middle), ha="center", va="center", size=7.5)
    return figure


def _places(topology: Topology) -> dict[str, Floats]:
    nodes = topology.nodes
    if all(node.at is not None for node in nodes.values()):
        return {name: np.array(node.at, dtype=float) for name, node in nodes.items()}
    radius = max(len(nodes) / 6, 0.7)
    angles = np.linspace(math.pi, -math.pi, len(nodes), endpoint=False)
    ring = radius * np.column_stack([1.6 * np.cos(angles), np.sin(angles)])
    return dict(zip(_walk(topology), ring, strict=True))


def _walk(topology: Topology) -> list[str]:
    """The nodes in an order in which most follow one that has an arrow to them."""
    unseen, order = list(topology.nodes), list[str]()
    while unseen:
        reached = [name for name in unseen if order and (order[-1], name) in topology.arrows]
        order.append((reached or unseen)[0])
        unseen.remove(order[-1])
    return order


def _draw_node(axes: Axes, name: str, node: Node, place: Floats) -> None:
    colour = MUTED if node.is_silent else PALETTE[(node.label or 0) % len(PALETTE)]
    is_pale = node.is_silent or node.passive
    box = {
        "boxstyle": "circle,pad=0.25" if node.is_silent else "round,pad=0.4",
        "facecolor": 1 - (1 - np.array(to_rgb(colour))) * (0.15 if is_pale else 1),
        "edgecolor": colour,
    }
    ink = INK if is_pale else "white"
    axes.annotate(name, tuple(place), ha="center", va="center", size=8, color=ink, bbox=box)


def _draw_loop(axes: Axes, arrow: Arrow, place: Floats, *, up: bool) -> Floats:
    side = 1 if up else -1
    ends = place + side * np.array([[0.13, 0.17], [-0.13, 0.17]])
    _draw_arrow(axes, arrow, ends[0], ends[1], bend=1.8, clearance=0)
    caption: Floats = place + np.array([0, side * 0.58])
    return caption


def _draw_arrow(
    axes: Axes, arrow: Arrow, here: Floats, there: Floats, bend: float, clearance: float
) -> None:
    patch = FancyArrowPatch(
        tuple(here),
        tuple(there),
        connectionstyle=f"arc3,rad={bend}",
        arrowstyle="-|>",
        mutation_scale=10,
        shrinkA=clearance,
        shrinkB=clearance,
        color=MUTED,
        linestyle="--" if (arrow.probability or 1) < _RARE else "-",
    )
    axes.add_patch(patch)


def _caption(arrow: Arrow) -> str:
    share = arrow.probability or 1
    number = "" if share > 1 - 1e-9 else f"{share:.6g}" if share > 0.999 else f"{share:.3g}"
    return f"{number} ({arrow.tie})".strip() if arrow.tie else number
