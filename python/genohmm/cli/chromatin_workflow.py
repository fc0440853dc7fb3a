"""The commands of `genohmm chromatin` that lead from reads to named states and their changes."""

from functools import partial
from pathlib import Path
from typing import Literal

from cyclopts import App

from genohmm.cli.shared import DEFAULTS, FITTING, Fitting, Flag, Shared, example
from genohmm.errors import InputError
from genohmm.methods import chromatin

app = App()


@app.command(
    help_epilogue=example("genohmm chromatin run samples.tsv --annotation genes.gtf --out states")
)
def run(
    sample_sheet: Path,
    /,
    *,
    annotation: Path | None = None,
    states: int | Literal["auto"] = "auto",
    emission: Literal["binary", "counts"] = "binary",
    durations: Flag = False,
    names: Path | None = None,
    model: Path | None = None,
    known: Path | None = None,
    draws: int = 100,
    posteriors: Flag = False,
    chrom_sizes: Path | None = None,
    blacklist: Path | None = None,
    bin_size: int | None = None,
    min_mapq: int = 0,
    chromosomes: str | None = None,
    keep_duplicates: Flag = False,
    shift: int = 100,
    center: Flag = False,
    peaks: Flag = False,
    p_value: float = 1e-4,
    shared: Fitting = FITTING,
) -> None:
    """Go from reads to named states, browser tracks and a report.

    The binned reads are kept in --out, so another run there counts no file again.

    Parameters
    ----------
    sample_sheet
        A table with the columns sample, mark, file and optionally control, replicate and group.
    annotation
        Genes in GTF, GFF3 or BED12, to check the states' names against.
    states
        How many states to learn, or auto for as many as predict held-out bins and recur.
    emission
        Model the calls, or the read counts themselves.
    durations
        Fit a distribution of lengths to each state, in place of the geometric one.
    names
        An edited states.tsv. It applies to --model, else to the model.json beside it or in --out.
    model
        Use this model.json or model_K.txt instead of learning one.
    known
        A BED file of regions whose fourth column names their state.
    draws
        Paths to sample for the borders' intervals; 0 leaves those out.
    posteriors
        Also write a bigWig of each state's posterior probability.
    chrom_sizes
        Chromosome lengths. By default those in the files' headers.
    blacklist
        A BED file of regions whose bins are to be missing.
    bin_size
        In bases. By default the model's, else 200.
    min_mapq
        Leave out alignments of lower mapping quality.
    chromosomes
        Names between commas. By default all but the mitochondrial one.
    keep_duplicates
        Count reads that are flagged as duplicates.
    shift
        Count a single read this far after its 5' end. A pair counts at its middle.
    center
        Count a single read at its middle instead, which needs no strand.
    peaks
        The BED files hold peak calls.
    p_value
        The Poisson tail beyond which a count is called.
    """
    from genohmm.report.chromatin_run import write_run

    shared.run(
        "chromatin run",
        chromatin.run,
        partial(write_run, posteriors=posteriors),
        sample_sheet,
        annotation=annotation,
        states=states,
        emission=emission,
        durations=durations,
        names=names,
        model=model,
        known=known,
        draws=draws,
        chrom_sizes=chrom_sizes,
        blacklist=blacklist,
        bin_size=bin_size,
        min_mapq=min_mapq,
        chromosomes=chromosomes.replace(",", " ").split() if chromosomes else None,
        keep_duplicates=keep_duplicates,
        shift=shift,
        center=center,
        peaks=peaks,
        p_value=p_value,
        folder=shared.location("chromatin run"),
    )


@app.command(help_epilogue=example("genohmm chromatin name states/model.json --out names"))
def name(
    model: Path,
    /,
    *,
    segments: Path | None = None,
    annotation: Path | None = None,
    shared: Shared = DEFAULTS,
) -> None:
    """Name and colour a model's states by rule, in a states.tsv that you can edit.

    Parameters
    ----------
    model
        A model.json, or ChromHMM's model_K.txt.
    segments
        Segments of that model, to check the names against the annotation.
    annotation
        Genes in GTF, GFF3 or BED12.
    """
    from genohmm.report.chromatin_names import write_names

    shared.run(
        "chromatin name",
        chromatin.name,
        write_names,
        model,
        segments=segments,
        annotation=annotation,
    )


@app.command(help_epilogue=example("genohmm chromatin changes states/ GM12878 K562 --out changes"))
def changes(
    run: Path,
    a: str,
    b: str,
    /,
    *,
    annotation: Path | None = None,
    min_fold: float = 2,
    max_fdr: float = 0.05,
    shared: Shared = DEFAULTS,
) -> None:
    """Find where two samples, or two groups, of a run differ in state.

    Parameters
    ----------
    run
        The --out folder of `chromatin run`.
    a
        A sample or group in its sample sheet.
    b
        The one to compare it with.
    annotation
        Genes, for each region's nearest. By default the run's.
    min_fold
        How much some mark's reads must differ, at equal depth.
    max_fdr
        The greatest estimated share of regions in which no mark truly differs.
    """
    from genohmm.report.chromatin_changes import write_changes

    if shared.location("chromatin changes").resolve() == run.resolve():
        raise InputError.at(run, "the changes would displace this run's summary; use another --out")
    shared.run(
        "chromatin changes",
        chromatin.changes,
        write_changes,
        run,
        a,
        b,
        annotation=annotation,
        min_fold=min_fold,
        max_fdr=max_fdr,
    )
