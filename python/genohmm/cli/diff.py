"""`genohmm diff`."""

from typing import Literal

from cyclopts import App

from genohmm.cli.reading import LIBRARY_READING, LibraryReading
from genohmm.cli.shared import DEFAULTS, Shared, example

_EXAMPLE = example("genohmm diff call wt1.bam,wt2.bam ko1.bam,ko2.bam --out changes")

app = App(
    name="diff",
    help="Find regions where a histone mark differs between two samples.",
    help_epilogue=_EXAMPLE,
)


@app.command(help_epilogue=_EXAMPLE)
def call(
    a: str,
    b: str,
    /,
    *,
    method: Literal["default", "paper"] = "default",
    tau: float | None = None,
    max_fdr: float | None = None,
    dispersion: float | None = None,
    threshold: float = 0.95,
    eta: float = 0.7,
    training_regions: int = 10_000,
    bin_size: int | None = None,
    reading: LibraryReading = LIBRARY_READING,
    shared: Shared = DEFAULTS,
) -> None:
    """Call the regions that are higher in A or higher in B.

    Parameters
    ----------
    a
        Reads (BAM, SAM, BED) or raw counts in bins (bedGraph, bigWig). Commas join replicates.
    b
        The same for the other sample.
    method
        "paper" is ChIPDiff as published: it deduplicates, and is biased by unequal depths.
    tau
        The least fold change that counts: 2, or 3 for the paper's method.
    max_fdr
        The highest false discovery rate: 0.02, or 1 for the paper's method.
    dispersion
        The squared coefficient of variation between replicates. By default they give it, else 0.
    threshold
        Paper: the posterior above which a bin is called.
    eta
        Paper: the usable share of the genome, which sets the reads that a putative site needs.
    training_regions
        Paper: how many regions to train on.
    bin_size
        Bases in a bin: that of the counts or a multiple of it; for reads, 1000.
    """
    from genohmm.methods import differential
    from genohmm.report.differential import write_call

    shared.run(
        "diff call",
        differential.call,
        write_call,
        a,
        b,
        method=method,
        tau=tau,
        max_fdr=max_fdr,
        dispersion=dispersion,
        threshold=threshold,
        eta=eta,
        training_regions=training_regions,
        bin_size=bin_size,
        **vars(reading),
    )
