"""`dna segment`: a genome's homogeneous segments and atypical regions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm import cache
from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.fit.checkpoint import identify
from genohmm.fit.cluster import each_batch
from genohmm.fit.gibbs import Chain, fit_gibbs
from genohmm.io.annotation import annotation_of, read_annotation
from genohmm.io.frames import takes_tables
from genohmm.io.sequences import Record, SequencePaths, path_list, read_records
from genohmm.methods.dna import fitting
from genohmm.methods.dna.decoding import Decoded, decode, decode_drawn, word_length
from genohmm.methods.dna.genome import Genome, Sequences, Tiles, gc_share
from genohmm.methods.dna.regions import atypical_states, find_regions, genes_within
from genohmm.methods.dna.segments import Segments
from genohmm.methods.dna.selection import choose_shape
from genohmm.methods.dna.shape import Shape, check_shape
from genohmm.model.checks import seed_of, whole_number
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.model.storage import load
from genohmm.progress import Progress, silent
from genohmm.signal.words import Counts, count_words, spell_words

_TELLING_WORDS = 5
# A longer record is fitted in pieces, which bounds memory. A seam loses one transition of millions.
_FITTED_AT_ONCE = 1 << 25


@dataclass(frozen=True, repr=False)
class Segmentation(Result):
    """Tables have 0-based, half-open `start` and `end`."""

    model: HMM
    log_likelihood: float
    regions: pl.DataFrame
    """The atypical regions, most atypical first."""
    path: Segments
    segment_lengths: pl.DataFrame
    """How many `segments` each `state` has of each `length`."""
    states: pl.DataFrame
    """A row for each state."""
    posterior: NDArray[np.float32]
    """(bins, states), at the middle of each of the `tiles`."""
    bin_size: int
    genome: Genome
    genes: pl.DataFrame
    converged: bool | None = None
    """None for a saved model."""
    candidates: pl.DataFrame | None = None
    """The numbers of states and orders that were tried, with held-out nats a base."""
    chain: Chain[HMM] | None = None

    @cached_property
    def segments(self) -> pl.DataFrame:
        """Runs of the most probable `state`, with its mean `posterior`."""
        return self.path.table(np.arange(len(self.path.states)))

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.genome.borders, self.bin_size)


@takes_tables
def segment(
    files: SequencePaths,
    *,
    states: int | None = None,
    order: int | None = None,
    paired: bool | None = None,
    model: HMM | str | os.PathLike[str] | None = None,
    annotation: str | os.PathLike[str] | None = None,
    starts: int = 6,
    gibbs: bool = False,
    draws: int = 500,
    burn_in: int = 100,
    chains: int = 2,
    seed: int = 1,
    progress: Progress = silent,
) -> Segmentation:
    """Segment all records of FASTA, GenBank or EMBL files under one model.

    `states` and `order` are chosen by held-out likelihood unless given. `paired` ties the states
    in reverse-complement pairs, and is the default unless `states` or `gibbs` is given. A saved
    `model` is applied as it is. Genes come from `annotation`, else from the files' own features.
    """
    if model is not None and (gibbs or (states, order, paired) != (None, None, None)):
        raise InputError(
            "a saved model is applied as it is: give no states, order, paired or gibbs"
        )
    if paired and gibbs:
        raise InputError("paired states have no exact Gibbs draw; use gibbs with the plain model")
    paired = (states is None and not gibbs) if paired is None else paired
    check_shape(states, order, paired)
    for name, value, least in [
        ("starts", starts, 1),
        ("draws", draws, 1),
        ("burn_in", burn_in, 0),
        ("chains", chains, 1),
    ]:
        whole_number(name, value, least)
    saved = None if model is None else _saved_model(model)
    genome, genes = _read(files, annotation)
    least = 1 + (saved.emission.order if saved else order or 0)
    if not any(count_words(chunk.parts(), least).any() for _, chunk in genome.chunks()):
        raise InputError(f"order {least - 1} needs {least} bases in a row; no record has that many")

    converged = candidates = chain = None
    if saved:
        fitted = saved
    else:
        identify((genome.symbols, genome.lengths), states, order, paired, starts, seed)
        rng = np.random.default_rng(seed_of(seed))
        if states is None or order is None:
            shape, candidates = choose_shape(genome, states, order, paired, rng, progress)
        else:
            shape = Shape(states, order, paired)
        firsts, ends = genome.tiles(_FITTED_AT_ONCE)
        fit = fitting.fit(Sequences(genome.symbols, ends - firsts), shape, starts, rng, progress)
        fitted, converged = fit.model, fit.converged
        if gibbs:
            chain = fit_gibbs(
                fitted,
                genome.symbols,
                draws,
                burn_in,
                chains,
                seed,
                lengths=genome.lengths,
                progress=lambda done, _: progress("Sampling", done),
            )
            fitted = chain.model

    progress("Decoding", 0)
    bin_size = 1 if len(genome.symbols) <= 10**6 else 10 if len(genome.symbols) <= 5e7 else 100
    groups, posterior = _decode(fitted, genome, chain, bin_size, progress)
    letters = np.sum([decoded.letters for _, decoded in groups], axis=0)
    words = np.sum([decoded.words for _, decoded in groups], axis=0)

    if "atypical_states" not in fitted.metadata:
        notes = {"atypical_states": atypical_states(letters.sum(axis=1), fitted)}
        fitted = fitted.replace(metadata=fitted.metadata | notes)
    progress("Scoring regions", 0)
    regions = pl.concat(_regions(fitted, groups, posterior, bin_size))
    regions = regions.sort("score", descending=True, maintain_order=True)
    regions = regions.with_row_index("rank", offset=1)
    path = Segments.of(genome, fitted.names or (), groups)
    lengths = path.lengths()
    return Segmentation(
        model=fitted,
        log_likelihood=sum(decoded.log_likelihood for _, decoded in groups),
        regions=regions.with_columns(genes_within(genome, regions, genes)),
        path=path,
        segment_lengths=lengths,
        states=_describe_states(fitted, letters, words, lengths),
        posterior=posterior,
        bin_size=bin_size,
        genome=genome,
        genes=genes,
        converged=converged,
        candidates=candidates,
        chain=chain,
    )


def _read(
    files: SequencePaths, annotation: str | os.PathLike[str] | None
) -> tuple[Genome, pl.DataFrame]:
    paths = path_list(files)
    sizes: dict[str, int] = {}
    annotated: list[Record] = []

    def records() -> Iterator[Record]:
        for record in read_records(paths):
            sizes[record.name] = len(record.symbols)
            if record.features:
                annotated.append(replace(record, symbols=cache.keep(record.symbols)))
            yield record

    genome = Genome.of(records())
    if annotation is None:
        genes = annotation_of(annotated).genes
    else:
        source = ", ".join(map(str, paths))
        genes = read_annotation(annotation).on_genome(annotation, sizes, source).genes
    return genome, genes.filter(pl.col("chrom").is_in(list(genome.sizes)))


def _decode(
    model: HMM, genome: Genome, chain: Chain[HMM] | None, bin_size: int, progress: Progress
) -> tuple[list[tuple[Genome, Decoded]], NDArray[np.float32]]:
    """Each group of records with its states, and the posterior of them all."""
    if chain is not None:
        whole, values = decode_drawn(model, genome, chain.posterior, bin_size)
        return [(genome, whole)], values
    groups, found, posterior, bases = genome.groups(), [], cache.Spool(), 0
    results = each_batch(decode, model, groups, bin_size)
    for group, (decoded, values) in zip(groups, results, strict=True):
        found.append((group, decoded.kept()))
        posterior.append(values)
        bases += len(group.symbols)
        progress("Decoding", bases / len(genome.symbols))
    return found, posterior.array()


def _saved_model(source: HMM | str | os.PathLike[str]) -> HMM:
    model = source if isinstance(source, HMM) else load(source)
    where = "the model" if model is source else source
    if not (
        isinstance(model, HMM) and isinstance(model.emission, Markov) and model.emission.width == 4
    ):
        raise InputError(f"{where} is not a DNA model: an HMM with Markov emissions of 4 letters")
    atypical = model.metadata.get("atypical_states", [])
    if (
        not isinstance(atypical, list)
        or not all(s in range(model.n_states) for s in atypical)
        or len(set(atypical)) == model.n_states
    ):
        raise InputError(f"{where} is damaged: atypical_states must list some of its states")
    return model if model.names else model.replace(names=Shape(model.n_states, 0, False).names)


def _regions(
    model: HMM, groups: list[tuple[Genome, Decoded]], posterior: NDArray[np.float32], bin_size: int
) -> Iterator[pl.DataFrame]:
    """Those of each group of records, with the mean posterior of the atypical states."""
    atypical = model.metadata["atypical_states"]
    for group, decoded in cache.paged(groups):
        regions = find_regions(group, decoded.known, model, atypical)
        tiles = Tiles(group.borders, bin_size)
        own, posterior = np.split(posterior, tiles.firsts[-1:])
        values = [piece[:, atypical].sum(axis=1) for piece in cache.pieces(own)]
        sums = np.concatenate([np.zeros(1), *values]).cumsum()
        first, last = tiles.before(group.positions(regions))
        means = pl.Series("posterior", (sums[last] - sums[first]) / (last - first)).round(3)
        yield regions.insert_column(regions.get_column_index("state"), means)


def _describe_states(
    model: HMM, letters: Counts, words: Counts, lengths: pl.DataFrame
) -> pl.DataFrame:
    """Each state's share, GC content, segments, and the words that set it apart most."""
    overall = np.sum(words, axis=0) + 1
    telling = []
    for counts in words:
        expected = counts.sum() * overall / overall.sum()
        excess = counts * np.log((counts + 1) / (expected + 1))
        best = np.argsort(-excess, kind="stable")[:_TELLING_WORDS]
        telling.append(b" ".join(spell_words(best[excess[best] > 0], word_length(model))).decode())
    count, length = pl.col("segments"), pl.col("length")
    lower = length.filter(2 * count.cum_sum() >= count.sum()).first()
    upper = length.filter(2 * count.cum_sum() > count.sum()).first()
    runs = lengths.group_by("state").agg(count.sum(), median_length=(lower + upper) / 2)
    states = pl.DataFrame(
        {
            "state": model.names,
            "atypical": np.isin(range(model.n_states), model.metadata["atypical_states"]),
            "share": np.sum(letters, axis=1) / np.sum(letters),
            "gc": pl.Series(gc_share(letters), nan_to_null=True),
            "telling_words": telling,
        }
    )
    return states.join(runs, on="state", how="left", maintain_order="left").with_columns(
        pl.col("segments").fill_null(0)
    )
