"""The files that a ChromHMM command writes."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from genohmm.atomic import replacing
from genohmm.errors import InputError


class Outputs(ExitStack):
    """A context whose files get their names together, when it ends well.

    As in ChromHMM they replace those of an earlier run, but never an input.
    """

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        super().__init__()
        self._inputs: set[Path] = set()
        self._written: dict[Path, None] = {}
        self.protect(inputs)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Name more inputs, such as the files in an input folder."""
        self._inputs.update(path.resolve() for path in inputs if path.is_file())

    def path(self, final: str | os.PathLike[str], name: str | None = None) -> Path:
        """Where to write `final` or, given a `name` made from users' text, that file in it."""
        if name is not None and (Path(name).name != name or "\0" in name):
            raise InputError(f"{name!r} cannot be a file's name")
        final = Path(final, name or "")
        if (place := final.resolve()) in self._inputs:
            raise InputError.at(final, "a result would overwrite this input")
        if place in self._written:
            raise InputError.at(final, "two results would have this name")
        if final.is_dir():
            raise InputError.at(final, "a result would replace this folder")
        self._written[place] = None
        for folder in reversed([parent for parent in final.parents if not parent.exists()]):
            folder.mkdir(exist_ok=True)
            self.callback(_remove_if_empty, folder)
        return self.enter_context(replacing(final))

    def names_in(self, folder: Path) -> list[str]:
        """Of the files and subfolders that this run has written there, in that order."""
        root = folder.resolve()
        inside = (path.relative_to(root) for path in self._written if path.is_relative_to(root))
        return list(dict.fromkeys(path.parts[0] for path in inside))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
