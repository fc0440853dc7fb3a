"""What genohmm raises and warns of."""

import os
from typing import Self


class InputError(ValueError):
    """Data, a file, a model or a setting that cannot be used. The message names the cause."""

    @classmethod
    def at(cls, path: str | os.PathLike[str], cause: str, line: int | None = None) -> Self:
        """An error in a file; `line` counts from 1."""
        return cls(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


class ImpossibleDataError(InputError):
    """The model gives the data probability zero. `sequence` and `position` count from 0."""

    def __init__(self, sequence: int, position: int, is_due_to_labels: bool = False) -> None:
        super().__init__(sequence, position, is_due_to_labels)
        self.sequence = sequence
        self.position = position
        self.is_due_to_labels = is_due_to_labels

    def moved(self, sequence: int, position: int) -> Self:
        """The same error at another place, as when a part of the data was solved alone."""
        return type(self)(sequence, position, self.is_due_to_labels)

    def __str__(self) -> str:
        place = f"position {self.position} of sequence {self.sequence} (counted from 0)"
        if self.is_due_to_labels:
            return (
                f"the model cannot produce the labels up to {place}, though it can produce the "
                "observations; correct the labels there, or set them to -1 for unknown"
            )
        return f"the model cannot produce {place}: no state that can be reached there allows it"


class InputWarning(UserWarning):
    """Part of the input was left out, or needs the user's attention."""


class FitWarning(UserWarning):
    """A fit gave a usable model, but the data did not determine all of it."""
