"""`genohmm chromatin`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from genohmm.cli import chromatin_workflow
from genohmm.cli.reading import SHEET_READING, SheetReading
from genohmm.cli.shared import DEFAULTS, FITTING, SPREAD, Fitting, Flag, Shared, Spread, example
from genohmm.methods import chromatin

Paths = Annotated[
    tuple[Path, ...], Parameter(consume_multiple=True, negative=(), show_default=False)
]

app = App(
    name="chromatin",
    help="Chromatin states from histone marks.",
    help_epilogue=example("genohmm chromatin learn binary/ --states 15"),
)
app.update(chromatin_workflow.app)


@app.command(help_epilogue=example("genohmm chromatin binarize samples.tsv --out binary"))
def binarize(
    sample_sheet: Path,
    /,
    *,
    bin_size: int = 200,
    stacked: Flag = False,
    min_fold: float = 0,
    min_count: float = 0,
    counts: Flag = False,
    reading: SheetReading = SHEET_READING,
    shared: Shared = DEFAULTS,
) -> None:
    """Call each mark present or absent in each bin, from reads, peak calls or signal tracks.

    Parameters
    ----------
    sample_sheet
        A table with the columns sample, mark, file and optionally control, replicate and group,
        or ChromHMM's cell-mark table. Files are sought in the table's folder.
    bin_size
        In bases.
    stacked
        Make one sample, genome, whose marks are named SAMPLE_MARK.
    min_fold
        The least count, as a multiple of the expected one.
    min_count
        The least count.
    counts
        Also keep the counts, for learn --emission counts.
    """
    from genohmm.report.binarization import write_binarization

    shared.run(
        "chromatin binarize",
        chromatin.binarize,
        write_binarization,
        sample_sheet,
        bin_size=bin_size,
        stacked=stacked,
        min_fold=min_fold,
        min_count=min_count,
        counts=counts,
        **reading.arguments,
    )


@app.command(help_epilogue=example("genohmm chromatin learn binary/ --states 15 --out states"))
def learn(
    binary_dir: Path,
    /,
    *,
    states: int | Literal["auto"],
    emission: Literal["binary", "counts"] = "binary",
    durations: Flag = False,
    known: Path | None = None,
    bin_size: int | None = None,
    chrom_sizes: Path | None = None,
    posteriors: Flag = False,
    browser: Flag = False,
    borders: Flag = False,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    shared: Fitting = FITTING,
) -> None:
    """Learn chromatin states from binarised marks, and segment the genome with them.

    Parameters
    ----------
    binary_dir
        A folder of ChromHMM's binary files, or one such file.
    states
        How many states to learn, or auto for as many as predict held-out bins and recur.
    emission
        Model the calls, or the read counts that binarize --counts kept.
    durations
        Fit a distribution of lengths to each state, in place of the geometric one.
    known
        A BED file of regions whose fourth column names their state.
    bin_size
        In bases. By default what the data record, else 200.
    chrom_sizes
        Chromosome lengths, to check the bins against and to cut the last segments.
    posteriors
        Also write a bigWig of each state's posterior probability.
    browser
        Also write the segments as coloured tracks for a genome browser.
    borders
        Also write a credible interval for each border between segments.
    starts
        How many starting models to race. This and the next two default to those of genohmm.learn.
    max_iter
        The most EM updates.
    tol
        Stop when an update gains less log-likelihood than this.
    """
    from genohmm.report.chromatin import write_states

    shared.run(
        "chromatin learn",
        chromatin.learn,
        partial(write_states, posteriors=posteriors, browser=browser, borders=borders),
        binary_dir,
        states=states,
        emission=emission,
        durations=durations,
        known=known,
        bin_size=bin_size,
        chrom_sizes=chrom_sizes,
        starts=starts,
        max_iter=max_iter,
        tol=tol,
    )


@app.command(help_epilogue=example("genohmm chromatin segment states/model.json binary/ --out new"))
def segment(
    model: Path,
    binary_dir: Path,
    /,
    *,
    bin_size: int | None = None,
    chrom_sizes: Path | None = None,
    posteriors: Flag = False,
    browser: Flag = False,
    borders: Flag = False,
    drop_extra_marks: Flag = False,
    names: Path | None = None,
    labels: Path | None = None,
    colours: Annotated[Path | None, Parameter(alias="--colors")] = None,
    shared: Spread = SPREAD,
) -> None:
    """Segment binarised marks with a saved model.

    Parameters
    ----------
    model
        A model.json, or ChromHMM's model_K.txt.
    binary_dir
        A folder of ChromHMM's binary files, or one such file.
    bin_size
        In bases. By default what the model or the data record, else 200.
    chrom_sizes
        Chromosome lengths, to check the bins against and to cut the last segments.
    posteriors
        Also write a bigWig of each state's posterior probability.
    browser
        Also write the segments as coloured tracks for a genome browser.
    borders
        Also write a credible interval for each border between segments.
    drop_extra_marks
        Leave out the marks that the model lacks, instead of refusing them as likely misspelt.
    names
        A states.tsv with a name and colour for each state, as `name` writes it.
    labels
        Rows of state (1 or E1) and label, as published with a model. They give names like 1_TssA.
    colours
        Rows of state and r,g,b.
    """
    from genohmm.report.chromatin import write_states

    shared.run(
        "chromatin segment",
        chromatin.segment,
        partial(write_states, posteriors=posteriors, browser=browser, borders=borders),
        model,
        binary_dir,
        bin_size=bin_size,
        chrom_sizes=chrom_sizes,
        drop_extra_marks=drop_extra_marks,
        names=names,
        labels=labels,
        colours=colours,
    )


@app.command(
    help_epilogue=example("genohmm chromatin enrich K562_15_segments.bed --annotation genes.gtf")
)
def enrich(
    segments: Path,
    /,
    *,
    annotation: Path | None = None,
    features: Paths = (),
    anchors: Paths = (),
    flank: int = 2000,
    step: int = 200,
    shared: Shared = DEFAULTS,
) -> None:
    """Find how enriched each state is in genes and other features, and around their starts.

    Parameters
    ----------
    segments
        A BED file whose fourth column names a state.
    annotation
        Genes in GTF, GFF3 or BED12, for their starts, promoters, bodies, exons and ends.
    features
        BED files of intervals, or folders of them.
    anchors
        BED files of sites, or folders of them. Each row's 5' end is the site.
    flank
        Bases on each side of a promoter's TSS, and of each anchor.
    step
        Bases between the positions around an anchor.
    """
    from genohmm.report.enrichment import write_enrichment

    shared.run(
        "chromatin enrich",
        chromatin.enrich,
        write_enrichment,
        segments,
        annotation=annotation,
        features=features,
        anchors=anchors,
        flank=flank,
        step=step,
    )


@app.command(help_epilogue=example("genohmm chromatin select binary/ --max-states 25"))
def select(
    binary_dir: Path,
    /,
    *,
    min_states: int = 2,
    max_states: int = 25,
    starts: int = 3,
    bin_size: int | None = None,
    chrom_sizes: Path | None = None,
    shared: Fitting = FITTING,
) -> None:
    """Learn a model of each size in a range, and score them by BIC.

    Parameters
    ----------
    binary_dir
        A folder of ChromHMM's binary files, or one such file.
    min_states
        The smallest model's states.
    max_states
        The largest model's states, up to 200.
    starts
        Random starts for each size in the first stage.
    bin_size
        In bases. By default what the data record, else 200.
    chrom_sizes
        Chromosome lengths, to check the bins against and to cut the last segments.
    """
    from genohmm.report.chromatin_models import write_selection

    shared.run(
        "chromatin select",
        chromatin.select,
        write_selection,
        binary_dir,
        min_states=min_states,
        max_states=max_states,
        starts=starts,
        bin_size=bin_size,
        chrom_sizes=chrom_sizes,
    )


@app.command(
    help_epilogue=example("genohmm chromatin compare a/model.json b/model.json model_15.txt")
)
def compare(reference: Path, models: Paths, /, *, shared: Shared = DEFAULTS) -> None:
    """Match the states of other models to those of a reference, by their marks.

    Parameters
    ----------
    reference
        A model.json, or ChromHMM's model_K.txt or emissions_K.txt.
    models
        More such files.
    """
    from genohmm.report.chromatin_models import write_comparison

    shared.run("chromatin compare", chromatin.compare, write_comparison, reference, models)
