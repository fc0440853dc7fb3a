"""`nucleosome call`: nucleosomes and free regions from an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from genohmm.display import Result
from genohmm.errors import InputError
from genohmm.io.frames import takes_tables
from genohmm.io.listed import File, Listed, listed
from genohmm.io.reads import Counting
from genohmm.methods.nucleosome import arrays, mnase
from genohmm.methods.nucleosome.chains import DYAD_STEP
from genohmm.methods.nucleosome.dyads import Called
from genohmm.methods.nucleosome.occupancy import HALF, STATES, Occupancy, bed_scores, on_chromosome
from genohmm.methods.nucleosome.signals import Kind, Midpoints, read_signal
from genohmm.model.emissions.external import Precomputed
from genohmm.model.hsmm import HSMM
from genohmm.progress import Progress, silent

FRAGMENT_LENGTHS = (120, 180)


@dataclass(frozen=True, repr=False)
class Calls(Result):
    """Nucleosomes and free regions."""

    nucleosomes: pl.DataFrame
    """`chrom`, `start`, `end`, `name` (positioned or fuzzy), `score` and `dyad`."""
    depleted: pl.DataFrame
    """`chrom`, `start`, `end`, `name` and `score`."""
    occupancy: dict[str, Occupancy]
    signal: dict[str, Occupancy]
    """What was called from, on the same grid: midpoints, or mean log ratios."""
    sizes: dict[str, int]
    model: HSMM
    log_likelihood: float
    """Of the data, or of the sample that the model was fitted on."""
    converged: bool
    facts: dict[str, object]
    """The `kind` of signal, and what was found out about it."""


@takes_tables
def call(
    signal: File,
    *,
    kind: Kind = "auto",
    columns: Listed = (),
    sizes: File | None = None,
    fragment_lengths: tuple[int, int] = FRAGMENT_LENGTHS,
    min_mapq: int = 0,
    seed: int = 1,
    progress: Progress = silent,
) -> Calls:
    """Calls nucleosomes from MNase data or from a tiling array.

    Args:
        signal: A wiggle, bedGraph or bigWig track; a table of probes; or reads in BAM or SAM.
        kind: What the values are. "fragments" is a BED file of them.
        columns: The replicates to use from a table of probes; by default, all.
        sizes: A file of the chromosomes' lengths, for a signal that does not give them.
        fragment_lengths: The shortest and the longest pair of reads that counts.
        min_mapq: The least mapping quality of a read that counts.
        seed: Chooses the sample that a large signal is fitted on.
        progress: Told how far the job is.
    """
    if fragment_lengths[0] > fragment_lengths[1]:
        raise InputError("the shortest fragment length must come before the longest")
    counting = Counting(
        bin_size=DYAD_STEP,
        place="center" if kind == "fragments" else "shifted",
        shift=HALF,
        fragment_lengths=fragment_lengths,
        min_mapq=min_mapq,
        partial_bin=True,
    )
    progress("Reading", 0)
    data = read_signal(signal, kind, listed(columns) or None, sizes, counting)
    called = {}
    if isinstance(data, Midpoints):
        fit = mnase.fit_spacing(list(data.counts.values()), seed)
        facts = data.facts | fit.facts
        for done, (chrom, counts) in enumerate(data.counts.items()):
            progress("Calling", done / len(data.counts))
            called[chrom] = mnase.call_chromosome(fit.chain, counts)
    else:
        grids = arrays.grids_of(signal, data)
        fit = arrays.fit_probes(signal, list(grids.values()), seed, progress)
        facts = {"kind": "ratios", "replicates": data.values.shape[1]} | fit.facts
        called = {chrom: arrays.call_chromosome(fit.chain, grid) for chrom, grid in grids.items()}
    return Calls(
        *_tables(called, data.sizes),
        {chrom: own.occupancy for chrom, own in called.items()},
        {chrom: own.signal for chrom, own in called.items()},
        data.sizes,
        fit.chain.replace(emission=Precomputed(), metadata={"nucleosome_calls": facts}),
        fit.log_likelihood,
        fit.converged,
        facts,
    )


def _tables(
    called: Mapping[str, Called], sizes: Mapping[str, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    nucleosomes, depleted = [], []
    for chrom, own in called.items():
        dyads = own.dyads.clip(0, sizes[chrom] - 1)
        # At a chromosome's end a row is cut on both sides, so that it stays centred.
        half = np.minimum(dyads, sizes[chrom] - 1 - dyads).clip(0, HALF)
        columns = {
            "start": dyads - half,
            "end": dyads + half + 1,
            "name": pl.Series(["fuzzy", "positioned"]).gather(own.is_positioned.astype(np.int8)),
            "score": bed_scores(own.probabilities),
            "dyad": dyads,
        }
        nucleosomes.append(on_chromosome(chrom, columns))
        starts, ends = own.free.clip(0, sizes[chrom]).T
        columns = {"start": starts, "end": ends, "score": bed_scores(own.free_probabilities)}
        depleted.append(
            on_chromosome(chrom, columns).insert_column(3, pl.lit(STATES[0]).alias("name"))
        )
    return pl.concat(nucleosomes), pl.concat(depleted)
