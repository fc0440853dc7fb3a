"""`genohmm dna`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from genohmm.cli.shared import DEFAULTS, Flag, Shared, example

app = App(
    name="dna",
    help="Find atypical and homogeneous regions of a genome, and count its words.",
    help_epilogue=example("genohmm dna segment genome.gbk"),
)


@app.command(help_epilogue=example("genohmm dna count genome.fa.gz -k 6 --both-strands"))
def count(
    files: list[Path],
    /,
    *,
    k: Annotated[int, Parameter(name=["-k", "--k"])],
    both_strands: Flag = False,
    per_record: Flag = False,
    intervals: Path | None = None,
    format: Literal["tsv", "npy"] = "tsv",
    markov: Flag = False,
    shared: Shared = DEFAULTS,
) -> None:
    """Count the words of k letters.

    Parameters
    ----------
    files
        FASTA, GenBank or EMBL files, plain or gzipped.
    k
        Letters in a word, from 1 to 14.
    both_strands
        Add the words of the reverse complement.
    per_record
        Count each record apart.
    intervals
        Count within each interval of this BED file.
    format
        Write counts.tsv, or counts.npy for numpy.
    markov
        Also write markov.tsv, the chain of order k - 1 that the counts imply.
    """
    from genohmm.methods import dna
    from genohmm.report.dna_counts import write_counts

    shared.run(
        "dna count",
        dna.count,
        partial(write_counts, format=format, markov=markov),
        files,
        k,
        both_strands=both_strands,
        per_record=per_record,
        intervals=intervals,
    )
