"""Real and simulated inputs of the ChIP, differential and methylation methods, and their scores."""

import numpy as np
import polars as pl

LANDMARKS = {
    "p53_chr22": (6, [28_346_092, 28_269_781, 28_775_522, 28_380_484]),
    "er_chr21": (3, [15_504_556, 15_494_089, 15_467_528, 15_636_861, 15_881_171]),
}
"""Each table's arrays in a group, and its known peaks."""
REGION_BINS = 10


def bins_of(counts, chrom="chr1", size=1000):
    starts = size * np.arange(len(counts))
    return pl.DataFrame({"chrom": chrom, "start": starts, "end": starts + size})


def write_counts(path, counts, bins=None):
    bins = bins_of(counts) if bins is None else bins
    bins.with_columns(count=counts).write_csv(path, separator="\t", include_header=False)
    return path


def write_table(path, table):
    table.write_csv(path, separator="\t")
    return path


def rat(folder):
    """The bins, and the counts of the two strains."""
    path = folder / "chip_seq/rat_H3K27me3_BN_SHR_1kb.tsv.gz"
    table = pl.read_csv(path, separator="\t", columns=range(5))
    return table["chrom", "start", "end"], table["BN"].to_numpy(), table["SHR"].to_numpy()


def split(counts, share, rng):
    first = rng.binomial(counts, share)
    return first, counts - first


def plant(a, b, rng, regions=200):
    """Thin enriched regions fourfold, half in each library. Truth is 1 where A is higher."""
    blocks = (a + b)[: len(a) // REGION_BINS * REGION_BINS].reshape(-1, REGION_BINS).sum(axis=1)
    enriched = np.flatnonzero(blocks > np.quantile(blocks, 0.75))
    truth = np.zeros(len(a), int)
    for index, block in enumerate(rng.choice(enriched[enriched % 3 == 0], regions, replace=False)):
        truth[block * REGION_BINS : (block + 1) * REGION_BINS] = 1 - 2 * (index % 2)
    a, b = (np.where(truth == sign, rng.binomial(x, 0.25), x) for x, sign in ((a, -1), (b, 1)))
    return a, b, truth


def recovery(regions, bins, truth):
    """The shares of planted regions found, of calls that are false, and of called bins that are."""
    row = {place: i for i, place in enumerate(bins["chrom", "start"].rows())}
    called, false = np.zeros(len(truth), int), 0
    for chrom, start, end, direction in regions["chrom", "start", "end", "direction"].rows():
        own = slice(row[chrom, start], row[chrom, start] + (end - start) // 1000)
        called[own] = 1 if direction == "higher_in_A" else -1
        false += not (called[own] == truth[own]).any()
    found = (called == truth)[truth != 0].reshape(-1, REGION_BINS).any(axis=1).mean()
    wrong = np.count_nonzero(called[called != truth]) / max(np.count_nonzero(called), 1)
    return found, false / max(len(regions), 1), wrong


def overlaps(regions, starts, ends):
    """(regions, intervals)"""
    left, right = (regions[name].to_numpy()[:, None] for name in ("start", "end"))
    return (left < np.asarray(ends)) & (right > np.asarray(starts))


def summits_near(regions, folder, kind, margin):
    """The share of summits on chr1 within `margin` of RefSeq's "tss" or "genes"."""
    path = folder / f"chip_seq/hg19_refseq_{kind}.bed.gz"
    _, starts, ends = pl.read_csv(path, separator="\t", has_header=False).filter(
        pl.nth(0) == "chr1"
    )
    summits = regions.select(start="summit", end=pl.col("summit") + 1)
    return overlaps(summits, starts - margin, ends + margin).any(axis=1).mean()


def in_islands(starts, folder):
    path = folder / "chip_chip/hg18_chrX_cpg_islands.bed.gz"
    borders = pl.read_csv(path, separator="\t", has_header=False)[:, 1:].to_numpy().ravel()
    return np.searchsorted(borders, starts, "right") % 2 == 1
