"""Spliced genes, with the RNA-seq coverage and the tiling-array scores that they give."""

import numpy as np
import polars as pl

from genohmm.demo.inputs.simulation import Simulation, intervals, is_within
from genohmm.io.bigwig import BigWigWriter

_EXONS, _GENE_EVERY, _LONGEST_GENE = 4, 10_000, 5200
_READ, _PROBE_EVERY = 50, 10


def write_expression(simulation: Simulation, *, probes: bool = True) -> None:
    """genes.gtf, rna.bw, true_expressed.bed and, with `probes`, tiling.tsv.

    There is a gene of four exons in every 10 kb, and every third is silent.
    """
    with BigWigWriter(simulation.path("rna.bw"), simulation.sizes) as coverage:
        for chrom in simulation.sizes:
            exons = _exons(simulation, chrom)
            expressed = exons.filter(pl.col("gene") % 3 != 2)
            simulation.append_exons(exons)
            simulation.append("true_expressed.bed", expressed.select("chrom", "start", "end"))
            coverage.add(chrom, *_coverage(simulation, chrom, expressed))
            if probes:
                simulation.append("tiling.tsv", _probes(simulation, chrom, expressed))


def _exons(simulation: Simulation, chrom: str) -> pl.DataFrame:
    firsts = simulation.scatter(chrom, _GENE_EVERY, _LONGEST_GENE)
    introns_and_exons = simulation.rng.integers([300, 120], [900, 400], (len(firsts), _EXONS, 2))
    borders = firsts[:, None] + introns_and_exons.reshape(len(firsts), -1).cumsum(axis=1)
    genes = np.repeat(np.arange(len(firsts)), _EXONS)
    exons = intervals(chrom, borders[:, ::2].ravel(), borders[:, 1::2].ravel())
    return exons.with_columns(gene=genes, strand=pl.Series(["+", "-"]).gather(genes % 2))


def _coverage(simulation: Simulation, chrom: str, exons: pl.DataFrame) -> tuple[np.ndarray, ...]:
    """Starts, ends and depths: spliced reads at a level for each gene, and a few anywhere."""
    rng, size = simulation.rng, simulation.sizes[chrom]
    starts, ends, genes = (exons[name].to_numpy() for name in ("start", "end", "gene"))
    lengths = ends - starts
    bases = np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    gene_of = np.repeat(genes, lengths)
    fits = gene_of[: 1 - _READ] == gene_of[_READ - 1 :]
    rates = rng.lognormal(-2, 1, genes.max() + 1)[gene_of[: 1 - _READ]]
    depth = np.zeros(size, np.int32)
    depth[bases] = np.convolve(rng.poisson(rates * fits), np.ones(_READ, int))
    strays = rng.integers(0, size - _READ, size // 2000)
    np.add.at(depth, np.add.outer(strays, np.arange(_READ)), 1)
    edges = np.flatnonzero(np.diff(depth, prepend=np.int32(0), append=np.int32(0)))
    is_covered = depth[edges[:-1]] > 0
    return edges[:-1][is_covered], edges[1:][is_covered], depth[edges[:-1]][is_covered]


def _probes(simulation: Simulation, chrom: str, exons: pl.DataFrame) -> pl.DataFrame:
    starts = np.arange(0, simulation.sizes[chrom] - 25, _PROBE_EVERY)
    is_bright = is_within(starts + 12, exons["start"].to_numpy(), exons["end"].to_numpy())
    arrays = {f"rna{n}": simulation.rng.normal(1.5 * is_bright) for n in (1, 2)}
    return pl.DataFrame({"chrom": chrom, "pos": starts + 1, **arrays})
