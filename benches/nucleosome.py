"""The nucleosome commands: `accuracy` on yeast, and `speed` and `memory` on simulated genomes."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from genohmm.io.sequences import read_genome
from genohmm.methods import nucleosome
from genohmm.methods.nucleosome.maps import MAX_GAP, read_map
from genohmm.methods.nucleosome.paper import fit_components
from genohmm.methods.nucleosome.stretches import Stretch
from genohmm.metrics.classification import Confusion, match_points
from timing import GENOHMM, data_folder, print_header, print_row, process_cost

DATA = data_folder() / "nucleosome"
GENOME = DATA / "sacCer3_chrI_III_VI.fa.gz"
DEPLETED = DATA / "lee2007_ndr.bed.gz"
MIDPOINTS = DATA / "chereji_mnase_dyads.wig.gz"
CHEMICAL = pl.read_csv(DATA / "brogaard2012_dyads.tsv.gz", separator="\t").select(
    "chrom", start=pl.col("dyad_sacCer3") - 1, end="dyad_sacCer3"
)


def chemical_map(folder: Path) -> Path:
    CHEMICAL.write_csv(folder / "dyads.bed", separator="\t", include_header=False)
    return folder / "dyads.bed"


def accuracy(folder: Path) -> None:
    chromosomes = ["chrI", "chrIII", "chrVI"]
    print_header("F1 within 20 bp", *chromosomes, "chrIII and chrVI", "All")
    for signal in (MIDPOINTS, DATA / "chereji_mnase_occupancy.wig.gz"):
        calls = nucleosome.call(signal).nucleosomes
        counts = [
            match_points(CHEMICAL.filter(chrom=c)["start"], calls.filter(chrom=c)["dyad"], 20)
            for c in chromosomes
        ]
        counts += [Confusion(*np.sum(counts[first:], axis=0)) for first in (1, 0)]
        print_row(signal.name, *(f"{own.f1:.3f}" for own in counts))

    print_header("Map", "Method", "Level", "AUC", "Sensitivity", "Specificity", "Predicted share")
    for path in (DEPLETED, chemical_map(folder)):
        for method in ("default", "paper"):
            result = nucleosome.evaluate(
                GENOME, path, depleted=path == DEPLETED, method=method, test=["chrIII"]
            )
            for name, level, _, *rates, _ in result.metrics.rows():
                print_row(path.name, name, level, *(f"{rate:.3f}" for rate in rates))

    (third,) = (record for record in read_genome(GENOME) if record.name == "chrIII")
    sizes = {third.name: len(third.symbols)}
    with warnings.catch_warnings(action="ignore"):
        truth = read_map(DEPLETED, sizes, GENOME, depleted=True, max_gap=MAX_GAP)
    shares = fit_components([Stretch(third, 0, len(third.symbols))], truth, 26).explained.cumsum()
    print(f"\n10 components explain {shares[9]:.1%} of chrIII, and 26 explain {shares[25]:.1%}.")


def shuffled_genome(folder: Path, megabases: int) -> Path:
    """One chromosome, of 5-kb pieces of yeast in random order."""
    yeast = np.concatenate([record.symbols for record in read_genome(GENOME)])
    letters = np.frombuffer(b"ACGT", np.uint8)[yeast].tobytes()
    starts = np.random.default_rng(1).integers(len(yeast) - 5_000, size=200 * megabases)
    with (folder / f"{megabases}.fa").open("wb") as file:
        file.write(b">simulated\n")
        file.writelines(letters[start : start + 5_000] + b"\n" for start in starts)
    return folder / f"{megabases}.fa"


def timed(name: str, out: Path, *arguments: object) -> Path:
    cost = process_cost([*GENOHMM, *arguments, "--out", out, "--no-report", "--threads", 2])
    print_row(name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}")
    return out / "model.json"


def speed(folder: Path) -> None:
    print_header("Whole process", "Seconds", "MB")
    timed("call, 0.8 Mb", folder / "calls", "nucleosome", "call", MIDPOINTS)
    maps = {
        "dyads": [chemical_map(folder)],
        "free regions": [DEPLETED, "--depleted"],
        "paper": [DEPLETED, "--depleted", "--method", "paper"],
    }
    models = {
        name: timed(f"train, {name}", folder / name, "nucleosome", "train", GENOME, "--map", *rest)
        for name, rest in maps.items()
    }
    segment = ["dna", "segment"]
    dna = timed("dna segment, fit", folder / "dna", *segment, GENOME, "--states", 3, "--order", 2)
    genomes = {size: shuffled_genome(folder, size) for size in (10, 30)}
    timed("dna segment --model, 10 Mb", folder / "applied", *segment, genomes[10], "--model", dna)
    for name, model in models.items():
        for size, genome in genomes.items():
            out = folder / f"{name}-{size}"
            timed(f"predict, {name}, {size} Mb", out, "nucleosome", "predict", model, genome)


def memory(folder: Path) -> None:
    print_header("Whole process", "Seconds", "MB")
    nucleosome.train(GENOME, DEPLETED, depleted=True).model.save(folder / "model.json")
    arguments = ["nucleosome", "predict", folder / "model.json", shuffled_genome(folder, 250)]
    timed("predict, free regions, 250 Mb", folder / "out", *arguments)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, memory)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[chosen](Path(scratch))
