"""Simulated ChIP-seq experiments whose chromatin states are known."""

import numpy as np
import polars as pl

BINS = 6000
MARKS = ("H3K4me3", "H3K36me3", "H3K27me3")
# Each block of 100 bins has a promoter, its gene, and a Polycomb domain.
PROMOTER, GENE, POLYCOMB = slice(10, 18), slice(18, 50), slice(65, 85)


def enrichment():
    """(marks, blocks, bins of a block): the fold over the background."""
    folds = np.ones((len(MARKS), BINS // 100, 100))
    for own, place, fold in zip(folds, (PROMOTER, GENE, POLYCOMB), (40, 25, 25), strict=True):
        own[:, place] = fold
    return folds


def write_reads(path, counts):
    starts = 200 * np.repeat(np.arange(counts.size), counts.ravel())
    rows = pl.DataFrame({"start": starts}).select(
        pl.lit("chr1"), "start", end=pl.col("start") + 50, name=0, score=0, strand=pl.lit("+")
    )
    rows.write_csv(path, separator="\t", include_header=False)


def write_experiment(folder, samples, groups=None, seed=0):
    """`samples` are the mean counts of each, by name. Returns the arguments of `chromatin run`."""
    rng, rows = np.random.default_rng(seed), ["sample,mark,file,group"]
    for sample, means in samples.items():
        for mark, own in zip(MARKS, means, strict=True):
            write_reads(folder / f"{sample}_{mark}.bed", rng.poisson(own))
            rows.append(f"{sample},{mark},{sample}_{mark}.bed,{(groups or {}).get(sample, '')}")
    (folder / "sheet.csv").write_text("\n".join(rows))
    (folder / "sizes.txt").write_text(f"chr1\t{200 * BINS}\n")
    genes = (
        f"chr1\tx\texon\t{200 * (at + 14) + 1}\t{200 * (at + 50)}\t.\t+\t.\t"
        f'gene_id "g{at // 100}"; transcript_id "t{at}";\n'
        for at in range(0, BINS, 100)
    )
    (folder / "genes.gtf").write_text("".join(genes))
    files = {"--annotation": "genes.gtf", "--chrom-sizes": "sizes.txt", "--out": "out"}
    options = [word for flag, name in files.items() for word in (flag, str(folder / name))]
    return ["chromatin", "run", str(folder / "sheet.csv"), *options]
