"""The kind of model to fit: its states, its order, and how its states are tied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.fit.constraints import Constraints
from genohmm.model.checks import Floats, whole_number

MAX_STATES = 32
MAX_ORDER = 8
# Left free, this would grow until classes described the gaps between genes, and not regions.
CLASS_CHANGE = 1e-7


@dataclass(frozen=True)
class Shape:
    """If `paired`, states 2i and 2i + 1 are one class of composition, read on either strand."""

    states: int
    order: int
    paired: bool

    @property
    def partners(self) -> list[int]:
        return [state ^ 1 for state in range(self.states)]

    @property
    def labels(self) -> list[int]:
        return [state // 2 if self.paired else state for state in range(self.states)]

    @property
    def names(self) -> list[str]:
        strands = "+-" if self.paired else ["", ""]
        return [f"S{label + 1}{strands[state % 2]}" for state, label in enumerate(self.labels)]

    def transitions(self, leave: float) -> Floats:
        """A matrix to start from, in which a state changes with about this probability."""
        matrix = np.full((self.states, self.states), leave / self.states)
        if self.paired:
            matrix[self._changes_class] = CLASS_CHANGE
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
        return matrix

    @property
    def constraints(self) -> Constraints:
        if not self.paired:
            return Constraints(stationary=["start"])
        pairs = [(state, state + 1) for state in range(0, self.states, 2)]
        return Constraints(
            fixed={"start": True, "transitions": self._changes_class},
            mirrored_emissions=pairs,
            tied_transitions=[
                tie for a, b in pairs for tie in ([(a, a), (b, b)], [(a, b), (b, a)])
            ],
        )

    @property
    def _changes_class(self) -> NDArray[np.bool_]:
        return np.not_equal.outer(self.labels, self.labels)


def check_shape(states: int | None, order: int | None, paired: bool) -> None:
    """Refuse what was given of a shape, if no model has it."""
    if order is not None:
        whole_number("order", order, 0, MAX_ORDER)
    if states is not None and whole_number("states", states, 1, MAX_STATES) % 2 and paired:
        raise InputError(f"paired states come in twos, so there cannot be {states}")
