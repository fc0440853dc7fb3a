"""Each bin's most probable chromatin state, joined into segments."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from genohmm.errors import ImpossibleDataError, InputError
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.chromhmm_model import read_chromatin_model
from genohmm.methods.chromatin.inputs import MarkSource, placed_marks
from genohmm.model.base import Decoding
from genohmm.model.hmm import HMM
from genohmm.progress import Progress, silent

if TYPE_CHECKING:
    import polars as pl

# Enough to fill every thread from small contigs, and few enough to bound the memory.
_BINS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Segments:
    """One cell type's segments on one chromosome."""

    source: MarkedChromosome
    borders: NDArray[np.int64]
    """(segments + 1,) in bases: segment i runs from `borders[i]` to `borders[i + 1]`."""
    states: NDArray[np.uint16]
    """From 0."""
    probability: NDArray[np.float32]
    """The mean posterior of each segment's state over its bins."""


@dataclass(frozen=True)
class Segmentation:
    """A model, the marks that it was applied to, and the segments that it gave."""

    model: HMM
    data: BinaryMarks
    chromosomes: Sequence[Segments]
    log_likelihood: float

    @property
    def bin_size(self) -> int:
        return int(self.model.metadata["bin_size"])

    @property
    def names(self) -> Sequence[str]:
        """Of the states."""
        return self.model.names or [f"E{state + 1}" for state in range(self.model.n_states)]

    def of_cell(self, cell: str) -> list[Segments]:
        return [part for part in self.chromosomes if part.source.cell == cell]

    def coverage(self, cell: str | None = None) -> NDArray[np.float64]:
        """(K,): each state's share of the bases, in one cell type or in all."""
        bases = np.zeros(self.model.n_states)
        for part in self.chromosomes if cell is None else self.of_cell(cell):
            bases += np.bincount(part.states, np.diff(part.borders), len(bases))
        return np.asarray(bases / bases.sum())

    def table(self) -> "pl.DataFrame":
        """`cell`, `chrom`, `start`, `end`, `state` and `probability` of every segment."""
        import polars as pl

        names = pl.Series(self.names, dtype=pl.Enum(self.names))
        return pl.concat(
            pl.select(
                cell=pl.lit(part.source.cell),
                chrom=pl.lit(part.source.chrom),
                start=pl.Series(part.borders[:-1]),
                end=pl.Series(part.borders[1:]),
                state=names.gather(part.states),
                probability=pl.Series(part.probability),
            )
            for part in self.chromosomes
        )


def segment(
    model: str | os.PathLike[str] | HMM,
    binary_dir: MarkSource,
    *,
    bin_size: int | None = None,
    chrom_sizes: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Give each bin the state of greatest posterior probability.

    Args:
        model: A chromatin model, its model.json, or ChromHMM's model_K.txt.
        binary_dir: A folder of ChromHMM's binary files, or one such file.
        bin_size: In bases. By default what the model or the data record, else 200.
        chrom_sizes: A file of chromosome lengths, to check the bins and cut the last segments.
    """
    if not isinstance(model, HMM):
        model = read_chromatin_model(model)
    if "marks" not in (model.metadata or {}):
        raise InputError('a chromatin model names its marks in metadata["marks"]')
    data, bin_size = placed_marks(binary_dir, bin_size, chrom_sizes, model.metadata.get("bin_size"))
    model = model.replace(metadata={**model.metadata, "bin_size": bin_size})
    return decode(model, data.with_marks(model.metadata["marks"]), progress)


def decode(model: HMM, data: BinaryMarks, progress: Progress = silent) -> Segmentation:
    """`segment` for marks that are already checked and in the model's order."""
    bin_size = model.metadata["bin_size"]
    chromosomes: list[Segments] = []
    log_likelihood = 0.0
    for batch in _batches(data.chromosomes):
        progress("Segmenting", len(chromosomes) / len(data.chromosomes))
        try:
            decodings = model.decode([part.bins for part in batch])
        except ImpossibleDataError as error:
            raise InputError(
                f"{batch[error.sequence]}: the model cannot produce bin {error.position + 1:,}; "
                "its zero probabilities rule out every state there"
            ) from None
        for part, decoding in zip(batch, decodings, strict=True):
            chromosomes.append(_join(part, decoding, bin_size, data.sizes.get(part.chrom)))
            log_likelihood += decoding.log_likelihood
    return Segmentation(model, data, chromosomes, log_likelihood)


def _batches(chromosomes: Sequence[MarkedChromosome]) -> Iterator[list[MarkedChromosome]]:
    batch: list[MarkedChromosome] = []
    bins = 0
    for part in chromosomes:
        if bins >= _BINS_AT_ONCE:
            yield batch
            batch, bins = [], 0
        batch.append(part)
        bins += len(part.bins)
    yield batch


def _join(source: MarkedChromosome, bins: Decoding, bin_size: int, length: int | None) -> Segments:
    changes = np.flatnonzero(bins.states[1:] != bins.states[:-1]) + 1
    edges = np.concatenate([[0], changes, [len(bins.states)]])
    mean = np.add.reduceat(bins.probability, edges[:-1], dtype=np.float64) / np.diff(edges)
    borders = edges * bin_size
    borders[-1] = min(borders[-1], length or borders[-1])
    states = bins.states[edges[:-1]].astype(np.uint16)
    return Segments(source, borders, states, mean.astype(np.float32))
