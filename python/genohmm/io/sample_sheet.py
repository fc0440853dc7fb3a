"""The table that says which file holds which mark of which sample."""

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from genohmm.errors import InputError, InputWarning
from genohmm.io.layout import find_header, find_layout
from genohmm.io.tables import Column, read_table
from genohmm.io.text import TextFile

_CONTROL_HEADINGS = ("control", "controls", "control_file", "control_bam", "input", "input_file")
_COLUMNS = {
    "sample": Column(str, ("sample", "cell", "cell_type"), position=0),
    "mark": Column(str, position=1),
    "file": Column(str, ("file", "path"), position=2),
    "control": Column(str, _CONTROL_HEADINGS, position=3, optional=True),
    "replicate": Column(str, optional=True),
    "group": Column(str, optional=True),
}
_NO_FILE = {"na", "n/a", "none", ".", "-"}


@dataclass(frozen=True)
class Library:
    """One row of a sample sheet. Rows of one sample and mark are replicates."""

    sample: str
    mark: str
    file: Path
    control: Path | None = None
    replicate: str | None = None
    group: str | None = None


def with_absolute_paths(path: Path) -> pl.DataFrame:
    """A sheet that can be saved anywhere, from one whose files start at the working folder."""
    rows = read_sample_sheet(path, Path.cwd())
    return pl.DataFrame(
        [[value and str(value) for value in vars(row).values()] for row in rows],
        dict.fromkeys(_COLUMNS, pl.String),
        orient="row",
    )


def read_sample_sheet(
    path: str | os.PathLike[str], folder: Path | None = None, control_folder: Path | None = None
) -> list[Library]:
    """The rows of a sheet with a header, or of ChromHMM's cell-mark table.

    Files are sought in `folder`, by default the sheet's own, and controls in `control_folder`,
    by default the same.
    """
    folder = folder or Path(path).parent
    libraries: list[Library] = []
    groups: dict[str, str] = {}
    for sample, mark, file, control, replicate, group, line in read_table(path, _COLUMNS).rows():
        if "\t" in sample + mark:
            raise InputError.at(path, "a name holds a tab", line)
        if group and groups.setdefault(sample, group) != group:
            cause = f"{sample} is in two groups, {groups[sample]} and {group}"
            raise InputError.at(path, cause, line)
        has_control = control and control.lower() not in _NO_FILE
        control = _existing(control_folder or folder, control, path, line) if has_control else None
        file = _existing(folder, file, path, line)
        libraries.append(Library(sample, mark, file, control, replicate, group))
    if not libraries:
        raise InputError.at(path, "it lists no file")
    if not any(library.control for library in libraries):
        _warn_of_unused_control(TextFile(path))
    return libraries


def spelled_alike(libraries: Iterable[Library]) -> list[Library]:
    """With the first spelling of marks that differ only in letter case and separators."""
    first: dict[str, str] = {}
    return [
        replace(row, mark=first.setdefault(re.sub(r"[-_. ]", "", row.mark.casefold()), row.mark))
        for row in libraries
    ]


def stack(libraries: Iterable[Library]) -> list[Library]:
    """The libraries as one sample, `genome`, whose marks are named SAMPLE_MARK."""
    return [replace(row, sample="genome", mark=f"{row.sample}_{row.mark}") for row in libraries]


def distinct_files(paths: Iterable[Path | None]) -> tuple[Path, ...]:
    """Each file once, however its path is spelled, in order of name."""
    return tuple(sorted({path.resolve(): path for path in paths if path}.values()))


def files_of(libraries: Iterable[Library]) -> tuple[Path, ...]:
    """Every file that the libraries name, controls included."""
    return distinct_files(path for library in libraries for path in (library.file, library.control))


def _warn_of_unused_control(sheet: TextFile) -> None:
    """A control under another heading would otherwise be left out unnoticed."""
    layout = find_layout(sheet, _COLUMNS)
    if layout.width is None or "control" in layout.positions:
        return
    for heading in find_header(sheet, _COLUMNS):
        if re.search("contr|ctrl|input|igg|wce|background", heading, re.IGNORECASE):
            cause = f"the column {heading} is not used; if it holds controls, name it control"
            warnings.warn(f"{sheet}: {cause}", InputWarning, stacklevel=1)


def _existing(folder: Path, name: str, sheet: str | os.PathLike[str], line: int) -> Path:
    path = folder / name
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on an overlong name)
        raise InputError.at(sheet, f"there is no file {path}", line)
    return path
