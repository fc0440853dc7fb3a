"""Flags and small files that several commands take."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genohmm.compat.chromhmm.command import Command, flag, listed, switch, whole
from genohmm.compat.chromhmm.outputs import Outputs
from genohmm.errors import InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.lines import numbered_lines
from genohmm.io.names import as_text
from genohmm.io.segmentation import ORDERS
from genohmm.io.state_notes import read_mapping, state_number


@dataclass(frozen=True, kw_only=True)
class Binned(Command):
    bin_size: int = flag("-b", whole(1, 10**9), 200, "bases in a bin")


@dataclass(frozen=True, kw_only=True)
class Compressing(Command):
    gzip: bool = switch("-gzip", "compress the data files")

    @property
    def gz(self) -> str:
        """What to append to a data file's name."""
        return ".gz" if self.gzip else ""


def _name_part(text: str) -> str:
    if "/" in text:
        raise ValueError("part of a file's name")
    return text


@dataclass(frozen=True, kw_only=True)
class Identified(Command):
    identifier: str | None = flag("-i", _name_part, None, "follows K in the file names")

    def tag(self, states: int) -> str:
        """The K or K_ID in file names."""
        return f"{states}_{self.identifier}" if self.identifier else str(states)


@dataclass(frozen=True, kw_only=True)
class LowMemory(Command):
    low_memory: bool = switch("-lowmem", "accepted; it is never needed")


@dataclass(frozen=True, kw_only=True)
class Drawing(Command):
    color: tuple[int, ...] = flag("-color", listed(whole(0, 255), 3, 3), (0, 0, 255), "r,g,b")
    no_image: bool = switch("-noimage", "draw no heat maps")

    def draw(
        self,
        outputs: Outputs,
        prefix: str | Path,
        values: NDArray[np.float64],
        rows: list[str],
        columns: list[str],
        *,
        title: str,
        row_title: str,
        column_title: str,
    ) -> None:
        """Write `values`, from 0 to 1, as a heat map in `prefix`.png and `prefix`.svg."""
        if self.no_image:
            return
        from genohmm.report.grid_image import write_grid

        png, svg = (outputs.path(f"{prefix}{suffix}") for suffix in (".png", ".svg"))
        titles = {"title": title, "row_title": row_title, "column_title": column_title}
        write_grid(png, svg, values, rows, columns, **titles, colour=self.color)


def read_names(path: Path) -> list[str]:
    """The names in a file that has one a line."""
    return [line.strip().split("\t")[0].strip(' ,;"') for _, line in numbered_lines(path)]


def ordering_of(state: str) -> str:
    """How the model that a state such as `E3` belongs to was ordered."""
    return ORDERS.get(state[:1], ORDERS["U"])


def labelled(states: Sequence[str], label_file: Path | None, *, numbered: bool = True) -> list[str]:
    """Each state's number, or else its name, with its label if it has one: `2_Active`."""
    labels = read_mapping(label_file, "label") if label_file else {}
    if labels and labels.keys().isdisjoint(states):
        cause = f"no label is used: it names {some(labels)}, but the states are {some(states)}"
        warnings.warn(f"{label_file}: {cause}", InputWarning, stacklevel=1)
    shown = {state: str(state_number(state) or state) if numbered else state for state in states}
    return [f"{shown[s]}_{labels[s]}" if s in labels else shown[s] for s in states]


def decimals(values: NDArray[np.float64], places: int) -> list[str]:
    return ["NaN" if np.isnan(value) else f"{value:z.{places}f}" for value in values]


def write_rows(path: Path, rows: Sequence[Sequence[str]]) -> None:
    lines = ("\t".join(map(as_text, row)) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8", errors="replace", newline="\n")
