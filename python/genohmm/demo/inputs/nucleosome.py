"""Arrays of nucleosomes, a sequence that favours them, and their MNase midpoints."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from genohmm.demo.inputs.simulation import Simulation, intervals
from genohmm.io.sequences import write_fasta

Dyads = NDArray[np.int64]
_FRAGMENTS_A_NUCLEOSOME = 30


def place_dyads(length: int, random: np.random.Generator, repeat: int = 170) -> Dyads:
    """Arrays of eight nucleosomes, with a free region of about 200 bases after each."""
    steps = random.normal(repeat, 8, length // repeat).round().astype(np.int64)
    steps[::8] += 200
    dyads = np.cumsum(steps)
    return dyads[dyads < length - 200]


def free_regions(dyads: Dyads) -> NDArray[np.int64]:
    """(regions, 2): the start and end of each gap between arrays."""
    return np.column_stack([dyads[:-1] + 74, dyads[1:] - 73])[np.diff(dyads) > 300]


def sequence_for(dyads: Dyads, length: int, random: np.random.Generator) -> NDArray[np.int8]:
    """Free regions are rich in A and T, and so is every tenth base from a dyad."""
    weak = np.full(length, 0.5)
    weak[np.add.outer(dyads, np.arange(-65, 70, 10))] = 0.9
    for start, end in free_regions(dyads):
        weak[start:end] = 0.75
    letters = (random.random(length) >= weak).astype(np.int8)
    return np.where(random.random(length) < 0.5, letters, 3 - letters)


def write_nucleosomes(simulation: Simulation) -> None:
    """genome.fa, midpoints.bedGraph and true_nucleosomes.bed."""
    rng, sizes = simulation.rng, simulation.sizes
    dyads = {chrom: place_dyads(size, rng) for chrom, size in sizes.items()}
    sequences = ((chrom, sequence_for(dyads[chrom], sizes[chrom], rng)) for chrom in sizes)
    write_fasta(simulation.path("genome.fa"), sequences)
    for chrom, own in dyads.items():
        middles = np.repeat(own, rng.poisson(_FRAGMENTS_A_NUCLEOSOME, len(own)))
        places, counts = np.unique(rng.normal(middles, 12).round(), return_counts=True)
        rows = intervals(chrom, places, places + 1).with_columns(n=pl.Series(counts))
        simulation.append("midpoints.bedGraph", rows)
        simulation.append("true_nucleosomes.bed", intervals(chrom, own - 73, own + 74))
