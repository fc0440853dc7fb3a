"""A model's order, tables and heat maps, as LearnModel and Reorder write them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import flag, one_of, switch
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import Drawing, Identified, labelled
from genohmm.io.chromhmm_model import (
    order_letter,
    state_names,
    write_emissions,
    write_transitions,
)
from genohmm.io.segmentation import ORDERS
from genohmm.methods.chromatin.ordering import (
    marks_by_emission,
    permute_marks,
    states_by_emission,
    states_by_transition,
)
from genohmm.model.hmm import HMM


@dataclass(frozen=True, kw_only=True)
class WritingModel(Identified, Drawing):
    state_ordering: str | None = flag(
        "-stateordering", one_of("emission", "transition"), None, "emission or transition"
    )
    hold_columns: bool = switch("-holdcolumnorder", "keep the marks' order in the emission table")

    @property
    def asked_letter(self) -> str | None:
        return self.state_ordering and self.state_ordering[0].upper()

    def shown(self, model: HMM) -> HMM:
        """With the marks in the order of the emission table."""
        return model if self.hold_columns else permute_marks(model, marks_by_emission(model))

    def write_tables(
        self, outputs: Outputs, folder: Path, model: HMM, label_file: Path | None = None
    ) -> None:
        """Write the emission and transition tables and their heat maps."""
        tag, ordering = self.tag(model.n_states), f"({ORDERS[order_letter(model)]} order)"
        states = labelled(state_names(model), label_file)
        write_emissions(outputs.path(folder, f"emissions_{tag}.txt"), model, states)
        write_transitions(outputs.path(folder, f"transitions_{tag}.txt"), model, states)
        self.draw(
            outputs,
            folder / f"emissions_{tag}",
            model.emission.probs,
            states,
            model.metadata["marks"],
            title="Emission Parameters",
            row_title=f"State {ordering}",
            column_title="Mark",
        )
        self.draw(
            outputs,
            folder / f"transitions_{tag}",
            model.transitions,
            states,
            states,
            title="Transition Parameters",
            row_title=f"State From {ordering}",
            column_title=f"State To {ordering}",
        )


def state_order(model: HMM, letter: str) -> NDArray[np.intp]:
    """The one that this key of `ORDERS` stands for."""
    rule = {"E": states_by_emission, "T": states_by_transition}.get(letter)
    return rule(model) if rule else np.arange(model.n_states)


def renumbered(model: HMM, order: NDArray[np.intp], letter: str) -> HMM:
    """With its states in `order`, and named by `letter` and their new numbers."""
    return model.permute(order).replace(names=None, metadata={**model.metadata, "order": letter})
