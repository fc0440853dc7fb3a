"""MeDIP arrays and bisulfite counts, drawn from known chains."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

import genohmm as gh
from genohmm.demo.inputs.simulation import Simulation
from genohmm.model.histories import raise_order

States = NDArray[np.integer]
_BASES_A_SITE = 100


def medip(
    n: int, seed: int, order: int = 1, separation: float = 1.0
) -> tuple[pl.DataFrame, States, gh.HMM]:
    """A table of two replicates on `n` probes, their states, and the model that made them."""
    steps = np.array([[0.96, 0.03, 0.01], [0.06, 0.9, 0.04], [0.03, 0.12, 0.85]])
    means = separation * np.array([[-0.8, -0.6], [0.4, 0.5], [1.6, 1.9]])
    covariances = np.array([0.4, 0.3, 0.5])[:, None, None] * np.array([[1, 0.5], [0.5, 1.2]])
    model = gh.HMM([0.6, 0.3, 0.1], steps, gh.MultivariateGaussian(means, covariances))
    if order == 2:
        # A state that has just been entered is soon left again.
        model = raise_order(model)
        transitions = model.transitions.copy()
        for older, newer in np.argwhere(~np.eye(3, dtype=bool)):
            row = transitions[3 * older + newer]
            row *= 0.4
            row[3 * newer + older] += 0.6
        model = model.replace(transitions=transitions)
    states, values = model.simulate(n, seed)
    table = pl.DataFrame({"chrom": "chr1", "pos": 1 + _BASES_A_SITE * np.arange(n)})
    return table.with_columns(r1=values[:, 0], r2=values[:, 1]), states % 3, model


def bisulfite(
    n: int,
    seed: int,
    coverage: float,
    by_distance: bool = False,
    errors: tuple[float, float] = (0.02, 0.08),
) -> tuple[pl.DataFrame, States, States]:
    """A Bismark report of `n` CpGs, their states, and the true model's most probable ones."""
    rng = np.random.default_rng(seed)
    low, high = errors[0], 1 - errors[1]
    moves = np.array([[0, 4, 1, 1], [2, 0, 1, 1], [8, 10, 0, 1], [8, 10, 1, 0]]) / 100
    moves /= 5 if by_distance else 1
    emission = gh.Binomial([[low, low], [high, high], [high, low], [low, high]])
    model = gh.HMM([0.4, 0.4, 0.1, 0.1], moves + np.diag(1 - moves.sum(axis=1)), emission)
    tens = np.cumsum(rng.geometric(np.where(rng.random(n) < 0.5, 0.5, 0.06)))
    steps = tens if by_distance else np.arange(n)
    states = model.simulate(int(steps[-1]) + 1, seed).states[steps]
    reads = rng.poisson(coverage, (n, 2))
    methylated = rng.binomial(reads, emission.probs[states])
    best = model.decode(np.stack([methylated, reads], axis=2), positions=steps).states
    report = pl.DataFrame(
        {
            "chrom": "chr1",
            "pos": (10 * tens[:, None] + [1, 2]).ravel(),
            "strand": pl.Series(["+", "-"]).gather(np.tile([0, 1], n)),
            "methylated": methylated.ravel(),
            "unmethylated": (reads - methylated).ravel(),
            "context": "CG",
            "trinucleotide": "CGA",
        }
    )
    return report, states, best


def write_medip(simulation: Simulation) -> None:
    """medip.tsv, with a probe every 100 bases and the replicates r1 and r2."""
    for chrom, size in simulation.sizes.items():
        table, *_ = medip(size // _BASES_A_SITE, simulation.seed(), separation=1.5)
        simulation.append("medip.tsv", table.with_columns(chrom=pl.lit(chrom)))


def write_cpg_report(simulation: Simulation) -> None:
    """CpG_report.txt, with a CpG about every 100 bases and 10 reads a strand."""
    for chrom, size in simulation.sizes.items():
        report, *_ = bisulfite(size // _BASES_A_SITE, simulation.seed(), 10, by_distance=True)
        rows = report.filter(pl.col("pos") <= size).with_columns(chrom=pl.lit(chrom))
        simulation.append("CpG_report.txt", rows)
