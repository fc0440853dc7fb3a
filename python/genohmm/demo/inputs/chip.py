"""ChIP-chip probes and ChIP-seq reads, with a bound site in every 100 kb."""

import numpy as np
import polars as pl

from genohmm.demo.inputs.simulation import Simulation, intervals, is_within

_SITE_EVERY, _SITE_LENGTH, _BIN = 100_000, 800, 200
_ARRAYS = ("ip1", "ip2", "ip3", "input1", "input2", "input3")


def write_probes(simulation: Simulation) -> None:
    """probes.tsv, with six arrays and a probe every 45 bases, and true_probe_sites.bed."""
    rng = simulation.rng
    for chrom, size in simulation.sizes.items():
        positions = np.cumsum(25 + rng.geometric(0.05, size // 45))
        positions = positions[positions < size - 25]
        starts = simulation.scatter(chrom, _SITE_EVERY, _SITE_LENGTH)
        affinities = rng.normal(9, 1, (len(positions), 1))
        values = affinities + rng.normal(0, 0.3, (len(positions), len(_ARRAYS)))
        values[is_within(positions, starts, starts + _SITE_LENGTH), :3] += 1.2
        table = pl.DataFrame({"chrom": chrom, "pos": positions + 1})
        simulation.append("probes.tsv", table.hstack(pl.DataFrame(values, schema=_ARRAYS)))
        simulation.append("true_probe_sites.bed", intervals(chrom, starts, starts + _SITE_LENGTH))


def write_reads(simulation: Simulation) -> None:
    """treatment.bed and control.bed, with a read every 200 bases, and true_read_sites.bed."""
    rng = simulation.rng
    for chrom, size in simulation.sizes.items():
        starts = simulation.scatter(chrom, _SITE_EVERY, _SITE_LENGTH, _BIN)
        is_bound = is_within(np.arange(0, size, _BIN), starts, starts + _SITE_LENGTH)
        background = np.repeat(rng.gamma(20, 1 / 20, size // 1000), 1000 // _BIN)
        for name, fold in (("treatment.bed", np.where(is_bound, 12, 1)), ("control.bed", 1)):
            simulation.append_reads(name, chrom, rng.poisson(background * fold), _BIN)
        simulation.append("true_read_sites.bed", intervals(chrom, starts, starts + _SITE_LENGTH))
