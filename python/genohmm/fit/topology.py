"""A model's shape, described by named states and arrows."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.model.base import AnyEmission, Model
from genohmm.model.checks import Floats
from genohmm.model.emissions.base import Emission
from genohmm.model.hmm import HMM

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Node:
    """A state, or a linker if it `is_silent`."""

    is_silent: bool
    label: int | None = None
    start: float = 0.0
    shares: str | None = None
    passive: bool = False
    at: tuple[float, float] | None = None


@dataclass(frozen=True)
class Arrow:
    probability: float | None
    tie: str | None = None
    fixed: bool = False


@dataclass
class Topology:
    """Add states, linkers and arrows, then `build` a model and the constraints to fit it under.

    A linker emits nothing and takes no position: each route through linkers becomes one transition.
    States whose only arrow leads to one linker learn its arrows together; any other state learns
    its own routes.
    """

    nodes: dict[str, Node] = field(default_factory=dict)
    arrows: dict[tuple[str, str], Arrow] = field(default_factory=dict)
    fixed_start: bool = False
    """Whether a fit keeps the start probabilities."""

    @classmethod
    def of(cls, model: Model) -> Self:
        """The states and possible transitions of a model."""
        topology = cls()
        names = model.names or [str(state) for state in range(model.n_states)]
        for name, label, start in zip(names, model.classes, model.start, strict=True):
            topology.state(name, label=label, start=start)
        for source, target in np.argwhere(model.transitions):
            topology.arrow(names[source], names[target], model.transitions[source, target])
        return topology

    def state(
        self,
        name: str,
        *,
        label: int | None = None,
        start: float = 0.0,
        shares: str | None = None,
        passive: bool = False,
        at: tuple[float, float] | None = None,
    ) -> Self:
        """Adds a state.

        Args:
            name: Its name in the model.
            label: Its class. Give every state one, or none.
            start: Its weight as a sequence's first state. If no state has any, all weigh the same.
            shares: The earlier state whose emission it has.
            passive: Whether its positions add nothing to that emission's estimate.
            at: Its place in a drawing.
        """
        if shares is not None:
            if shares not in self.states:
                raise InputError(f"{name} shares the emission of {shares}, which is no state yet")
            shares = self.nodes[shares].shares or shares
        if not 0 <= start < np.inf:
            raise InputError(f"the start weight of {name} must be zero or more, not {start}")
        return self._add(name, Node(False, label, start, shares, passive, at))

    def linker(self, name: str, *, at: tuple[float, float] | None = None) -> Self:
        """Adds a silent state."""
        return self._add(name, Node(True, at=at))

    def arrow(
        self,
        source: str,
        target: str,
        probability: float | None = None,
        *,
        tie: str | None = None,
        fixed: bool = False,
    ) -> Self:
        """Allows a transition.

        Args:
            source: A state or linker.
            target: Another, or the same for a loop.
            probability: By default, an equal part of what the source's other arrows leave.
            tie: Arrows with the same name here are one parameter.
            fixed: Whether a fit keeps the probability.
        """
        subject = f"the arrow from {source} to {target}"
        if unknown := [name for name in (source, target) if name not in self.nodes]:
            raise InputError(f"{subject}: there is no state or linker {unknown[0]}")
        if (source, target) in self.arrows:
            raise InputError(f"{subject} is given twice")
        if probability is not None and not 0 < probability <= 1 + _ROUNDING:
            raise InputError(f"{subject} needs a probability above 0 and up to 1")
        self.arrows[source, target] = Arrow(probability, tie, fixed)
        return self

    def path(self, *names: str) -> Self:
        """Adds an arrow from each of these to the next."""
        for source, target in itertools.pairwise(names):
            self.arrow(source, target)
        return self

    @property
    def states(self) -> list[str]:
        """The names of the states that emit, in the model's order."""
        return [name for name, node in self.nodes.items() if not node.is_silent]

    def build(self, emission: AnyEmission) -> tuple[HMM, Constraints]:
        """The model, and what to pass to a fitter as `constraints=`.

        `emission` has a state for each of ours, or for each that shares no other's, or just one
        for all to start from.
        """
        nodes = [self.nodes[name] for name in self.states]
        if not nodes:
            raise InputError("the topology has no state")
        unlabelled = [name for name in self.states if self.nodes[name].label is None]
        if 0 < len(unlabelled) < len(nodes):
            raise InputError(f"{unlabelled[0]} has no label, though other states have")
        start = np.array([node.start for node in nodes], dtype=float)
        start = start if start.any() else np.ones(len(nodes))
        direct, linked = self._transitions()
        model = HMM(
            start / start.sum(),
            direct + linked,
            self._spread(emission) if isinstance(emission, Emission) else emission,
            names=self.states,
            labels=None if unlabelled else np.array([node.label for node in nodes]),
        )
        return model, self._constraints(linked)

    def _add(self, name: str, node: Node) -> Self:
        if name in self.nodes:
            raise InputError(f"there are two states or linkers named {name}")
        self.nodes[name] = node
        return self

    def _leaders(self) -> list[int]:
        """For each state, the one whose emission it has."""
        index = {name: i for i, name in enumerate(self.states)}
        return [index[self.nodes[name].shares or name] for name in index]

    def _spread(self, emission: Emission) -> Emission:
        leaders = self._leaders()
        owners, own = np.unique(leaders, return_inverse=True)
        choices = {1: own * 0, len(owners): own, len(leaders): np.array(leaders)}
        if emission.n_states not in choices:
            raise InputError(
                f"the topology has {len(leaders)} states and {len(owners)} different emissions, "
                f"but the emission has {emission.n_states} states"
            )
        return emission.select(choices[emission.n_states])

    def _probabilities(self, order: list[str]) -> Floats:
        """Of every arrow, between the nodes in this order."""
        index = {name: i for i, name in enumerate(order)}
        matrix = np.zeros((len(order), len(order)))
        for (source, target), arrow in self.arrows.items():
            matrix[index[source], index[target]] = arrow.probability or np.nan
        for name, row in zip(order, matrix, strict=True):
            unset, given = np.isnan(row), np.nansum(row)
            if not row.any():
                raise InputError(f"no arrow leaves {name}")
            if given > 1 - _ROUNDING if unset.any() else abs(given - 1) > _ROUNDING:
                need = "leave nothing for its others" if unset.any() else "must sum to 1"
                raise InputError(f"the arrows from {name} have {given:g} together, and {need}")
            row[unset] = (1 - given) / max(unset.sum(), 1)
        return matrix

    def _transitions(self) -> tuple[Floats, Floats]:
        """The probabilities of going straight from state to state, and by way of linkers."""
        linkers, k = [n for n, node in self.nodes.items() if node.is_silent], len(self.states)
        matrix = self._probabilities(self.states + linkers)
        # Eliminating one linker at a time keeps impossible transitions at exactly zero.
        routes = matrix.copy()
        routes[:k, :k] = 0
        for i, name in enumerate(linkers, k):
            routes[i, i] = 0
            if not routes[i].any():
                raise InputError(f"no state can be reached from the linker {name}")
            routes += np.outer(routes[:, i], routes[i] / routes[i].sum())
            routes[:, i] = 0
        return matrix[:k, :k], routes[:k, :k]

    def _constraints(self, linked: Floats) -> Constraints:
        index = {name: i for i, name in enumerate(self.states)}
        fixed = np.zeros(linked.shape, dtype=bool)
        ties: dict[object, list[tuple[int, int]]] = defaultdict(list)
        targets = defaultdict(list)
        for (source, target), arrow in self.arrows.items():
            targets[source].append(target)
            if arrow.tie is None and not arrow.fixed:
                continue
            if not {source, target} <= index.keys() or linked[index[source], index[target]]:
                raise InputError(
                    f"the arrow from {source} to {target} cannot be tied or fixed: "
                    "it must join two states that no linker joins"
                )
            fixed[index[source], index[target]] = arrow.fixed
            if arrow.tie is not None:
                ties[arrow.tie].append((index[source], index[target]))
        for name, state in index.items():
            first, *others = targets[name]
            if not others and first not in index:
                for reached in np.flatnonzero(linked[state]).tolist():
                    ties[first, reached].append((state, reached))
        sharing = defaultdict(list)
        for state, leader in enumerate(self._leaders()):
            sharing[leader].append(state)
        return Constraints(
            fixed={"transitions": fixed, "start": self.fixed_start},
            tied_transitions=[entries for entries in ties.values() if len(entries) > 1],
            tied_emissions=[states for states in sharing.values() if len(states) > 1],
            passive_states=[state for name, state in index.items() if self.nodes[name].passive],
        )
