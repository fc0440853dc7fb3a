"""The accuracy of the nucleosome commands on yeast."""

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
from timing import data_folder, print_header, print_row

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        accuracy(Path(name))
