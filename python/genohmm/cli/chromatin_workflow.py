"""The commands of `genohmm chromatin` that lead from reads to named states and their changes."""

from functools import partial
from pathlib import Path
from typing import Literal

from cyclopts import App

from genohmm.cli.reading import SHEET_READING, SheetReading
from genohmm.cli.shared import DEFAULTS, FITTING, Fitting, Flag, Shared, example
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
    bin_size: int | None = None,
    reading: SheetReading = SHEET_READING,
    shared: Fitting = FITTING,
) -> None:
    """Go from reads to named states, browser tracks and a report.

    The binned reads are kept in --out, so another run there counts no file again.

    Parameters
    ----------
    sample_sheet
        A table with the columns sample, mark, file and optionally control, replicate and group.
    annotation
        Genes in GTF, GFF3 or BED12, to check the states' names against and for enrichments.
    states
        How many states to learn, or auto for as many as predict held-out bins and recur.
    emission
        Model the calls, or the read counts themselves.
    durations
        Fit a distribution of lengths to each state, in place of the geometric one.
    names
        An edited states.tsv. It applies to --model, else to the model.json beside it or in --out.
    model
        Apply this model.json or model_K.txt instead of learning. Marks that it lacks are left out.
    known
        A BED file of regions whose fourth column names their state.
    draws
        Paths to sample for the borders' intervals; 0 leaves those out.
    posteriors
        Also write a bigWig of each state's posterior probability.
    bin_size
        In bases. By default the model's, else 200.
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
        bin_size=bin_size,
        folder=shared.location("chromatin run"),
        **reading.arguments,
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
