"""The states of several models, matched to those of a reference by their emissions."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from genohmm.display import Result
from genohmm.errors import InputError, InputWarning
from genohmm.io.chromhmm_model import Emissions, read_emissions
from genohmm.io.chromosomes import some
from genohmm.metrics.pairing import best_pairs
from genohmm.metrics.similarity import correlations
from genohmm.model.base import Model
from genohmm.model.checks import Floats

if TYPE_CHECKING:
    import polars as pl

ModelSource: TypeAlias = str | os.PathLike[str] | Model

# Any two points lie on a line, so two marks would make every correlation 1 or -1.
_FEWEST_TELLING_MARKS = 3


@dataclass(frozen=True)
class Match:
    """One model against the reference."""

    name: str
    emissions: Emissions
    marks: list[str]
    """Those that both have, on which they were compared."""
    correlations: Floats
    """(reference states, own states)"""

    def partners(self) -> list[int | None]:
        """For each reference state, its own state in the best one-to-one pairing, if any."""
        rows, columns = best_pairs(self.correlations)
        paired = dict(zip(rows.tolist(), columns.tolist(), strict=True))
        return [paired.get(state) for state in range(len(self.correlations))]


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """A reference model, and how others match it."""

    name: str
    reference: Emissions
    matches: Sequence[Match]

    def best_correlations(self) -> Floats:
        """(reference states, models): with any state of the model."""
        return np.column_stack([match.correlations.max(axis=1) for match in self.matches])

    def table(self) -> "pl.DataFrame":
        """For each `model` and reference `state`: the `nearest` state and the paired `partner`."""
        import polars as pl

        rows = []
        for match in self.matches:
            names, partners = match.emissions.states, match.partners()
            for state, r, own in zip(
                self.reference.states, match.correlations, partners, strict=True
            ):
                partner = (None, None) if own is None else (names[own], r[own])
                rows.append((match.name, state, names[r.argmax()], r.max(), *partner))
        columns = ["model", "state", "nearest", "correlation", "partner", "partner_correlation"]
        return pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)


def compare(reference: ModelSource, models: ModelSource | Sequence[ModelSource]) -> Comparison:
    """Correlate each state's mark probabilities with those of the reference's states.

    Args:
        reference: A chromatin model, or a model.json, model_K.txt or emissions_K.txt.
        models: More of them. Marks are matched by name, in any letter case.
    """
    if isinstance(models, str) or not isinstance(models, Sequence):
        models = [models]
    if not models:
        raise InputError("there is no model to compare with the reference")
    name, emissions = _read(reference, "reference")
    others = [_read(model, f"model {number}") for number, model in enumerate(models, 1)]
    return Comparison(name, emissions, [_match(emissions, *other) for other in others])


def _read(source: ModelSource, fallback_name: str) -> tuple[str, Emissions]:
    if isinstance(source, Model):
        return fallback_name, Emissions.of(source)
    return str(source), read_emissions(Path(source))


def _match(reference: Emissions, name: str, other: Emissions) -> Match:
    column_of = {mark.casefold(): column for column, mark in enumerate(other.marks)}
    shared = [i for i, mark in enumerate(reference.marks) if mark.casefold() in column_of]
    marks = [reference.marks[column] for column in shared]
    if len(shared) < max(len(reference.marks), len(other.marks)):
        if len(shared) < _FEWEST_TELLING_MARKS:
            raise InputError(
                f"{name} shares too few marks with the reference to correlate states: "
                f"it has {some(other.marks)}; the reference has {some(reference.marks)}"
            )
        message = f"{name} is compared on the {len(marks)} marks that it shares: {some(marks)}"
        warnings.warn(message, InputWarning, stacklevel=2)
    own = other.probs[:, [column_of[mark.casefold()] for mark in marks]]
    return Match(name, other, marks, correlations(reference.probs[:, shared], own))
