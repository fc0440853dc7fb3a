"""Maps of nucleosomes or of free regions, as labels for a sequence."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError, InputWarning
from genohmm.io.chromosomes import some
from genohmm.io.intervals import NAME, on_genome, read_bed
from genohmm.io.listed import File
from genohmm.io.sequences import MISSING
from genohmm.methods.nucleosome.occupancy import HALF, STATES
from genohmm.methods.nucleosome.stretches import PROBE, PROBE_STEP, Stretch
from genohmm.ranges import Positions
from genohmm.signal.regions import equal_runs
from genohmm.signal.sampling import evenly_taken
from genohmm.signal.spans import Spans

FREE, COVERED, UNKNOWN = 0, 1, -1
MAX_GAP = 5_000
MAX_TRAINING_BASES = 3_000_000

_LEAST_PIECES = 16
_LONGEST_PIECE = 40_000
_WIDEST_DYAD = 10
_ONE_NUCLEOSOME = (100, 200)  # bases


@dataclass(frozen=True)
class ChromosomeMap:
    """`classes[i]` holds from `borders[i]` to the next border."""

    borders: Positions
    classes: NDArray[np.int8]
    dyads: Positions  # none, unless each row of the map is one nucleosome


@dataclass(frozen=True)
class NucleosomeMap:
    """What is known of the chromosomes that a BED file names."""

    path: File
    chromosomes: dict[str, ChromosomeMap]

    def labels(self, stretch: Stretch, positions: Positions) -> NDArray[np.int8]:
        """`COVERED`, `FREE`, or `UNKNOWN` where the map or the sequence says nothing."""
        own = self.chromosomes[stretch.chrom]
        classes = own.classes[np.searchsorted(own.borders, positions, side="right") - 1]
        classes[stretch.record.symbols[positions] == MISSING] = UNKNOWN
        return classes

    def probe_labels(self, stretch: Stretch) -> NDArray[np.int8]:
        return self.labels(stretch, stretch.probe_starts() + PROBE // 2)

    def dyads(self, stretch: Stretch) -> Positions:
        dyads = self.chromosomes[stretch.chrom].dyads
        return dyads[slice(*np.searchsorted(dyads, [stretch.start, stretch.end]))]

    def lengths(self, stretches: Sequence[Stretch]) -> list[Positions]:
        """In bases, to the nearest probe: of the free runs, and of the covered ones."""
        parts = [self.probe_labels(stretch) for stretch in stretches]
        labels = np.concatenate(parts)
        runs = equal_runs(labels, [len(part) for part in parts])
        return [PROBE_STEP * runs.lengths[labels[runs.first] == kind] for kind in (FREE, COVERED)]

    def check_classes(self, labels: NDArray[np.int8]) -> None:
        """Refuses labels from which nothing can be learned or scored."""
        if (labels == UNKNOWN).all():
            raise InputError.at(self.path, f"it labels no probe of {PROBE} bases in the genome")
        for kind, absent in ((FREE, "is free"), (COVERED, "lies in a nucleosome")):
            if kind not in labels:
                cause = f"the map has one class only: no probe {absent}; both classes are needed"
                raise InputError.at(self.path, cause)

    def training_pieces(self, stretches: Sequence[Stretch]) -> list[Stretch]:
        """The labelled parts of `stretches`, or an even sample of them."""
        pieces = [piece for stretch in stretches for piece in stretch.pieces(_LONGEST_PIECE)]
        known = np.array([np.count_nonzero(self.probe_labels(p) != UNKNOWN) for p in pieces])
        share = MAX_TRAINING_BASES / max(PROBE_STEP * known.sum(), MAX_TRAINING_BASES)
        usable = np.flatnonzero(known)
        pieces = [pieces[i] for i in usable[evenly_taken(np.arange(len(usable)), share)]]
        self.check_classes(np.concatenate([np.empty(0, np.int8), *map(self.probe_labels, pieces)]))
        # Inner cross-validation needs several pieces, however little is labelled.
        size = PROBE_STEP * -(-known.sum() // _LEAST_PIECES)
        parts = (part for piece in pieces for part in piece.pieces(size))
        return [part for part in parts if (self.probe_labels(part) != UNKNOWN).any()]


def read_map(
    path: File, sizes: Mapping[str, int], genome: object, *, depleted: bool, max_gap: int
) -> NucleosomeMap:
    """Between nucleosomes more than `max_gap` apart nothing is known, and neither is it on a
    chromosome without a row."""
    rows = read_bed(path, name=NAME)
    others = [STATES[COVERED], "positioned", "fuzzy"] if depleted else [STATES[FREE]]
    rows = rows.filter(~pl.col("name").fill_null("").is_in(others))
    if rows.is_empty():
        kind = "free regions" if depleted else "nucleosomes"
        raise InputError.at(path, f"the map has one class only: it lists no {kind}")
    rows = on_genome(path, rows, sizes, genome)
    start, end = pl.col("start"), pl.col("end")
    rows = rows.with_columns(dyad=(start + end) // 2)
    widths = rows["end"] - rows["start"]
    are_dyads = not depleted and (widths <= _WIDEST_DYAD).all()
    if are_dyads:
        rows = rows.with_columns(start=pl.col("dyad") - HALF, end=pl.col("dyad") + HALF + 1)
    are_single = are_dyads or (
        not depleted and widths.is_between(*_ONE_NUCLEOSOME).sum() >= 0.9 * len(widths)
    )

    chromosomes = {}
    unmapped = 0
    for (chrom,), own in rows.group_by("chrom", maintain_order=True):
        listed = Spans.of(own["start"], own["end"])
        edges = np.column_stack([listed.start, listed.end]).ravel()
        borders = np.r_[0, edges.clip(0, sizes[chrom])]
        classes = ((np.arange(len(borders)) + depleted) % 2).astype(np.int8)
        if not depleted:
            lengths = np.diff(borders, append=sizes[chrom])
            classes[(classes == FREE) & (lengths > max_gap)] = UNKNOWN
            unmapped += int(lengths[classes == UNKNOWN].sum())
        centres = np.unique(own["dyad"].to_numpy())
        chromosomes[chrom] = ChromosomeMap(borders, classes, centres if are_single else centres[:0])
    if unmapped:
        cause = f"left out {unmapped:,} bases in gaps of over {max_gap:,} (--max-gap) as unmapped"
        warnings.warn(f"{path}: {cause}", InputWarning, stacklevel=2)
    if absent := [chrom for chrom in sizes if chrom not in chromosomes]:
        cause = f"left out {some(absent)}, on which {path} has no row"
        warnings.warn(f"{genome}: {cause}", InputWarning, stacklevel=2)
    return NucleosomeMap(path, chromosomes)
