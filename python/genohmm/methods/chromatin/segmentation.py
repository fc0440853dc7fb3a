"""Each bin's most probable chromatin state, joined into segments."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genohmm import cache
from genohmm.display import Result
from genohmm.errors import ImpossibleDataError, InputError
from genohmm.fit.cluster import each_batch
from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.chromhmm_model import read_chromatin_model, state_names
from genohmm.io.frames import takes_tables
from genohmm.io.state_notes import read_notes
from genohmm.methods.chromatin.inputs import MarkSource, placed_marks
from genohmm.model.base import Model
from genohmm.model.data import Coded
from genohmm.model.emissions.exposed import ExposedCounts
from genohmm.progress import Progress, silent
from genohmm.signal.regions import equal_runs

if TYPE_CHECKING:
    import polars as pl

# Enough to fill every thread from small contigs, and few enough to bound the memory.
_BINS_AT_ONCE = 4_000_000
_MOST_LENGTHS = 2_000_000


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

    def bin_states(self, bin_size: int) -> NDArray[np.uint16]:
        """The state of each bin."""
        return self.states.repeat(-(-np.diff(self.borders) // bin_size))


@dataclass(frozen=True, repr=False)
class Segmentation(Result):
    """A model, the marks that it was applied to, and the segments that it gave."""

    model: Model
    data: BinaryMarks
    chromosomes: Sequence[Segments]
    log_likelihood: float

    @property
    def bin_size(self) -> int:
        return int(self.model.metadata["bin_size"])

    @property
    def names(self) -> Sequence[str]:
        """Of the states."""
        return state_names(self.model)

    def of_cell(self, cell: str) -> list[Segments]:
        return [part for part in self.chromosomes if part.source.cell == cell]

    def coverage(self, cell: str | None = None) -> NDArray[np.float64]:
        """(K,): each state's share of the bases, in one cell type or in all."""
        bases = np.zeros(self.model.n_states)
        for part in cache.paged(self.chromosomes if cell is None else self.of_cell(cell)):
            bases += np.bincount(part.states, np.diff(part.borders), len(bases))
        return np.asarray(bases / bases.sum())

    def sampled_lengths(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The states and lengths of all segments or, past some millions, of an even sample."""
        step = 1 + sum(len(part.states) for part in self.chromosomes) // _MOST_LENGTHS
        sample = [
            np.stack([part.states[::step], np.diff(part.borders)[::step]])
            for part in cache.paged(self.chromosomes)
        ]
        states, lengths = np.hstack(sample)
        return states, lengths

    def table(self, cell: str | None = None) -> "pl.DataFrame":
        """Each segment's `cell`, `chrom`, `start`, `end`, `state` and `probability`."""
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
            for part in (self.chromosomes if cell is None else self.of_cell(cell))
        )


