"""The accuracy of `chip`, `diff` and `methylation`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from genohmm.demo.inputs.methylation import bisulfite, medip
from genohmm.methods import chip, differential, methylation
from timing import data_folder, print_header, print_row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import epigenetic_data as data

METHODS = ("default", "paper")


def score_chip(real: Path) -> None:
    print_header("Table", "Method", "Regions", "Landmarks", "Regions when swapped")
    for name, (arrays, peaks) in data.LANDMARKS.items():
        path = real / f"chip_chip/{name}.tsv.gz"
        groups = [[f"{group}{i + 1}" for i in range(arrays)] for group in ("ip", "control")]
        for method in METHODS:
            right, swapped = (
                chip.call(path, treatment=a, control=b, method=method).regions
                for a, b in (groups, groups[::-1])
            )
            found = data.overlaps(right, np.array(peaks) - 1, peaks).any(axis=0).sum()
            print_row(name, method, len(right), f"{found} of {len(peaks)}", len(swapped))
    print_header("Mark", "Regions", "Summits in place")
    for mark, known, margin in (("H3K4me3", "tss", 2000), ("H3K36me3", "genes", 0)):
        treatment, control = (real / f"chip_seq/K562_{name}.bam" for name in (mark, "Input"))
        regions = chip.call(treatment=treatment, control=control, broad=not margin).regions
        print_row(mark, len(regions), f"{data.summits_near(regions, real, known, margin):.0%}")


def score_differences(real: Path, folder: Path) -> None:
    (bins, counts, _), rng = data.rat(real), np.random.default_rng(7)

    def regions(a: np.ndarray, b: np.ndarray, method: str) -> pl.DataFrame:
        files = (data.write_counts(folder / name, x, bins) for name, x in (("a", a), ("b", b)))
        return differential.call(*files, method=method).regions

    print_header("Split", "Method", "Calls", "Planted: found", "False regions", "False bins")
    for share in (0.5, 0.03):
        splits = [data.split(counts, share, rng) for _ in range(10)]
        planted = [data.plant(*parts, rng) for parts in splits]
        for method in METHODS:
            calls = sum(len(regions(*parts, method)) for parts in splits)
            scores = [data.recovery(regions(a, b, method), bins, truth) for a, b, truth in planted]
            spreads = (
                f"{np.mean(s):.1%} ({min(s):.1%} to {max(s):.1%})"
                for s in zip(*scores, strict=True)
            )
            print_row(f"{share:.0%}", method, calls, *spreads)


def score_methylation(real: Path, folder: Path) -> None:
    result = methylation.call(real / "chip_chip/medip_chrX.tsv.gz", "fullyMet")
    inside = data.in_islands(result.loci.starts, real)
    print_header("State", "Share of probes", "Fold enrichment of CpG islands")
    for state, (name, share) in enumerate(result.levels["state", "share"].rows()):
        print_row(
            name, f"{share:.1%}", f"{inside[result.states == state].mean() / inside.mean():.2f}"
        )

    print_header("Simulated", "True parameters", *METHODS)
    path = folder / "table"
    for order in (1, 2):
        table, truth, model = medip(50_000, 7, order)
        data.write_table(path, table)
        calls = [model.class_posterior(table["r1", "r2"]).argmax(axis=1)]
        calls += [methylation.call(path, "r1,r2", method=method).states for method in METHODS]
        print_row(f"MeDIP, order {order}", *(f"{np.mean(c == truth):.2%}" for c in calls))
    for coverage in (1.5, 10):
        report, truth, best = bisulfite(50_000, 7, coverage, by_distance=True)
        data.write_table(path, report)
        calls = [best, *(methylation.strands(path, method=method).states for method in METHODS)]
        print_row(
            f"CpGs, {coverage} reads a strand", *(f"{np.mean(c == truth):.2%}" for c in calls)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        score_chip(data_folder())
        score_differences(data_folder(), Path(name))
        score_methylation(data_folder(), Path(name))
