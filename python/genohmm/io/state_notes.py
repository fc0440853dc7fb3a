"""Small files that say something of each state, such as its label or colour."""

import re
from collections.abc import Sequence
from pathlib import Path

from genohmm.errors import InputError
from genohmm.io.chromosomes import some
from genohmm.io.lines import numbered_lines


def read_mapping(path: Path, meaning: str) -> dict[str, str]:
    """The `meaning` of each state in a two-column file, such as a label or colour file."""
    mapping: dict[str, str] = {}
    for number, line in numbered_lines(path):
        line = line.rstrip(",; ")
        # Only the first separator counts, for labels hold spaces and colours hold commas.
        fields = line.split("\t") if "\t" in line else re.split("[ ,;]+", line.strip(), maxsplit=1)
        state, value, *_ = (field.strip().strip('"') for field in (*fields, ""))
        if not (mapping or value or state_number(state)):
            continue  # a title
        if not (state and value):
            raise InputError.at(path, f"expected a state and its {meaning}", number)
        if mapping.setdefault(state, value) != value:
            raise InputError.at(path, f"state {state} already has another {meaning}", number)
    if not mapping:
        raise InputError.at(path, f"it has no row of a state and its {meaning}")
    return mapping


def state_number(state: str) -> int | None:
    """The number of a state that is named like `E3` or `3`."""
    found = re.fullmatch(r"[A-Za-z]?([0-9]{1,5})", state)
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
