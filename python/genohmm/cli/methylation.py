"""`genohmm methylation`."""

from pathlib import Path
from typing import Literal

from cyclopts import App

from genohmm.cli.shared import DEFAULTS, Shared, example

_CALL = "genohmm methylation call medip.tsv --columns rep1,rep2"
_STRANDS = "genohmm methylation strands sample.CpG_report.txt.gz"

app = App(
    name="methylation",
    help="Methylation states from MeDIP arrays or bisulfite counts.",
    help_epilogue=example(_CALL, _STRANDS),
)


@app.command(help_epilogue=example(_CALL))
def call(
    probes: Path,
    /,
    *,
    columns: str,
    method: Literal["default", "paper"] = "default",
    order: int | None = None,
    prior_weight: float = 5.0,
    pseudocount: float = 1.0,
    shared: Shared = DEFAULTS,
) -> None:
    """Label MeDIP probes as unmethylated, methylated or highly methylated.

    Parameters
    ----------
    probes
        A table with chrom, pos and a column of log ratios for each array.
    columns
        The replicates' columns, joined by commas.
    method
        "paper" is MeDIP-HMM, which takes one step for each probe however far the next is.
    order
        How many states the chain remembers, up to 5. By default 1 to 3 by BIC; 2 for the paper's.
    prior_weight
        How many probes the prior on each state's emission is worth.
    pseudocount
        Added to the count of each transition.
    """
    from genohmm.methods import methylation
    from genohmm.report.methylation import write_states

    shared.run(
        "methylation call",
        methylation.call,
        write_states,
        probes,
        columns,
        method=method,
        order=order,
        prior_weight=prior_weight,
        pseudocount=pseudocount,
    )


@app.command(help_epilogue=example(_STRANDS))
def strands(
    report: Path,
    /,
    *,
    method: Literal["default", "paper"] = "default",
    non_conversion: float = 0.01,
    over_conversion: float = 0.05,
    shared: Shared = DEFAULTS,
) -> None:
    """Label CpGs as methylated on neither strand, both, or only one.

    Parameters
    ----------
    report
        A Bismark CpG report or a bedMethyl file, with the strands apart.
    method
        "paper" has fixed error rates, and takes one step for each CpG. The default learns both.
    non_conversion
        Paper: the share of an unmethylated cytosine's reads that look methylated.
    over_conversion
        Paper: the share of a methylated cytosine's reads that look unmethylated.
    """
    from genohmm.methods import methylation
    from genohmm.report.methylation import write_states

    shared.run(
        "methylation strands",
        methylation.strands,
        write_states,
        report,
        method=method,
        non_conversion=non_conversion,
        over_conversion=over_conversion,
    )
