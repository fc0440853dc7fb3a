"""`dna segment`: a genome's homogeneous segments and atypical regions."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.errors import InputError
from genohmm.fit.gibbs import Chain, fit_gibbs
from genohmm.io.annotation import annotation_of, read_annotation
from genohmm.io.sequences import MISSING, SequencePaths, path_list, read_genome
from genohmm.methods.dna import fitting
from genohmm.methods.dna.genome import Genome, Positions, gc_share
from genohmm.methods.dna.regions import atypical_states, find_regions, genes_within
from genohmm.methods.dna.selection import choose_shape
from genohmm.methods.dna.shape import Shape, check_shape
from genohmm.model.checks import seed_of, whole_number
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.model.storage import load
from genohmm.progress import Progress, silent
from genohmm.signal.regions import equal_runs
from genohmm.signal.words import count_words, spell_words

_CHUNK_BASES = 1_000_000
_FLANK_BASES = 50_000
_TELLING_WORDS = 5


@dataclass(frozen=True)
class Segmentation:
    """Tables have 0-based, half-open `start` and `end`."""

    model: HMM
    log_likelihood: float
    regions: pl.DataFrame
    """The atypical regions, most atypical first."""
    segments: pl.DataFrame
    """Runs of the most probable `state`, with its mean `posterior`."""
    states: pl.DataFrame
    """A row for each state."""
    posterior: NDArray[np.float32]
    """(bins, states), at the middle of each of `genome.tiles(bin_size)`."""
    bin_size: int
    genome: Genome
    genes: pl.DataFrame
    converged: bool | None = None
    """None for a saved model."""
    candidates: pl.DataFrame | None = None
    """The numbers of states and orders that were tried, with held-out nats a base."""
    chain: Chain[HMM] | None = None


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
    if not count_words(genome.parts(), least).any():
        raise InputError(f"order {least - 1} needs {least} bases in a row; no record has that many")

    converged = candidates = chain = None
    if saved:
        fitted = saved
    else:
        rng = np.random.default_rng(seed_of(seed))
        if states is None or order is None:
            shape, candidates = choose_shape(genome, states, order, paired, rng, progress)
        else:
            shape = Shape(states, order, paired)
        fit = fitting.fit(genome, shape, starts, rng, progress)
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
    middles = np.add(*genome.tiles(bin_size)) // 2
    if chain is None:
        path, probability, log_likelihood = fitted.decode(genome.symbols, genome.lengths)
        posterior = _posterior_at(fitted, genome, middles)
    else:
        path, probability = chain.posterior.argmax(axis=1), chain.posterior.max(axis=1)
        log_likelihood = fitted.log_likelihood(genome.symbols, genome.lengths)
        posterior = chain.posterior[middles].astype(np.float32)

    if "atypical_states" not in fitted.metadata:
        notes = {"atypical_states": atypical_states(path[genome.symbols != MISSING], fitted)}
        fitted = fitted.replace(metadata=fitted.metadata | notes)
    atypical = fitted.metadata["atypical_states"]
    regions = find_regions(genome, path, fitted, atypical)
    regions = regions.insert_column(
        regions.get_column_index("state"),
        _mean_within(genome, regions, middles, posterior[:, atypical].sum(axis=1)),
    ).with_columns(genes_within(genome, regions, genes))
    segments = _segments(genome, path, probability, fitted)
    return Segmentation(
        model=fitted,
        log_likelihood=log_likelihood,
        regions=regions,
        segments=segments,
        states=_describe_states(genome, path, segments, fitted),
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
    records = read_genome(paths)
    genome = Genome.of(records)
    if annotation is None:
        genes = annotation_of(records).genes
    else:
        sizes = {record.name: len(record.symbols) for record in records}
        source = ", ".join(map(str, paths))
        genes = read_annotation(annotation).on_genome(annotation, sizes, source).genes
    return genome, genes.filter(pl.col("chrom").is_in(list(genome.sizes)))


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


def _posterior_at(model: HMM, genome: Genome, positions: Positions) -> NDArray[np.float32]:
    """A chunk at a time, with flanks far longer than the chain remembers, to bound the memory."""
    posterior = np.empty((len(positions), model.n_states), dtype=np.float32)
    for start in range(0, len(genome.symbols), _CHUNK_BASES):
        first, last = max(start - _FLANK_BASES, 0), start + _CHUNK_BASES + _FLANK_BASES
        lengths = np.diff(np.unique(genome.borders.clip(first, last)))
        chunk = model.posterior(genome.symbols[first:last], lengths)
        rows = slice(*np.searchsorted(positions, [start, start + _CHUNK_BASES]))
        posterior[rows] = chunk[positions[rows] - first]
    return posterior


def _mean_within(
    genome: Genome, regions: pl.DataFrame, positions: Positions, values: NDArray[np.float32]
) -> pl.Series:
    first, last = np.searchsorted(positions, genome.positions(regions))
    sums = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return pl.Series("posterior", (sums[last] - sums[first]) / (last - first)).round(3)


def _segments(
    genome: Genome, path: NDArray[np.int32], probability: NDArray[np.float32], model: HMM
) -> pl.DataFrame:
    runs = equal_runs(path, genome.lengths)
    return genome.intervals(*runs).with_columns(
        state=pl.Series(model.names, dtype=pl.String).gather(path[runs.first]),
        posterior=runs.mean(probability),
    )


def _describe_states(
    genome: Genome, path: NDArray[np.int32], segments: pl.DataFrame, model: HMM
) -> pl.DataFrame:
    """Each state's share, GC content, segments, and the words that set it apart most."""
    length = int(np.clip(model.emission.order + 1, 2, 6))
    letters, words = [], []
    for state in range(model.n_states):
        own = np.where(path == state, genome.symbols, np.int8(MISSING))
        letters.append(count_words(own, 1))
        words.append(count_words(own, length))
    overall = np.sum(words, axis=0) + 1
    telling = []
    for counts in words:
        expected = counts.sum() * overall / overall.sum()
        excess = counts * np.log((counts + 1) / (expected + 1))
        best = np.argsort(-excess, kind="stable")[:_TELLING_WORDS]
        telling.append(b" ".join(spell_words(best[excess[best] > 0], length)).decode())
    lengths = pl.col("end") - pl.col("start")
    runs = segments.group_by("state").agg(segments=pl.len(), median_length=lengths.median())
    states = pl.DataFrame(
        {
            "state": model.names,
            "atypical": np.isin(range(model.n_states), model.metadata["atypical_states"]),
            "share": np.sum(letters, axis=1) / np.sum(letters),
            "gc": pl.Series(gc_share(np.array(letters)), nan_to_null=True),
            "telling_words": telling,
        }
    )
    return states.join(runs, on="state", how="left", maintain_order="left").with_columns(
        pl.col("segments").fill_null(0)
    )
