"""Checks that two inputs describe the same genome."""

import warnings
from collections.abc import Collection, Iterable, Mapping

from genohmm.errors import InputError, InputWarning

MAX_POSITION = 2**34
"""The longest known chromosomes have about 10 billion bases."""
PAST_ANY_CHROMOSOME = f"past any chromosome (the limit is {MAX_POSITION:,})"

_NAMES_SHOWN = 4


def some(names: Collection[str]) -> str:
    """The first few names, for a message."""
    shown = ", ".join(list(names)[:_NAMES_SHOWN]) or "none"
    more = len(names) - _NAMES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def shared_chromosomes(
    names: Iterable[str],
    source: object,
    known: Collection[str],
    known_source: object,
    *,
    warn: bool = True,
) -> list[str]:
    """Those of `names` that are `known`. Warns of the others; refuses if none is shared.

    The two sources, usually paths, are for the messages.
    """
    distinct, lookup = dict.fromkeys(names), set(known)
    shared = [name for name in distinct if name in lookup]
    if distinct and not shared:
        raise InputError(
            f"{source} and {known_source} share no chromosome name: "
            f"the first has {some(distinct)}; the second has {some(known)}"
        )
    if warn and (left_out := [name for name in distinct if name not in lookup]):
        message = f"{source}: left out {some(left_out)}, which {known_source} lacks"
        warnings.warn(message, InputWarning, stacklevel=2)
    return shared


def check_same_lengths(
    sizes: Mapping[str, int], source: object, others: Mapping[str, int], other_source: object
) -> None:
    """Refuse if the two give one chromosome different lengths."""
    for name, length in sizes.items():
        if others.get(name, length) != length:
            raise InputError(
                f"{name} has {length:,} bases in {source} but {others[name]:,} in "
                f"{other_source}; are they from different assemblies?"
            )
