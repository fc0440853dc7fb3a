"""Parts of chromosomes, with the tracks that lie along them."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import check_same_lengths, shared_chromosomes, some
from genohmm.io.listed import File
from genohmm.io.sequences import MISSING, Record, Symbols
from genohmm.io.tracks import read_track
from genohmm.methods.nucleosome.occupancy import Singles
from genohmm.model.checks import Floats
from genohmm.ranges import Positions
from genohmm.signal.spans import running_sum

PROBE = 50  # bases
PROBE_STEP = 20


class SignalTrack:
    """A covariate, or another tool's prediction."""

    def __init__(self, path: File) -> None:
        track = read_track(path)
        self.path, self._is_exact = path, track.sizes_are_exact
        weights = (track.table["end"] - track.table["start"]).to_numpy()
        values = track.table["value"].to_numpy()
        self.mean = float(np.average(values, weights=weights))
        self.spread = float(np.average((values - self.mean) ** 2, weights=weights) ** 0.5)
        self._sums = {}
        for (chrom,), rows in track.table.group_by("chrom"):
            starts, ends, values = (rows[name].to_numpy() for name in ("start", "end", "value"))
            self._sums[chrom] = running_sum(starts, ends, values), running_sum(starts, ends, 1)
        self.sizes = {name: size for name, size in track.sizes.items() if name in self._sums}

    def has(self, record: Record, genome: object) -> bool:
        """Whether it has this chromosome. Refuses that of another assembly."""
        name, length = record.name, len(record.symbols)
        if name in self.sizes and (self._is_exact or self.sizes[name] > length):
            check_same_lengths({name: self.sizes[name]}, self.path, {name: length}, genome)
        return name in self.sizes

    def sums(self, chrom: str, starts: Positions, ends: Positions) -> tuple[Floats, Floats]:
        """For each interval, the sum of the values, and how many bases have one."""
        values, bases = self._sums[chrom]
        return values(ends) - values(starts), bases(ends) - bases(starts)


@dataclass(frozen=True)
class Covariate:
    """A track in the units that a model was trained with."""

    track: SignalTrack
    mean: float
    spread: float

    def columns(self, chrom: str, starts: Positions, width: int) -> list[Floats]:
        """The standardised mean, and the share without a value, so that a model learns what a
        gap stands for."""
        sums, bases = self.track.sums(chrom, starts, starts + width)
        return [(sums - self.mean * bases) / (self.spread * width), 1 - bases / width]


@dataclass(frozen=True)
class Stretch:
    """Bases `start` to `end` of a chromosome. `start` is a multiple of `PROBE_STEP`."""

    record: Record
    start: int
    end: int
    covariates: Sequence[Covariate] = ()

    @property
    def chrom(self) -> str:
        return self.record.name

    def __len__(self) -> int:
        return self.end - self.start

    def between(self, start: int, end: int) -> Self:
        """Another part of the same chromosome, cut off at its ends."""
        return replace(self, start=max(start, 0), end=min(end, len(self.record.symbols)))

    def pieces(self, size: int) -> list[Self]:
        firsts = range(self.start, self.end, size)
        return [self.between(first, min(first + size, self.end)) for first in firsts]

    def symbols(self, before: int = 0, after: int = 0) -> Symbols:
        """With that much of the sequence around it, which is N beyond the chromosome."""
        wide = self.between(self.start - before, self.end + after)
        padding = wide.start - self.start + before, self.end + after - wide.end
        return np.pad(self.record.symbols[wide.start : wide.end], padding, constant_values=MISSING)

    def probe_starts(self) -> Positions:
        """Of the paper's probes that start here and end within the chromosome."""
        stop = min(self.end, len(self.record.symbols) - PROBE + 1)
        return np.arange(self.start, stop, PROBE_STEP)

    def covariate_columns(self, starts: Positions, width: int) -> Singles:
        """(len(starts), 2 * covariates), for the intervals of `width` bases."""
        columns = [c for each in self.covariates for c in each.columns(self.chrom, starts, width)]
        return np.array(columns, np.float32).reshape(len(columns), len(starts)).T


def chromosomes_of(
    records: Iterable[Record], covariates: Sequence[Covariate], genome: File
) -> Iterator[Stretch]:
    """Each of the `records` of `genome` that holds a probe and has every covariate."""
    names, short, found = [], [], False
    for record in records:
        if len(record.symbols) < PROBE:
            short.append(record.name)
            continue
        names.append(record.name)
        if all(covariate.track.has(record, genome) for covariate in covariates):
            found = True
            yield Stretch(record, 0, len(record.symbols), covariates)
    if not names:
        raise InputError.at(genome, f"every sequence is shorter than a probe of {PROBE} bases")
    if short:
        cause = f"left out {some(short)}: shorter than a probe of {PROBE} bases"
        warnings.warn(f"{genome}: {cause}", InputWarning, stacklevel=2)
    for covariate in covariates:
        shared_chromosomes(names, genome, covariate.track.sizes, covariate.track.path)
    if not found:
        raise InputError.at(genome, "none of its chromosomes has every covariate")
