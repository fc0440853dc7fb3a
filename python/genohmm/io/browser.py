"""Coloured BED tracks of a segmentation, for genome browsers."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from genohmm.errors import InputError
from genohmm.io.compressed import open_output
from genohmm.io.names import one_field

Colour = tuple[int, ...]
"""Red, green and blue, from 0 to 255."""

_BLUE = (0, 0, 255)


def palette(states: int) -> list[Colour]:
    """ChromHMM's colours: far apart, and ordered so that neighbours are alike."""
    candidates = np.array(list(itertools.product(range(0, 256, 51), repeat=3))[1:-1])
    distances = abs(candidates[:, None] - candidates).sum(axis=2)
    chosen = [candidates.tolist().index(list(_BLUE))]
    while len(chosen) < min(states, len(candidates)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    path = [chosen.pop(0)]
    while chosen:
        path.append(chosen.pop(distances[path[-1], chosen].argmin()))
    return [tuple(candidates[path[state % len(path)]].tolist()) for state in range(states)]


def parse_colour(text: str) -> Colour:
    """From `255,0,0`."""
    channels = text.replace(" ", "").split(",")
    if len(channels) != 3 or not all(c.isdecimal() and int(c[:4]) < 256 for c in channels):
        raise InputError(f"{text!r} is not a colour such as 255,0,0")
    return tuple(map(int, channels))


@dataclass(frozen=True)
class BrowserTrack:
    """A segmentation and how to show it. Files whose names end in `.gz` are compressed."""

    segments: pl.DataFrame
    """`chrom`, `start`, `end` and `state`, an index into `labels`; each chromosome's ascending."""
    labels: Sequence[str]
    colours: Sequence[Colour]
    name: str
    description: str
    header: bool = True
    """Whether files start with `track` and `browser` lines."""

    def write_dense(self, path: Path) -> None:
        """All states on one line of the browser."""
        rows = self.segments.lazy().select(self._bed9("start", "end", "start"))
        self._write(path, [self._track_line(self.name, visibility=1)], rows)

    def write_expanded(self, path: Path, *, chromosomes_first: bool = False) -> None:
        """A line for each state, with its segments as the blocks of one row a chromosome.

        Rows are sorted by descending state and by chromosome, or the other way round.
        """
        keys = ["chrom", "state"] if chromosomes_first else ["state", "chrom"]
        start, end, last = pl.col("start"), pl.col("end"), pl.col("last")
        lasts = self.segments.group_by("chrom").agg(last=end.max()).sort("chrom")
        blocks = self.segments.group_by("chrom", "state").agg(
            first=start.first(),
            count=pl.len() + 2,
            sizes=(end - start).cast(pl.String).str.join(","),
            starts=start.cast(pl.String).str.join(","),
        )
        # An empty block at the start and one base at the end stretch each row over the chromosome.
        rows = (
            blocks.join(lasts, "chrom")
            .sort(keys, descending=[key == "state" for key in keys])
            .with_columns(zero=0)
            .select(
                *self._bed9("zero", "last", "first"),
                "count",
                sizes=pl.format("0,{},1", "sizes"),
                starts=pl.format("0,{},{}", "starts", last - 1),
            )
        )
        chromosome, length = lasts.row(0)
        heading = [
            self._track_line(f"Expanded_{self.name}", visibility=2),
            f"browser position {chromosome}:1-{length // 1000 + 1}",
        ]
        self._write(path, heading, rows.lazy())

    def _bed9(self, start: str, end: str, thick_start: str) -> list[pl.Expr]:
        def of_state(values: Sequence[str]) -> pl.Expr:
            return pl.col("state").replace_strict(range(len(values)), values)

        return [
            pl.col("chrom", start, end),
            of_state([one_field(label) for label in self.labels]).alias("name"),
            pl.lit(0).alias("score"),
            pl.lit(".").alias("strand"),
            pl.col(thick_start).alias("thick_start"),
            pl.col(end).alias("thick_end"),
            of_state([",".join(map(str, colour)) for colour in self.colours]).alias("colour"),
        ]

    def _track_line(self, name: str, visibility: int) -> str:
        name, description = (one_field(t).replace('"', "'") for t in (name, self.description))
        return (
            f'track name="{name}" description="{description}" visibility={visibility} itemRgb="On"'
        )

    def _write(self, path: Path, heading: list[str], rows: pl.LazyFrame) -> None:
        with open_output(path) as file:
            if self.header:
                file.write("".join(f"{line}\n" for line in heading).encode(errors="replace"))
                file.flush()
            rows.sink_csv(file, separator="\t", include_header=False, quote_style="never")
