"""Simulated genes, with the probe scores and the reads that they give."""

from typing import NamedTuple

import numpy as np
import polars as pl

from alignments import Alignment

READ = 50


class Gene(NamedTuple):
    exons: list[tuple[int, int]]
    strand: str
    is_expressed: bool


def simulate_genes(count, rng):
    """Of four exons each; every third is silent."""
    genes, position = [], 0
    for number in range(count):
        position += int(rng.integers(1500, 3000))
        exons = []
        for _ in range(4):
            exons.append((position, position + int(rng.integers(120, 400))))
            position = exons[-1][1] + int(rng.integers(300, 900))
        genes.append(Gene(exons, "+-"[number % 2], number % 3 != 2))
    return genes, position + 1000


def expressed_bases(genes, size, strands="+-"):
    mask = np.zeros(size, bool)
    for gene in genes:
        for start, end in gene.exons:
            mask[start:end] = gene.is_expressed and gene.strand in strands
    return mask


def write_gtf(path, genes):
    rows = (
        f"c1\tsim\texon\t{start + 1}\t{end}\t.\t{gene.strand}\t.\t"
        f'gene_id "g{number}"; transcript_id "t{number}";\n'
        for number, gene in enumerate(genes)
        for start, end in gene.exons
    )
    path.write_text("".join(rows))
    return path


def simulate_probes(genes, size, rng, shift=1.0):
    """A probe every 5 bases, `shift` standard deviations brighter where there is expression."""
    starts = np.arange(0, size - 25, 5)
    scores = rng.normal(size=len(starts)) + shift * expressed_bases(genes, size)[starts]
    return pl.DataFrame({"chrom": "c1", "pos": starts + 1, "score": scores})


def simulate_reads(genes, size, rng):
    """Spliced reads on the strand of their gene, and a few anywhere."""
    reads = [
        Alignment("c1", int(start), int(rng.choice([0, 16])), f"{READ}M")
        for start in rng.integers(0, size - READ, size // 1000)
    ]
    for gene in (gene for gene in genes if gene.is_expressed):
        bases = np.concatenate([np.arange(*exon) for exon in gene.exons])
        for first in rng.integers(0, len(bases) - READ + 1, rng.integers(150, 600)):
            own = bases[first : first + READ]
            cigar = f"{READ}M"
            if skipped := own[-1] - own[0] + 1 - READ:
                before = np.diff(own).argmax() + 1
                cigar = f"{before}M{skipped}N{READ - before}M"
            reads.append(Alignment("c1", int(own[0]), 16 * (gene.strand == "-"), cigar))
    return reads


def depth_of(reads, size):
    depth = np.zeros(size)
    for read in reads:
        lengths = read.cigar.replace("N", "M").split("M")[:-1]
        for start, end in np.cumsum([read.start, *map(int, lengths)]).reshape(-1, 2):
            depth[start:end] += 1
    return depth


def write_bedgraph(path, depth):
    edges = np.flatnonzero(np.diff(depth, prepend=np.nan, append=np.nan))
    rows = {"chrom": "c1", "start": edges[:-1], "end": edges[1:], "value": depth[edges[:-1]]}
    pl.DataFrame(rows).write_csv(path, separator="\t", include_header=False)
    return path


def called_bases(segments, size, strands="+-."):
    mask = np.zeros(size, bool)
    for start, end, strand in segments.select("start", "end", "strand").rows():
        mask[start:end] |= strand in strands
    return mask


def f1(called, truth):
    return 2 * (called & truth).sum() / (called.sum() + truth.sum())
