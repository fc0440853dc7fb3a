"""A bacterial genome with AT-rich islands, one in every 200 kb."""

import numpy as np
from numpy.typing import NDArray

import genohmm as gh
from genohmm.demo.inputs.simulation import Simulation, intervals
from genohmm.io.sequences import write_fasta

_ISLAND_EVERY, _ISLAND_LENGTH = 200_000, 12_000


def write_genome(simulation: Simulation) -> None:
    """bacterium.fa and true_islands.bed. Host and islands are Markov chains of order 2."""
    host, island = (
        gh.HMM([1], [[1]], gh.Markov(simulation.rng.dirichlet(letters, (1, 16))))
        for letters in ([20, 22, 22, 20], [28, 14, 14, 28])
    )

    def sequence(chrom: str) -> NDArray[np.int8]:
        letters = host.simulate(simulation.sizes[chrom], simulation.seed()).observations
        starts = simulation.scatter(chrom, _ISLAND_EVERY, _ISLAND_LENGTH)
        foreign = island.simulate(len(starts) * _ISLAND_LENGTH, simulation.seed()).observations
        letters[np.add.outer(starts, np.arange(_ISLAND_LENGTH)).ravel()] = foreign
        simulation.append("true_islands.bed", intervals(chrom, starts, starts + _ISLAND_LENGTH))
        return letters.astype(np.int8)

    write_fasta(simulation.path("bacterium.fa"), ((c, sequence(c)) for c in simulation.sizes))
