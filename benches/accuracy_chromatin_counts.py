"""Counts against binarised marks: recovery of genes, and agreement at a quarter of the depth.

No annotation enters a model. Bins are ranked by their posterior mean of a state's level of one
mark, and the same share of the top bins is compared with the annotation.
"""

from pathlib import Path

import numpy as np
import polars as pl

from genohmm.io.binary import BinaryMarks, MarkedChromosome
from genohmm.io.reads import Counting, count_reads, genome_of
from genohmm.methods import chromatin
from genohmm.metrics.agreement import state_flows
from genohmm.model.data import Coded
from genohmm.signal.binarization import Threshold, call_bins
from genohmm.signal.exposure import exposed_counts
from genohmm.signal.samples import Sample, SampleBins
from timing import data_folder, print_header, print_row

BIN = 200
CONTROL = "Input"
PLACE = ["epigenome", "region", "chrom", "start", "end"]
FEATURES = {"tss": ("H3K4me3", 0.05), "genes": ("H3K36me3", 0.3)}
SEEDS = (1, 2, 3)


def k562_table(folder: Path) -> pl.DataFrame:
    """The reads, in the columns of the Roadmap table."""
    files = {mark: folder / f"K562_{mark}.bam" for mark in ("H3K4me3", "H3K36me3", CONTROL)}
    genome = genome_of(list(files.values()), None).select(["chr1"])
    pools = count_reads([[path] for path in files.values()], genome, Counting(bin_size=BIN))
    bins = np.arange(22_500_000 // BIN, 25_000_000 // BIN)
    counts = {mark: pool.counts["chr1"][bins] for mark, pool in zip(files, pools, strict=True)}
    place = ["K562", "all", "chr1", BIN * bins, BIN * (bins + 1)]
    return pl.DataFrame(dict(zip(PLACE, place, strict=True)) | counts)


def marks_of(table: pl.DataFrame) -> BinaryMarks:
    """Calls and counts as `binarize` makes them, with the bins in the table's order."""
    marks, parts = tuple(table.drop(*PLACE, CONTROL).columns), []
    for (cell,), own in table.group_by("epigenome", maintain_order=True):
        regions = own.partition_by("region")
        bins = {m: {r["region"][0]: r[m].to_numpy() for r in regions} for m in (*marks, CONTROL)}
        control = bins.pop(CONTROL)
        sample = SampleBins(Sample(cell, {}, {}), bins, dict.fromkeys(marks, control))
        counts = exposed_counts(sample, list(control), BIN, [])
        calls = {mark: call_bins(bins[mark], control, Threshold()) for mark in marks}
        for name in control:
            called, counted = (
                np.column_stack([v[m][name] for m in marks]) for v in (calls, counts)
            )
            parts.append(MarkedChromosome(cell, name, marks, Coded.of(called), counts=counted))
    return BinaryMarks(tuple(parts))


def touched(table: pl.DataFrame, bed: Path) -> np.ndarray:
    inside = np.zeros(table.height, bool)
    chroms, starts, ends = (table[column].to_numpy() for column in PLACE[2:])
    for chrom, start, end in pl.read_csv(bed, separator="\t", has_header=False).rows():
        inside |= (starts < max(end, start + 1)) & (ends > start) & (chroms == chrom)
    return inside


def bin_states(result: chromatin.Segmentation) -> np.ndarray:
    return np.concatenate([part.bin_states(BIN) for part in result.chromosomes])


def scores(table, truths, states, emission, seed):
    random = np.random.default_rng(seed)
    libraries = table.drop(PLACE).columns
    thinned = table.with_columns(pl.Series(m, random.binomial(table[m], 0.25)) for m in libraries)
    full = chromatin.learn(marks_of(table), states=states, emission=emission, starts=8, seed=seed)
    levels = next(iter(full.model.emission.parameters.values()))
    posterior = np.concatenate(full.model.posterior(full.data.sequences))
    for feature, (mark, share) in FEATURES.items():
        ranked = np.argsort(-posterior @ levels[:, full.data.marks.index(mark)])
        yield truths[feature][ranked[: round(share * len(ranked))]].sum() / truths[feature].sum()
    quarter = chromatin.segment(full.model, marks_of(thinned))
    flows = state_flows(bin_states(full), bin_states(quarter), states) / table.height
    chance = flows.sum(axis=0) @ flows.sum(axis=1)
    yield from (flows.trace(), (flows.trace() - chance) / (1 - chance))


if __name__ == "__main__":
    folder = data_folder() / "chip_seq"
    roadmap = pl.read_csv(folder / "roadmap_E116_E123_counts_200bp.tsv.gz", separator="\t")
    recoveries = (f"{name} in top {share:.0%}" for name, (_, share) in FEATURES.items())
    print_header("Data", "Emission", *recoveries, "Same state at 1/4 depth", "Kappa")
    for name, table, states in [("Roadmap", roadmap, 10), ("K562", k562_table(folder), 4)]:
        truths = {each: touched(table, folder / f"hg19_refseq_{each}.bed.gz") for each in FEATURES}
        for emission in ("binary", "counts"):
            runs = [list(scores(table, truths, states, emission, seed)) for seed in SEEDS]
            print_row(name, emission, *(f"{mean:.3f}" for mean in np.mean(runs, axis=0)))
