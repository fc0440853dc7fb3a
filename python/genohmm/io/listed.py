"""Arguments that name one thing or several."""

import os
from collections.abc import Sequence
from typing import TypeAlias

File: TypeAlias = str | os.PathLike[str]
Listed: TypeAlias = File | Sequence[File]
"""One name, several, or several joined by commas."""


def listed(names: Listed) -> list[str]:
    """The names in a `Listed`. A file whose own name holds a comma stays whole."""
    if not isinstance(names, str | os.PathLike):
        return [os.fspath(name) for name in names]
    text = os.fspath(names)
    if os.path.lexists(text):
        return [text]
    return [name.strip() for name in text.split(",") if name.strip()]