@takes_tables
def segment(
    model: str | os.PathLike[str] | Model,
    binary_dir: MarkSource,
    *,
    bin_size: int | None = None,
    chrom_sizes: str | os.PathLike[str] | None = None,
    drop_extra_marks: bool = False,
    names: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    colours: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Give each bin the state of greatest posterior probability.

    Args:
        model: A chromatin model, its model.json, or ChromHMM's model_K.txt.
        binary_dir: A folder of ChromHMM's binary files, or one such file.
        bin_size: In bases. By default what the model or the data record, else 200.
        chrom_sizes: A file of chromosome lengths, to check the bins and cut the last segments.
        drop_extra_marks: Leave out the marks that the model lacks, instead of refusing them.
        names: A states.tsv, whose names and colours the states take.
        labels: A file of state and label. State 1 with the label TssA is then named 1_TssA.
        colours: A file of state and r,g,b.
    """
    if not isinstance(model, Model):
        model = read_chromatin_model(model)
    if "marks" not in (model.metadata or {}):
        raise InputError('a chromatin model names its marks in metadata["marks"]')
    counts, own_size = isinstance(model.emission, ExposedCounts), model.metadata.get("bin_size")
    data, bin_size = placed_marks(binary_dir, bin_size, chrom_sizes, own_size, counts)
    model = model.replace(metadata={**model.metadata, "bin_size": bin_size})
    if names is not None:
        from genohmm.methods.chromatin.naming import by_table

        model = by_table(model, names).model
    model = _annotated(model, labels, colours)
    return decode(model, data.with_marks(model.metadata["marks"], drop_extra_marks), progress)


def _annotated(
    model: Model, labels: str | os.PathLike[str] | None, colours: str | os.PathLike[str] | None
) -> Model:
    names = state_names(model)
    if labels is not None:
        notes = enumerate(read_notes(Path(labels), "label", names), 1)
        model = model.replace(names=[f"{n}_{label.removeprefix(f'{n}_')}" for n, label in notes])
    if colours is not None:
        from genohmm.io.browser import parse_colour

        texts = read_notes(Path(colours), "colour", names)
        try:
            codes = [f"#{bytes(parse_colour(text)).hex()}" for text in texts]
        except InputError as error:
            raise InputError.at(colours, str(error)) from None
        model = model.replace(metadata={**model.metadata, "colours": codes})
    return model


def decode(model: Model, data: BinaryMarks, progress: Progress = silent) -> Segmentation:
    """`segment` for marks that are already checked and in the model's order."""
    bin_size = model.metadata["bin_size"]
    chromosomes: list[Segments] = []
    log_likelihood = 0.0
    batches = [[part.observations for part in batch] for batch in _batches(data.chromosomes)]
    progress("Segmenting", 0)
    try:
        found = chain.from_iterable(each_batch(_state_runs, model, batches))
        for part, runs in zip(data.chromosomes, found, strict=True):
            chromosomes.append(_placed(part, runs, bin_size, data.sizes.get(part.chrom)))
            log_likelihood += runs.log_likelihood
            progress("Segmenting", len(chromosomes) / len(data.chromosomes))
    except ImpossibleDataError as error:
        raise InputError(
            f"{data.chromosomes[error.sequence]}: the model cannot produce bin "
            f"{error.position + 1:,}; its zero probabilities rule out every state there"
        ) from None
    return Segmentation(model, data, chromosomes, log_likelihood)


def rejoin(pieces: Sequence[Segments]) -> Segments:
    """The segments of consecutive pieces of a chromosome, as those of its first piece."""
    if len(pieces) == 1:
        return pieces[0]
    lengths = np.concatenate([np.diff(piece.borders) for piece in pieces])
    states = np.concatenate([piece.states for piece in pieces])
    probability = np.concatenate([piece.probability for piece in pieces])
    firsts = equal_runs(states).first
    joined = np.add.reduceat(lengths, firsts)
    mean = np.add.reduceat(lengths * probability, firsts) / joined
    borders = np.concatenate([[0], joined.cumsum()])
    return Segments(pieces[0].source, borders, states[firsts], mean.astype(np.float32))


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


class _StateRuns(NamedTuple):
    edges: NDArray[np.int64]  # in bins
    states: NDArray[np.uint16]
    probability: NDArray[np.float32]
    log_likelihood: float


def _state_runs(model: Model, sequences: list[Coded | NDArray[np.int32]]) -> list[_StateRuns]:
    found = []
    for states, probability, score in model.decode(sequences):
        edges = np.append(equal_runs(states).first, len(states))
        mean = np.add.reduceat(probability, edges[:-1], dtype=np.float64) / np.diff(edges)
        own = states[edges[:-1]].astype(np.uint16)
        found.append(_StateRuns(edges, own, mean.astype(np.float32), score))
    return found


def _placed(
    source: MarkedChromosome, runs: _StateRuns, bin_size: int, length: int | None
) -> Segments:
    borders = runs.edges * bin_size
    borders[-1] = min(borders[-1], length or borders[-1])
    return Segments(
        source, cache.keep(borders), cache.keep(runs.states), cache.keep(runs.probability)
    )
