"""`genohmm chip`."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from genohmm.cli.reading import LIBRARY_READING, LibraryReading
from genohmm.cli.shared import DEFAULTS, Flag, Shared, example

_EXAMPLE = example(
    "genohmm chip call probes.tsv --treatment ip1,ip2 --control input1,input2",
    "genohmm chip call --treatment H3K4me3.bam --control input.bam",
)

app = App(
    name="chip",
    help="Find enriched regions in ChIP-chip probes or ChIP-seq reads.",
    help_epilogue=_EXAMPLE,
)


@app.command(help_epilogue=_EXAMPLE)
def call(
    probes: Path | None = None,
    /,
    *,
    treatment: str,
    control: str = "",
    method: Literal["default", "paper"] = "default",
    max_fdr: float | None = None,
    effect: float = 2.0,
    repeat_distance: int = 1000,
    broad: Flag = False,
    min_fold: float = 2.0,
    bin_size: int | None = None,
    sites: float | None = None,
    spread: float = 1.5,
    control_log_odds: float = -15.0,
    mismatch: str = "",
    reading: LibraryReading = LIBRARY_READING,
    shared: Shared = DEFAULTS,
) -> None:
    """Call the regions that are enriched over the control.

    Parameters
    ----------
    probes
        A table with chrom, pos and a column for each array. Leave it out for reads.
    treatment
        Columns of the table, or files of reads or bin counts, joined by commas.
    control
        The same for the control.
    method
        "paper" is the model of Li, Meyer and Liu, with nothing learned.
    max_fdr
        The highest false discovery rate: 0.25 for probes, 0.01 for reads, 1 for the paper's method.
    effect
        Probes: the standard deviations by which an enriched probe rises.
    repeat_distance
        Probes: drop one whose sequence also lies up to this many bases before it.
    broad
        Reads: look for domains rather than peaks, in bins of 1000 bases.
    min_fold
        Reads: the least ratio of the enriched state's mean to the background's.
    bin_size
        Reads: bases in a bin; that of the counts, else 200.
    sites
        Paper: J, the expected number of sites; by default one for each 3000 probes.
    spread
        Paper: the enriched state's standard deviation, relative to the background's.
    control_log_odds
        Paper: a region needs a probe whose log odds in the control are below this.
    mismatch
        Paper: the mismatch column of each treatment and then each control column.
    """
    from genohmm.methods import chip
    from genohmm.report.chip import write_call

    shared.run(
        "chip call",
        chip.call,
        write_call,
        probes,
        treatment=treatment,
        control=control,
        method=method,
        max_fdr=max_fdr,
        effect=effect,
        repeat_distance=repeat_distance,
        broad=broad,
        min_fold=min_fold,
        bin_size=bin_size,
        sites=sites,
        spread=spread,
        control_log_odds=control_log_odds,
        mismatch=mismatch,
        **vars(reading),
    )
