"""MergeBinary."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import argument, flag
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.compat.chromhmm.shared import read_names
from genohmm.compat.chromhmm.tables import WritingTables
from genohmm.errors import InputError, InputWarning
from genohmm.io.bin_tables import BinTable, find_tables, read_bin_table, read_heading
from genohmm.io.binary import read_binary
from genohmm.io.chromosomes import some


@dataclass(frozen=True)
class _Subfolder:
    path: Path
    files: dict[tuple[str, str], Path]
    marks: list[str]


@dataclass(frozen=True, kw_only=True)
class MergeBinary(WritingTables):
    """Paste together the marks in the subfolders of a folder."""

    in_dir: Path = argument(Path, "folder whose subfolders hold the files")
    out_dir: Path = argument(Path, "folder for the merged files")
    subfolder_list: Path | None = flag("-f", Path, None, "names of the subfolders, one a line")
    kind: str = flag("-t", str, "binary", "merge the files whose names hold _KIND")

    def run(self, outputs: Outputs) -> None:
        subfolders = self._subfolders()
        outputs.protect(path for subfolder in subfolders for path in subfolder.files.values())
        for key in dict.fromkeys(key for subfolder in subfolders for key in subfolder.files):
            self.write(outputs, self.out_dir, self.kind, [self._merge(subfolders, key)])

    def _subfolders(self) -> list[_Subfolder]:
        if self.subfolder_list:
            paths = [self.in_dir / name for name in sorted(read_names(self.subfolder_list))]
        else:
            visible = (p for p in self.in_dir.iterdir() if p.is_dir() and p.name[0] != ".")
            paths = sorted(path for path in visible if path.resolve() != self.out_dir.resolve())
        if not paths:
            raise InputError.at(self.in_dir, "it has no subfolders to merge")
        subfolders: list[_Subfolder] = []
        for path in paths:
            files = find_tables(path, self.kind)
            marks = read_heading(next(iter(files.values()))).marks
            for other in subfolders:
                if shared := [mark for mark in marks if mark in other.marks]:
                    raise InputError(f"{other.path} and {path} both have {some(shared)}")
            subfolders.append(_Subfolder(path, files, marks))
        return subfolders

    def _merge(self, subfolders: list[_Subfolder], key: tuple[str, str]) -> BinTable:
        dtype = np.uint8 if self.kind == "binary" else np.float64
        found: dict[str, NDArray[Any]] = {}
        lengths: dict[int, Path] = {}
        for subfolder in subfolders:
            if (path := subfolder.files.get(key)) is None:
                message = f"{subfolder.path} has no file for {' '.join(key)}; its marks are 0 there"
                warnings.warn(message, InputWarning, stacklevel=1)
                continue
            table = _read_binary(path) if self.kind == "binary" else read_bin_table(path, dtype)
            if table.columns.keys() != set(subfolder.marks):
                raise InputError.at(path, f"its folder's marks are {some(subfolder.marks)}", 2)
            found |= table.columns
            lengths[table.bins] = path
        if len(lengths) > 1:
            cause = " but ".join(f"{path} has {bins:,} bins" for bins, path in lengths.items())
            if max(lengths) - min(lengths) == 1:
                cause += "; probably only one of them keeps the chromosome's last, partial bin"
            raise InputError(cause)
        zeros = np.zeros(max(lengths), dtype)
        marks = (mark for subfolder in subfolders for mark in subfolder.marks)
        return BinTable(*key, {mark: found.get(mark, zeros) for mark in marks})


def _read_binary(path: Path) -> BinTable:
    (part,) = read_binary([path]).chromosomes
    codes, rows = part.bins.codes, part.bins.rows
    columns = {mark: values.take(codes) for mark, values in zip(part.marks, rows.T, strict=True)}
    return BinTable(part.cell, part.chrom, columns)
