"""Names and colours for a model's states, by rule or from a user's table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.chromhmm_model import Emissions, read_chromatin_model, state_names
from genohmm.io.chromosomes import some
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File
from genohmm.io.state_notes import state_number
from genohmm.io.state_table import numbered, read_state_table
from genohmm.methods.chromatin.enrichment import Enrichment, enrich
from genohmm.methods.chromatin.vocabulary import TERMS, Place, judge
from genohmm.model.base import Model

# Each further state of one term is this much darker.
_SHADE = 0.85


@dataclass(frozen=True, repr=False)
class NamedStates(Result):
    """A model that carries its states' names and colours."""

    model: Model
    states: pl.DataFrame
    """`state` (from 1), `name`, `colour` and `reason`."""


@takes_tables
def name(
    model: File | Model, *, segments: File | None = None, annotation: File | None = None
) -> NamedStates:
    """Name each state by rule.

    Args:
        model: A chromatin model, its model.json, or ChromHMM's model_K.txt.
        segments, annotation: Segments of that model, and genes. Together they settle and check
            the names of promoters and transcribed states.
    """
    if not isinstance(model, Model):
        model = read_chromatin_model(model)
    if (segments is None) != (annotation is None):
        raise InputError("placing states among genes needs both --segments and --annotation")
    if segments is None:
        return by_rule(model)
    enrichment, own = enrich(segments, annotation=annotation), state_names(model)
    found = {_state_of(label, own): label for label in enrichment.states["state"]}
    if None in found:
        raise InputError.at(segments, f"it has a state {found[None]}; the model has {some(own)}")
    return by_rule(model, places_of(enrichment, [found.get(s, "") for s in range(len(own))]))


def by_rule(model: Model, places: Sequence[Place] | None = None) -> NamedStates:
    """The rules' names. States that known regions anchored keep theirs."""
    places = places or [Place()] * model.n_states
    verdicts = judge(Emissions.of(model).probs, model.metadata["marks"], places)
    anchored = model.metadata.get("anchored", {})
    uses: Counter[str] = Counter()
    rows = []
    for state, (term, reason) in enumerate(verdicts, 1):
        channels = np.frombuffer(bytes.fromhex(TERMS[term].colour[1:]), np.uint8)
        colour = f"#{(channels * _SHADE ** uses[term]).astype(np.uint8).tobytes().hex()}"
        uses[term] += 1
        if known := anchored.get(str(state)):
            rows.append((state, known, colour, f"anchored by known regions; by rule, {reason}"))
        else:
            rows.append((state, term, colour, reason))
    table = pl.DataFrame(rows, ["state", "name", "colour", "reason"], orient="row")
    return with_names(model, table.with_columns(name=pl.Series(numbered(table["name"].to_list()))))


def by_table(model: Model, path: File) -> NamedStates:
    """The names in an edited states.tsv. Where it gives no colour, the rules do."""
    table = read_state_table(path, model.n_states)
    colours = table["colour"].fill_null(by_rule(model).states["colour"])
    return with_names(model, table.with_columns(colours))


def places_of(enrichment: Enrichment, states: Sequence[str]) -> list[Place]:
    """Where among genes each of the `states` lies."""
    rows = enrichment.overlap.drop_nulls("fold").select("feature", "state", "fold").rows()
    folds = {(feature, state): fold for feature, state, fold in rows}
    return [Place(*(folds.get((f, state), np.nan) for f in ("TSS2kb", "gene"))) for state in states]


def _state_of(label: str, names: list[str]) -> int | None:
    if label in names:
        return names.index(label)
    number = state_number(label.partition("_")[0])
    return number - 1 if number and number <= len(names) else None


def with_names(model: Model, table: pl.DataFrame) -> NamedStates:
    """The model with the `name` and `colour` in each row of the table."""
    metadata = {**model.metadata, "colours": table["colour"].to_list()}
    return NamedStates(model.replace(names=table["name"].to_list(), metadata=metadata), table)
