"""The files that a ChromHMM command writes."""

import os
import re
import warnings
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from genohmm.atomic import Inputs, replacing
from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import some

# Later commands read every file of these kinds in a folder.
_READ_TOGETHER = re.compile(r"_(binary|signal|controlsignal)\.txt(\.gz)?$")


class Outputs(ExitStack):
    """A context whose files get their names together, when it ends well.

    As in ChromHMM they replace those of an earlier run, but never an input.
    """

    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        super().__init__()
        self._inputs = Inputs()
        self._written: dict[Path, None] = {}
        self.protect(inputs)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Name more inputs, such as the files in an input folder."""
        self._inputs.update(path for path in inputs if path.is_file())

    def path(self, final: str | os.PathLike[str], name: str | None = None) -> Path:
        """Where to write `final` or, given a `name` made from users' text, that file in it."""
        if name is not None and (Path(name).name != name or "\0" in name):
            raise InputError(f"{name!r} cannot be a file's name")
        final = Path(final, name or "")
        if final in self._inputs:
            raise InputError.at(final, "a result would overwrite this input")
        if (place := final.parent.resolve() / final.name) in self._written:
            raise InputError.at(final, "two results would have this name")
        if final.is_dir():
            raise InputError.at(final, "a result would replace this folder")
        self._written[place] = None
        for folder in reversed([parent for parent in final.parents if not parent.exists()]):
            folder.mkdir(exist_ok=True)
            self.callback(_remove_if_empty, folder)
        return self.enter_context(replacing(final))

    def warn_of_leftovers(self) -> None:
        """Of files that could pass for this run's. Nothing records who wrote them, so they stay."""
        twins = {p.with_name(p.name.removesuffix(".gz")) for p in self._written}
        left = {path for twin in twins for path in (twin, Path(f"{twin}.gz")) if path.is_file()}
        kinds = {(p.parent, m[1]) for p in self._written if (m := _READ_TOGETHER.search(p.name))}
        left.update(path for folder, kind in kinds for path in folder.glob(f"[!.]*_{kind}.txt*"))
        if names := sorted(p.name for p in left - self._written.keys() if p not in self._inputs):
            message = f"left from an earlier run, beside this one's results: {some(names)}"
            warnings.warn(message, InputWarning, stacklevel=1)

    def names_in(self, folder: Path) -> list[str]:
        """Of the files and subfolders that this run has written there, in that order."""
        root = folder.resolve()
        inside = (path.relative_to(root) for path in self._written if path.is_relative_to(root))
        return list(dict.fromkeys(path.parts[0] for path in inside))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
