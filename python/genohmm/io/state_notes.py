"""Small files that say something of each state, such as its label or colour."""

import re
from collections.abc import Sequence
from pathlib import Path

from genohmm.errors import InputError
from genohmm.io.chromosomes import some
from genohmm.io.columns import Field, read_columns


def read_mapping(path: Path | None, meaning: str) -> dict[str, str]:
    """The `meaning` of each state in a two-column file, such as a label or colour file."""
    if path is None:
        return {}
    fields = [Field(0, "name", "the state"), Field(1, "name", f"the {meaning}")]
    (states, values), _ = read_columns(path, fields)
    pairs = zip(states.codes, values.codes, strict=True)
    return {states.names[state]: values.names[value] for state, value in pairs}


def state_number(state: str) -> int | None:
    """The number of a state that is named like `E3` or `3`."""
    found = re.fullmatch(r"[A-Za-z]?(\d{1,5})", state)
    return int(found[1]) if found else None


def read_notes(path: Path, meaning: str, states: Sequence[str]) -> list[str]:
    """The `meaning` of each of `states`, which the file gives by name or by number."""
    notes = read_mapping(path, meaning)
    by_number = {state_number(state): note for state, note in notes.items()}
    found = [notes.get(name) or by_number.get(n, "") for n, name in enumerate(states, 1)]
    if lacking := [name for name, note in zip(states, found, strict=True) if not note]:
        raise InputError.at(path, f"it has no {meaning} for {some(lacking)}")
    if (last := max(number or 0 for number in by_number)) > len(states):
        raise InputError.at(path, f"it has a state {last}, but the model has {len(states)}")
    return found
