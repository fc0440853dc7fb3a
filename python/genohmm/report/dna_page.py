"""The report of `dna segment`."""

import numpy as np
import polars as pl

from genohmm.methods.dna.regions import TYPICAL_SHARE
from genohmm.methods.dna.segmentation import Segmentation
from genohmm.report import dna_figures as figures
from genohmm.report.folder import OutputFolder
from genohmm.report.page import Section, write_page

_REGIONS_LISTED = 15
_REGIONS_DRAWN = 3
_GENES_LISTED = 8


def write_report(result: Segmentation, folder: OutputFolder) -> None:
    genome, model = result.genome, result.model
    sections = [_genome(result), _regions(result), _states(result)]
    if not result.regions.is_empty():
        sections.insert(2, _close_ups(result))
    if result.candidates is not None:
        sections.append(_choice(result.candidates))
    if result.chain is not None:
        sections.append(_sampling(result))
    write_page(
        folder,
        title="DNA segmentation",
        lead="The genome is cut into stretches of like word composition, with no training set. "
        "Atypical regions are candidates for prophages, islands and rRNA operons; composition "
        "alone does not tell which, and misses any that resemble their host.",
        facts={
            "Bases": len(genome.symbols),
            "Records": len(genome.lengths),
            "Atypical regions": result.regions.height,
            "In those regions": f"{result.regions['length'].sum() / len(genome.symbols):.1%}",
            "States": model.n_states,
            "Order": model.emission.order,
            "Log-likelihood": result.log_likelihood,
        },
        sections=sections,
        alerts=["Fitting stopped before it converged."] if result.converged is False else [],
    )


def _percent(column: str) -> pl.Expr:
    return 100 * pl.col(column)


def _genome(result: Segmentation) -> Section:
    return Section(
        "Along the genome",
        "Each state's posterior probability, stacked, with records end to end in file order. Greys "
        "are typical states and colours atypical ones. Numbers are the ranks of the regions.",
        [figures.genome_figure(result)],
    )


def _regions(result: Segmentation) -> Section:
    if result.regions.is_empty():
        return Section("Atypical regions", "No region stands out from the rest of the genome.")
    genes, more = pl.col("genes"), pl.col("genes").list.len().cast(pl.Int64) - _GENES_LISTED
    rest = pl.when(more > 0).then(pl.format(" and {} more", more)).otherwise(pl.lit(""))
    table = result.regions.head(_REGIONS_LISTED).select(
        "rank",
        "chrom",
        "start",
        "end",
        "length",
        "score",
        _percent("gc").alias("GC %"),
        "posterior",
        "state",
        pl.col("at_contig_end").alias("contig end"),
        genes.list.head(_GENES_LISTED).list.join(", ") + rest,
    )
    return Section(
        "Atypical regions",
        f"The first {table.height} of {result.regions.height:,}; regions.tsv has them all. The "
        "score is the log of how much more probable a region is with the atypical states than "
        "without. One at a contig's end may go on in another contig. Starts count from 0.",
        [table.drop("genes") if result.genes.is_empty() else table],
    )


def _close_ups(result: Segmentation) -> Section:
    ranks = range(min(_REGIONS_DRAWN, result.regions.height))
    return Section(
        "Top regions",
        "Each with its surroundings and, where they are annotated, its genes: those of the forward "
        "strand above those of the reverse.",
        [figures.region_figure(result, rank) for rank in ranks],
    )


def _states(result: Segmentation) -> Section:
    table = result.states.select(
        pl.Series("colour", figures.state_colours(result)),
        "state",
        "atypical",
        _percent("share").alias("share %"),
        _percent("gc").alias("GC %"),
        "segments",
        pl.col("median_length").alias("median length"),
        pl.col("telling_words").alias("telling words"),
    )
    return Section(
        "States",
        "States marked + and - are one composition read on either strand. The rarest are "
        f"atypical, up to {TYPICAL_SHARE:.0%} of the genome that the model was fitted to. "
        "Telling words are those most in excess of the whole genome's.",
        [table, figures.lengths_figure(result)],
    )


def _choice(candidates: pl.DataFrame) -> Section:
    gain = 1000 * (pl.col("held_out") + np.log(4))
    table = candidates.sort("states", "order").select(
        "states", "order", gain.alias("gain over uniform letters, nats a kb"), "chosen"
    )
    return Section(
        "Choice of model",
        "Each was fitted to part of the genome and scored on the rest. The model grew until more "
        "states or a higher order hardly helped.",
        [table],
    )


def _sampling(result: Segmentation) -> Section:
    assert result.chain is not None
    return Section(
        "Gibbs sampling",
        "Chains that have mixed overlap and do not drift, and have an R-hat near 1. The table has "
        "the parameters that mixed worst; parameters.tsv has all, with credible intervals.",
        [
            figures.trace_figure(result),
            result.chain.summary().sort("r_hat", descending=True, nulls_last=True).head(8),
        ],
    )
