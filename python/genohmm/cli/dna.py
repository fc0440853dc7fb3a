"""`genohmm dna`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from genohmm.cli.shared import DEFAULTS, FITTING, Fitting, Flag, Shared, example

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
        Add the words of the reverse complement. A palindrome then counts twice.
    per_record
        Count each record apart.
    intervals
        Count the words wholly within each interval of this BED file, on the forward strand.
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


@app.command(
    help_epilogue=example(
        "genohmm dna segment genome.gbk --out regions",
        "genohmm dna segment genome.fa.gz --states 3 --order 2",
    )
)
def segment(
    files: list[Path],
    /,
    *,
    states: int | None = None,
    order: int | None = None,
    paired: Annotated[bool | None, Parameter(negative="--plain")] = None,
    model: Path | None = None,
    annotation: Path | None = None,
    starts: int = 6,
    gibbs: Flag = False,
    draws: int = 500,
    burn_in: int = 100,
    chains: int = 2,
    shared: Fitting = FITTING,
) -> None:
    """Cut a genome into homogeneous segments, and rank its atypical regions.

    Parameters
    ----------
    files
        FASTA, GenBank or EMBL files, plain or gzipped. All records share one model.
    states
        Hidden states, up to 32. By default it is chosen by held-out likelihood.
    order
        How many letters before a base its probability depends on, up to 8. Chosen likewise.
    paired
        Tie states in reverse-complement pairs. The default without --states and --gibbs.
    model
        Apply this saved model.json instead of fitting one.
    annotation
        Genes as GFF3, GTF, BED, GenBank or EMBL, to list by region. By default the input's own.
    starts
        How many starting models to race.
    gibbs
        Go on from the best fit by Gibbs sampling, under flat Dirichlet priors. Plain model only.
    draws
        Gibbs draws to keep from each chain.
    burn_in
        Gibbs draws to discard first.
    chains
        Gibbs chains.
    """
    from genohmm.methods import dna
    from genohmm.report.dna import write_segmentation

    shared.run(
        "dna segment",
        dna.segment,
        write_segmentation,
        files,
        states=states,
        order=order,
        paired=paired,
        model=model,
        annotation=annotation,
        starts=starts,
        gibbs=gibbs,
        draws=draws,
        burn_in=burn_in,
        chains=chains,
    )
