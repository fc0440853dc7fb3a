"""Which parameters a fit may choose, and which go together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genohmm.errors import InputError
from genohmm.model.base import Model
from genohmm.model.checks import Domain, Floats, whole_number
from genohmm.model.emissions.base import Emission
from genohmm.model.emissions.symbols import Markov


@dataclass(frozen=True)
class Constraints:
    """Whatever is given here, probabilities that are zero in the starting model stay zero.

    Args:
        fixed: Parameters that keep their values: "start", "transitions", "emission",
            "durations", or one of their own, such as "variances" or "durations[0].pmf". A mapping
            gives a mask for each instead.
        tied_transitions: Groups of (from, to) entries that are one parameter. Rows that share a
            group must share all their groups with other rows, and fix equally much.
        tied_emissions: Groups of states with one emission, estimated from all of them.
        passive_states: States whose positions add nothing to any emission's estimate.
        mirrored_emissions: Pairs of `Markov` states of which one reads the other's reverse
            complement, where symbol s pairs with M - 1 - s. A state may be its own partner.
        stationary: "start" makes it the transitions' stationary distribution, and "initial" does
            the same for a `Markov` emission's first word.
    """

    fixed: Collection[str] | Mapping[str, ArrayLike] = ()
    tied_transitions: Sequence[Sequence[tuple[int, int]]] = ()
    tied_emissions: Sequence[Sequence[int]] = ()
    passive_states: Sequence[int] = ()
    mirrored_emissions: Sequence[tuple[int, int]] = ()
    stationary: Collection[str] = ()


class Freedom:
    """Constraints worked out for one model, and for those that are fitted from it."""

    def __init__(self, model: Model, constraints: Constraints | None) -> None:
        given = constraints or Constraints()
        states = model.n_states

        def state(index: Any) -> int:
            return whole_number("a constrained state", index, 0, states - 1)

        self.fixed = _fixed_masks(model, given.fixed)
        self.fixes_emission = "emission" in _names(given.fixed)
        self.ties = [
            [state(i) * states + state(j) for i, j in tie] for tie in given.tied_transitions
        ]
        self.mirrors = [(state(a), state(b)) for a, b in given.mirrored_emissions]
        self.stationary = set(_names(given.stationary))
        # The state whose emission each state has, and the one that it helps to estimate.
        self.leaders = list(range(states))
        for group in given.tied_emissions:
            for member in group:
                self.leaders[state(member)] = state(group[0])
        passive = {state(index) for index in given.passive_states}
        self.estimates = [
            -1 if own in passive else leader for own, leader in enumerate(self.leaders)
        ]
        self.shares_emissions = self.leaders != list(range(states))
        self._check(model, given)

    def _check(self, model: Model, given: Constraints) -> None:
        grouped = [member for group in given.tied_emissions for member in group]
        grouped += [
            member
            for pair in self.mirrors
            for member in set(pair)
            if self.leaders[member] != member
        ]
        mirrored = [member for pair in self.mirrors for member in set(pair)]
        if len(set(grouped)) < len(grouped) or len(set(mirrored)) < len(mirrored):
            raise InputError("a state's emission is tied twice")
        if (grouped or given.passive_states) and not isinstance(model.emission, Emission):
            raise InputError(
                "only a built-in emission can be tied; a custom one ties in its update"
            )
        is_markov = isinstance(model.emission, Markov)
        if self.mirrors and not is_markov:
            raise InputError("mirrored_emissions needs a Markov emission")
        if self.stationary - {"start", *(["initial"] if is_markov else [])}:
            raise InputError("stationary takes 'start' and, for a Markov emission, 'initial'")

    @property
    def reshapes_start(self) -> bool:
        """Whether a starting model can break the constraints, and so beat all that obey them."""
        return bool(self.ties) or self.is_approximate or self.shares_emissions

    @property
    def is_approximate(self) -> bool:
        """Whether the M step leaves out a little of the likelihood, at the ends of segments."""
        return bool(self.mirrors or self.stationary)

    def count(self, model: Model) -> int:
        """The number of free parameters."""
        fixed = self.fixed | {
            name: np.ones_like(self.fixed[name]) for name in self.stationary & set(self.fixed)
        }
        free_starts = fixed["start"].size - np.count_nonzero(fixed["start"])
        total = self._count_transitions() + max(int(free_starts) - 1, 0)
        for name, duration in model.named_durations.items():
            total += max(int((~fixed[name]).sum()) - (duration.domain is Domain.SIMPLEX), 0)
        if not isinstance(model.emission, Emission):
            return total + (
                0 if self.fixes_emission else getattr(model.emission, "n_parameters", 0)
            )
        owners = set(self.leaders) - {b for a, b in self.mirrors if a != b}
        return total + int(model.emission.free_entries(fixed)[sorted(owners)].sum())

    def _count_transitions(self) -> int:
        free = ~self.fixed["transitions"]
        if not self.ties:
            return int(np.count_nonzero(free) - np.count_nonzero(free.any(axis=1)))
        # Rows that are tied into the same groups alone also share the rule that they sum to 1.
        groups = np.arange(free.size).reshape(free.shape)
        for tie in self.ties:
            groups.flat[tie] = min(tie, default=0)
        rows = {frozenset(row[mask].tolist()) for row, mask in zip(groups, free, strict=True)}
        return len(frozenset().union(*rows)) - len(rows - {frozenset()})

    def is_symmetric(self, model: Model, order: NDArray[np.intp]) -> bool:
        """Whether renumbering the states by `order` leaves every constraint as it is."""
        if self.reshapes_start or -1 in self.estimates:
            return False
        families, own = [duration.family for duration in model.durations], [*model.named_durations]
        if any(family != families[state] for family, state in zip(families, order, strict=False)):
            return False
        permuted = model.permute(order).parameters
        masks = {
            n: m[np.ix_(order, order)] if n == "transitions" else m[order]
            for n, m in self.fixed.items()
            if n not in own
        } | {name: self.fixed[own[state]] for name, state in zip(own, order, strict=False)}
        return all(
            np.array_equal(mask, masks[name])
            and np.array_equal(model.parameters[name][mask], permuted[name][mask])
            for name, mask in self.fixed.items()
        )


def _names(names: Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _fixed_masks(
    model: Model, fixed: Collection[str] | Mapping[str, ArrayLike]
) -> dict[str, NDArray[np.bool_]]:
    values, domains = model.parameters, model.domains
    masks = {name: _certain(array, domains[name]) for name, array in values.items()}
    own = list(model.emission.parameters) if isinstance(model.emission, Emission) else []
    wanted = fixed if isinstance(fixed, Mapping) else dict.fromkeys(_names(fixed), True)
    for name, given in wanted.items():
        if name == "durations" and model.durations:
            by_state = _mask(name, given, model.start.shape)
            for target, is_fixed in zip(model.named_durations, by_state, strict=True):
                masks[target] |= is_fixed
            continue
        if name != "emission" and name not in values:
            raise InputError(f"cannot fix {name!r}: the model has emission, {', '.join(values)}")
        for target in own if name == "emission" else [name]:
            masks[target] |= _mask(target, given, values[target].shape)
    return masks


def _certain(values: Floats, domain: Domain) -> NDArray[np.bool_]:
    """The probabilities that rule something out."""
    if domain is Domain.PROBABILITY:
        return np.asarray((values == 0) | (values == 1))
    return values == 0 if domain is Domain.SIMPLEX else np.zeros(values.shape, dtype=bool)


def _mask(name: str, given: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != shape[: mask.ndim]:
        raise InputError(f"the mask for {name} must be boolean, of shape {shape} or one a state")
    return np.broadcast_to(mask.reshape(mask.shape + (1,) * (len(shape) - mask.ndim)), shape)
