"""states.tsv: each state's name, colour and the reason for them, for users to edit."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence

import polars as pl

from genohmm.errors import InputError, InputWarning
from genohmm.io.browser import parse_colour
from genohmm.io.chromosomes import some
from genohmm.io.names import from_text
from genohmm.io.state_notes import state_number
from genohmm.io.tables import Column, read_table

STATE_TABLE = "states.tsv"

_COLUMNS = {
    "state": Column(str, position=0),
    "name": Column(str, ("name", "label"), position=1),
    "colour": Column(str, ("colour", "color"), position=2, optional=True),
    "reason": Column(str, position=3, optional=True),
}


def read_state_table(path: str | os.PathLike[str], states: int) -> pl.DataFrame:
    """`state` (from 1, in order), `name`, `colour` (`#rrggbb` or null) and `reason`."""
    rows: dict[int, tuple[int, str, str | None, str]] = {}
    for state, name, colour, reason, line in read_table(path, _COLUMNS).rows():
        number = state_number(state)
        if number is None or not 1 <= number <= states:
            raise InputError.at(path, f"the model has states 1 to {states}, not {state!r}", line)
        if number in rows:
            raise InputError.at(path, f"state {number} is listed twice", line)
        try:
            rows[number] = (number, from_text(name), _hex(colour), reason or "")
        except InputError as error:
            raise InputError.at(path, f"{error} or #ff0000", line) from None
    if lacking := [str(number) for number in range(1, states + 1) if number not in rows]:
        raise InputError.at(path, f"the model has {states} states, but it lacks {some(lacking)}")
    schema = dict.fromkeys(_COLUMNS, pl.String()) | {"state": pl.Int64()}
    table = pl.DataFrame(sorted(rows.values()), schema, orient="row")
    names = ["_".join(name.split()) for name in table["name"]]
    if (distinct := numbered(names)) != names:
        message = f"{path}: states that share a name are numbered, to tell them apart"
        warnings.warn(message, InputWarning, stacklevel=2)
    return table.with_columns(name=pl.Series(distinct))


def numbered(names: Sequence[str]) -> list[str]:
    """With those that repeat made distinct, as in Enh1 and Enh2. Letter case does not count."""
    uses = Counter(name.casefold() for name in names)
    taken, distinct = set(uses), []
    for name in names:
        own, number = name, 0
        while uses[name.casefold()] > 1 and own.casefold() in taken:
            number += 1
            own = f"{name}{number}"
        taken.add(own.casefold())
        distinct.append(own)
    return distinct


def _hex(colour: str | None) -> str | None:
    if colour is None or colour == "NA":
        return None
    if code := re.fullmatch(r"#?([0-9a-f]{6})", colour.lower()):
        return f"#{code[1]}"
    return f"#{bytes(parse_colour(colour)).hex()}"
