"""`dna segment`: a genome's homogeneous segments and atypical regions."""

import os
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.fit.checkpoint import identify
from genohmm.fit.gibbs import Chain, fit_gibbs
from genohmm.io.annotation import annotation_of, read_annotation
from genohmm.io.frames import takes_tables
from genohmm.io.sequences import MISSING, SequencePaths, path_list, read_genome
from genohmm.methods.dna import fitting
from genohmm.methods.dna.decoding import Decoded, Smoothed, StateRuns, decode, smoothed_blocks
from genohmm.methods.dna.genome import Genome, gc_share
from genohmm.methods.dna.regions import atypical_states, find_regions, genes_within
from genohmm.methods.dna.selection import choose_shape
from genohmm.methods.dna.shape import Shape, check_shape
from genohmm.model.checks import seed_of, whole_number
from genohmm.model.emissions.symbols import Markov
from genohmm.model.hmm import HMM
from genohmm.model.storage import load
from genohmm.progress import Progress, silent
from genohmm.ranges import Positions
from genohmm.signal.words import count_words, spell_words

_TELLING_WORDS = 5
_COUNTED_AT_ONCE = 1 << 23  # bases


@dataclass(frozen=True, repr=False)
class Segmentation(Result):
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
    if not count_words(genome.parts(), least).any():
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
    blocks = smoothed_blocks(fitted, genome) if chain is None else [Smoothed.of(chain.posterior)]
    decoded = decode(genome, blocks, middles, progress)
    if saved or chain:
        log_likelihood = fitted.log_likelihood(genome.symbols, genome.lengths)
    else:
        log_likelihood = fit.log_likelihood

    if "atypical_states" not in fitted.metadata:
        notes = {"atypical_states": atypical_states(decoded.known, fitted)}
        fitted = fitted.replace(metadata=fitted.metadata | notes)
    atypical = fitted.metadata["atypical_states"]
    regions = find_regions(genome, decoded.known, fitted, atypical)
    regions = regions.insert_column(
        regions.get_column_index("state"),
        _mean_within(genome, regions, middles, decoded.posterior[:, atypical].sum(axis=1)),
    ).with_columns(genes_within(genome, regions, genes))
    segments = _segments(genome, decoded, fitted)
    return Segmentation(
        model=fitted,
        log_likelihood=log_likelihood,
        regions=regions,
        segments=segments,
        states=_describe_states(genome, decoded.segments, segments, fitted),
        posterior=decoded.posterior,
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


def _mean_within(
    genome: Genome, regions: pl.DataFrame, positions: Positions, values: NDArray[np.float32]
) -> pl.Series:
    first, last = np.searchsorted(positions, genome.positions(regions))
    sums = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return pl.Series("posterior", (sums[last] - sums[first]) / (last - first)).round(3)


def _segments(genome: Genome, decoded: Decoded, model: HMM) -> pl.DataFrame:
    return genome.intervals(*decoded.segments.runs).with_columns(
        state=pl.Series(model.names, dtype=pl.String).gather(decoded.segments.states),
        posterior=decoded.probability,
    )


def _describe_states(
    genome: Genome, path: StateRuns, segments: pl.DataFrame, model: HMM
) -> pl.DataFrame:
    """Each state's share, GC content, segments, and the words that set it apart most."""
    length = int(np.clip(model.emission.order + 1, 2, 6))
    letters, words = (np.zeros((model.n_states, 4**k), np.int64) for k in (1, length))
    edges = np.append(path.runs.first, len(genome.symbols))
    for start in range(0, len(genome.symbols), _COUNTED_AT_ONCE):
        symbols = genome.symbols[start : start + _COUNTED_AT_ONCE]
        state_at = path.states.repeat(np.diff(edges.clip(start, start + len(symbols))))
        for state in range(model.n_states):
            own = np.where(state_at == state, symbols, np.int8(MISSING))
            letters[state] += count_words(own, 1)
            words[state] += count_words(own, length)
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
            "gc": pl.Series(gc_share(letters), nan_to_null=True),
            "telling_words": telling,
        }
    )
    return states.join(runs, on="state", how="left", maintain_order="left").with_columns(
        pl.col("segments").fill_null(0)
    )
