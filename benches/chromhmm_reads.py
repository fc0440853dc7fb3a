"""ChromHMM's commands that need no model, against `genohmm chromhmm`, as whole processes.

Usage: python benches/chromhmm_reads.py FOLDER [CASE ...]

The inputs are simulated, a human genome in size, and kept in FOLDER for the next run.
"""

import os
import struct
import sys
from pathlib import Path

import numpy as np
import polars as pl

from timing import GENOHMM, print_header, print_row, process_cost

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from alignments import bam_header, bgzf_block

SIZES = {f"chr{n + 1}": 230_000_000 - 9_000_000 * n for n in range(24)}
READ_LENGTH = 50
CASES = {
    "bam": "BinarizeBam sizes . bam.table out",
    "bed": "BinarizeBed sizes . bed.table out",
    "bed-1M": "BinarizeBed sizes . small.table out",
    "overlap": "OverlapEnrichment -noimage segments.bed coords out/x",
    "neighborhood": "NeighborhoodEnrichment -noimage segments.bed anchors.txt out/x",
    "overlap-images": "OverlapEnrichment segments.bed coords out/x",
    "neighborhood-images": "NeighborhoodEnrichment segments.bed anchors.txt out/x",
    "browser": "MakeBrowserFiles segments.bed x out/x",
    "signal": "BinarizeSignal signal out",
    "merge": "MergeBinary parts out",
    "genes": "ConvertGeneTable -l sizes -u out -v out genes.txt x genome",
    "version": "Version",
}
rng = np.random.default_rng(1)


def positions(count: int) -> pl.DataFrame:
    """Sorted random `chrom`, `reference` (its index), `start` and `strand`."""
    lengths = np.array(list(SIZES.values()))
    references = rng.choice(len(SIZES), count, p=lengths / lengths.sum())
    return pl.DataFrame(
        {
            "chrom": pl.Series(list(SIZES)).gather(references),
            "reference": references,
            "start": rng.integers(0, lengths[references] - 300_000),
            "strand": pl.Series(["+", "-"]).gather(rng.integers(0, 2, count)),
        }
    ).sort("reference", "start")


def write(name: str, rows: pl.DataFrame) -> None:
    rows.write_csv(name, separator="\t", include_header=False)


def write_bam(reads: pl.DataFrame) -> None:
    """With random bases and a few quality values, so that it compresses like a real file."""
    layout = np.dtype(
        "<i4,<i4,<i4,u1,u1,<u2,<u2,<u2,<i4,<i4,<i4,<i4,S10,<u4,"
        f"({READ_LENGTH // 2},)u1,({READ_LENGTH},)u1"
    )
    count = 100_000
    fixed = struct.pack("<iii", layout.itemsize - 4, 0, 0)
    fixed += struct.pack("<BBHHHiiii", 10, 30, 4680, 1, 0, READ_LENGTH, -1, -1, 0)
    records = np.frombuffer(bytearray(fixed.ljust(layout.itemsize, b"\0") * count), layout)
    records["f12"], records["f13"] = np.arange(10**8, 10**8 + count).astype("S9"), READ_LENGTH << 4
    pairs = [16 * a + b for a in (1, 2, 4, 8) for b in (1, 2, 4, 8)]
    records["f14"] = rng.choice(pairs, records["f14"].shape)
    records["f15"] = rng.choice([37, 25, 11], records["f15"].shape, p=[0.9, 0.07, 0.03])
    with Path("reads.bam").open("wb") as file:
        file.write(bgzf_block(bam_header(SIZES)))
        for part in reads.iter_slices(count):
            records["f1"], records["f2"] = part["reference"], part["start"]
            records["f7"] = 16 * (part["strand"] == "-").to_numpy()
            for first in range(0, count, 500):
                file.write(bgzf_block(records[first : first + 500].tobytes(), level=1))
        file.write(bgzf_block(b""))


def simulate_reads() -> None:
    reads = positions(10_000_000)
    write_bam(reads)
    bed = reads.select(
        "chrom", "start", end=pl.col("start") + READ_LENGTH, name=pl.lit("N"), score=0, to="strand"
    )
    write("reads.bed", bed)
    write("small.bed", bed.gather_every(10))
    for table, name in {"bam": "reads.bam", "bed": "reads.bed", "small": "small.bed"}.items():
        Path(f"{table}.table").write_text(f"cell\t{table}\t{name}\n")
    for table in ("bed", "small"):
        words = f"BinarizeBed -t signal sizes . {table}.table parts/{table}"
        process_cost([*GENOHMM, "chromhmm", *words.split()])


def simulate_annotations() -> None:
    """700,000 segments, and six sets of features in the numbers and lengths of RefSeq's."""
    start = pl.col("start")
    borders = positions(700_000).select("chrom", start // 200 * 200).unique(maintain_order=True)
    segments = borders.with_columns(
        start=pl.when(pl.col("chrom").is_first_distinct()).then(0).otherwise(start),
        end=start.shift(-1).over("chrom").fill_null(pl.col("chrom").replace_strict(SIZES)),
        state="E" + pl.Series(rng.integers(1, 16, borders.height)).cast(pl.String),
    )
    write("segments.bed", segments)
    sets = {"cpg": (28, 760), "exon": (230, 300), "gene": (30, 55_000), "tes": (30, 1)}
    for name, (thousands, length) in (sets | {"tss": (30, 1), "tss2kb": (30, 4001)}).items():
        rows = positions(1000 * thousands).select("chrom", start, end=start + length)
        write(f"coords/{name}.bed", rows)
    write("anchors.txt", positions(30_000).drop("reference"))
    exons = [pl.concat_list(start + 5000 * n + end for n in range(10)) for end in (0, 300)]
    genes = positions(70_000).select(
        *(pl.lit(0).alias(name) for name in ("bin", "name")),
        *("chrom", "strand", start, (start + 45_300).alias("end")),
        *(pl.lit(10).alias(name) for name in ("cds_start", "cds_end", "exons")),
        *(e.cast(pl.List(pl.String)).list.join(",").alias(str(n)) for n, e in enumerate(exons)),
    )
    genes.write_csv("genes.txt", separator="\t")


def main(folder: str = "target/bench/reads", *cases: str) -> None:
    for name in ("coords", "out"):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    write("sizes", pl.DataFrame(list(SIZES.items()), orient="row"))
    if not Path("genes.txt").exists():
        simulate_annotations()
    if not Path("parts/small").exists():
        simulate_reads()
    print_header("Case", "ChromHMM s", "MB", "genohmm s", "MB", "Speed-up")
    for case in cases or CASES:
        words = CASES[case].split()
        theirs = min(process_cost(["ChromHMM", *words]) for _ in range(2))
        ours = min(process_cost([*GENOHMM, "chromhmm", *words]) for _ in range(2))
        costs = (f"{c.seconds:.2f} | {c.megabytes:.0f}" for c in (theirs, ours))
        print_row(case, *costs, f"{theirs.seconds / ours.seconds:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
