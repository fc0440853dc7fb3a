"""The states and arrows of ExpressHMM, alone and beside its shadow model."""

import numpy as np

from genohmm.fit.topology import Topology
from genohmm.model.hmm import HMM

SILENT, EXPRESSED = 0, 1
SHADOW_MINIMUM = 6
SHORTEST_RUN = 4
"""Of one label, between the border states of the paper's model."""

_PRIMED = 0.001


def core_topology(*, borders: bool) -> Topology:
    """Two loop states. With `borders` it is the paper's: two more states on each side of each
    border, and one loop probability for both classes."""
    # Training sequences start with an exon or after a gap, unlike a chromosome.
    core = Topology(fixed_start=True)
    core.state("N0", label=SILENT, start=1, at=(0, 0))
    core.state("E0", label=EXPRESSED, start=1, at=(9, 0))
    for loop in ("N0", "E0"):
        core.arrow(loop, loop, tie="loop" if borders else None)
    if not borders:
        return core.path("N0", "E0", "N0")
    for x, (rising, falling) in enumerate([("N1", "N4"), ("N2", "N3"), ("E1", "E4"), ("E2", "E3")]):
        label, place = EXPRESSED if x > 1 else SILENT, (1.5, 3, 6, 7.5)[x]
        core.state(rising, label=label, at=(place, 1))
        core.state(falling, label=label, at=(place, -1))
    core.linker("on", at=(4.5, 1)).linker("off", at=(4.5, -1))
    core.path("N0", "N1", "N2", "on", "E1", "E2", "E0", "E3", "E4", "off", "N3", "N4", "N0")
    return core.arrow("E2", "E3").arrow("N4", "N1")


def shadow_topology(*, borders: bool) -> Topology:
    """The core, and passive copies of its states that take the other class's label."""
    both = core_topology(borders=borders)
    hidden = _add_shadow(both, "E0", label=SILENT, y=4)  # expression that is not annotated
    unused = _add_shadow(both, "N0", label=EXPRESSED, y=-3)  # annotation that is not expressed
    for loop in ("N0", "E0"):
        for first, last in (hidden, unused):
            if borders and (loop, first) == ("E0", unused[0]):
                both.arrow("off", first, _PRIMED).arrow(last, "E1")
            elif borders and (loop, first) == ("N0", hidden[0]):
                _add_shadow_borders(both, first, last)
            else:
                both.arrow(loop, first, _PRIMED).arrow(last, loop)
    return both


def _add_shadow(topology: Topology, of: str, label: int, y: float) -> tuple[str, str]:
    """A row of copies, which a path cannot leave before the minimum; its first and last."""
    names = [f"{of}'{letter}" for letter in "abcdef"[:SHADOW_MINIMUM]]
    for step, name in enumerate(names):
        start = _PRIMED if step == 0 else 0
        topology.state(
            name, label=label, start=start, shares=of, passive=True, at=(0.75 + 1.5 * step, y)
        )
    topology.path(*names).arrow(names[-1], names[-1])
    return names[0], names[-1]


def _add_shadow_borders(topology: Topology, first: str, last: str) -> None:
    for of, x in [("E1", 3.75), ("E2", 2.25), ("E3", 6.75), ("E4", 5.25)]:
        topology.state(f"{of}'", label=SILENT, shares=of, passive=True, at=(x, 2.6))
    topology.arrow("on", "E1'", _PRIMED).path("E1'", "E2'", first).path(last, "E3'", "E4'", "N3")


def without_shadow(model: HMM, core_states: int) -> HMM:
    """The first states alone. Loops keep their probability, so that tied ones stay equal."""
    kept = slice(core_states)
    loops = model.transitions.diagonal()[kept]
    exits = model.transitions[kept, kept] - np.diag(loops)
    exits *= ((1 - loops) / exits.sum(axis=1))[:, None]
    assert model.labels is not None
    assert model.names is not None
    return HMM(
        model.start[kept] / model.start[kept].sum(),
        exits + np.diag(loops),
        model.emission.select(np.arange(core_states)),
        names=model.names[kept],
        labels=model.labels[kept],
    )
