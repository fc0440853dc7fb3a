"""The one writer of a result's output folder."""

import errno
import itertools
import os
import shutil
import tempfile
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import msgspec

from genohmm import __version__
from genohmm.atomic import Inputs
from genohmm.errors import InputError, InputWarning
from genohmm.io.names import file_name

SUMMARY = "summary.json"
REPORT = "report.html"
SUPERSEDED = "superseded"
CHECKPOINT = ".checkpoint.jsonl"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BINARIZE = "chromatin binarize"
# Later commands read these commands' summaries as a part of their results.
_SUMMARY_IS_DATA = (_BINARIZE, "chromatin run")
_STAGING = ".partial-"


class _EarlierRun(msgspec.Struct):
    command: str
    files: dict[str, str]
    other_files: dict[str, list[str]] = {}
    """By command, those that runs before it left in the folder."""


class OutputFolder:
    """A context in which a run writes its files; they get their names when it ends well.

    Only a file that the same command wrote, and that is unchanged since, is ever overwritten.
    Any other file in the way moves to `superseded/`, as does what is left of that command's last
    run, or of an unrelated run that loses a file. Paths among `parameters` are inputs, and are
    never touched.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        command: str = "python",
        parameters: Mapping[str, object] | None = None,
        seed: int | None = None,
        report: bool = True,
    ) -> None:
        self.location = Path(location)
        self.wants_report = report
        self.summary: dict[str, Any] = {
            "version": __version__,
            "command": command,
            "parameters": dict(parameters or {}),
            "seed": seed,
        }
        """Becomes summary.json. Writers add their results to it."""
        self.companions: dict[str, str] = {}
        """A file that is set aside takes along the one that gives it its meaning."""
        self._inputs = Inputs()
        self._names: dict[str, str] = {}
        self.protect(_paths_in(self.summary["parameters"].values()))

    def protect(self, inputs: Iterable[Path]) -> None:
        """Name more inputs, such as the files that a sample sheet lists."""
        self._inputs.update(inputs)

    def path(self, *parts: str) -> Path:
        """Where to write the file of this name, after its subfolders if it has any.

        The parts may hold users' names: what is unsafe in a file name is percent-encoded.
        """
        name = "/".join(map(file_name, parts))
        # Some file systems ignore case.
        if (other := self._names.setdefault(name.casefold(), name)) != name:
            raise InputError(f"the outputs {other} and {name} differ only in letter case")
        path = self._staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def clear_killed_runs(self) -> None:
        """Remove what runs that were killed had half written."""
        for staging in set(self.location.glob(f"{_STAGING}*")) - {self._staging}:
            shutil.rmtree(staging, ignore_errors=True)

    def __enter__(self) -> Self:
        self._check_summary_is_free()
        self._created = [p for p in (self.location, *self.location.parents) if not p.exists()]
        try:
            self.location.mkdir(parents=True, exist_ok=True)
            self._staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=self.location))
        except OSError as error:
            reason = "it is a file" if error.errno == errno.EEXIST else error.strerror
            raise InputError.at(self.location, f"cannot write results there: {reason}") from None
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._publish()
        except OSError as failure:
            error = failure
            raise
        finally:
            # A failed write does not say which file it was for.
            if isinstance(error, OSError) and error.errno in _NO_ROOM and not error.filename:
                error.filename = str(self.location)
            shutil.rmtree(self._staging, ignore_errors=True)
            for folder in itertools.takewhile(lambda f: not any(f.iterdir()), self._created):
                folder.rmdir()

    def _check_summary_is_free(self) -> None:
        earlier = self._earlier_run()
        made_by = earlier.command
        # Each binary file has its bin size from the summary beside it.
        reads_bins = made_by == _BINARIZE and any(map(self.is_input, earlier.files))
        if reads_bins or (made_by in _SUMMARY_IS_DATA and self.is_input(".")):
            cause = f"the results would displace the summary of `{made_by}`; use another --out"
            raise InputError.at(self.location, cause)

    def _publish(self) -> None:
        files = {name: _checksum(self._staging / name) for name in sorted(self._names.values())}
        # The summary comes last, so that a folder with one is complete.
        names = [*(name for name in files if not self._repeats_input(name)), SUMMARY]
        earlier = self._earlier_run()
        taken = self._in_the_way(names, earlier)
        stale, others = self._left_over(earlier, taken)
        listed = {"files": files} | ({"other_files": others} if others else {})
        text = msgspec.json.encode(self.summary | listed, enc_hook=_plain)
        self.path(SUMMARY).write_bytes(msgspec.json.format(text) + b"\n")
        self._repeats_input(SUMMARY)

        self._set_aside(sorted({*taken, *stale}))
        (self.location / SUMMARY).unlink(missing_ok=True)
        for name in names:
            (self.location / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self.location / name)

    def is_input(self, name: str) -> bool:
        """Whether the file of this name in the folder is one of the inputs."""
        return self.location / name in self._inputs

    def _repeats_input(self, name: str) -> bool:
        """Whether an input already has this name and content; other content is an error."""
        target = self.location / name
        if not self.is_input(name):
            return False
        if target.is_dir() or _checksum(target) != _checksum(self._staging / name):
            raise InputError.at(target, "a result would overwrite this input; use another --out")
        return True

    def _earlier_run(self) -> _EarlierRun:
        try:
            return msgspec.json.decode((self.location / SUMMARY).read_bytes(), type=_EarlierRun)
        except (OSError, ValueError, RecursionError):
            return _EarlierRun("", {})

    def _in_the_way(self, names: list[str], earlier: _EarlierRun) -> list[str]:
        """Those of `names` under which there is a file that must not be overwritten."""
        rerun = earlier.command == self.summary["command"]

        def replaceable(name: str) -> bool:
            path = self.location / name
            if not (rerun and path.is_file()):
                return False
            return name == SUMMARY or earlier.files.get(name) == _checksum(path)

        taken = [n for n in names if os.path.lexists(self.location / n) and not replaceable(n)]
        beside = {self.companions[name] for name in taken if name in self.companions}
        return taken + [n for n in names if n in beside and n not in taken and replaceable(n)]

    def _left_over(
        self, earlier: _EarlierRun, taken: list[str]
    ) -> tuple[list[str], dict[str, list[str]]]:
        """Earlier runs' files that would pass for part of this one; and by command, the rest."""
        stale: list[str] = []
        others: dict[str, list[str]] = {}
        written = set(self._names.values())
        for command, listed in (earlier.other_files | {earlier.command: [*earlier.files]}).items():
            is_displaced = not {*listed}.isdisjoint({*taken} - {REPORT})
            is_stale = command == self.summary["command"] or (
                is_displaced and not any(map(self.is_input, listed))
            )
            for name in (name for name in listed if name not in written):
                path = self.location / name
                if not (path.is_file() and _is_inside(name, self.location)):
                    continue
                if (is_stale or name == REPORT) and not self.is_input(name):
                    stale.append(name)
                else:
                    others.setdefault(command, []).append(name)
        return stale, others

    def _set_aside(self, names: list[str]) -> None:
        if not names:
            return
        folders = (self.location / SUPERSEDED / str(n) for n in itertools.count(1))
        folder = next(f for f in folders if not f.exists())
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.location / name).rename(folder / name)
        message = f"moved {len(names)} earlier file(s), such as {names[0]}, to {folder}"
        warnings.warn(message, InputWarning, stacklevel=1)


def _is_inside(name: str, folder: Path) -> bool:
    """Whether a name from a summary, which may have been edited, stays in the folder."""
    is_plain = not Path(name).is_absolute() and ".." not in Path(name).parts
    return is_plain and (folder / name).resolve().is_relative_to(folder.resolve())


def _paths_in(values: Iterable[object]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, Path):
            yield value
        elif isinstance(value, list | tuple):
            yield from _paths_in(value)


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"crc32:{crc:08x}"


def _plain(value: Any) -> object:
    """Paths, numpy values and polars tables in JSON's terms."""
    if isinstance(value, os.PathLike):
        return os.fsencode(value).decode(errors="replace")
    return value.to_dicts() if hasattr(value, "to_dicts") else value.tolist()
