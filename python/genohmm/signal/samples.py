"""A sample's files, pooled by mark, and their values in bins."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.sample_sheet import Library, distinct_files
from genohmm.signal.binarization import Bins

Pool = tuple[Path, ...]
"""Files whose reads are added together."""


@dataclass(frozen=True)
class Sample:
    """One sample's files, by mark."""

    name: str
    files: dict[str, Pool]
    controls: dict[str, Pool]
    """Of the marks that have any."""

    def pools(self) -> list[Pool]:
        """Each pool once, so that a control that marks share is read once."""
        return list(dict.fromkeys([*self.files.values(), *self.controls.values()]))

    def with_bins(self, bins: Mapping[Pool, Bins]) -> "SampleBins":
        """The sample with the values of each of its pools."""
        counts = {mark: bins[pool] for mark, pool in self.files.items()}
        return SampleBins(self, counts, {mark: bins[pool] for mark, pool in self.controls.items()})

    def warn_of_absent(self, marks: Iterable[str]) -> None:
        """Warn of those `marks` that the sample lacks."""
        if absent := [mark for mark in marks if mark not in self.files]:
            message = f"{self.name} has no file for {some(absent)}, which is written as missing"
            warnings.warn(message, InputWarning, stacklevel=1)


@dataclass(frozen=True)
class SampleBins:
    """One sample's counts and control counts, by mark."""

    sample: Sample
    counts: dict[str, Bins]
    controls: dict[str, Bins]

    @property
    def lengths(self) -> dict[str, int]:
        """The number of bins of each chromosome that has any."""
        first = next(iter(self.counts.values()))
        return {name: len(bins) for name, bins in first.items() if len(bins)}

    @property
    def libraries(self) -> list[Bins]:
        """The counts and the controls. One that several marks share comes once."""
        every = [*self.counts.values(), *self.controls.values()]
        return list({id(bins): bins for bins in every}.values())

    def chromosomes_with_reads(self) -> list[str]:
        """Those on which some mark has a read."""
        return _with_reads(self.lengths, self.counts)

    def usable_chromosomes(self) -> list[str]:
        """Those with reads and, if there are controls, control reads. Warns of the others."""
        usable = with_reads = self.chromosomes_with_reads()
        if self.controls:
            usable = _with_reads(with_reads, self.controls)
        if not usable:
            raise InputError(f"{self.sample.name} has reads and controls on no common chromosome")
        if bare := sorted(set(with_reads) - set(usable)):
            message = f"{self.sample.name}: left out {some(bare)}, where no control has a read"
            warnings.warn(message, InputWarning, stacklevel=1)
        return usable


def samples_of(libraries: Iterable[Library]) -> list[Sample]:
    """The samples, in order of first appearance. A file repeated in a pool counts once."""
    rows: dict[str, dict[str, list[Library]]] = {}
    for library in libraries:
        rows.setdefault(library.sample, {}).setdefault(library.mark, []).append(library)
    samples = []
    for name, marks in rows.items():
        files = {mark: distinct_files(row.file for row in marks[mark]) for mark in marks}
        controls = {mark: distinct_files(row.control for row in marks[mark]) for mark in marks}
        samples.append(Sample(name, files, {mark: pool for mark, pool in controls.items() if pool}))
    return samples


def _with_reads(chromosomes: Iterable[str], marks: Mapping[str, Bins]) -> list[str]:
    return [name for name in chromosomes if any(bins[name].max() > 0 for bins in marks.values())]
