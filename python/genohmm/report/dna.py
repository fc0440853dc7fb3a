"""The files of `dna segment`."""

from itertools import pairwise

import polars as pl

from genohmm import cache
from genohmm.io.bigwig import BigWigWriter
from genohmm.io.gff import write_gff
from genohmm.io.intervals import POSTERIOR_SCORE, write_bed
from genohmm.io.sequences import write_fasta
from genohmm.io.tables import write_table
from genohmm.methods.dna.segmentation import Segmentation
from genohmm.report.folder import OutputFolder


def write_segmentation(result: Segmentation, folder: OutputFolder) -> str:
    """Write segments, regions, posteriors, the model and the report."""
    model = result.model
    model.save(folder.path("model.json"))
    strand = pl.col("state").str.extract(r"([-+])$")
    segments = (
        table.with_columns(POSTERIOR_SCORE, name="state", strand=strand)
        for table in result.path.tables()
    )
    write_bed(folder.path("segments.bed"), segments)
    write_table(folder.path("states.tsv"), result.states)
    _write_regions(result, folder)
    _write_posteriors(result, folder)
    folder.summary.update(
        log_likelihood=result.log_likelihood,
        converged=result.converged,
        states=model.n_states,
        order=model.emission.order,
        records=len(result.genome.lengths),
        bases=len(result.genome.symbols),
        regions=result.regions.height,
        candidates=result.candidates,
    )
    if result.chain is not None:
        write_table(folder.path("parameters.tsv"), result.chain.summary())
    if folder.wants_report:
        from genohmm.report.dna_page import write_report

        write_report(result, folder)
    return headline(result)


def headline(result: Segmentation) -> str:
    model, regions = result.model, result.regions
    fitted = f"{model.n_states} state(s) of order {model.emission.order}"
    if regions.is_empty():
        return f"No atypical region under {fitted}."
    top = "{chrom}:{start}-{end} ({gc:.0%} GC)".format_map(regions.row(0, named=True))
    return f"{regions.height:,} atypical region(s) under {fitted}; the first is {top}."


def _write_regions(result: Segmentation, folder: OutputFolder) -> None:
    regions = result.regions.select("chrom", "start", "end", pl.exclude("chrom", "start", "end"))
    listed = pl.col("genes").list.join(",").replace("", None)
    write_table(folder.path("regions.tsv"), regions.with_columns(listed))
    named = regions.select(pl.format("region{}", "rank").alias("ID"), pl.exclude("length"))
    write_gff(folder.path("regions.gff3"), named, "region")
    header = "{ID} {chrom}:{start}-{end} score={score} gc={gc}".format_map
    spans = zip(named.iter_rows(named=True), *result.genome.positions(regions), strict=True)
    entries = ((header(row), result.genome.symbols[start:end]) for row, start, end in spans)
    write_fasta(folder.path("regions.fasta"), cache.paged(entries))


def _write_posteriors(result: Segmentation, folder: OutputFolder) -> None:
    genome = result.genome
    tracks = {f"posterior.{name}.bw": [state] for state, name in enumerate(result.states["state"])}
    tracks["posterior.bw"] = result.model.metadata["atypical_states"]
    for name, states in tracks.items():
        with BigWigWriter(folder.path(name), genome.sizes) as track:
            for chrom, (first, stop) in zip(
                genome.names, pairwise(result.tiles.firsts), strict=True
            ):
                start = 0
                for piece in cache.pieces(result.posterior[first:stop]):
                    values = piece[:, states].sum(axis=1).round(2)
                    track.add_bins(chrom, values, start=start, step=result.bin_size)
                    start += len(piece) * result.bin_size
