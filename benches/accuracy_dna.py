"""What `dna segment` finds. Arguments choose among `seeds`, `drafts` and `coverage`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import genohmm as gh
from genohmm.io.sequences import read_genome, reverse_complement, write_fasta
from genohmm.methods import dna
from timing import data_folder, print_header, print_row

GENOMES = data_folder() / "genomes"
BACILLUS = GENOMES / "bsubtilis_168.fa.gz"
SPBETA = 2_152_030, 2_286_448
IN_SPBETA = (pl.min_horizontal("end", SPBETA[1]) - pl.max_horizontal("start", SPBETA[0])).clip(0)
SHARE_OF_SPBETA = IN_SPBETA.sum() / (SPBETA[1] - SPBETA[0])


def seeds(folder: Path) -> None:
    print_header("Seed", "Log-likelihood", "AT-rich state: of SPbeta", "of the genome")
    for seed in range(1, 9):
        result = dna.segment(BACILLUS, states=3, order=2, seed=seed)
        covered = result.segments.filter(state="S1").select(SHARE_OF_SPBETA).item()
        share = result.states["share"][0]
        print_row(seed, f"{result.log_likelihood:,.1f}", f"{covered:.1%}", f"{share:.1%}")


def drafts(folder: Path) -> None:
    print_header("Contigs", "Seed", "Ranks of the regions in SPbeta", "They cover")
    symbols = read_genome(BACILLUS)[0].symbols
    for contigs, seed in [(1, 1), (80, 1), (80, 2), (80, 3)]:
        rng = np.random.default_rng(seed)
        cuts = np.array([0, *np.sort(rng.integers(1, len(symbols), contigs - 1)), len(symbols)])
        flipped = (rng.random(contigs) < 0.5) & (contigs > 1)
        parts = np.split(symbols, cuts[1:-1])
        parts = [reverse_complement(p) if f else p for p, f in zip(parts, flipped, strict=True)]
        write_fasta(folder / "draft.fa", [(str(i), parts[i]) for i in rng.permutation(contigs)])
        regions = dna.segment(folder / "draft.fa", seed=seed).regions
        contig = regions["chrom"].cast(int).to_numpy()
        starts = np.where(
            flipped[contig], cuts[contig + 1] - regions["end"], cuts[contig] + regions["start"]
        )
        hits = regions.with_columns(start=starts, end=starts + regions["length"]).filter(
            IN_SPBETA > 0
        )
        ranks = ", ".join(map(str, hits["rank"]))
        print_row(contigs, seed, ranks, f"{hits.select(SHARE_OF_SPBETA).item():.1%}")


def coverage(folder: Path, genomes: int = 100) -> None:
    """How often 90% intervals hold the truth, with a new model for each simulated genome."""
    rng = np.random.default_rng(1)
    # By rising GC content, as `segment` numbers its states.
    letters = np.array([[0.33, 0.17, 0.17, 0.33], [0.2, 0.3, 0.3, 0.2]])
    hits: dict[str, list[float]] = {"probs": [], "transitions": []}
    for seed in range(genomes):
        leave = rng.uniform(0.001, 0.003, 2)
        probs = [rng.dirichlet(100 * row, size=4) for row in letters]
        transitions = [[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]]
        truth = gh.HMM(leave[::-1] / leave.sum(), transitions, gh.Markov(probs))
        write_fasta(folder / "g.fa", [("g", truth.simulate(20_000, seed=seed).observations)])
        chain = dna.segment(
            folder / "g.fa", states=2, order=1, gibbs=True, draws=300, chains=1, seed=seed
        ).chain
        assert chain is not None
        for name, shares in hits.items():
            rows = chain.summary().filter(pl.col("parameter").str.starts_with(name))
            true = pl.Series(truth.parameters[name].ravel())
            shares.append(true.is_between(rows["lower"], rows["upper"]).to_numpy().mean())
    print_header("Parameters", "Intervals that hold the truth", "Standard error")
    for name, shares in hits.items():
        print_row(name, f"{np.mean(shares):.1%}", f"{np.std(shares, ddof=1) / genomes**0.5:.1%}")


if __name__ == "__main__":
    for part in seeds, drafts, coverage:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
