"""Accuracy and speed of `chip`, `diff` and `methylation`.

Arguments choose the parts: accuracy, update, and any of the commands in `INPUTS`. After them, a
number scales the inputs, which are simulated and by default the size of a human genome.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import genohmm as gh
from genohmm.demo.inputs.methylation import bisulfite, medip
from genohmm.methods import chip, differential, methylation
from timing import GENOHMM, best_seconds, data_folder, print_header, print_row, process_cost

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import epigenetic_data as data

CHROMOSOMES = 24
METHODS = ("default", "paper")


def write_genome(path: Path, chromosome: pl.DataFrame, header: bool) -> Path:
    """The same rows on every chromosome."""
    with path.open("wb") as file:
        for number in range(CHROMOSOMES):
            rows = chromosome.with_columns(chrom=pl.lit(f"chr{number + 1}"))
            first = header and not number
            rows.write_csv(file, separator="\t", include_header=first, float_precision=4)
    return path


def probe_table(folder: Path, n: int) -> tuple[list[Path], list[object]]:
    rng = np.random.default_rng(1)
    values = rng.normal(9, 1, (n, 1)) + rng.normal(0, 0.3, (n, 6))
    values[np.repeat(rng.random(n // 15 + 1) < 0.005, 15)[:n], :3] += 1.2
    places = pl.DataFrame({"chrom": "", "pos": np.cumsum(25 + rng.geometric(0.05, n))})
    table = places.hstack(pl.DataFrame(values, schema=["t1", "t2", "t3", "c1", "c2", "c3"]))
    path = write_genome(folder / "probes.tsv", table, header=True)
    return [path], ["chip", "call", path, "--treatment", "t1,t2,t3", "--control", "c1,c2,c3"]


def bin_counts(folder: Path, n: int) -> tuple[list[Path], list[object]]:
    rng = np.random.default_rng(1)
    means = np.repeat(rng.gamma(1, 20, n // 10 + 1), 10)[:n]
    *libraries, _ = data.plant(*rng.poisson([means, means]), rng, regions=n // 1000)
    paths = [
        write_genome(folder / name, data.bins_of(x).with_columns(count=x), header=False)
        for name, x in zip(("a.bedGraph", "b.bedGraph"), libraries, strict=True)
    ]
    return paths, ["diff", "call", *paths]


def medip_table(folder: Path, n: int) -> tuple[list[Path], list[object]]:
    path = write_genome(folder / "medip.tsv", medip(n, 1, separation=1.5)[0], header=True)
    return [path], ["methylation", "call", path, "--columns", "r1,r2"]


def cpg_report(folder: Path, n: int) -> tuple[list[Path], list[object]]:
    report = bisulfite(n, 1, coverage=10, by_distance=True)[0]
    path = write_genome(folder / "CpG_report.txt", report, header=False)
    return [path], ["methylation", "strands", path]


INPUTS = {
    "chip": (probe_table, 5_000_000),
    "diff": (bin_counts, 3_000_000),
    "medip": (medip_table, 5_000_000),
    "strands": (cpg_report, 28_000_000),
}


def time_command(name: str, scale: float, folder: Path) -> None:
    write, size = INPUTS[name]
    paths, command = write(folder, int(size * scale) // CHROMOSOMES)
    reading = best_seconds(lambda: [pl.read_csv(path, separator="\t") for path in paths], 3)
    cost = process_cost([*GENOHMM, *command, "--out", folder / name])
    ours = f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"
    print_row(
        name, f"{size * scale:,.0f}", ours, f"{reading:.2f} s", f"{cost.seconds / reading:.1f}"
    )


def time_updates(scale: float) -> None:
    from hmmlearn.hmm import GaussianHMM

    binding = gh.HMM([0.99, 0.01], [[0.999, 0.001], [0.1, 0.9]], gh.Gaussian([0, 2], [1, 2.25]))
    print_header("One EM update", "genohmm", "hmmlearn", "Speed-up")
    for name, model in (("2 Gaussian states", binding), ("3 bivariate", medip(1, 1)[2])):
        x = model.simulate(int(5_000_000 * scale), 1).observations
        x, emission = x.reshape(len(x), -1), model.emission
        full = isinstance(emission, gh.MultivariateGaussian)
        kind = "full" if full else "diag"
        peer = GaussianHMM(model.n_states, kind, n_iter=1, init_params="", implementation="scaling")
        peer.startprob_, peer.transmat_ = model.start, model.transitions
        peer.means_ = emission.means.reshape(model.n_states, -1)
        peer.covars_ = emission.covariances if full else emission.variances[:, None]
        ours = best_seconds(lambda: gh.fit_em(model, x, 1, 0, accelerate=False))  # noqa: B023
        theirs = best_seconds(lambda: peer.fit(x))  # noqa: B023
        print_row(name, f"{ours:.3f} s", f"{theirs:.2f} s", f"{theirs / ours:.0f}x")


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
    (bins, _, counts), rng = data.rat(real), np.random.default_rng(7)

    def regions(a: np.ndarray, b: np.ndarray, method: str) -> pl.DataFrame:
        files = (data.write_counts(folder / name, x, bins) for name, x in (("a", a), ("b", b)))
        return differential.call(*files, method=method).regions

    print_header("Split", "Method", "Calls", "Planted: found", "False regions", "False bins")
    for share in (0.5, 0.03):
        parts = data.split(counts, share, rng)
        *changed, truth = data.plant(*parts, rng)
        for method in METHODS:
            scores = (f"{s:.1%}" for s in data.recovery(regions(*changed, method), bins, truth))
            print_row(f"{share:.0%}", method, len(regions(*parts, method)), *scores)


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
    parts = [a for a in sys.argv[1:] if a.isalpha()] or ["accuracy", "update", *INPUTS]
    scale = next((float(a) for a in sys.argv[1:] if not a.isalpha()), 1.0)
    with tempfile.TemporaryDirectory() as name:
        if "accuracy" in parts:
            score_chip(data_folder())
            score_differences(data_folder(), Path(name))
            score_methylation(data_folder(), Path(name))
        if "update" in parts:
            time_updates(scale)
        if commands := [part for part in parts if part in INPUTS]:
            print_header("Command", "Rows", "genohmm", "polars reads the input", "Ratio")
            for command in commands:
                time_command(command, scale, Path(name))
