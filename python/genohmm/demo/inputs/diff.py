"""Counts of a broad mark in two conditions, which differ in one region of every 500 kb."""

import numpy as np
import polars as pl

from genohmm.demo.inputs.simulation import Simulation, intervals, is_within

_BIN, _DOMAIN = 1000, 10_000


def write_counts(simulation: Simulation) -> None:
    """wt1, wt2, ko1 and ko2.bedGraph, in bins of 1 kb, and true_changes.bed."""
    rng = simulation.rng
    for chrom, size in simulation.sizes.items():
        bins = np.arange(0, size, _BIN)
        levels = (5 + rng.gamma(1, 15, size // _DOMAIN + 1))[bins // _DOMAIN]
        starts = simulation.scatter(chrom, 500_000, _DOMAIN, _BIN)
        for condition, own in (("wt", starts[::2]), ("ko", starts[1::2])):
            means = levels * np.where(is_within(bins, own, own + _DOMAIN), 4, 1)
            for replicate, depth in ((1, 1.0), (2, 0.7)):
                rows = intervals(chrom, bins, bins + _BIN)
                counts = rng.poisson(depth * means)
                simulation.append(f"{condition}{replicate}.bedGraph", rows.with_columns(n=counts))
        higher = pl.Series(["higher_in_wt", "higher_in_ko"]).gather(np.arange(len(starts)) % 2)
        changes = intervals(chrom, starts, starts + _DOMAIN).with_columns(name=higher)
        simulation.append("true_changes.bed", changes)
